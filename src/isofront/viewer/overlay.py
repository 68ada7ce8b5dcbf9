"""What is drawn over one slice: the classes' outlines, a map of fractions or uncertainty, and the seeds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from contourpy import contour_generator

from isofront.arrays import Array, Roi
from isofront.palette import Colour
from isofront.report.planes import Plane
from isofront.segmentation import Segmentation
from isofront.viewer.contrast import flat_slice

_INSIDE_SEEDS_ALPHA = 50


@dataclass(frozen=True, eq=False)
class ClassOverlay:
    """A result, or a step on the way to one, within its box.

    Attributes
    ----------
    numbers : tuple[int, ...]
        Every class.
    outlined : tuple[int, ...]
        Those but for the background.
    shares : Callable[[Plane, int], Array]
        Gives the (K, down, across) fractions of a slice, whose index counts from the box's side.
    """

    box: Roi
    numbers: tuple[int, ...]
    outlined: tuple[int, ...]
    shares: Callable[[Plane, int], Array]

    @classmethod
    def of_segmentation(cls, found: Segmentation, outlined: tuple[int, ...]) -> "ClassOverlay":
        def shares(plane: Plane, index: int) -> Array:
            return np.stack([flat_slice(each, plane, index) for each in found.fractions])

        return cls(found.box, found.class_numbers, outlined, shares)

    @classmethod
    def of_labels(cls, labels: Array, box: Roi) -> "ClassOverlay":
        """Until a result names the background, the class in a corner is a fair guess."""
        numbers = tuple(np.unique(labels[(slice(None, None, 2),) * labels.ndim]).tolist())

        def shares(plane: Plane, index: int) -> Array:
            return np.equal.outer(numbers, flat_slice(labels, plane, index)).astype(np.float32)

        return cls(box, numbers, tuple(each for each in numbers if each not in (0, labels.flat[0])), shares)

    def loops(self, plane: Plane, index: int) -> dict[int, list[Array]]:
        """By class, its outlines on a slice, as (N, 2) indices along `plane.across` and `plane.down`."""
        if (within := index_within(self.box, plane, index)) is None:
            return {}
        shares, loops = self.shares(plane, within), {}
        corner = [self.box[plane.across].start, self.box[plane.down].start]
        for number in self.outlined:
            row = self.numbers.index(number)
            rival = np.maximum(np.delete(shares, row, axis=0).max(axis=0, initial=0), 1 - shares.sum(axis=0))
            loops[number] = [loop + corner for loop in loops_of(shares[row] - rival)]
        return loops

    def label_at(self, plane: Plane, voxel: tuple[int, ...]) -> int | None:
        """The outlined class that a voxel has, if any."""
        at = [index - side.start for index, side in zip(voxel, self.box, strict=True)]
        if not all(side.start <= index < side.stop for index, side in zip(voxel, self.box, strict=True)):
            return None
        shares = self.shares(plane, at[plane.through or 0])[:, at[plane.down], at[plane.across]]
        number = self.numbers[int(shares.argmax())]
        return number if shares.any() and number in self.outlined else None


def index_within(box: Roi, plane: Plane, index: int) -> int | None:
    """A slice's index counted from the side of a box, or None where it misses the box."""
    if plane.through is None:
        return 0
    side = box[plane.through]
    return index - side.start if side.start <= index < side.stop else None


def loops_of(field: Array) -> list[Array]:
    """The closed lines around what is positive, as (N, 2) columns and rows."""
    if field.max() <= 0:
        return []
    lines = contour_generator(z=np.pad(field, 1, constant_values=-1), line_type="Separate").lines(0.0)
    return [np.asarray(line) - 1 for line in lines]


def seed_picture(
    voxels: Array, numbers: Array, plane: Plane, index: int, colours: Mapping[int, Colour]
) -> tuple[Array, tuple[int, int]] | None:
    """A slice's seeds as RGBA, and the column and row of its corner. The image shows through wide ones."""
    if not numbers.size:
        return None
    here = slice(None) if plane.through is None else voxels[plane.through] == index
    rows, columns = voxels[[plane.down, plane.across]][:, here].astype(int)
    if not rows.size:
        return None
    corner = int(columns.min()), int(rows.min())
    labels = np.zeros((np.ptp(rows) + 3, np.ptp(columns) + 3), numbers.dtype)
    labels[rows - corner[1] + 1, columns - corner[0] + 1] = numbers[here]
    core = labels[1:-1, 1:-1]
    rim = np.any(
        [core != each for each in (labels[2:, 1:-1], labels[:-2, 1:-1], labels[1:-1, 2:], labels[1:-1, :-2])],
        0,
    )
    picture = np.zeros((*core.shape, 4), np.uint8)
    for number in set(np.unique(core).tolist()) - {0}:
        picture[core == number] = (*colours[number], _INSIDE_SEEDS_ALPHA)
    picture[rim & (core > 0), 3] = 230
    return picture, corner
