"""One case, on a worker: run it, unless its folder already holds the answer."""

import hashlib
import json
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from isofront import __version__
from isofront.api.result import Result, load_result
from isofront.api.solving import as_model, finish
from isofront.backend.threads import limit_threads
from isofront.cohort.cases import input_files
from isofront.cohort.derivatives import edited_warning, publish, published
from isofront.cohort.job import Job
from isofront.cohort.outcome import (
    Facts,
    Numbering,
    Outcome,
    meaning_of,
    read_outcome,
    summarise,
    write_outcome,
)
from isofront.errors import InputError
from isofront.image import Source
from isofront.inputs.channels import read_channels
from isofront.inputs.outlines import Outlines
from isofront.inputs.prepare import Prepared
from isofront.inputs.previous import same_image
from isofront.io.export.names import renumbered
from isofront.io.folder import RECORD, refuse_edited
from isofront.io.formats import format_by_suffix, reading
from isofront.io.manifest import edited_files, is_whole, owned_files
from isofront.models import METHODS
from isofront.report import thumbnail
from isofront.store.archive import settings_of_model
from isofront.store.exports import EXPORTS
from isofront.store.loading import read_record, recorded_files
from isofront.store.provenance import checksum_of_files
from isofront.store.saving import add_exports, check_folder, save_result

SUMMARY = "case.json"
THUMBNAIL = "thumbnail.jpg"

_THUMBNAIL_SIZE = 240
_KEPT = "This result was saved by hand, not by the batch, and was kept. --overwrite would replace it."


@dataclass(frozen=True)
class Task:
    """Everything that a worker needs. It holds paths and settings, and no arrays.

    Attributes
    ----------
    derivatives : Path | None
        For BIDS, the folder that also gets the files with BIDS's names.
    redo : Facts | None
        Run it again to make its classes agree with the study's, as these facts now say.
    """

    name: str
    job: Job
    folder: Path
    threads: int = 1
    overwrite: bool = False
    derivatives: Path | None = None
    redo: Facts | None = None


def run_task(task: Task) -> Outcome:
    """Whatever goes wrong with one case is its outcome, and does not stop the rest."""
    limit_threads(task.threads)
    try:
        check_folder(task.folder, overwrite=True)
        copies = {} if task.derivatives is None else published(task.folder)
        outcome = _published(task, _run(task), copies)
    except Exception as error:
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return Outcome(task.name, task.folder, error=cause)
    return outcome


def _run(task: Task) -> Outcome:
    key, owned = _key(task.job), owned_files(task.folder)
    if owned and not task.overwrite and task.redo is None:
        if SUMMARY not in owned and RECORD in owned:
            return _adopted(task)
        if (earlier := _earlier(task, key)) is not None:
            return earlier
    if not task.overwrite:
        refuse_edited(task.folder)
    result, facts = _segment(task, key)
    outcome = summarise(task.name, task.folder, result, facts)

    def add_summary(new: Path) -> None:
        (new / THUMBNAIL).write_bytes(thumbnail(result, _THUMBNAIL_SIZE))
        write_outcome(outcome, new / SUMMARY)

    save_result(
        result, task.folder, task.job.exports, overwrite=True, even_edited=task.overwrite, extras=add_summary
    )
    return outcome


def _segment(task: Task, key: str) -> tuple[Result, Facts]:
    job, facts = task.job, task.redo
    if (previous := job.previous()) is not None:
        job = replace(job, model=previous.model) if job.model == as_model(METHODS[0]) else job
        return finish(job.correct(previous)), Facts(key)
    if facts is not None and facts.numbering.classes:
        job = replace(job, inputs={**job.inputs, "classes": facts.numbering.classes})
    prepared = job.prepare()
    if facts is not None and facts.numbering.moves:
        prepared = _moved(prepared, dict(facts.numbering.moves))
    result = finish(job.steps(prepared))
    given = prepared.problem.class_numbers
    meanings = tuple((number, meaning_of(prepared.styles.get(number))) for number in given if number)
    return result, facts or Facts(key, None if given else len(result.classes), meanings, Numbering())


