"""NRRD, with the segments of 3D Slicer's `.seg.nrrd`."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from io import BytesIO
from itertools import count, takewhile
from pathlib import Path
from typing import Any, BinaryIO

import nrrd
import numpy as np
from isal import igzip

from isofront.arrays import Array, Roi
from isofront.errors import InputError
from isofront.image import ClassStyle, Image, Source
from isofront.io.data_files import data_files, is_list
from isofront.io.grids import affine_from, in_units, lps_geometry
from isofront.io.labels import Segment, colour_from_fractions, cropped, flatten
from isofront.io.limits import check_length, check_size
from isofront.io.units import symbol_of

_TO_RAS = {
    **dict.fromkeys(("ras", "rast", "right-anterior-superior", "right-anterior-superior-time"), (1, 1, 1)),
    **dict.fromkeys(("las", "last", "left-anterior-superior", "left-anterior-superior-time"), (-1, 1, 1)),
}
_LPS = (-1, -1, 1)  # Also what ITK and Slicer take a space without anatomical names to be.
_DATA_FILE = ("data file", "datafile")
_SPATIAL_KINDS = ("domain", "space", "???", "none")
_FRAME_KINDS = ("list", "time", *_SPATIAL_KINDS)


def read(source: Source) -> Image:
    with source.path.open("rb") as file:
        header = nrrd.read_header(_header_lines(file))
        data, files = _read_voxels(header, file, source.path)
    source = replace(source, files=tuple(dict.fromkeys((source.path, *files))))
    spatial = _spatial_axes(header)
    if len(spatial) < 2:
        raise InputError(f"{source.path} has fewer than two spatial axes. Give a 2D or a 3D image.")
    others = [axis for axis in range(data.ndim) if axis not in spatial]
    data = data.transpose(*spatial, *others)
    image = replace(_grid(header, spatial, data), source=source)
    if "Segment0_Name" in header or "Segment0_ID" in header:
        layers = data.reshape(*data.shape[: len(spatial)], -1)
        return flatten(_segments(header, layers), replace(image, data=layers[..., 0]), source)
    kinds = header.get("kinds", ["list"] * data.ndim)
    if len(others) == 1 and kinds[others[0]].lower() not in _FRAME_KINDS:
        return replace(image, has_channels=True)
    return replace(image, data=data[:, :, None]) if others and len(spatial) == 2 else image


def write(image: Image, path: Path, fields: Mapping[str, str] | None = None) -> None:
    """Write with gzip. `fields` are further key-value pairs for the header."""
    data, axes, origin = lps_geometry(image)
    units = _units_for_itk(image, len(origin)) if fields else None
    if units is not None:
        scale = np.array(image.itk_scale[: len(origin)])
        axes, origin = scale[:, None] * axes, scale * origin
    kinds, directions = ["domain"] * len(origin), [nrrd.format_vector(axis) for axis in axes.T]
    if image.has_channels:
        data, kinds, directions = np.moveaxis(data, -1, 0), ["vector", *kinds], ["none", *directions]
    sign = {"u": "uint", "i": "int"}.get(data.dtype.kind)
    lines = [
        "NRRD0004",
        f"type: {f'{sign}{8 * data.itemsize}' if sign else {4: 'float', 8: 'double'}[data.itemsize]}",
        f"dimension: {data.ndim}",
        f"sizes: {' '.join(map(str, data.shape))}",
        f"kinds: {' '.join(kinds)}",
        "endian: little",
        "encoding: gzip",
    ]
    if image.calibrated or fields:
        lines += [
            "space: left-posterior-superior" if len(origin) == 3 else "space dimension: 2",
            f"space directions: {' '.join(directions)}",
            f"space origin: {nrrd.format_vector(origin)}",
        ]
    if units:
        lines.append("space units: " + " ".join(f'"{unit}"' for unit in units))
    lines += [f"{key}:={' '.join(value.splitlines())}" for key, value in (fields or {}).items()]
    voxels = data.astype(data.dtype.newbyteorder("<"), copy=False).tobytes(order="F")
    path.write_bytes("\n".join([*lines, "", ""]).encode() + igzip.compress(voxels, 2, mtime=0))


def _units_for_itk(image: Image, ndim: int) -> list[str] | None:
    """Units in which a segmentation lies on its image as ITK reads that. None where no such units exist."""
    if not image.calibrated:
        return []
    units = [symbol_of(1 / scale) for scale in image.itk_scale[:ndim]]
    return None if not all(units) or set(units) == {"mm"} else units


def _header_lines(file: BinaryIO) -> Iterator[str]:
    # pynrrd would drop every letter beyond ASCII, and Slicer writes names in UTF-8.
    for line in iter(file.readline, b""):
        yield (text := line.decode(errors="replace"))
        key, _, value = text.partition(":")
        if key in _DATA_FILE and is_list(value):
            return


def _read_voxels(header: dict[str, Any], file: BinaryIO, path: Path) -> tuple[Array, list[Path]]:
    """The array, and the files that hold it. pynrrd reads one data file, so it is given each in turn."""
    sizes, encoding = header["sizes"].tolist(), header["encoding"]
    one_voxel = {"type": header["type"], "dimension": 1, "sizes": np.ones(1, int), "encoding": "raw"}
    itemsize = nrrd.read_data({**one_voxel, "endian": "little"}, BytesIO(bytes(8))).itemsize
    field = next((header.pop(key) for key in _DATA_FILE if key in header), None)
    check_size(sizes, itemsize * (1 if encoding == "raw" and not field else 2), path)
    files = data_files(path, field, file, math.prod(sizes)) if field else [path]
    share = math.prod(sizes) // len(files)
    parts = []
    for each in files:
        if encoding in ("raw", "gzip", "gz"):
            check_length(each, share * itemsize, compressed=encoding != "raw")
        with each.open("rb") if field else nullcontext(file) as voxels:
            parts.append(nrrd.read_data({**header, "dimension": 1, "sizes": np.array([share])}, voxels))
    return (parts[0] if len(parts) == 1 else np.concatenate(parts)).reshape(sizes, order="F"), files


def _spatial_axes(header: Mapping[str, Any]) -> list[int]:
    axes = list(range(header["dimension"]))
    if "space directions" in header:
        axes = [axis for axis in axes if np.isfinite(_direction(header, axis)).all()]
    if "kinds" in header:
        axes = [axis for axis in axes if header["kinds"][axis].lower() in _SPATIAL_KINDS]
    return axes[:3]


def _direction(header: Mapping[str, Any], axis: int) -> Array:
    return np.array(header["space directions"][axis], dtype=float, ndmin=1)[:3]


def _grid(header: Mapping[str, Any], spatial: list[int], data: Array) -> Image:
    by_axis = [header.get("units", [""] * data.ndim)[axis] for axis in spatial]
    if "space directions" not in header:
        return _aligned_grid(header, spatial, data, header.get("space units") or by_axis)
    axes = np.column_stack([_direction(header, axis) for axis in spatial])
    origin = header.get("space origin", np.zeros(3))[: len(axes)]
    signs = np.array(_TO_RAS.get(header.get("space", "").lower(), _LPS))[: len(axes)]
    image = Image(data, affine_from(signs[:, None] * axes, signs * origin))
    return in_units(image, header.get("space units") or [by_axis[np.abs(row).argmax()] for row in axes])


def _aligned_grid(header: Mapping[str, Any], spatial: list[int], data: Array, units: list[str]) -> Image:
    """From the older fields, which give each axis a step and a range. As in ITK, the axes are LPS."""
    steps, low, high = (
        np.array(header.get(key, header.get(key.replace(" ", ""), np.full(data.ndim, np.nan))))[spatial]
        for key in ("spacings", "axis mins", "axis maxs")
    )
    centres = header.get("centerings") or header.get("centers", "cell " * data.ndim).split()
    is_cell = np.array([centres[axis] != "node" for axis in spatial])  # Its range starts at a voxel's edge.
    placed = bool(np.isfinite(steps + low).all())
    intervals = np.maximum(header["sizes"][spatial] - ~is_cell, 1)
    steps = np.where(np.isfinite(steps), steps, (high - low) / intervals)
    known = bool(np.isfinite(steps).all())
    signs = np.array(_LPS[: len(spatial)])
    origin = signs * (low + is_cell * steps / 2) if placed else np.zeros(3)
    affine = affine_from(np.diag(signs * steps if known else signs), origin)
    image = Image(data, affine, calibrated=known, placed=placed)
    return in_units(image, units) if known else image


def _segments(header: Mapping[str, Any], layers: Array) -> list[Segment]:
    """A segment keeps its label value, unless one in an earlier layer has it."""
    indices = takewhile(lambda n: f"Segment{n}_Name" in header or f"Segment{n}_ID" in header, count())
    values = {index: int(header.get(f"Segment{index}_LabelValue", 1)) for index in indices}
    segments: list[Segment] = []
    for index, value in values.items():
        numbers = [each.number for each in segments]
        number = max(*numbers, *values.values()) + 1 if value in numbers else value
        # Before Slicer 4.11, each segment had a layer to itself.
        layer = layers[..., int(header.get(f"Segment{index}_Layer", min(index, layers.shape[-1] - 1)))]
        colour = colour_from_fractions(header.get(f"Segment{index}_Color", "").split())
        style = ClassStyle(_unescaped(header.get(f"Segment{index}_Name", "")), colour)
        segments.append(Segment(number, style, partial(_region, layer, value)))
    return segments


def _unescaped(text: str) -> str:
    """NRRD escapes a backslash and a new line. Any other backslash stands for itself."""
    return re.sub(r"\\([\\n])", lambda escape: "\n" if escape[1] == "n" else "\\", text)


def _region(layer: Array, value: int) -> tuple[Roi, Array]:
    return cropped(layer == value)
