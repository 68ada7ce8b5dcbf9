"""`batch`: a whole study, from its list of images to its table and index."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from isofront.backend.threads import limit_threads
from isofront.cohort.cases import Case
from isofront.cohort.job import Job, image_sources
from isofront.cohort.numbering import agreed_numbering
from isofront.cohort.outcome import Outcome
from isofront.cohort.outliers import ranked
from isofront.cohort.plan import make_plan
from isofront.cohort.summary import INDEX, check_study_folder, write_study
from isofront.cohort.task import Task
from isofront.errors import InputError
from isofront.io.folder import refuse_edited
from isofront.io.manifest import edited_files

CaseProgress: TypeAlias = Callable[[Outcome, int, int], object]


@dataclass(frozen=True)
class Study:
    """A finished batch, as `batch` returns it.

    Attributes
    ----------
    cases : tuple of Outcome
        The cases that succeeded. Those that most need a look come first.
    failures : tuple of Outcome
        The cases that failed, each with its `error`.
    index : Path
        The HTML page that shows them all.
    warnings : tuple of str
        Warnings about the study as a whole.
    """

    cases: tuple[Outcome, ...]
    failures: tuple[Outcome, ...]
    index: Path
    warnings: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Study({len(self.cases)} segmented, {len(self.failures)} failed)"


def batch(
    study: str | PathLike[str],
    output: str | PathLike[str],
    *,
    pattern: str | None = None,
    series: str | Sequence[str] = (),
    suv: bool = False,
    frame: int | None = None,
    client: Any = None,
    workers: int | None = None,
    threads: int | None = None,
    memory: float | None = None,
    overwrite: bool = False,
    progress: CaseProgress | None = None,
    **options: Any,
) -> Study:
    """Segment every image of a study on Dask. A second call does only what is missing or has changed.

    Parameters
    ----------
    study : path
        A table, a folder of images or of DICOM folders, or a BIDS data set.
    output : path
        It gets a folder for each case, ``volumes.csv``, ``failures.csv`` and ``index.html``.
    pattern : str, optional
        Which of a folder's files are the images, such as "*/t1.nii.gz".
    series, suv, frame
        As for `load`. Several series are channels.
    client : distributed.Client or str, optional
        A Dask client, or a scheduler's address. Its workers must see the same files. Without one a local
        cluster is started, so a script has to call this under ``if __name__ == "__main__":``.
    workers : int, optional
        Processes of the local cluster. By default, one for each core and each 2 GB of free memory.
    threads : int, optional
        Threads for each case. By default, the local cores shared among the workers, or 1 with a client.
    memory : float, optional
        The most that a local worker may take, in GB. By default, an equal share.
    overwrite : bool
        Run every case again, and replace files that were edited since.
    progress : callable, optional
        Called with each case's `Outcome`, the number that are done, and the total.
    **options
        `export`, and the options of `segment`. Seeds, masks, starts, priors and previous results are paths,
        in which {name} stands for the case's name and {folder} for the folder of its image.

    Returns
    -------
    Study
        Each case's volumes and warnings, or why it failed.

    Raises
    ------
    InputError
        Nothing can be run. A case that fails is listed in the study instead.

    Examples
    --------
    >>> from pathlib import Path
    >>> import isofront
    >>> from isofront.phantoms import ball
    >>> Path("scans").mkdir()
    >>> path = isofront.save_image(ball((1, 1)).image, "scans/first.nii.gz")
    >>> isofront.batch("scans", "out", classes=2, workers=1)
    Study(1 segmented, 0 failed)
    """
    from isofront.cohort import cluster

    _check_numbers(client, workers, threads, memory, options.get("classes"))
    source, folder = (Path(each).expanduser().absolute() for each in (study, output))

    def sources_of(case: Case) -> Any:
        return image_sources(case.images, case.series or series, suv=suv, frame=frame)

    job = Job.of(**options)
    plan = make_plan(source, folder, job, pattern, sources_of)
    check_study_folder(folder, bids=plan.is_bids, overwrite=overwrite)
    if not overwrite:
        refuse_edited(folder)
    opened: AbstractContextManager[Any]
    if client is None:
        workers, threads = cluster.local_size(len(plan.entries), workers, threads, job.device)
        opened = cluster.local_client(workers, memory)
    else:
        opened = cluster.connect(client) if isinstance(client, str) else nullcontext(client)
    entries = [
        replace(each, threads=threads or 1, overwrite=overwrite) if isinstance(each, Task) else each
        for each in plan.entries
    ]
    limit = limit_threads(threads or 1)
    try:
        with opened as running:
            if client is not None:
                cluster.check_cluster(running, source)
            outcomes = _run(entries, lambda tasks: cluster.run_tasks(running, tasks), progress)
    finally:
        limit_threads(limit)  # A client's workers may be threads of this process.
    succeeded = ranked([each for each in outcomes.values() if not each.error])
    outcomes |= {each.name: each for each in succeeded}
    listed = [outcomes[entry.name] for entry in entries]
    for name in edited_files(folder) if overwrite else ():
        (folder / name).unlink()
    write_study(folder, listed, succeeded, bids=plan.is_bids)
    return Study(tuple(succeeded), tuple(each for each in listed if each.error), folder / INDEX, plan.notes)


def _run(
    entries: Sequence[Task | Outcome],
    run: Callable[[Sequence[Task]], Iterable[Outcome]],
    progress: CaseProgress | None,
) -> dict[str, Outcome]:
    """Every case, and then again those whose classes are not numbered as the rest."""
    outcomes: dict[str, Outcome] = {}

    def gather(finished: Iterable[Outcome]) -> None:
        for outcome in finished:
            outcomes[outcome.name] = outcome
            if progress is not None:
                progress(outcome, len(outcomes), len(entries))

    tasks = [each for each in entries if isinstance(each, Task)]
    gather(each for each in entries if isinstance(each, Outcome))
    gather(run(tasks))
    known = [(task, facts) for task in tasks if (facts := outcomes[task.name].facts) is not None]
    agreed = agreed_numbering([facts for _, facts in known])
    gather(
        run(
            [
                replace(task, redo=replace(facts, numbering=numbering))
                for (task, facts), numbering in zip(known, agreed, strict=True)
                if numbering != facts.numbering
            ]
        )
    )
    return outcomes


def _check_numbers(
    client: Any, workers: int | None, threads: int | None, memory: float | None, classes: Any
) -> None:
    for name, value, least in (("workers", workers, 1), ("threads", threads, 1), ("classes", classes, 2)):
        if value is not None and not (isinstance(value, Integral) and int(value) >= least):
            raise InputError(f"The number of {name} must be a whole number from {least}, not {value!r}.")
    if memory is not None and not (isinstance(memory, Real) and 0.5 <= memory < 1e6):
        raise InputError(f"A worker's memory must be a number of GB from 0.5, not {memory!r}.")
    if client is not None and (workers or memory):
        raise InputError(
            "An existing cluster has its own workers and memory limits. Leave those options out."
        )
