"""Which way round to show an image: as radiologists do, whatever the order it is stored in."""

from dataclasses import dataclass

import numpy as np
from nibabel.orientations import io_orientation

from isofront.arrays import Array
from isofront.image import Image

# Along RAS axes 0, 1 and 2. Every screen axis runs from the first side to the second.
SIDES = (("R", "L"), ("A", "P"), ("S", "I"))

# By the RAS axis that a plane is cut across: its name, and the RAS axes that run down and across the screen.
_ANATOMICAL = {2: ("Axial", 1, 0), 1: ("Coronal", 2, 0), 0: ("Sagittal", 2, 1)}


@dataclass(frozen=True)
class Plane:
    """A family of parallel slices, in terms of the array's own axes.

    Attributes
    ----------
    through : int | None
        The axis that numbers the slices; None for a 2D image.
    down, across
        The axes that run down and across the screen.
    steps : tuple[int, int]
        For `down` and `across`, 1 where the index rises that way and -1 where it falls.
    sides : tuple[str, ...]
        The letters for the top, bottom, left and right; empty where the orientation is unknown.
    """

    name: str
    through: int | None
    down: int
    across: int
    steps: tuple[int, int] = (1, 1)
    sides: tuple[str, ...] = ()

    def title(self, index: int, image: Image) -> str:
        """The slice's number is its voxel index, from 0 in the image's own axes, as a `Point` takes it."""
        if self.through is None:
            return self.name
        return f"{self.name}, slice {index} (0–{image.shape[self.through] - 1})"

    def shown(self, array: Array, index: int) -> Array:
        """A view of one slice, with rows running down the screen. Channels stay last."""
        if self.through is not None:
            array = array[(slice(None),) * self.through + (index,)]
        if self.down > self.across:
            array = array.swapaxes(0, 1)
        return array[:: self.steps[0], :: self.steps[1]]

    def pixel_axes(self, image: Image) -> Array:
        """2×2: the columns are how far one column and one row move on screen, as (right, down) in mm."""
        down, across = (image.affine[:3, [self.down, self.across]] * self.steps).T
        width = np.linalg.norm(across)
        skew = down @ across / width
        return np.array([[width, skew], [0.0, np.sqrt(down @ down - skew**2)]])


def planes_of(image: Image) -> list[Plane]:
    """The three planes of a volume, that of any thick slices first, or the one plane of a 2D image."""
    planes = _anatomical_planes(image) if image.placed else _array_planes(len(image.shape))
    thick = 1.25 * np.median(image.spacing)
    return sorted(planes, key=lambda plane: bool(image.spacing[plane.through or 0] < thick))


def _array_planes(dimensions: int) -> list[Plane]:
    if dimensions == 2:
        return [Plane("Image", None, 0, 1)]
    return [Plane("Axis 0", 0, 1, 2), Plane("Axis 1", 1, 0, 2), Plane("Axis 2", 2, 0, 1)]


def _anatomical_planes(image: Image) -> list[Plane]:
    dimensions = len(image.shape)
    nearest = io_orientation(image.affine[:, [*range(dimensions), 3]]).astype(int).tolist()
    axis_along = {world: axis for axis, (world, _) in enumerate(nearest)}
    step_along = {world: -sign for world, sign in nearest}
    return [
        Plane(
            name,
            axis_along.get(through),
            axis_along[down],
            axis_along[across],
            (step_along[down], step_along[across]),
            SIDES[down] + SIDES[across],
        )
        for through, (name, down, across) in _ANATOMICAL.items()
        if down in axis_along and across in axis_along
    ]
