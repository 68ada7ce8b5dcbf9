"""Outlines within one picture, as closed loops."""

from dataclasses import dataclass
from typing import cast

import numpy as np
from contourpy import contour_generator

from isofront.arrays import Array

_JUST_OUTSIDE = -1e-3  # An outline passes all but through a point of this value.


@dataclass(frozen=True, eq=False)
class Loops:
    """`points` is (N, 2) as (column, row), and loop i is `points[starts[i]:starts[i + 1]]`."""

    points: Array
    starts: Array


def loops_around(field: Array, objects: Array | None = None) -> Loops | None:
    """The sub-pixel lines around the positive values. Where two `objects` touch, a line parts them."""
    inside = field > 0
    if not inside.any():
        return None
    # A negative rim on the picture's very edge closes the loops of objects that reach it.
    rimmed = np.pad(field, 1, constant_values=_JUST_OUTSIDE)
    if objects is not None:
        rimmed[1:-2, 1:-2][_seams(objects * inside) & inside[:-1, :-1]] = _JUST_OUTSIDE
    x, y = (np.r_[0, np.arange(size) + 0.5, size] for size in field.shape[::-1])
    lines = contour_generator(x, y, rimmed, line_type="ChunkCombinedOffset").lines(0.0)
    (points,), (starts,) = cast(tuple[list[Array | None], list[Array]], lines)
    return None if points is None else Loops(points, starts.astype(int))


def _seams(objects: Array) -> Array:
    """The squares of four pixels that hold two objects. Unlike pairs, they leave no diagonal gaps."""
    corners = objects[:-1, :-1], objects[:-1, 1:], objects[1:, :-1], objects[1:, 1:]
    highest = np.maximum.reduce(corners)
    return np.asarray(np.any([(corner > 0) & (corner < highest) for corner in corners], axis=0))
