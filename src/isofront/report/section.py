"""One slice of a result, the right way round and ready to draw."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from contourpy import contour_generator

from isofront.arrays import Array, box_shape
from isofront.report.overview import Overview, is_colour, thinned
from isofront.report.planes import Plane
from isofront.report.ticks import round_down


@dataclass(frozen=True, eq=False)
class Outline:
    """Closed loops: `points` is (N, 2) as (column, row), and loop i is `points[starts[i]:starts[i + 1]]`."""

    points: Array
    starts: Array


@dataclass(frozen=True, eq=False)
class Section:
    """Slice `index` of the overview's view, thinned to at most `most` pixels a side.

    Pixel (row, column) covers the unit square from (column, row), and `to_screen` takes that to mm.
    """

    overview: Overview
    plane: Plane
    index: int
    most: int = 768

    @property
    def title(self) -> str:
        return self.plane.title(self.index, self.overview.result.image)

    @cached_property
    def _voxels(self) -> tuple[Array, Array]:
        """The voxel indices of the rows and of the columns."""
        view, plane = self.overview.view, self.plane
        rows, columns = (
            np.arange(side.start, side.stop)[::direction][:: side.step]
            for side, direction in zip(
                thinned((view[plane.down], view[plane.across]), self.most), plane.steps, strict=True
            )
        )
        return rows, columns

    @property
    def shape(self) -> tuple[int, int]:
        return len(self._voxels[0]), len(self._voxels[1])

    @cached_property
    def _strides(self) -> tuple[int, int]:
        view = thinned(self.overview.view, self.most)
        return view[self.plane.down].step, view[self.plane.across].step

    @cached_property
    def to_screen(self) -> Array:
        """2×3, from (column, row, 1) to mm right of and below the picture's top left corner."""
        axes = self.plane.pixel_axes(self.overview.result.image) * self._strides[::-1]
        return np.column_stack([axes, [max(-axes[0, 1] * self.shape[0], 0), 0]])

    @property
    def size(self) -> tuple[float, float]:
        """The picture's width and height in mm."""
        width, height = np.abs(self.to_screen[:, :2]) @ self.shape[::-1]
        return float(width), float(height)

    @property
    def scale_bar(self) -> tuple[float, str]:
        """A round length of up to a third of the width, and its label."""
        length = round_down(self.size[0] / 3)
        if not self.overview.result.image.calibrated:
            return length, f"{length:g} px"
        return length, f"{length:g} mm" if length >= 1 else f"{length * 1000:g} µm"

    def _unthinned(self, array: Array) -> Array:
        view, through = self.overview.view, self.plane.through
        return self.plane.shown(array[view], 0 if through is None else self.index - view[through].start)

    def _of_image(self, array: Array) -> Array:
        return self._unthinned(array)[:: self._strides[0], :: self._strides[1]]

    def of_box(self, array: Array, beyond: float) -> Array:
        """The slice of an array that covers only the solved box, with `beyond` around it."""
        box, (rows, columns) = self.overview.result.segmentation.box, self._voxels
        voxels = {self.plane.down: rows[:, None], self.plane.across: columns[None, :]}
        inside, key = np.ones(self.shape, bool), []
        for axis, (side, size) in enumerate(zip(box, box_shape(box), strict=True)):
            index = np.asarray(voxels.get(axis, self.index)) - side.start
            inside &= (index >= 0) & (index < size)
            key.append(index.clip(0, size - 1))
        return np.where(inside, array[tuple(key)], beyond)

    def pixels(self, channel: int = 0) -> Array:
        """The scan as uint8: one channel in grey, or a colour picture as it is."""
        image = self.overview.result.image
        if is_colour(image):
            return np.ascontiguousarray(self._of_image(image.data))
        low, high = self.overview.windows[channel]
        return as_bytes((self._of_image(image.channels[channel]) - low) / (high - low))

    @cached_property
    def fractions(self) -> Array:
        """(classes, rows, columns), 0 outside the mask."""
        found, mask = self.overview.result.segmentation, self.overview.result.mask
        rows = zip(found.class_numbers, found.fractions, strict=True)
        fractions = np.stack([self.of_box(each, float(number == found.outside)) for number, each in rows])
        return fractions if mask is None else fractions * self._of_image(mask)

    @cached_property
    def outlines(self) -> dict[int, Outline]:
        """For each object in the slice, the sub-voxel line within which its fraction is the largest."""
        outlines = {}
        outside = 1 - self.fractions.sum(0)
        for number, row in self.overview.outlined.items():
            rival = np.max([outside, *np.delete(self.fractions, row, 0)], axis=0)
            lead = self.fractions[row] - rival
            if (lead > 0).any():
                outlines[number] = _outline_of(lead)
        return outlines

    @cached_property
    def strokes(self) -> Array | None:
        """The strokes as RGBA, or None where the slice has none. Thinning drops no stroke."""
        seeds = self.overview.result.seeds
        if seeds is None or not (painted := self._unthinned(seeds)).any():
            return None
        rows, columns = np.nonzero(painted)
        numbers, kinds = np.unique(painted[rows, columns], return_inverse=True)
        colours = np.array([(*self.overview.colour(number), 110) for number in numbers.tolist()], np.uint8)
        picture = np.zeros((*self.shape, 4), np.uint8)
        picture[rows // self._strides[0], columns // self._strides[1]] = colours[kinds]
        return picture


def central_sections(overview: Overview) -> list[Section]:
    """A slice through the overview's centre in each of its planes."""
    most = 1536 if len(overview.planes) == 1 else 768
    return [Section(overview, plane, overview.centre[plane.through or 0], most) for plane in overview.planes]


def object_sections(overview: Overview, most: int) -> list[Section]:
    """The slices of the objects in the first plane and one beyond each end: all, or every nth of them."""
    plane = overview.planes[0]
    if plane.through is None:
        return []
    extent, view = overview.extent[plane.through], overview.view[plane.through]
    indices = range(max(extent.start - 1, view.start), min(extent.stop + 1, view.stop))
    step = math.ceil(len(indices) / most)
    first = (overview.centre[plane.through] - indices.start) % step
    return [Section(overview, plane, index, 384) for index in indices[first::step]]


def as_bytes(shares: Array) -> Array:
    """Values in 0..1 as uint8. Others are clipped, and NaN is 0."""
    return np.asarray(np.nan_to_num(shares.clip(0, 1)) * 255 + 0.5).astype(np.uint8)


def _outline_of(field: Array) -> Outline:
    # A negative rim on the picture's very edge closes the loops of objects that reach it.
    x, y = (np.r_[0, np.arange(size) + 0.5, size] for size in field.shape[::-1])
    rimmed = np.pad(field, 1, constant_values=-1e-3)
    lines = contour_generator(x, y, rimmed, line_type="ChunkCombinedOffset").lines(0.0)
    points, starts = cast(tuple[list[Array], list[Array]], lines)
    return Outline(points[0], starts[0].astype(int))
