"""What is worth showing of a result: which classes, which part of the image, which slices, which greys."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from isofront.arrays import Array, Roi, bounding_box, padded_box
from isofront.image import Image
from isofront.palette import Colour, colour_of
from isofront.report.planes import Plane, planes_of
from isofront.report.reportable import Reportable

SAMPLE_SIZE = 100_000
CONTEXT_MM = 25.0


@dataclass(frozen=True, eq=False)
class Overview:
    result: Reportable

    @cached_property
    def planes(self) -> list[Plane]:
        return planes_of(self.result.image)

    @cached_property
    def background(self) -> int | None:
        """The class that surrounds the others, and so needs no outline."""
        return min(set(self.result.segmentation.class_numbers) - set(self.result.foreground), default=None)

    @cached_property
    def outlined(self) -> dict[int, int]:
        """For each class to outline, its row in the segmentation's arrays."""
        numbers = self.result.segmentation.class_numbers
        return {number: row for row, number in enumerate(numbers) if number != self.background}

    def colour(self, number: int) -> Colour:
        return colour_of(self.result.styles[number])

    @cached_property
    def _occupied(self) -> Array:
        """Within the solved box, the voxels of the objects; all that were solved if no object is left."""
        found, mask = self.result.segmentation, self.result.mask
        solved = np.ones(found.fractions.shape[1:], bool) if mask is None else mask[found.box]
        if self.background is None:
            return solved
        occupied = solved & (found.fractions[found.class_numbers.index(self.background)] <= 0.5)
        return occupied if occupied.any() else solved

    @cached_property
    def extent_in_box(self) -> Roi:
        """The objects' bounds, counted from the corner of the solved box."""
        return bounding_box(self._occupied)

    @cached_property
    def extent(self) -> Roi:
        """The objects' bounds in the image."""
        return tuple(
            slice(side.start + box.start, side.stop + box.start)
            for side, box in zip(self.extent_in_box, self.result.segmentation.box, strict=True)
        )

    @cached_property
    def view(self) -> Roi:
        """The objects with enough around them to see where they lie."""
        image = self.result.image
        longest = max((s.stop - s.start) * step for s, step in zip(self.extent, image.spacing, strict=True))
        margin = 0.05 * longest if self.background is None else 0.4 * longest
        if image.calibrated and self.background is not None:
            margin = max(margin, CONTEXT_MM)
        return padded_box(self.extent, [math.ceil(margin / step) for step in image.spacing], image.shape)

    @cached_property
    def centre(self) -> tuple[int, ...]:
        """A voxel of an object at which all three planes cut through much of it."""
        region = self._occupied[self.extent_in_box]
        centre = [0] * region.ndim
        for axis in [plane.through for plane in self.planes if plane.through is not None]:
            areas = region.sum(axis=tuple(a for a in range(region.ndim) if a != axis))
            widest = np.flatnonzero(areas >= 0.9 * areas.max())
            centre[axis] = int(widest[len(widest) // 2])
            region = region.take([centre[axis]], axis)
        return tuple(index + side.start for index, side in zip(centre, self.extent, strict=True))

    @cached_property
    def windows(self) -> Array:
        """(channels, 2): the values shown as black and as white. Small, bright objects keep their detail."""
        image = self.result.image
        around, within = grey_windows(image, self.view), grey_windows(image, self.extent)
        return np.stack([np.minimum(around, within)[:, 0], np.maximum(around, within)[:, 1]], axis=1)


def is_colour(image: Image) -> bool:
    return image.has_channels and image.data.shape[-1] == 3 and image.data.dtype == np.uint8


def thinned(box: Roi, most: int) -> Roi:
    """The box with steps that leave at most `most` voxels along each axis."""
    return tuple(slice(side.start, side.stop, math.ceil((side.stop - side.start) / most)) for side in box)


def sampled(box: Roi) -> Roi:
    """An even sample of the box, large enough for a histogram."""
    return thinned(box, round(SAMPLE_SIZE ** (1 / len(box))))


def grey_windows(image: Image, box: Roi) -> Array:
    """(channels, 2): a range for each channel that a few extreme values do not stretch."""
    return np.array([value_range(channel[sampled(box)], 0.5) for channel in image.channels])


def value_range(values: Array, tail: float) -> tuple[float, float]:
    """The range of the finite values less `tail` per cent at each end. It is never empty."""
    values = values[np.isfinite(values)].astype(float)
    if values.size == 0:
        return 0.0, 1.0
    low, high = np.percentile(values, [tail, 100 - tail]).tolist()
    if low == high:
        low, high = values.min(), values.max()
    return low, high if high > low else low + (abs(low) or 1.0)
