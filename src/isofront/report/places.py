"""Which objects the report lists, and where each lies."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from isofront.arrays import Array, Roi
from isofront.measure.volumes import COLUMN_NAMES
from isofront.report.reportable import Reportable

MOST_OBJECTS = {2: 2500, 3: 200}  # By the image's dimensions. In 3D each object needs a picture of its own.
MOST_TISSUE_PARTS = 30  # For a volume that was divided into tissues by intensity, each in many pieces.

# Where there are more, most are specks. Each class's list then ends once it holds this share of its volume.
_LISTED_SHARE = 0.99
_SAMPLES_A_SIDE = 128


@dataclass(frozen=True, eq=False)
class ObjectPlace:
    """One object of a result.

    Attributes
    ----------
    number : int
        Its number in the object labels, which is its row in ``objects.csv``.
    row : Mapping[str, Any]
        That row.
    box : Roi
        Its bounds in the image.
    labels : Array
        The object labels within `box`.
    axes : tuple[int, ...]
        The image's axes, starting with the one that the report steps along.
    """

    number: int
    row: Mapping[str, Any]
    box: Roi
    labels: Array
    axes: tuple[int, ...]

    @property
    def label(self) -> int:
        """Its class."""
        return int(self.row["label"])

    @cached_property
    def voxel(self) -> tuple[int, ...]:
        """A voxel inside it, at which every plane cuts through much of it."""
        within = central_voxel(self.labels, self.number, self.axes)
        return tuple(index + side.start for index, side in zip(within, self.box, strict=True))

    @cached_property
    def areas(self) -> dict[int, int]:
        """By slice along the first of `axes`, a count in proportion to its area there."""
        axis = self.axes[0]
        return dict(enumerate(_slice_areas(self.labels, self.number, axis).tolist(), self.box[axis].start))


def listed_objects(result: Reportable, axes: tuple[int, ...]) -> list[ObjectPlace]:
    """Every object, or the largest of each class where there are too many, in the order of their numbers."""
    from scipy.ndimage import find_objects

    numbers = _listed_numbers(result)
    if not numbers:
        return []
    labels = result.found_objects.ids
    order = -1 if np.isfortran(labels) else 1  # SciPy is several times quicker along the memory.
    boxes = find_objects(labels.T if order < 0 else labels, numbers[-1])
    places = []
    for number in numbers:
        box = boxes[number - 1][::order]
        in_image = box_in_image(box, result.segmentation.box)
        places.append(ObjectPlace(number, result.objects[number - 1], in_image, labels[box], axes))
    return places


def box_in_image(box: Roi, outer: Roi) -> Roi:
    """The place in the image of a box that is counted from the corner of `outer`."""
    return tuple(slice(a.start + b.start, a.stop + b.start) for a, b in zip(box, outer, strict=True))


def central_voxel(labels: Array, number: int, axes: Sequence[int]) -> tuple[int, ...]:
    """A voxel with this label: on its widest slice along each axis in turn. So it avoids any hollow."""
    centre = [0] * labels.ndim
    for axis in axes:
        areas = _slice_areas(labels, number, axis)
        widest = np.flatnonzero(areas >= 0.9 * areas.max())
        centre[axis] = int(widest[len(widest) // 2])
        labels = labels[(slice(None),) * axis + (slice(centre[axis], centre[axis] + 1),)]
    return tuple(centre)


def _listed_numbers(result: Reportable) -> list[int]:
    rows, most = result.objects, MOST_OBJECTS[len(result.image.shape)]
    is_prompted = result.problem.class_numbers and not result.problem.classes
    if len(result.image.shape) == 3 and len(result.foreground) > 1 and not (is_prompted or result.split):
        most = MOST_TISSUE_PARTS
    if len(rows) <= most:
        return list(range(1, len(rows) + 1))
    column = COLUMN_NAMES[result.volume_unit]
    by_class = defaultdict(list)
    for number, row in enumerate(rows, 1):
        by_class[row["label"]].append((row[column], number))
    ranked: list[tuple[int, int]] = []
    for members in by_class.values():
        sizes, numbers = zip(*sorted(members, reverse=True), strict=True)
        needed = np.searchsorted(np.cumsum(sizes), _LISTED_SHARE * sum(sizes)) + 1
        ranked += enumerate(numbers[:needed])
    return sorted(number for _, number in sorted(ranked)[:most])


def _slice_areas(labels: Array, number: int, axis: int) -> Array:
    """A large object is sampled within each slice, unless it is so thin that the samples miss it."""
    others = tuple(each for each in range(labels.ndim) if each != axis)
    steps = [
        1 if each == axis else math.ceil(size / _SAMPLES_A_SIDE) for each, size in enumerate(labels.shape)
    ]
    areas = np.count_nonzero(labels[tuple(slice(None, None, step) for step in steps)] == number, others)
    return np.asarray(areas if areas.any() else np.count_nonzero(labels == number, others))
