"""``isofront segment``: one image, or several as channels, to a folder of results."""

from argparse import Namespace
from pathlib import Path

from isofront.api.job import Job, image_sources
from isofront.api.run import finish
from isofront.api.saving import check_folder
from isofront.cli import CommandParser
from isofront.cli.options import add_job_options, add_output_options, job_options
from isofront.cli.running import print_ending, print_volumes, shown_progress
from isofront.io.formats import import_nibabel_alone


def add_arguments(parser: CommandParser) -> None:
    parser.add_argument(
        "images",
        nargs="+",
        type=Path,
        metavar="IMAGE",
        help="a scan, a picture or a DICOM folder; several are channels",
    )
    add_output_options(parser, required=True, help="the folder for the result")
    add_job_options(parser)


def run(args: Namespace) -> None:
    import_nibabel_alone()
    images = image_sources(args.images, args.series, suv=args.suv, frame=args.frame)
    job = Job.of(image=images, **job_options(args))
    check_folder(args.output, overwrite=args.overwrite)
    with shown_progress() as progress:
        result = finish(job.steps(job.prepare()), progress)
        result.save(args.output, export=job.exports, overwrite=args.overwrite)
    print_volumes(result)
    print_ending(result, args.output)
