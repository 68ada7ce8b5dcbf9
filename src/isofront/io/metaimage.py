"""MetaImage (`.mha`, `.mhd`): lines of `Key = value` in ITK's LPS space, then the voxels."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
from isal import isal_zlib

from isofront.arrays import Array
from isofront.errors import InputError
from isofront.image import LPS_TO_RAS, Image, Source
from isofront.io.data_files import data_files
from isofront.io.grids import affine_from, in_units, lps_geometry
from isofront.io.limits import check_length, check_size

_TYPES = {
    "MET_CHAR": "i1",
    "MET_UCHAR": "u1",
    "MET_SHORT": "i2",
    "MET_USHORT": "u2",
    "MET_INT": "i4",
    "MET_UINT": "u4",
    "MET_LONG": "i4",
    "MET_ULONG": "u4",
    "MET_LONG_LONG": "i8",
    "MET_ULONG_LONG": "u8",
    "MET_FLOAT": "f4",
    "MET_DOUBLE": "f8",
}
_SYNONYMS = {
    **dict.fromkeys(("Position", "Origin"), "Offset"),
    **dict.fromkeys(("Orientation", "Rotation"), "TransformMatrix"),
    "ElementByteOrderMSB": "BinaryDataByteOrderMSB",
}
_ZLIB_OR_GZIP = 47


def read(source: Source) -> Image:
    with source.path.open("rb") as file:
        header = _read_header(file, source.path)
        sizes = [int(size) for size in header["DimSize"].split()][: int(header["NDims"])]
        channels = int(header.get("ElementNumberOfChannels", 1))
        shape, field = (*sizes, channels) if channels > 1 else sizes, header["ElementDataFile"]
        order = ">" if _is_true(header, "BinaryDataByteOrderMSB") else "<"
        dtype = np.dtype(order + _TYPES[header["ElementType"].removesuffix("_ARRAY")])
        check_size(shape, 2 * dtype.itemsize, source.path)
        start, count = file.tell(), math.prod(shape)
        files = [source.path]
        if field.upper() != "LOCAL":
            start, files = 0, data_files(source.path, field, file, count)
    parts = [_read_values(each, start, header, dtype, count // len(files)) for each in files]
    values = parts[0] if len(parts) == 1 else np.concatenate(parts)
    data = np.moveaxis(values.reshape((channels, *sizes), order="F"), 0, -1)
    source = replace(source, files=tuple(dict.fromkeys((source.path, *files))))
    image = Image(
        data if channels > 1 else data[..., 0], _affine(header, len(sizes)), channels > 1, source=source
    )
    return in_units(image, [header.get("DistanceUnits", "?").strip("?")] * 3)


def write(image: Image, path: Path) -> None:
    """Write with zlib. A `.mhd` header gets its voxels in a `.zraw` file of the same name."""
    data, axes, origin = lps_geometry(image)
    spacing = np.linalg.norm(axes, axis=0)
    stored = np.moveaxis(data, -1, 0) if image.has_channels else data
    packed = isal_zlib.compress(stored.astype(data.dtype.newbyteorder("<"), copy=False).tobytes("F"), 2)
    detached = path.with_suffix(".zraw") if path.suffix.lower() == ".mhd" else None
    fields = {
        "ObjectType": "Image",
        "NDims": len(origin),
        "BinaryData": True,
        "BinaryDataByteOrderMSB": False,
        "CompressedData": True,
        "CompressedDataSize": len(packed),
        "TransformMatrix": _listed((axes / spacing).T),
        "Offset": _listed(origin),
        "ElementSpacing": _listed(spacing),
        "DimSize": _listed(np.array(data.shape[: len(origin)])),
        "ElementNumberOfChannels": len(image.channels),
        "ElementType": next(name for name, code in _TYPES.items() if code == data.dtype.str[1:]),
        "ElementDataFile": detached.name if detached else "LOCAL",
    }
    header = "".join(f"{key} = {value}\n" for key, value in fields.items()).encode(errors="surrogateescape")
    if detached:
        detached.write_bytes(packed)
    path.write_bytes(header if detached else header + packed)


def _read_header(file: BinaryIO, path: Path) -> dict[str, str]:
    """`ElementDataFile` is always the last field."""
    header = {}
    while line := file.readline(2**16):
        key, _, value = (each.strip() for each in line.decode(errors="surrogateescape").partition("="))
        header[_SYNONYMS.get(key, key)] = value
        if key == "ElementDataFile":
            return header
    raise InputError(f"{path} is truncated, or is not a MetaImage file. Copy or export it again.")


def _read_values(path: Path, start: int, header: Mapping[str, str], dtype: np.dtype, count: int) -> Array:
    compressed, needed = _is_true(header, "CompressedData"), count * dtype.itemsize
    is_text = "BinaryData" in header and not _is_true(header, "BinaryData")
    check_length(path, start + (count if is_text else needed), compressed=compressed)
    with path.open("rb") as file:
        skip = int(header.get("HeaderSize", 0))
        if skip < 0 and not compressed:  # The voxels are the end of the file.
            file.seek(-needed, os.SEEK_END)
        else:
            file.seek(max(skip, start))
        if is_text:
            return np.array(file.read().split()[:count], float).astype(dtype)
        if not compressed:
            return np.fromfile(file, dtype, count)
        unpacked = isal_zlib.decompressobj(_ZLIB_OR_GZIP).decompress(file.read(), needed)
    return np.frombuffer(bytearray(unpacked), dtype, count)


def _affine(header: Mapping[str, str], ndim: int) -> Array:
    def numbers(default: Array, *keys: str) -> Array:
        text = next((header[key] for key in keys if key in header), None)
        return (
            default if text is None else np.array(text.split()[: default.size], float).reshape(default.shape)
        )

    axes = numbers(np.eye(ndim), "TransformMatrix").T * numbers(
        np.ones(ndim), "ElementSpacing", "ElementSize"
    )
    return np.asarray(LPS_TO_RAS @ affine_from(axes[:3, :3], numbers(np.zeros(ndim), "Offset")[:3]))


def _is_true(header: Mapping[str, str], key: str) -> bool:
    return header.get(key, "").startswith(("T", "t", "1"))


def _listed(values: Array) -> str:
    return " ".join(map(repr, values.ravel().tolist()))
