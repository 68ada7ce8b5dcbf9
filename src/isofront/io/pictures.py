"""PNG, JPEG and BMP."""

from pathlib import Path

import numpy as np
import PIL.Image
from PIL import ImageOps

from isofront.arrays import Array
from isofront.errors import InputError
from isofront.image import Image, Source
from isofront.io.grids import picture_affine, with_itk_spacing
from isofront.io.labels import palette_styles
from isofront.io.limits import check_size, describe_shape
from isofront.io.paint import split_colours

_GREY_MODES = ("1", "L", "I", "I;16", "F")
_MM_PER_INCH = 25.4


def read(source: Source) -> Image:
    return read_with_alpha(source)[0]


def read_with_alpha(source: Source) -> tuple[Image, Array | None]:
    """The picture as it is displayed, with its EXIF rotation applied. A palette picture gives its indices."""
    try:
        opened = PIL.Image.open(source.path, formats=("PNG", "JPEG", "BMP"))
    except PIL.Image.DecompressionBombError as error:
        raise InputError(f"{source.path} is too large. {error} Crop or downsample it.") from error
    with opened:
        check_size(opened.size, 12, source.path)
        deep = str(opened.tile[0].args).endswith(";16B") and opened.mode not in _GREY_MODES
        picture = ImageOps.exif_transpose(opened)
    styles, alpha = {}, None
    if deep:
        import imagecodecs  # Pillow keeps only 8 bits of 16-bit colour.

        data, alpha = split_colours(np.asarray(imagecodecs.png_decode(source.path.read_bytes())))
    elif picture.mode == "P" and picture.info.get("transparency", 0) == 0:
        data = np.asarray(picture)
        styles = palette_styles(np.reshape(picture.getpalette() or (), (-1, 3)), data)
    elif picture.mode in _GREY_MODES:
        data = np.asarray(picture).astype(np.uint8) if picture.mode == "1" else np.asarray(picture)
    else:
        data, alpha = split_colours(
            np.asarray(picture.convert("RGBA" if picture.has_transparency_data else "RGB"))
        )
    image = Image(
        data,
        picture_affine((1, 1)),
        data.ndim == 3,
        calibrated=False,
        styles=styles,
        placed=False,
        source=source,
    )
    # ITK takes a pixel's size from a JPEG's JFIF header, and from no other of these formats.
    dots = opened.info.get("dpi", (0, 0)) if opened.info.get("jfif_unit") else (0, 0)
    return with_itk_spacing(image, *(_MM_PER_INCH / each if each else 1.0 for each in dots)), alpha


def write(image: Image, path: Path) -> None:
    data = image.data
    grey = data.ndim == 2 and data.dtype in (np.uint8, np.uint16)
    if not (grey or (image.has_channels and data.shape[2:] == (3,) and data.dtype == np.uint8)):
        raise InputError(
            f"PNG holds 8- or 16-bit grey or 8-bit RGB in 2D, not {describe_shape(data.shape)} values of "
            "type "
            f"{data.dtype}. Save {path.name} as TIFF or NIfTI."
        )
    PIL.Image.fromarray(np.ascontiguousarray(data)).save(path, "PNG", compress_level=1)
