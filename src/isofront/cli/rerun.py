"""``isofront rerun``: repeat a saved run."""

from argparse import ArgumentParser, Namespace

from isofront.api.rerun import repeat, same_answer
from isofront.api.result import load_result
from isofront.cli import FAILED
from isofront.cli.console import note, say, warn
from isofront.cli.options import add_output_options
from isofront.cli.running import print_ending, print_volumes, shown_progress
from isofront.store.loading import read_record
from isofront.store.provenance import input_files_of
from isofront.store.saving import check_folder


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("record", metavar="RUN_JSON", help="a result's run.json, or its folder")
    add_output_options(parser, help="save the new result here (default: only check it against the saved one)")


def run(args: Namespace) -> int:
    saved, exports = load_result(args.record), read_record(args.record)["exports"]
    if args.output is not None:
        check_folder(args.output, overwrite=args.overwrite)
    for _, source, _ in input_files_of(saved.prepared.sources, saved.checksums):
        if not any(file.exists() for file in source.files):
            note(f"{source.path} is gone, so the copy in the result's folder is used.")
    with shown_progress() as progress:
        result = repeat(saved, progress)
        if args.output is not None:
            result.save(args.output, export=exports, overwrite=args.overwrite)
    print_volumes(result)
    if args.output is None:
        warn(result.warnings)
    else:
        print_ending(result, args.output)
    if not same_answer(result, saved):
        return FAILED
    say("The result is identical to the saved one.")
    return 0
