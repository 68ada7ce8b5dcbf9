"""Gzip files through ISA-L, which reads about three times and writes about five times as fast as zlib."""

import struct
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import numpy as np
from isal import igzip_threaded, isal_zlib

from isofront.arrays import Array

_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"  # With no name and no time, so that a rerun gives the same bytes.
_LEVEL = 2
_BLOCK_BYTES = 1 << 21


def read_into(array: Array, path: Path, offset: int) -> None:
    """Fill a contiguous array with the bytes that follow `offset` in the unpacked file."""
    with igzip_threaded.open(path, block_size=_BLOCK_BYTES) as file:
        file.read(offset)
        if file.readinto(array.ravel(order="K").view(np.uint8)) < array.nbytes:
            raise EOFError("it is shorter than its header says")


def write_pieces(file: IO[bytes], pieces: Iterable[bytes | memoryview]) -> None:
    """Write one gzip stream. A piece that is the very object before it again is not compressed again."""
    packer = isal_zlib.compressobj(_LEVEL, wbits=-isal_zlib.MAX_WBITS)
    checksum, length, last = 0, 0, None
    file.write(_HEADER)
    for piece in pieces:
        if piece is not last:
            # After a full flush the next piece refers to nothing before it, so it can stand anywhere.
            packed = packer.compress(piece) + packer.flush(isal_zlib.Z_FULL_FLUSH)
            last, own_checksum = piece, isal_zlib.crc32(piece)
        file.write(packed)
        checksum, length = isal_zlib.crc32_combine(checksum, own_checksum, len(piece)), length + len(piece)
    file.write(packer.flush() + struct.pack("<II", checksum, length % 2**32))
