"""A map that varies only within a box, so that it can be written without ever being whole."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from isofront.arrays import Array, Roi
from isofront.backend.threads import copy_into, in_slabs

_SLAB_PLANES, _BLOCK_ROWS = (
    16,
    15,
)  # An odd count of rows keeps a block's columns out of each other's cache lines.


@dataclass(frozen=True, eq=False)
class Boxed:
    """`part` within `box`. Elsewhere it is `beyond` inside the mask, and `excluded` outside it."""

    shape: tuple[int, ...]
    box: Roi
    part: Array
    mask: Array | None = None
    beyond: float = 0
    excluded: float = 0

    def whole(self, order: Literal["C", "F"] = "C") -> Array:
        whole = np.zeros(self.shape, self.part.dtype, order)
        if self.part.shape != self.shape:
            self._fill(whole, self.mask)
        copy_into(whole[self.box], self.part)
        return whole

    def planes(self) -> Iterator[Array]:
        """Along the last axis, in Fortran order. Like planes beyond the box are one object."""
        *sides, depth = self.box
        parts, blank = planes_of(self.part), self._blank(None)
        for at in range(self.shape[-1]):
            mask = None if self.mask is None else self.mask[..., at]
            if not depth.start <= at < depth.stop:
                yield blank if mask is None or self.beyond == self.excluded else self._blank(mask)
            elif self.part.shape[:-1] == self.shape[:-1]:
                yield next(parts)
            else:
                plane = self._blank(mask)
                plane[tuple(sides)] = next(parts)
                yield plane

    def _blank(self, mask: Array | None) -> Array:
        self._fill(plane := np.zeros(self.shape[:-1], self.part.dtype, "F"), mask)
        return plane

    def _fill(self, zeros: Array, mask: Array | None) -> None:
        """Zeros are left untouched where they serve, since until then they take no memory."""
        if everywhere := self.beyond if mask is None else self.excluded:
            in_slabs(lambda zeros: zeros.fill(everywhere), zeros)
        if mask is not None and self.beyond != self.excluded:
            beyond = zeros.dtype.type(self.beyond)
            in_slabs(lambda zeros, mask: np.copyto(zeros, beyond, where=mask), zeros, mask)


def planes_of(array: Array) -> Iterator[Array]:
    """The planes along the last axis. A volume in C order is turned in blocks, at thrice NumPy's speed."""
    if array.ndim != 3 or abs(array.strides[0]) <= abs(array.strides[2]):
        yield from np.moveaxis(array, -1, 0)
        return
    for first in range(0, array.shape[2], _SLAB_PLANES):
        slab = array[..., first : first + _SLAB_PLANES]
        turned = np.empty(slab.shape, slab.dtype, "F")
        for row in range(0, slab.shape[1], _BLOCK_ROWS):
            turned[:, row : row + _BLOCK_ROWS] = np.ascontiguousarray(slab[:, row : row + _BLOCK_ROWS])
        yield from np.moveaxis(turned, -1, 0)
