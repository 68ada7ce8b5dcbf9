"""``isofront info``: what a file or folder holds, as isofront reads it."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from isofront.cli.console import print_table, say, warn
from isofront.image import Image, Source
from isofront.io import load
from isofront.io.formats import reading
from isofront.io.images import identified
from isofront.io.limits import describe_shape

_PHOTOMETRIC = {
    "MONOCHROME1": "MONOCHROME1 (other viewers show high values dark; they are not inverted here)"
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "path", type=Path, metavar="PATH", help="an image, a DICOM folder, or a file of seeds"
    )
    parser.add_argument("--series", help="the number, UID or description of a DICOM series")
    parser.add_argument("--suv", action="store_true", help="show DICOM PET as SUV by body weight")
    parser.add_argument("--frame", type=int, metavar="N", help="read one volume of a 4D scan, counted from 0")


def run(args: Namespace) -> None:
    source = identified(Source(args.path, args.series, args.suv, args.frame))
    if source.format == "points":
        _list_points(source)
    elif source.format != "dicom" or not _list_dicom(source):
        _describe(load(source, channel_axis=-1))


def _describe(image: Image) -> None:
    assert image.source is not None
    facts = {
        "format": image.source.format,
        "series": image.source.series,
        "modality": image.modality,
        "shape": describe_shape(image.shape),
        "channels or frames": len(image.channels) if image.has_channels else None,
        "spacing": _spacing(image),
        "orientation": _orientation(image),
        "origin": f"{_numbers(image.affine[:3, 3], ', ')} mm (RAS)" if image.placed else None,
        "type": image.data.dtype,
        "range": _range(image),
        "photometric": _PHOTOMETRIC.get(image.photometric, image.photometric),
    }
    say("\n".join(f"{key:<19} {value}" for key, value in facts.items() if value not in (None, "")))
    if image.styles and not image.is_picture:
        say()
        counts = np.bincount(image.data.ravel(order="K"), minlength=max(image.styles) + 1)
        print_table(
            ["class", "name", "voxels"], [[k, each.name, counts[k]] for k, each in image.styles.items()]
        )
    warn(image.warnings)


def _spacing(image: Image) -> str:
    return f"{_numbers(image.spacing, ' × ')} mm" if image.calibrated else "unknown"


def _orientation(image: Image) -> str:
    """Where each axis points, in nibabel's letters."""
    if not image.placed:
        return "unknown"
    from nibabel.orientations import aff2axcodes

    axes = image.affine[:3, :3] / np.linalg.norm(image.affine[:3, :3], axis=0)
    text = "".join(aff2axcodes(image.affine)[: len(image.shape)])
    normal = np.cross(axes[:, 0], axes[:, 1])
    for word, cosine in (("oblique", np.abs(axes[:, :2]).max(axis=0).min()), ("tilted", normal @ axes[:, 2])):
        if (angle := np.degrees(np.arccos(min(abs(cosine), 1)))) > 0.1:
            text += f", {word} by {angle:.1f}°"
    return text


def _range(image: Image) -> str:
    finite = np.isfinite(image.data)
    values = image.data if finite.all() else image.data[finite]
    if not values.size:
        return "no finite values"
    lost = f" ({image.data.size - values.size:,} not finite)" if values.size < image.data.size else ""
    return f"{values.min():.6g} to {values.max():.6g} {image.unit}".rstrip() + lost


def _numbers(values: Iterable[float], between: str) -> str:
    return between.join(f"{value + 0:.5g}" for value in values)


def _list_points(source: Source) -> None:
    from isofront.io.markups import read_markups

    rows = [
        [each.style.name, *position] for each in read_markups(source.path)[0] for position in each.positions
    ]
    print_table(["class", "R (mm)", "A (mm)", "S (mm)"], rows)


def _list_dicom(source: Source) -> bool:
    """List a structure set, or a folder of several series. False where there is one image to describe."""
    from isofront.io.dicom.catalogue import find_series
    from isofront.io.dicom.headers import is_collection, is_segmentation, read_header

    with reading(source.path):
        header = None if is_collection(source.path) else read_header(source.path)
        if header is not None and header.get("Modality") == "RTSTRUCT":
            structures = header.get("StructureSetROISequence", ())
            print_table(
                ["number", "structure"],
                [[int(each.ROINumber), str(each.get("ROIName", ""))] for each in structures],
            )
            return True
        if source.series is not None or (header is not None and is_segmentation(header)):
            return False
        found = find_series(source.path)
        rows = [
            [
                each.choice,
                str(each.header.get("Modality", "")),
                each.size,
                _numbers(each.spacing, " × "),
                each.description,
            ]
            for each in found
        ]
    if len(found) == 1:
        return False
    print_table(["series", "modality", "size", "spacing (mm)", "description"], rows)
    say("\nAdd --series and one of the first column for that series' orientation and range.")
    return True
