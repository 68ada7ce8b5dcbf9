"""The geometry of one picture: which voxels it shows, and where on the screen."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from isofront.arrays import Array, Roi, box_shape, common_box, whole_box, within_box
from isofront.image import Image
from isofront.report.planes import Plane
from isofront.report.ticks import round_down


@dataclass(frozen=True, eq=False)
class Cutout:
    """A rectangle of one slice, the right way round.

    Pixel (row, column) covers the unit square from (column, row), and `to_screen` takes that to mm.

    Attributes
    ----------
    view : Roi
        The part of the image to show.
    index : int | None
        The slice. None projects the largest value along the whole view instead.
    most : int
        The picture is thinned to at most this many pixels a side.
    """

    image: Image
    plane: Plane
    view: Roi
    index: int | None
    most: int

    @property
    def title(self) -> str:
        if self.index is None:
            return f"{self.plane.name}, maximum intensity projection"
        return self.plane.title(self.index, self.image)

    @cached_property
    def box(self) -> Roi:
        """The voxels that the picture is made from."""
        return tuple(
            slice(self.index, self.index + 1)
            if axis == self.plane.through and self.index is not None
            else side
            for axis, side in enumerate(self.view)
        )

    @cached_property
    def stride(self) -> int:
        """Voxels to a pixel."""
        return math.ceil(max(self._voxel_counts) / self.most)

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = (math.ceil(count / self.stride) for count in self._voxel_counts)
        return rows, columns

    @cached_property
    def to_screen(self) -> Array:
        """2×3, from (column, row, 1) to mm right of and below the picture's top left corner."""
        axes = self.plane.pixel_axes(self.image) * self.stride
        return np.column_stack([axes, [max(-axes[0, 1] * self.shape[0], 0), 0]])

    @cached_property
    def size(self) -> tuple[float, float]:
        """The picture's width and height in mm."""
        width, height = np.abs(self.to_screen[:, :2]) @ self.shape[::-1]
        return float(width), float(height)

    @property
    def scale_bar(self) -> tuple[float, str]:
        """A round length of up to a third of the width, and its label."""
        length = round_down(self.size[0] / 3)
        if not self.image.calibrated:
            return length, f"{length:g} px"
        return length, f"{length:g} mm" if length >= 1 else f"{length * 1000:g} µm"

    def on_screen(self, points: Array) -> Array:
        """(N, 2) pixel coordinates as mm on the screen."""
        return np.asarray(points @ self.to_screen[:, :2].T + self.to_screen[:, 2])

    def voxels_on_screen(self, voxels: Array) -> Array:
        """(N, 2 or 3) voxel indices as mm on the screen."""
        offsets = [
            voxels[:, axis] - self.view[axis].start
            if step > 0
            else self.view[axis].stop - 1 - voxels[:, axis]
            for axis, step in zip((self.plane.across, self.plane.down), self.plane.steps[::-1], strict=True)
        ]
        return self.on_screen(np.column_stack(offsets) / self.stride + 0.5)

    def pixels_of(self, array: Array, covers: Roi | None = None, beyond: float = 0) -> Array:
        """The picture of an array. If it `covers` only a box of the image, `beyond` lies around it."""
        return self.voxels_of(array, covers, beyond)[:: self.stride, :: self.stride]

    def voxels_of(self, array: Array, covers: Roi | None = None, beyond: float = 0) -> Array:
        """As `pixels_of`, but not thinned."""
        covers = covers or whole_box(self.image.shape)
        shared, through = common_box(self.box, covers), self.plane.through
        if not all(box_shape(shared)):
            return np.full(self._voxel_counts, beyond, array.dtype)
        part = array[within_box(shared, covers)]
        if self.index is None:
            part = np.fmax.reduce(part, through, keepdims=True)
        if shared != self.box:
            margins = [
                (0, 0) if axis == through else (inner.start - outer.start, outer.stop - inner.stop)
                for axis, (inner, outer) in enumerate(zip(shared, self.box, strict=True))
            ]
            part = np.pad(part, margins, constant_values=beyond)
        return self.plane.shown(part, 0)

    @property
    def _voxel_counts(self) -> tuple[int, ...]:
        return box_shape((self.view[self.plane.down], self.view[self.plane.across]))
