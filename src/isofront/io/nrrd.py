"""NRRD, with the segments of 3D Slicer's `.seg.nrrd`."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import nrrd
import numpy as np
from isal import igzip

from isofront.arrays import Array, Roi
from isofront.errors import InputError
from isofront.image import ClassStyle, Image, Source
from isofront.io.grids import MM_PER_UNIT, affine_from, lps_geometry
from isofront.io.labels import Segment, colour_from_fractions, cropped, flatten
from isofront.io.limits import check_length, check_size

_TO_RAS = {
    **dict.fromkeys(("ras", "rast", "right-anterior-superior", "right-anterior-superior-time"), (1, 1, 1)),
    **dict.fromkeys(("las", "last", "left-anterior-superior", "left-anterior-superior-time"), (-1, 1, 1)),
}
_LPS = (-1, -1, 1)  # Also what ITK and Slicer take a space without anatomical names to be.
_SPATIAL_KINDS = ("domain", "space", "???", "none")
_FRAME_KINDS = ("list", "time", *_SPATIAL_KINDS)


def read(source: Source) -> Image:
    with source.path.open("rb") as file:
        # pynrrd would drop every letter beyond ASCII, and Slicer writes names in UTF-8.
        header = nrrd.read_header(line.decode(errors="replace") for line in iter(file.readline, b""))
        detached = header.get("data file", header.get("datafile"))
        voxels = source.path.parent / detached if detached else source.path
        itemsize = nrrd.reader._determine_datatype(header).itemsize
        check_size(header["sizes"], itemsize * (1 if header["encoding"] == "raw" else 2), source.path)
        if header["encoding"] in ("raw", "gzip", "gz"):
            needed = math.prod(header["sizes"].tolist()) * itemsize
            check_length(voxels, needed, compressed=header["encoding"] != "raw")
        data = nrrd.read_data(header, file, str(source.path))
    source = replace(source, files=tuple(dict.fromkeys((source.path, voxels))))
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
    lines += [f"{key}:={' '.join(value.splitlines())}" for key, value in (fields or {}).items()]
    voxels = data.astype(data.dtype.newbyteorder("<"), copy=False).tobytes(order="F")
    path.write_bytes("\n".join([*lines, "", ""]).encode() + igzip.compress(voxels, 2, mtime=0))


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
    units = header.get("space units") or [header.get("units", [""] * data.ndim)[spatial[0]]]
    scale = MM_PER_UNIT.get(units[0].lower(), 1.0)
    if "space directions" in header:
        axes = np.column_stack([_direction(header, axis) for axis in spatial])
        origin = header.get("space origin", np.zeros(3))[: len(axes)]
        signs = scale * np.array(_TO_RAS.get(header.get("space", "").lower(), _LPS))[: len(axes)]
        return Image(data, affine_from(signs[:, None] * axes, signs * origin))
    steps = np.array(header.get("spacings", np.full(data.ndim, np.nan)))[spatial]
    known = bool(np.isfinite(steps).all())
    steps = (scale * steps if known else np.ones(len(spatial))) * _LPS[: len(spatial)]
    return Image(data, affine_from(np.diag(steps), np.zeros(3)), calibrated=known, placed=False)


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
        style = ClassStyle(header.get(f"Segment{index}_Name", ""), colour)
        segments.append(Segment(number, style, partial(_region, layer, value)))
    return segments


def _region(layer: Array, value: int) -> tuple[Roi, Array]:
    return cropped(layer == value)
