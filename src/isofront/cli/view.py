"""``isofront view``: paint, segment and correct in a napari window."""

import os
import sys
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path

from isofront.cli.options import add_reading_options
from isofront.cohort.job import image_sources
from isofront.errors import InputError

QT_BINDINGS = ("PySide6", "PyQt6", "PyQt5")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "images",
        nargs="*",
        type=Path,
        metavar="IMAGE",
        help="an image, several as channels, or a saved result",
    )
    parser.add_argument("--seeds", action="append", metavar="FILE", help="strokes or points to begin with")
    parser.add_argument("--mask", metavar="FILE", help="where to segment")
    add_reading_options(parser.add_argument_group("how to read the image").add_argument)


def run(args: Namespace) -> None:
    if not find_spec("napari") or not any(find_spec(binding) for binding in QT_BINDINGS):
        raise InputError('The viewer is not installed. In isofront\'s checkout, run: pip install ".[viewer]"')
    if not args.images and (args.seeds or args.mask):
        raise InputError("Seeds and masks need an image. Give its path too.")
    from isofront.viewer.document import Document

    # Reading comes first, so that a wrong path is told at once and on the terminal.
    document = None
    if args.images:
        sources = image_sources(args.images, args.series, suv=args.suv, frame=args.frame)
        document = Document.open(
            sources, spacing=args.spacing, channel_axis=args.channel_axis, unit=args.unit
        )
        if args.mask:
            document.take_mask(args.mask)
        if args.seeds:
            document.take_strokes(args.seeds)
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"} & os.environ.keys():
        raise InputError(
            "There is no screen to open a window on. Run this on a desktop or over `ssh -X`, "
            "or use `isofront segment` and open its report."
        )
    from isofront.viewer.launch import run_window

    run_window(document)
