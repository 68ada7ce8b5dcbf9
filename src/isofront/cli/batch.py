"""``isofront batch``: a whole study."""

from argparse import Namespace
from pathlib import Path

from isofront.cli import FAILED, CommandParser
from isofront.cli.console import note, progress_bar, say, warn
from isofront.cli.options import add_job_options, job_options
from isofront.cohort.outcome import Outcome
from isofront.cohort.study import Study, batch

_MOST_SHOWN = 10


def add_arguments(parser: CommandParser) -> None:
    parser.epilog = (
        "In a FILE, {name} stands for the case's name, {folder} for its image's folder, and * for anything."
    )
    add = parser.add_argument
    add(
        "study",
        metavar="TABLE_OR_FOLDER",
        help="a table, a folder of images or DICOM folders, or a BIDS data set",
    )
    add("-o", "--output", type=Path, required=True, metavar="OUT", help="the folder for the study's results")
    add(
        "--overwrite",
        action="store_true",
        help="run every case again, not only what is missing or has changed",
    )
    add("--pattern", metavar="GLOB", help='which of a folder\'s files are the images, such as "*/t1.nii.gz"')
    add("--previous", metavar="RESULT", help="earlier results for the prompts to correct, such as old/{name}")
    add = parser.add_argument_group("where to run").add_argument
    add(
        "--workers",
        type=int,
        metavar="N",
        help="the number of local processes (default: as the cores and memory allow)",
    )
    add("--threads", type=int, metavar="N", help="the number of threads for each case")
    add(
        "--memory",
        type=float,
        metavar="GB",
        help="the most memory that a local worker may take (default: an equal share)",
    )
    add(
        "--scheduler",
        metavar="ADDRESS",
        help="use an existing Dask cluster, whose workers see the same files",
    )
    add_job_options(parser)


def run(args: Namespace) -> int:
    own = ("pattern", "series", "suv", "frame", "workers", "threads", "memory", "overwrite", "previous")
    options = job_options(args) | {name: getattr(args, name) for name in own}
    with progress_bar() as show:

        def report(case: Outcome, done: int, total: int) -> None:
            show(f"{done} of {total}", done / total)
            if case.error:
                note(f"failed: {case.name}: {case.error}")

        study = batch(args.study, args.output, client=args.scheduler, progress=report, **options)
    warn(study.warnings)
    _print_summary(study)
    say(f"Open {args.output / study.index.name} to check the results.")
    return FAILED if study.failures else 0


def _print_summary(study: Study) -> None:
    reused = sum(case.reused for case in study.cases)
    say(f"{len(study.cases) - reused} segmented, {reused} already done, {len(study.failures)} failed.")
    warnings = [(case.name, *case.oddities, *case.warnings) for case in study.cases]
    lines = [f"  {name}: {reasons[0]}" for name, *reasons in warnings if reasons]
    if lines:
        more = [f"  and {len(lines) - _MOST_SHOWN} more"] if len(lines) > _MOST_SHOWN else []
        say("\n".join(["To look at:", *lines[:_MOST_SHOWN], *more]))
