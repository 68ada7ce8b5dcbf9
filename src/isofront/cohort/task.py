"""One case, on a worker: run it, unless its folder already holds the answer."""

import filecmp
import hashlib
import json
import shutil
from base64 import b64encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from isofront.api.archive import settings_of_model
from isofront.api.exports import EXPORTS
from isofront.api.job import Job
from isofront.api.provenance import checksum_of_files
from isofront.api.reload import load_result, read_record, recorded_files
from isofront.api.result import Result
from isofront.api.run import as_model, finish
from isofront.api.saving import check_folder, save_result
from isofront.backend.threads import limit_threads
from isofront.cohort.cases import input_files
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
from isofront.inputs.correction import same_image
from isofront.inputs.outlines import Outlines
from isofront.inputs.prepare import Prepared
from isofront.io.export.names import renumbered
from isofront.io.folder import RECORD, is_whole, owned_files
from isofront.io.formats import reading
from isofront.models import METHODS
from isofront.report import thumbnail

SUMMARY = "case.json"
THUMBNAIL = "thumbnail.jpg"

_THUMBNAIL_SIZE = 240
_KEPT = "This result was saved by hand, not by the batch, and was kept. --overwrite would replace it."
_DERIVATIVES = ("_dseg.nii.gz", "_dseg.tsv", "_probseg.nii.gz")


@dataclass(frozen=True)
class Task:
    """Everything that a worker needs. It holds paths and settings, and no arrays.

    Attributes:
        derivatives: For BIDS, the folder that also gets the files with BIDS's names.
        redo: Run it again to make its classes agree with the study's, as these facts now say.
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
        outcome = _run(task)
        _publish(task.folder, owned_files(task.folder), task.derivatives)
    except Exception as error:
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        return Outcome(task.name, task.folder, error=cause)
    return outcome


def _run(task: Task) -> Outcome:
    check_folder(task.folder, overwrite=True)
    key, owned = _key(task.job), owned_files(task.folder)
    if owned and not task.overwrite and task.redo is None:
        if SUMMARY not in owned and RECORD in owned:
            return _adopted(task)
        if (earlier := _earlier(task, key)) is not None:
            return earlier
    result, facts = _segment(task, key)
    outcome = summarise(task.name, task.folder, result, facts)

    def add_summary(new: Path) -> None:
        (new / THUMBNAIL).write_bytes(thumbnail(result, _THUMBNAIL_SIZE))
        write_outcome(outcome, new / SUMMARY)

    for name in owned:
        if task.derivatives is not None and name.endswith(_DERIVATIVES):
            (task.derivatives / name).unlink(missing_ok=True)
    save_result(result, task.folder, task.job.exports, overwrite=True, extras=add_summary)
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
    return outcome if unchanged and outcome.facts is not None and outcome.facts.key == key else None


def _adopted(task: Task) -> Outcome:
    """A result that was corrected in the viewer is the user's work, and counts in place of the batch's."""
    result = load_result(task.folder)
    inputs = task.job.inputs
    scan = read_channels(inputs["image"], inputs.get("spacing"), inputs.get("channel_axis")).image
    if not same_image(scan, result.image):
        raise InputError(f"{task.folder} holds a result for another image. Move it, or use --overwrite.")
    if task.derivatives is not None:
        with TemporaryDirectory() as scratch:
            EXPORTS["bids"](result, Path(scratch))
            _publish(Path(scratch), [path.name for path in Path(scratch).iterdir()], task.derivatives)
    outcome = summarise(task.name, task.folder, result, None)
    picture = b64encode(thumbnail(result, _THUMBNAIL_SIZE)).decode()
    return replace(outcome, reused=True, warnings=(*outcome.warnings, _KEPT), picture=picture)


def _key(job: Job) -> str:
    """Files count by their contents, so a study that was moved or copied is not run again."""
    facts: list[Any] = [
        job.model.name,
        settings_of_model(job.model),
        job.contrast,
        sorted(job.exports),
        dict(job.inputs),
    ]
    if job.split or job.min_volume:
        facts.append([job.split, job.min_volume])
    if "previous" in job.inputs:
        facts.append(read_record(job.inputs["previous"].path))
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=_as_text).encode()).hexdigest()


def _as_text(value: Any) -> Any:
    if isinstance(value, Outlines):
        return ["outlines", value.labels, value.axis]
    if not isinstance(value, Source):
        return repr(value)
    with reading(value.path):
        files = input_files(value.path) if value.path.is_dir() else [value.path]
        return [checksum_of_files(files), value.series, value.suv, value.frame, value.segments]


def _publish(folder: Path, names: Iterable[str], derivatives: Path | None) -> None:
    """Also done for a result that is reused, in case the last run was killed just here."""
    if derivatives is None:
        return
    derivatives.mkdir(parents=True, exist_ok=True)
    for name in (name for name in names if name.endswith(_DERIVATIVES)):
        source, target = folder / name, derivatives / name
        if not (target.exists() and filecmp.cmp(source, target, shallow=False)):
            shutil.copyfile(source, unfinished := derivatives / f".{name}.part")
            unfinished.replace(target)
