"""From a study and its settings to a task for each case, before any work starts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from isofront.cohort import cases as finding
from isofront.cohort.cases import Case
from isofront.cohort.job import Job
from isofront.cohort.outcome import Outcome
from isofront.cohort.patterns import annotations_of, check_patterns, inputs_for
from isofront.cohort.summary import BIDS_CASES, STUDY_FILES
from isofront.cohort.task import Task
from isofront.errors import InputError
from isofront.image import Source
from isofront.io.export.bids import SUFFIXES, derivative_folder
from isofront.io.formats import format_by_suffix


@dataclass(frozen=True)
class Plan:
    """For each case in order, its task, or its failure where one of its files cannot be found."""

    entries: tuple[Task | Outcome, ...]
    is_bids: bool
    notes: tuple[str, ...]


def make_plan(
    study: Path, output: Path, job: Job, pattern: str | None, sources_of: Callable[[Case], list[Source]]
) -> Plan:
    """`job` has no image, and patterns in place of its other files."""
    root, is_bids = study if study.is_dir() else study.parent, finding.is_bids(study)
    check_patterns(job.inputs, root)
    cases, notes = _find(study, output, job, pattern)
    finding.check_names(cases, () if is_bids else STUDY_FILES)
    if is_bids:
        job = replace(job, exports=tuple(dict.fromkeys((*job.exports, "bids"))))
    entries: list[Task | Outcome] = []
    for case in cases:
        folder = output / BIDS_CASES / case.name if is_bids else output / case.name
        derivatives = output / derivative_folder(case.images[0].relative_to(study)) if is_bids else None
        try:
            inputs = inputs_for(case, job.inputs, root) | {"image": sources_of(case)}
            entries.append(Task(case.name, replace(job, inputs=inputs), folder, derivatives=derivatives))
        except InputError as error:
            entries.append(Outcome(case.name, folder, error=str(error)))
    _check_alike([entry for entry in entries if isinstance(entry, Task)])
    return Plan(tuple(entries), is_bids, tuple(notes))


def _find(study: Path, output: Path, job: Job, pattern: str | None) -> tuple[list[Case], list[str]]:
    if not study.exists():
        raise InputError(f"There is no table or folder {study}. Check the path.")
    if finding.is_bids(study):
        return finding.cases_in_bids(study, pattern, SUFFIXES[job.contrast or "T1"]), []
    if study.is_dir():
        return _in_folder(study, output, job, pattern)
    if pattern is not None:
        raise InputError("--pattern chooses among a folder's files, and a table lists its own. Leave it out.")
    if format_by_suffix(study) or study.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{study} is not a CSV table. Give one, or a folder of images.")
    return finding.cases_in_table(study), []


def _in_folder(folder: Path, output: Path, job: Job, pattern: str | None) -> tuple[list[Case], list[str]]:
    """Seeds and masks that lie among the images are no cases."""
    found = finding.cases_in_folder(folder, pattern, output)
    annotations = {path.resolve() for case in found for path in annotations_of(case, job.inputs, folder)}
    holders = {parent for path in annotations for parent in path.parents}
    cases, notes = [], []
    for case in found:
        path = case.images[0].resolve()
        if path.is_dir() and (
            finding.holds_no_dicom(path) or (path in holders and not annotations_of(case, job.inputs, folder))
        ):
            notes += (
                [] if path in holders else [f"{case.origin} holds no DICOM series, so it was passed over."]
            )
        elif path not in annotations:
            cases.append(case)
    if not cases:
        raise InputError(
            f"{folder} has no {pattern or 'images or DICOM folders'}. If each case has a folder of files, "
            'say which is the image, as in --pattern "*/t1.nii.gz". For one series, use isofront segment.'
        )
    return cases, notes


def _check_alike(tasks: Sequence[Task]) -> None:
    """Classes that are numbered by intensity cannot be matched with classes that were drawn."""
    drawn = {bool(task.job.inputs.keys() & {"seeds", "start", "prior", "previous"}): task for task in tasks}
    if len(drawn) > 1 and "classes" not in drawn[False].job.inputs:
        raise InputError(
            f"{drawn[True].name} has seeds and {drawn[False].name} has none, so their class numbers need "
            "not mean the same. Give all cases seeds, or --classes if yours go by rising intensity."
        )