def _moved(prepared: Prepared, moves: Mapping[int, int]) -> Prepared:
    problem = prepared.problem
    numbers = {number: moves.get(number, number) for number in problem.class_numbers}
    prompts = prepared.prompts.renumbered(moves)
    problem = replace(
        prompts.posed(problem),
        start=None if problem.start is None else renumbered(problem.start, numbers),
        prior=problem.prior and {numbers[number]: chances for number, chances in problem.prior.items()},
    )
    styles = {moves.get(number, number): style for number, style in prepared.styles.items()}
    return replace(prepared, problem=problem, styles=styles, prompts=prompts)


def _earlier(task: Task, key: str) -> Outcome | None:
    if not is_whole(task.folder):
        return None
    try:
        outcome = read_outcome(task.name, task.folder / SUMMARY)
        # The key covers the files that were named. These are the others, such as the .raw of an .mhd.
        files = [
            (each.files, checksum) for _, each, checksum in recorded_files(task.folder) if len(each.files) > 1
        ]
    except (ValueError, KeyError, TypeError):  # A damaged record is a missing result.
        return None
    unchanged = all(checksum_of_files(paths) == checksum for paths, checksum in files)
    if not unchanged or outcome.facts is None or outcome.facts.key != key:
        return None
    exported = read_record(task.folder)["exports"]
    if missing := [name for name in task.job.exports if name not in exported]:
        add_exports(load_result(task.folder), task.folder, missing, overwrite=False)
    labels = [name for name in owned_files(task.folder) if name.startswith("labels.")]
    warnings = [edited_warning(name) for name in edited_files(task.folder, labels)]
    return replace(outcome, warnings=(*outcome.warnings, *warnings))


def _adopted(task: Task) -> Outcome:
    """A result that was corrected in the viewer is the user's work, and counts in place of the batch's."""
    result = load_result(task.folder)
    inputs = task.job.inputs
    scan = read_channels(inputs["image"], inputs.get("spacing"), inputs.get("channel_axis")).image
    if not same_image(scan, result.image):
        raise InputError(f"{task.folder} holds a result for another image. Move it, or use --overwrite.")
    outcome = summarise(task.name, task.folder, result, None)
    picture = b64encode(thumbnail(result, _THUMBNAIL_SIZE)).decode()
    return replace(outcome, reused=True, warnings=(*outcome.warnings, _KEPT), picture=picture)


def _key(job: Job) -> str:
    """Files count by their contents, so a study that was moved or copied is not run again."""
    facts: list[Any] = [
        __version__,  # A study is not to mix the results of two versions.
        job.model.name,
        settings_of_model(job.model),
        job.contrast,
        job.split,
        job.min_volume,
        dict(job.inputs),
    ]
    if "previous" in job.inputs:
        facts.append(read_record(job.inputs["previous"].path))
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=_as_text).encode()).hexdigest()


def _as_text(value: Any) -> Any:
    if isinstance(value, Outlines):
        return ["outlines", value.labels, value.axis]
    if not isinstance(value, Source):
        return repr(value)
    with reading(value.path):
        return [checksum_of_files(_files(value)), value.series, value.suv, value.frame, value.segments]


def _files(source: Source) -> list[Path]:
    """One DICOM slice stands for its series as that is now."""
    if source.path.is_dir():
        return input_files(source.path)
    if format_by_suffix(source.path) is None:
        from isofront.io.dicom.catalogue import choose_series
        from isofront.io.dicom.headers import is_segmentation, on_disk, read_header

        if (header := read_header(source.path)) is not None and not is_segmentation(header):
            return sorted({on_disk(frame.path) for frame in choose_series(source).frames})
    return [source.path]


def _published(task: Task, outcome: Outcome, before: dict[str, str]) -> Outcome:
    """This is also done for a result that is reused, in case the last run was killed just here."""
    if task.derivatives is None:
        return outcome
    with TemporaryDirectory() as scratch:
        source, names = task.folder, owned_files(task.folder)
        if SUMMARY not in names:  # It was saved by hand, and so may lack the BIDS files.
            EXPORTS["bids"](load_result(task.folder), source := Path(scratch))
            names = [path.name for path in source.iterdir()]
        warnings = publish(
            source, names, task.derivatives, case=task.folder, before=before, overwrite=task.overwrite
        )
    return replace(outcome, warnings=(*outcome.warnings, *warnings))
