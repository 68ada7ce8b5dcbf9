"""Where to write each object's number in a picture."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from isofront.arrays import Array
from isofront.report.cutout import Cutout
from isofront.report.overview import Overview

# A number beside its object hides none of it, but among many objects it could be taken for a neighbour's.
_FEW, _CROWDED = 12, 60
_ROOMY = 0.025  # The share of a picture's width that holds a number.


@dataclass(frozen=True)
class Tag:
    """An object's number in a picture. Lengths are in mm on the screen.

    Attributes
    ----------
    label : int
        The object's class.
    align : Literal['left', 'center', 'right']
        Which part of the text lies at (x, y).
    room : float | None
        The width that the text may fill, where it lies within the object.
    """

    number: int
    label: int
    x: float
    y: float
    align: Literal["left", "center", "right"]
    room: float | None = None


def tags_in(overview: Overview, cutout: Cutout) -> list[Tag]:
    """A tag for each listed object in the picture, however small it is there."""
    if not overview.objects:
        return []
    chords = list(_projected_chords(overview, cutout) if cutout.index is None else _chords(overview, cutout))
    width, tags = cutout.size[0], []
    least_room = width / (4 * math.sqrt(len(chords) or 1))  # So that a speck's number can be read too.
    for number, left, right, y in chords:
        label = overview.result.objects[number - 1]["label"]
        if len(chords) > _CROWDED or (len(chords) > _FEW and right - left > _ROOMY * width):
            tags.append(Tag(number, label, (left + right) / 2, y, "center", max(right - left, least_room)))
        elif right < 0.85 * width:
            tags.append(Tag(number, label, right, y, "left"))
        else:
            tags.append(Tag(number, label, left, y, "right" if left > 0.15 * width else "left"))
    return tags


def _chords(overview: Overview, cutout: Cutout) -> Iterable[tuple[int, float, float, float]]:
    """Each object's number, and the left, right and height on the screen of its longest run along a row."""
    result = overview.result
    labels = cutout.voxels_of(result.found_objects.ids, result.segmentation.box)
    flat = np.pad(labels, [(0, 0), (1, 1)]).ravel()
    changes = np.flatnonzero(flat[1:] != flat[:-1]) + 1
    listed = np.isin(flat[changes[:-1]], [each.number for each in overview.objects])
    starts, lengths = changes[:-1][listed], np.diff(changes)[listed]
    numbers, chosen = _longest_runs(flat[starts], lengths)
    rows, columns = np.divmod(starts[chosen], labels.shape[1] + 2)
    left, right = (
        cutout.on_screen(np.column_stack([column - 1.5, rows]) / cutout.stride + 0.5)
        for column in (columns, columns + lengths[chosen])
    )
    return zip(numbers.tolist(), left[:, 0].tolist(), right[:, 0].tolist(), left[:, 1].tolist(), strict=True)


def _longest_runs(numbers: Array, lengths: Array) -> tuple[Array, Array]:
    """The distinct numbers, and for each the middle one of its longest runs."""
    longest = np.zeros(int(numbers.max(initial=0)) + 1, lengths.dtype)
    np.maximum.at(longest, numbers, lengths)
    runs = np.flatnonzero(lengths == longest[numbers])
    runs = runs[np.argsort(numbers[runs], kind="stable")]
    distinct, firsts, counts = np.unique(numbers[runs], return_index=True, return_counts=True)
    return distinct, runs[firsts + counts // 2]


def _projected_chords(overview: Overview, cutout: Cutout) -> Iterable[tuple[int, float, float, float]]:
    """In a projection one object can lie behind another, so each is placed by its own bounds."""
    across = cutout.plane.across
    for each in overview.objects:
        ends = np.array([each.voxel] * 2, float)
        ends[:, across] = each.box[across].start - 0.5, each.box[across].stop - 0.5
        (left, y), (right, _) = sorted(cutout.voxels_on_screen(ends).tolist())
        yield each.number, left, right, y
