"""``isofront bias``: one image without its bias field."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from isofront.api.bias import correct_bias
from isofront.cli.console import say, warn
from isofront.errors import InputError
from isofront.image import Source
from isofront.io.formats import import_nibabel_alone


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("image", type=Path, metavar="IMAGE", help="a scan, a picture or a DICOM folder")
    add(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FILE",
        help="the corrected image, such as t1.nii.gz",
    )
    add("--field", type=Path, metavar="FILE", help="write the bias field too")
    add(
        "--mask",
        type=Path,
        metavar="FILE",
        help="fit the field within this mask; the whole image is corrected",
    )
    add("--series", help="the number, UID or description of a DICOM series")
    add("--frame", type=int, metavar="N", help="one volume of a 4D scan, from 0")
    add("--overwrite", action="store_true", help="replace output files that exist")


def run(args: Namespace) -> None:
    import_nibabel_alone()
    outputs = [path for path in (args.output, args.field) if path is not None]
    inputs = [path for path in (args.image, args.mask) if path is not None]
    for index, path in enumerate(outputs):
        if path.resolve() in [other.resolve() for other in (*inputs, *outputs[:index])]:
            raise InputError(f"{path} is named twice. Give each output a file of its own.")
        if path.exists() and not args.overwrite:
            raise InputError(f"{path} exists. Add --overwrite to replace it.")
    result = correct_bias(Source(args.image, args.series, frame=args.frame), args.mask)
    for path in outputs:
        path.parent.mkdir(parents=True, exist_ok=True)
    result.save(args.output, args.field)
    warn(result.warnings)
    say(f"{'Corrected the bias field' if result.found else 'Found no bias field'}. Saved {args.output}")
