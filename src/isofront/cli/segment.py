"""``isofront segment``: one image, or several as channels, to a folder of results."""

from argparse import Namespace

from isofront.api.run import finish
from isofront.api.saving import check_folder
from isofront.cli import CommandParser
from isofront.cli.options import add_job_options, add_output_options, job_from
from isofront.cli.running import print_ending, print_volumes, shown_progress


def add_arguments(parser: CommandParser) -> None:
    parser.add_argument(
        "images", nargs="+", metavar="IMAGE", help="a scan, a picture or a DICOM folder; several are channels"
    )
    add_output_options(parser, required=True, help="the folder for the result")
    add_job_options(parser)


def run(args: Namespace) -> None:
    job = job_from(args, args.images)
    check_folder(args.output, overwrite=args.overwrite)
    with shown_progress() as progress:
        result = finish(job.steps(), progress)
        result.save(args.output, export=job.exports, overwrite=args.overwrite)
    print_volumes(result)
    print_ending(result, args.output)
