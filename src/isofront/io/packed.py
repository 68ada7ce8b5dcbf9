"""Named arrays in a zip file, exactly, in pieces that Blosc compresses with Zstandard.

It is several times quicker than a compressed ``.npz``, and makes a smaller file.
"""

import json
import math
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
from imagecodecs import blosc_decode, blosc_encode

from isofront.arrays import Array
from isofront.backend.threads import map_on_threads
from isofront.io.limits import check_memory

_INDEX = "index.json"
_PIECE_VALUES, _PIECES_AT_ONCE = 1 << 20, 8
_BLOCK_BYTES = 1 << 22


@dataclass(frozen=True)
class Packing:
    """Reversible steps that let one kind of array compress well.

    Attributes
    ----------
    shuffle : int
        Blosc's: 1 groups the values' like bytes, which suits noise, and 2 their like bits.
    differences : int
        How many times each value, taken as an integer, has its neighbour subtracted.
    woven : bool
        Whether the rows of the first axis take turns, so that a voxel's values lie together.
    """

    shuffle: int = 0
    differences: int = 0
    woven: bool = False


@dataclass(frozen=True)
class Slabs:
    """An array that is never whole: `parts` yields it in slabs along `axis`."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    axis: int
    parts: Iterable[Array]


def write_arrays(path: Path, arrays: Mapping[str, Array | Slabs], packings: Mapping[str, Packing]) -> None:
    index = {}
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            packing, axes = packings.get(name, Packing()), list(range(len(array.shape)))
            if isinstance(array, Slabs):
                axes.insert(0, axes.pop(array.axis))
            else:  # Slowest first, so that nothing is transposed and the array comes back laid out as it was.
                axes = np.argsort(-np.abs(array.strides), kind="stable").tolist()
            rows = array.shape[0] if packing.woven else 1
            index[name] = {
                "dtype": array.dtype.str,
                "shape": [array.shape[axis] for axis in axes],
                "axes": axes,
                "rows": rows,
                "differences": packing.differences,
            }
            numbers = count()
            for part in array.parts if isinstance(array, Slabs) else [array]:
                pieces = _pieces(part.transpose(axes), rows)
                while batch := list(islice(pieces, _PIECES_AT_ONCE)):
                    for packed in map_on_threads(partial(_encoded, packing=packing), batch):
                        archive.writestr(zipfile.ZipInfo(f"{name}/{next(numbers)}"), packed)
        archive.writestr(zipfile.ZipInfo(_INDEX), json.dumps(index))


def read_arrays(path: Path) -> dict[str, Array]:
    with zipfile.ZipFile(path) as archive:
        index = json.loads(archive.read(_INDEX))
        needed = sum(math.prod(each["shape"]) * np.dtype(each["dtype"]).itemsize for each in index.values())
        check_memory(needed, f"Reading {path}", "Close other programs")
        return {name: _read_array(archive, name, entry) for name, entry in index.items()}


def _read_array(archive: zipfile.ZipFile, name: str, entry: Mapping[str, Any]) -> Array:
    stored = np.empty(entry["shape"], entry["dtype"])
    table, done, numbers = _as_bits(stored, entry["rows"]), 0, count()
    while done < len(table):
        packed = archive.read(f"{name}/{next(numbers)}")
        values = np.frombuffer(blosc_decode(packed, numthreads=1), table.dtype)
        for _ in range(entry["differences"]):
            values = np.cumsum(values, dtype=values.dtype)
        piece = values.reshape(-1, entry["rows"])
        table[done : done + len(piece)] = piece
        done += len(piece)
    return stored.transpose(np.argsort(entry["axes"]))


def _as_bits(stored: Array, rows: int) -> Array:
    """A view of a C-ordered array as `rows` columns of unsigned integers, which wrap round without loss."""
    return stored.reshape(-1).view(f"<u{math.gcd(stored.itemsize, 8)}").reshape(rows, -1).T


def _pieces(stored: Array, rows: int) -> Iterator[Array]:
    table, length = _as_bits(np.ascontiguousarray(stored), rows), _PIECE_VALUES // rows
    return (table[first : first + length] for first in range(0, len(table), length))


def _encoded(piece: Array, packing: Packing) -> bytes:
    # Stacking the columns is several times quicker than a transposing copy.
    values: Any = (np.stack(list(piece.T), axis=1) if packing.woven else piece).ravel()
    for _ in range(packing.differences):
        values = np.diff(values, prepend=values.dtype.type(0))
    options: dict[str, Any] = {"shuffle": packing.shuffle, "blocksize": _BLOCK_BYTES, "numthreads": 1}
    return bytes(blosc_encode(values, level=1, compressor="zstd", **options))
