"""The axes on which a problem is solved.

Samples, blocks and sweeps all start from some corner. With the axes chosen by the marks rather than by how
the file was stored, a flipped or transposed scan gets the very same answer.
"""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from isofront.arrays import Array, Roi, bounding_box
from isofront.models.base import Run
from isofront.problem import Problem
from isofront.segmentation import Segmentation, Step

_LONG_ROW = 32


@dataclass(frozen=True)
class Frame:
    """Flip the axes that are `flipped`, then take them in `order`. `shape` is the image's before that."""

    shape: tuple[int, ...]
    flipped: tuple[bool, ...]
    order: tuple[int, ...]

    @classmethod
    def of(cls, problem: Problem) -> "Frame":
        """The thickest axis comes first, so that rows of voxels are long."""
        axes = range(len(problem.shape))
        marks = problem.start if problem.seeds is None else problem.seeds
        if marks is None:
            rank, skews = [min(size, _LONG_ROW) for size in problem.shape], [0 for _ in axes]
        else:
            marks = marks[bounding_box(marks)]
            profiles = [marks.sum(axis=tuple(a for a in axes if a != axis), dtype=np.int64) for axis in axes]
            rank, skews = [_moment(each, 2) for each in profiles], [_moment(each, 3) for each in profiles]
        thickness = np.rint(np.log2(np.divide(problem.spacing, min(problem.spacing))))
        order = sorted(axes, key=lambda axis: (-thickness[axis], rank[axis]))
        return cls(problem.shape, tuple(skew < 0 for skew in skews), tuple(order))

    @property
    def inverse(self) -> "Frame":
        shape, flipped = (tuple(each[axis] for axis in self.order) for each in (self.shape, self.flipped))
        return Frame(shape, tuple(map(bool, flipped)), tuple(np.argsort(self.order).tolist()))

    def turn(self, fields: Array) -> Array:
        """A view of one field, or of a stack of them."""
        lead = fields.ndim - len(self.shape)
        flipped = np.flip(fields, tuple(lead + axis for axis, flip in enumerate(self.flipped) if flip))
        return np.transpose(flipped, [*range(lead), *(lead + axis for axis in self.order)])

    def turn_box(self, box: Roi) -> Roi:
        sides = zip(box, self.shape, self.flipped, strict=True)
        flipped = [slice(size - side.stop, size - side.start) if flip else side for side, size, flip in sides]
        return tuple(flipped[axis] for axis in self.order)

    def turn_answer(self, found: Segmentation) -> Segmentation:
        return replace(
            found,
            box=self.turn_box(found.box),
            fractions=self.turn(found.fractions),
            fronts=partial(self._turned_fronts, found),
            uncertainty=None if found.uncertainty is None else self.turn(found.uncertainty),
            bias=None if found.bias is None else self.turn(found.bias),
        )

    def run(self, problem: Problem, solver: Callable[[Problem], Run]) -> Run:
        """Solve in this frame, with the steps and the answer on the problem's own axes."""
        back, spacing = self.inverse, tuple(problem.spacing[axis] for axis in self.order)
        with closing(solver(problem.viewed(self.turn, spacing))) as steps:
            while True:
                try:
                    step = next(steps)
                except StopIteration as end:
                    return back.turn_answer(end.value)
                yield back._turn_step(step)

    def _turned_fronts(self, found: Segmentation) -> Array:
        return self.turn(found.fronts)

    def _turn_step(self, step: Step) -> Step:
        return replace(step, box=self.turn_box(step.box), labels=lambda: self.turn(step.labels()))


def _moment(profile: Array, power: int) -> int:
    """A central moment, scaled to a whole number so that no rounding can depend on the direction."""
    weights = profile.tolist()
    total, first = sum(weights), sum(at * weight for at, weight in enumerate(weights))
    return int(sum(weight * (at * total - first) ** power for at, weight in enumerate(weights)))
