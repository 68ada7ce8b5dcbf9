"""The strokes of one run, held compactly so that a result can keep those of every correction."""

from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array, bounding_box


@dataclass(frozen=True, eq=False)
class Strokes:
    """A copy of the painted voxels: the user may go on painting in the array that they came from.

    Attributes:
        voxels: (ndim, N) indices, in C order.
        numbers: (N,) their classes.
    """

    voxels: Array
    numbers: Array

    @classmethod
    def of(cls, seeds: Array) -> "Strokes":
        box = bounding_box(seeds)
        within = np.nonzero(seeds[box])
        voxels = np.array([index + side.start for index, side in zip(within, box, strict=True)], np.uint32)
        return cls(voxels, seeds[box][within])

    def painted(self, shape: tuple[int, ...]) -> Array:
        seeds = np.zeros(shape, self.numbers.dtype)
        seeds[tuple(self.voxels)] = self.numbers
        return seeds

    def same_as(self, other: "Strokes") -> bool:
        return np.array_equal(self.voxels, other.voxels) and np.array_equal(self.numbers, other.numbers)
