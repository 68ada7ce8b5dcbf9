"""From the order that an image is stored in to the order that napari shows."""

from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array
from isofront.image import Image
from isofront.report.planes import Plane, planes_of


@dataclass(frozen=True, eq=False)
class Layout:
    """Shown axes of a scan run to the feet, the back and the left, which napari draws unmirrored.

    Attributes
    ----------
    axes : tuple[int, ...]
        For each shown axis, the stored one.
    steps : tuple[int, ...]
        For each shown axis, -1 where it runs against the stored one.
    """

    image: Image
    planes: list[Plane]
    axes: tuple[int, ...]
    steps: tuple[int, ...]

    @classmethod
    def of(cls, image: Image) -> "Layout":
        planes = planes_of(image)
        # The first axis runs down in two planes, the second in one, and the last in none.
        downs = [plane.down for plane in planes]
        axes = sorted(range(len(image.shape)), key=lambda axis: -downs.count(axis))
        steps = {}
        for plane in planes:
            steps[plane.down], steps[plane.across] = plane.steps
        return cls(image, planes, tuple(axes), tuple(steps[axis] for axis in axes))

    @property
    def scale(self) -> tuple[float, ...]:
        return tuple(self.image.spacing[axis] for axis in self.axes)

    @property
    def axis_names(self) -> tuple[str, ...]:
        """For napari's sliders: each steps through one plane."""
        names = {plane.through: plane.name for plane in self.planes}
        return tuple(names.get(axis, str(axis)) for axis in self.axes)

    def shown(self, array: Array) -> Array:
        """A view in napari's order, so that painting on it paints the array. Channels stay last."""
        turned = array.transpose(*self.axes, *range(len(self.axes), array.ndim))
        return turned[tuple(slice(None, None, step) for step in self.steps)]

    def shown_indices(self, indices: Array) -> Array:
        """Voxel indices along the last axis, from stored to shown."""
        turned, last = indices[..., self.axes], np.array(self.image.shape)[list(self.axes)] - 1
        return np.where(np.array(self.steps) > 0, turned, last - turned)
