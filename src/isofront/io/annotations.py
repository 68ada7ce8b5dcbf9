"""Reading what was drawn in another tool."""

from dataclasses import replace
from pathlib import Path

from isofront.errors import InputError
from isofront.image import Image, Source
from isofront.io.formats import PICTURE_FORMATS, module_for, reader_of, reading
from isofront.io.grids import resolve_volumes, tidy
from isofront.io.images import identified, load
from isofront.io.label_descriptions import read_label_file
from isofront.io.paint import painted_classes


def load_annotation(
    source: Source, reference: Image, *, as_mask: bool = False, sparse: bool = False
) -> Image:
    """Read a label image or a mask, with its names and colours.

    An RTSTRUCT's contours are filled to suit `reference`. With `sparse`, each stands for one of its slices,
    however evenly they are spaced.
    """
    source = identified(source)
    if source.format == "dicom":
        with reading(source.path):
            return tidy(module_for("dicom").read_annotation(source, reference, sparse), source.path)
    image = _picture(source, as_mask) if source.format in PICTURE_FORMATS else load(source)
    if source.segments and not any(style.name for style in image.styles.values()):
        raise InputError(f"{source.path} has no named segments to choose from. Give its path alone.")
    if image.source is not None and (names := _label_file_beside(source.path)):
        source = replace(image.source, files=(*image.source.files, names))
        return replace(image, styles={**image.styles, **read_label_file(names)}, source=source)
    return image


def _picture(source: Source, as_mask: bool) -> Image:
    if source.format == "jpeg" and not as_mask:
        raise InputError(
            f"{source.path} is a JPEG, whose losses blur classes together. Save the layer as PNG."
        )
    with reading(source.path):
        image, alpha = reader_of(source).read_with_alpha(source)
    if as_mask and alpha is not None:
        image = replace(image, data=alpha > alpha.max() / 2, has_channels=False)
    elif as_mask and (image.has_channels or source.format == "jpeg"):
        brightness = image.data.max(axis=-1) if image.has_channels else image.data
        image = replace(image, data=brightness > 127 * (source.format == "jpeg"), has_channels=False)
    elif alpha is not None or (image.has_channels and image.data.shape[-1] == 3):
        image = painted_classes(image, alpha, source.path)
    return tidy(resolve_volumes(image, source.path, source.frame, None), source.path)


def _label_file_beside(path: Path) -> Path | None:
    """`seeds.label` for `seeds.nii.gz`, or `seeds.txt` if ITK-SNAP wrote it."""
    stem = Path(path.name.removesuffix(".gz")).stem
    if (names := path.with_name(f"{stem}.label")).is_file():
        return names
    names = path.with_name(f"{stem}.txt")
    return names if names.is_file() and b"itk-snap label" in names.read_bytes().lower() else None
