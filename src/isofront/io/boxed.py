"""A map that varies only within a box, so that it can be written without ever being whole."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from isofront.arrays import Array, Roi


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
        whole[self.box] = self.part
        return whole

    def stand_in(self) -> Array:
        """An array that takes no memory, with the shape and type of the stored map."""
        return np.broadcast_to(
            np.zeros((), np.uint8 if self.part.dtype == bool else self.part.dtype), self.shape
        )

    def planes(self) -> Iterator[Array]:
        """Along the last axis."""
        *sides, depth = self.box
        for at in range(self.shape[-1]):
            plane = np.zeros(self.shape[:-1], self.part.dtype, "F")
            self._fill(plane, None if self.mask is None else self.mask[..., at])
            if depth.start <= at < depth.stop:
                plane[tuple(sides)] = self.part[..., at - depth.start]
            yield plane

    def _fill(self, zeros: Array, mask: Array | None) -> None:
        """Zeros are left untouched where they serve, since until then they take no memory."""
        if everywhere := self.beyond if mask is None else self.excluded:
            zeros.fill(everywhere)
        if mask is not None and self.beyond != self.excluded:
            np.copyto(zeros, zeros.dtype.type(self.beyond), where=mask)
