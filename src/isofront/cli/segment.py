"""``isofront segment``: one image, or several as channels, to a folder of results."""

from argparse import Namespace
from pathlib import Path

from isofront.api.solving import finish
from isofront.cli import CommandParser
from isofront.cli.options import add_job_options, add_output_options, job_options
from isofront.cli.running import print_ending, print_volumes, shown_progress
from isofront.cohort.job import Job, image_sources
from isofront.errors import InputError
from isofront.image import Source
from isofront.io.formats import import_nibabel_alone
from isofront.store.loading import read_record, saved_model
from isofront.store.saving import check_folder, check_inputs_stay


def add_arguments(parser: CommandParser) -> None:
    parser.add_argument(
        "images",
        nargs="*",
        type=Path,
        metavar="IMAGE",
        help="a scan, a picture or a DICOM folder; several are channels",
    )
    add_output_options(parser, required=True, help="the folder for the result")
    parser.add_argument(
        "--previous",
        metavar="RESULT",
        help="correct a saved result: add these prompts to its own, and keep its image, options and formats",
    )
    previous = parser.peek("--previous")
    add_job_options(parser, None if previous is None else saved_model(read_record(previous)))


def run(args: Namespace) -> None:
    import_nibabel_alone()
    if not args.images and args.previous is None:
        raise InputError("There is no IMAGE. Give a scan or a picture, or --previous RESULT to correct one.")
    images = image_sources(args.images, args.series, suv=args.suv, frame=args.frame) if args.images else None
    options = job_options(args)
    if args.previous is not None:
        options["export"] = [*read_record(args.previous)["exports"], *options["export"]]
        options["previous"] = Source(Path(args.previous))
    job = Job.of(image=images, **options)
    check_folder(args.output, overwrite=args.overwrite)
    with shown_progress() as progress:
        if (previous := job.previous()) is None:
            check_inputs_stay(args.output, prepared := job.prepare())
            result = finish(job.steps(prepared), progress)
        else:
            result = finish(job.correct(previous), progress)
        result.save(args.output, export=job.exports, overwrite=args.overwrite)
    print_volumes(result)
    print_ending(result, args.output)
