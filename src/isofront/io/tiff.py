"""TIFF pictures and stacks, with the spacing that ImageJ or OME gives."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from isofront.arrays import Array
from isofront.errors import InputError
from isofront.image import Image, Source
from isofront.io.grids import with_itk_spacing
from isofront.io.imagej import calibrated_values, imagej_steps
from isofront.io.labels import palette_styles
from isofront.io.limits import check_size
from isofront.io.paint import split_colours
from isofront.io.stacks import Steps, stack_image
from isofront.io.units import mm_per_unit

_IMAGEJ_TYPES = (np.uint8, np.uint16, np.int16, np.float32)
_MM_PER_RESOLUTION_UNIT = {2: mm_per_unit("inch"), 3: mm_per_unit("cm")}


def read(source: Source) -> Image:
    return read_with_alpha(source)[0]


def read_with_alpha(source: Source) -> tuple[Image, Array | None]:
    with tifffile.TiffFile(source.path) as file:
        data, axes = _pixels(file, source.path)
        page, description = file.series[0].keyframe, file.imagej_metadata or {}
        steps = _ome_steps(file) if file.is_ome else imagej_steps(description, page.resolution)
        colours = None if page.photometric != tifffile.PHOTOMETRIC.PALETTE else page.colormap
        has_alpha = any(each in (1, 2) for each in page.extrasamples)
        printed = _MM_PER_RESOLUTION_UNIT.get(page.tags.valueof("ResolutionUnit"))
        itk_spacing = [printed / pixels if printed and pixels else 1.0 for pixels in page.resolution]
    image, alpha = with_itk_spacing(stack_image(data, axes, steps, source), *itk_spacing), None
    if "S" in axes and "C" not in axes and (has_alpha or image.data.shape[-1] == 3):
        data, alpha = split_colours(image.data)
        image = replace(image, data=data, has_channels=data.ndim == image.data.ndim)
    if colours is None:
        return calibrated_values(image, description), alpha
    return replace(image, styles=palette_styles(colours.T >> (8 * (colours.max() > 255)), image.data)), alpha


def write(image: Image, path: Path) -> None:
    """In ImageJ's flavour, or in OME's for channels and for the types that ImageJ lacks."""
    data, axes = image.data, "ZYX"[-len(image.shape) :]
    rgb = image.has_channels and data.shape[-1] == 3 and data.dtype == np.uint8
    steps = dict(zip(axes, image.spacing, strict=True)) if image.calibrated else {}
    if image.has_channels:
        data, axes = (data, axes + "S") if rgb else (np.moveaxis(data, -1, -3), axes[:-2] + "CYX")
    metadata: dict[str, Any] = {"axes": axes}
    options: dict[str, Any] = {"imagej" if data.dtype in _IMAGEJ_TYPES and "C" not in axes else "ome": True}
    if "ome" in options and data.dtype in (np.int64, np.uint64):
        raise InputError(f"TIFF cannot hold 64-bit integers with a spacing. Convert {path.name} to 32 bits.")
    if "ome" in options:
        for axis, step in steps.items():
            metadata |= {f"PhysicalSize{axis}": step, f"PhysicalSize{axis}Unit": "mm"}
    else:
        metadata |= {"unit": "mm"} if steps else {}
        metadata |= {"spacing": steps["Z"]} if "Z" in steps else {}
        options |= {"resolution": (1 / steps["X"], 1 / steps["Y"])} if steps else {}
    tifffile.imwrite(
        path,
        data,
        photometric="rgb" if rgb else "minisblack",
        compression="zlib",
        compressionargs={"level": 1},
        metadata=metadata,
        **options,
    )


def _pixels(file: Any, path: Path) -> tuple[Array, str]:
    """The values, and a letter for each axis as tifffile names them."""
    series = file.series
    _check_complete(file, path)
    first = series[0]
    # A stack that was written a page at a time has a series for each.
    alike = all(each.shape == first.shape and len(each.pages) == 1 for each in series)
    if len(series) > 1 and alike:
        check_size((len(series), *first.shape), 2 * first.dtype.itemsize, path)
        return np.stack([each.asarray() for each in series]), "Z" + first.axes
    if any(each.size > first.size / 4 for each in series[1:]):
        raise InputError(f"{path} holds {len(series)} separate images. Save the one to segment on its own.")
    check_size(first.shape, first.dtype.itemsize, path)
    axes = first.axes
    imagej = file.imagej_metadata or {}
    # tifffile, which signs as this version of ImageJ, calls a stack's pages channels unless told otherwise.
    if axes == "CYX" and imagej.get("ImageJ") == "1.11a" and "LUTs" not in imagej:
        axes = "ZYX"
    named = [axis for axis, size in zip(axes, first.shape, strict=True) if size > 1]
    if len(set(named)) < len(named):
        raise InputError(f"{path} has shape {first.shape} and does not name its axes. Save one stack of it.")
    return first.asarray(), axes


def _check_complete(file: Any, path: Path) -> None:
    """tifffile only logs a broken chain of pages, and would hand back a shorter stack."""
    pages, handle = len(file.pages), file.filehandle
    handle.seek(file.pages.next_page_offset)
    if not pages or any(handle.read(file.tiff.offsetsize)):
        raise InputError(f"{path} is truncated: some of its pages are missing. Copy or export it again.")


def _ome_steps(file: Any) -> Steps:
    described = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]
    pixels = (described[0] if isinstance(described, list) else described)["Pixels"]
    return {
        axis: (pixels[f"PhysicalSize{axis}"], pixels.get(f"PhysicalSize{axis}Unit", "um"))
        for axis in "XYZ"
        if f"PhysicalSize{axis}" in pixels
    }
