"""OME-Zarr, versions 0.1 to 0.5, read with the zarr library."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from isofront.errors import InputError
from isofront.image import Image, Source
from isofront.io.formats import ZARR_METADATA, import_extra
from isofront.io.grids import several_volumes
from isofront.io.limits import MAX_VALUES, check_size
from isofront.io.stacks import stack_image

_LETTERS = {"time": "T", "channel": "C"}


def read(source: Source) -> Image:
    """The finest level of an image's pyramid, or the level whose folder is given."""
    group, pyramid, level = _locate(source.path)
    array = _open(group / level["path"])
    axes = [{"name": axis} if isinstance(axis, str) else axis for axis in pyramid.get("axes", "tczyx")]
    letters = "".join(_LETTERS.get(axis.get("type", ""), axis["name"][0].upper()) for axis in axes)
    scale = np.ones(len(axes))
    for holder in (pyramid, level):
        for step in holder.get("coordinateTransformations", ()):
            scale *= step.get("scale", 1)
    steps = {
        letter: (float(step), axis.get("unit", ""))
        for letter, step, axis in zip(letters, scale, axes, strict=True)
    }
    frames = array.shape[letters.index("T")] if "T" in letters else 1
    one_frame = source.frame is not None and 0 <= source.frame < frames
    shape = [
        1 if one_frame and letter == "T" else size for letter, size in zip(letters, array.shape, strict=True)
    ]
    if frames > 1 and not one_frame and (source.frame is not None or math.prod(shape) > MAX_VALUES):
        raise several_volumes(source.path, (*array.shape[-3:], frames), source.frame)
    check_size(shape, array.dtype.itemsize, source.path)
    data = np.asarray(
        array[tuple([source.frame] if one_frame and each == "T" else slice(None) for each in letters)]
    )
    if one_frame:  # Only that frame is read. It stands in for the others, which `load` then drops.
        data = np.broadcast_to(data, array.shape)
    metadata = [group / name for name in ZARR_METADATA]
    files = [each for each in (*metadata, *sorted((group / level["path"]).rglob("*"))) if each.is_file()]
    return stack_image(data, letters, steps, replace(source, files=tuple(files)))


def _locate(path: Path) -> tuple[Path, Mapping[str, Any], Mapping[str, Any]]:
    """The folder of the image, the description of its pyramid, and that of the level to read."""
    # bioformats2raw keeps a file's images in the groups 0, 1 and so on.
    only_image = [path / "0"] if not (path / "1").exists() else []
    for group in (path, *only_image):
        if pyramids := _pyramids(group):
            return group, pyramids[0], pyramids[0]["datasets"][0]
    for group in path.parents[:2]:
        for pyramid in _pyramids(group):
            for level in pyramid["datasets"]:
                if group / level["path"] == path:
                    return group, pyramid, level
    raise InputError(
        f"{path} is not one OME-Zarr image: its metadata has no multiscales. If it is a plate or holds "
        "several images, give the folder of one."
    )


def _pyramids(folder: Path) -> Sequence[Mapping[str, Any]]:
    if not any((folder / name).is_file() for name in ZARR_METADATA):
        return ()
    attributes = _open(folder).attrs
    pyramids: Sequence[Mapping[str, Any]] = attributes.get("ome", attributes).get("multiscales", ())
    if any("coordinateSystems" in each for each in pyramids):
        raise InputError(f"{folder} is in a version of OME-Zarr after 0.5. Save it as 0.5, or as OME-TIFF.")
    return pyramids


def _open(folder: Path) -> Any:
    return import_extra("zarr", "zarr", f"{folder} is OME-Zarr").open(folder, mode="r")
