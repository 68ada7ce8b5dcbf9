"""What is worth showing of a result: which classes and objects, which part of the image, which greys."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from isofront.arrays import Array, Roi, bounding_box, box_shape, padded_box, whole_box
from isofront.image import ClassStyle
from isofront.palette import Colour, colour_of
from isofront.report.greyscale import grey_windows, object_window, rounded
from isofront.report.places import ObjectPlace, box_in_image, central_voxel, listed_objects
from isofront.report.planes import Plane, planes_of
from isofront.report.reportable import Reportable

CONTEXT_MM = 25.0


@dataclass(frozen=True, eq=False)
class Overview:
    """The choices that all pictures of one result share. Each is made on first use."""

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
        return {number: row for row, number in enumerate(numbers) if number in self.result.foreground}

    def colour(self, number: int) -> Colour:
        return colour_of(
            self.result.styles.get(number, ClassStyle(""))
        )  # An edit may have merged a seed's class.

    @cached_property
    def objects(self) -> list[ObjectPlace]:
        """Those to number. Three or more classes with no background are tissues, and are not counted."""
        if self.background is None and len(self.outlined) > 2 and not self.result.split:
            return []
        return listed_objects(self.result, self._axes)

    @property
    def lists_all(self) -> bool:
        """Whether there are objects, and every one is numbered."""
        return bool(self.objects) and len(self.objects) == len(self.result.objects)

    @cached_property
    def main_object(self) -> ObjectPlace | None:
        """The largest object of the smallest class: a lesion, and not the organ that holds it."""
        return min(self.objects, key=lambda each: self.result.volumes[each.label], default=None)

    @cached_property
    def extent(self) -> Roi:
        """The bounds of all objects; of all that was solved, where there are none."""
        box, mask = self.result.segmentation.box, self.result.mask
        if self.objects:
            return box_in_image(bounding_box(self.result.found_objects.ids), box)
        return box if mask is None else box_in_image(bounding_box(mask[box]), box)

    @cached_property
    def view(self) -> Roi:
        """The part of the image that the pictures cover."""
        return self.view_around(self.extent)

    def view_around(self, box: Roi) -> Roi:
        """The box with enough around it to see where it lies."""
        image = self.result.image
        longest = max(np.multiply(box_shape(box), image.spacing))
        margin = 0.05 * longest if self.background is None else 0.4 * longest
        if image.calibrated and self.background is not None:
            margin = max(margin, CONTEXT_MM)
        return padded_box(box, [max(math.ceil(margin / step), 3) for step in image.spacing], image.shape)

    @cached_property
    def centre(self) -> tuple[int, ...]:
        """The voxel at which the three planes meet."""
        if self.main_object is not None:
            return self.main_object.voxel
        mask, extent = self.result.mask, self.extent
        solved = np.broadcast_to(True, box_shape(extent)) if mask is None else mask[extent]
        within = central_voxel(solved, True, self._axes)
        return tuple(index + side.start for index, side in zip(within, extent, strict=True))

    @cached_property
    def windows(self) -> list[tuple[float, float]]:
        """For each channel, the values shown as black and as white."""
        if self.objects:
            return self.windows_for(self.objects)
        return [rounded(*each) for each in grey_windows(self.result.image, self.view, self.result.mask)]

    def windows_for(self, objects: Sequence[ObjectPlace]) -> list[tuple[float, float]]:
        channels = zip(self.result.image.channels, self._whole_windows, strict=True)
        return [rounded(*object_window(channel, objects, whole)) for channel, whole in channels]

    @cached_property
    def _whole_windows(self) -> Array:
        return grey_windows(self.result.image, whole_box(self.result.image.shape))

    @property
    def _axes(self) -> tuple[int, ...]:
        return tuple(plane.through for plane in self.planes if plane.through is not None) or (0, 1)
