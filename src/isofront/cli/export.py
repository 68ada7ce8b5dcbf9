"""``isofront export``: add formats to a saved result."""

from argparse import ArgumentParser, Namespace

from isofront.api.result import load_result
from isofront.cli.console import say, warn
from isofront.cli.options import add_export_option
from isofront.io.folder import at_rest
from isofront.io.manifest import edited_files
from isofront.store.exports import export_names
from isofront.store.loading import record_path
from isofront.store.saving import add_exports


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("result", metavar="RESULT", help="a result's folder, or its run.json")
    add_export_option(parser.add_argument, required=True)
    parser.add_argument("--overwrite", action="store_true", help="replace an export that was edited since")


def run(args: Namespace) -> None:
    exports, folder = export_names(args.export), record_path(args.result).parent
    with at_rest(folder):
        names = add_exports(load_result(args.result), folder, exports, overwrite=args.overwrite)
    say("\n".join(f"Saved {folder / name}" for name in names) or "The result has no objects to export.")
    warn(
        f"{name} was edited in another tool. The exports show the result as isofront saved it."
        for name in edited_files(folder)
        if name.startswith("labels.")
    )
