"""Each voxel's intensity bin. All that depends on intensity alone is then a look-up table."""

from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import kernel
from isofront.backend.device import values_at
from isofront.backend.portable import count_one, own_range
from isofront.backend.threads import in_slabs, run_in_blocks, tally

MOST_CHANNELS = 3
_BINS_A_CHANNEL = (256, 64, 24)


@dataclass(frozen=True, eq=False)
class Binned:
    """Up to three channels in 0..1, and for each voxel its flat `index` into a joint histogram of `shape`."""

    values: Array
    index: Array
    shape: tuple[int, ...]

    @classmethod
    def of(cls, values: Array) -> "Binned":
        count = _BINS_A_CHANNEL[len(values) - 1]
        index = np.zeros(values.shape[1:], np.uint16, like=values)

        def add_digit(index: Array, channel: Array) -> None:
            index[...] = index * np.uint16(count) + (channel * np.float32(count - 1e-3)).astype(np.uint16)

        for channel in values:
            in_slabs(add_digit, index, channel)
        return cls(values, index, (count,) * len(values))

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    def histogram(self, voxels: Array) -> Array:
        """The flat counts of the voxels at these flat indices."""
        return np.bincount(values_at(self.index, voxels), minlength=self.size).astype(float)


def look_up(table: Array, index: Array) -> Array:
    """`table[index]` for a flat table on the host and a C-ordered index, with no widened copy."""
    out = np.empty(index.shape, table.dtype, like=index)
    run_in_blocks(_look_up, index.size, np.ascontiguousarray(table), index.ravel(), out.ravel())
    return out


def joint_counts(rows: Array, columns: Array, shape: tuple[int, int]) -> Array:
    """On the host, how often each pair of indices occurs at a voxel of two fields."""
    return tally(_count_pairs, shape, rows, columns.ravel(), shape[1]).astype(float)


@kernel
def _count_pairs(first: int, stop: int, rows: Array, columns: Array, row: int, counts: Array) -> None:
    begin, end = own_range(first, stop)
    for at in range(begin, end):
        count_one(counts, rows[at] * row + columns[at])


@kernel
def _look_up(first: int, stop: int, table: Array, index: Array, out: Array) -> None:
    begin, end = own_range(first, stop)
    for at in range(begin, end):
        out[at] = table[index[at]]
