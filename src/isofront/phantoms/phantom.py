"""A generated image and its truth."""

from collections.abc import Mapping
from dataclasses import dataclass

from isofront.arrays import Array
from isofront.image import Image


@dataclass(frozen=True, eq=False)
class Phantom:
    """An image whose answer is known. Every array has the image's shape.

    Attributes
    ----------
    image : Image
        The float32 values, with their geometry.
    labels : ndarray
        Each voxel's class with the largest true fraction, from 1 up, or 0 outside the mask.
    fractions : mapping of int to ndarray
        Each class's true share of each voxel. They sum to 1 inside the mask, and are 0 outside it.
    seeds : ndarray
        A label image of strokes for every class. They lie on pure voxels only.
    names : mapping of int to str
        The name of each class.
    mask : ndarray of bool or None
        The voxels to segment, where that is not all of them.
    """

    image: Image
    labels: Array
    fractions: Mapping[int, Array]
    seeds: Array
    names: Mapping[int, str]
    mask: Array | None = None

    @property
    def volumes(self) -> dict[int, float]:
        """Each class's true volume in mL, or its area in mm² in 2D."""
        unit = self.image.voxel_size / (1000 if self.labels.ndim == 3 else 1)
        return {number: float(part.sum(dtype=float)) * unit for number, part in self.fractions.items()}
