"""TIFF pictures and stacks, with the spacing that ImageJ or OME gives."""

from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from isofront.arrays import Array
from isofront.errors import InputError
from isofront.image import Image, Source
from isofront.io.grids import MM_PER_UNIT, picture_affine
from isofront.io.labels import palette_styles
from isofront.io.limits import check_size
from isofront.io.paint import split_colours

_IMAGEJ_TYPES = (np.uint8, np.uint16, np.int16, np.float32)


def read(source: Source) -> Image:
    return read_with_alpha(source)[0]


def read_with_alpha(source: Source) -> tuple[Image, Array | None]:
    with tifffile.TiffFile(source.path) as file:
        data, axes = _pixels(file, source.path)
        page, steps = file.series[0].keyframe, _steps(file)
        colours = None if page.photometric != tifffile.PHOTOMETRIC.PALETTE else page.colormap
        has_alpha = any(each in (1, 2) for each in page.extrasamples)
    depth = [axis for axis in axes if axis not in "YXCS"]
    depth.sort(key=lambda axis: axis != "Z")
    order = [*depth[:1], "Y", "X", *depth[1:], *(axis for axis in "CS" if axis in axes)]
    data, alpha = data.transpose([axes.index(axis) for axis in order]), None
    if "C" in axes and "S" in axes:
        data = data.reshape(*data.shape[:-2], -1)
    elif "S" in axes and (has_alpha or data.shape[-1] == 3):
        data, alpha = split_colours(data)
    spacing = [steps.get(axis) for axis in order[: 2 + bool(depth)]]
    known = [step for step in spacing if step]
    partly = ("It gives no distance between its pages, so volumes are in voxels. Give the spacing.",)
    image = Image(
        data,
        picture_affine(known if known == spacing else [1.0] * len(spacing)),
        has_channels=data.ndim > 2 + len(depth),
        calibrated=known == spacing,
        styles={} if colours is None else palette_styles(colours.T >> (8 * (colours.max() > 255)), data),
        placed=False,
        source=source,
        warnings=partly if 0 < len(known) < len(spacing) else (),
    )
    return image, alpha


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
    data = first.asarray()
    single = [index for index, axis in enumerate(axes) if data.shape[index] == 1 and axis not in "YX"]
    axes = "".join(axis for index, axis in enumerate(axes) if index not in single)
    if len(set(axes)) < len(axes):
        raise InputError(f"{path} has shape {data.shape} and does not name its axes. Save one stack of it.")
    return data.squeeze(tuple(single)), axes


def _check_complete(file: Any, path: Path) -> None:
    """tifffile only logs a broken chain of pages, and would hand back a shorter stack."""
    pages, handle = len(file.pages), file.filehandle
    handle.seek(file.pages.next_page_offset)
    if not pages or any(handle.read(file.tiff.offsetsize)):
        raise InputError(f"{path} is truncated: some of its pages are missing. Copy or export it again.")


def _steps(file: Any) -> dict[str, float]:
    """By axis, in mm. The resolution of a plain TIFF is for printing, and says nothing about the subject."""
    if file.is_ome:
        described = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]
        pixels = (described[0] if isinstance(described, list) else described)["Pixels"]
        return {
            axis: pixels[f"PhysicalSize{axis}"]
            * MM_PER_UNIT.get(pixels.get(f"PhysicalSize{axis}Unit", "um"), 0)
            for axis in "XYZ"
            if f"PhysicalSize{axis}" in pixels
        }
    imagej = file.imagej_metadata or {}
    scale = {
        axis: MM_PER_UNIT.get(str(imagej.get(f"{axis.lower()}unit", imagej.get("unit"))).lower(), 0)
        for axis in "XYZ"
    }
    across, down = file.series[0].keyframe.resolution
    sizes = {"X": 1 / (across or np.inf), "Y": 1 / (down or np.inf), "Z": abs(imagej.get("spacing", 0))}
    return {axis: size * scale[axis] for axis, size in sizes.items()}
