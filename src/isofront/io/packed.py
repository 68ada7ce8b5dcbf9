"""Named arrays in a zip file, exactly, in pieces that Blosc compresses with Zstandard.

It is several times quicker than a compressed ``.npz``, and makes a smaller file.
"""

import json
import math
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from imagecodecs import blosc_decode, blosc_encode

from isofront.arrays import Array
from isofront.io.limits import check_memory

_INDEX = "index.json"
_PIECE_VALUES = 1 << 20
_BLOCK_BYTES = 1 << 22


@dataclass(frozen=True)
class Packing:
    """Reversible steps that let one kind of array compress well.

    Attributes:
        shuffle: Blosc's: 1 groups the values' like bytes, which suits noise, and 2 their like bits.
        differences: How many times each value, taken as an integer, has its neighbour subtracted.
        woven: Whether the rows of the first axis take turns, so that a voxel's values lie together.
    """

    shuffle: int = 0
    differences: int = 0
    woven: bool = False


def write_arrays(path: Path, arrays: Mapping[str, Array], packings: Mapping[str, Packing]) -> None:
    index = {}
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            packing = packings.get(name, Packing())
            # Slowest first, so that nothing is transposed, and the array comes back laid out as it was.
            axes = sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))
            stored = np.ascontiguousarray(array.transpose(axes))
            rows = len(array) if packing.woven else 1
            index[name] = {
                "dtype": array.dtype.str,
                "shape": stored.shape,
                "axes": axes,
                "rows": rows,
                "differences": packing.differences,
            }
            for number, piece in enumerate(_pieces(stored, rows)):
                archive.writestr(zipfile.ZipInfo(f"{name}/{number}"), _encoded(piece, packing))
        archive.writestr(zipfile.ZipInfo(_INDEX), json.dumps(index))


def read_arrays(path: Path) -> dict[str, Array]:
    with zipfile.ZipFile(path) as archive:
        index = json.loads(archive.read(_INDEX))
        needed = sum(math.prod(each["shape"]) * np.dtype(each["dtype"]).itemsize for each in index.values())
        check_memory(needed, f"Reading {path}", "Close other programs")
        return {name: _read_array(archive, name, entry) for name, entry in index.items()}


def _read_array(archive: zipfile.ZipFile, name: str, entry: Mapping[str, Any]) -> Array:
    stored = np.empty(entry["shape"], entry["dtype"])
    for number, piece in enumerate(_pieces(stored, entry["rows"])):
        values = np.frombuffer(blosc_decode(archive.read(f"{name}/{number}"), numthreads=1), piece.dtype)
        for _ in range(entry["differences"]):
            values = np.cumsum(values, dtype=values.dtype)
        piece[...] = values.reshape(piece.shape)
    return stored.transpose(np.argsort(entry["axes"]))


def _pieces(stored: Array, rows: int) -> Iterator[Array]:
    """Views of a C-ordered array's bits as unsigned integers, which wrap round without loss."""
    table = stored.reshape(-1).view(f"<u{math.gcd(stored.itemsize, 8)}").reshape(rows, -1).T
    length = _PIECE_VALUES // rows
    return (table[first : first + length] for first in range(0, len(table), length))


def _encoded(piece: Array, packing: Packing) -> bytes:
    # Stacking the columns is several times quicker than a transposing copy.
    values: Any = (np.stack(list(piece.T), axis=1) if packing.woven else piece).ravel()
    for _ in range(packing.differences):
        values = np.diff(values, prepend=values.dtype.type(0))
    options: dict[str, Any] = {"shuffle": packing.shuffle, "blocksize": _BLOCK_BYTES, "numthreads": 1}
    return bytes(blosc_encode(values, level=1, compressor="zstd", **options))
