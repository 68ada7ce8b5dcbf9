"""An array together with its place in the world."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from isofront.arrays import Array, Spacing


@dataclass(frozen=True)
class ClassStyle:
    """What a class is called, and its colour as RGB in 0..255."""

    name: str
    colour: tuple[int, int, int] | None = None


@dataclass(frozen=True, eq=False)
class Image:
    """A 2D or 3D image.

    Attributes:
        data: The spatial axes, then one axis of channels if `has_channels`.
        affine: 4×4, from voxel index to RAS mm, as in nibabel. A 2D image has third index 0.
        has_channels: Whether the last axis of `data` holds channels, such as RGB.
        calibrated: False where the voxel size is unknown, so that volumes are voxel counts.
        modality: DICOM's code, such as "MR" or "PT", or "" where unknown.
        unit: The unit of the values, such as "HU", "Bq/mL" or "SUV", or "" where unknown.
        styles: For a label image, the names and colours that its file gives.
    """

    data: Array
    affine: Array = field(default_factory=lambda: np.eye(4))
    has_channels: bool = False
    calibrated: bool = True
    modality: str = ""
    unit: str = ""
    styles: Mapping[int, ClassStyle] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, ...]:
        """The spatial shape."""
        return self.data.shape[:-1] if self.has_channels else self.data.shape

    @property
    def spacing(self) -> Spacing:
        """The distance in mm between neighbours along each spatial axis."""
        return tuple(np.linalg.norm(self.affine[:3, : len(self.shape)], axis=0).tolist())

    @property
    def voxel_size(self) -> float:
        """One voxel's volume in mm³, or area in mm² in 2D. Right for sheared grids too."""
        axes = self.affine[:3, : len(self.shape)]
        return float(np.sqrt(np.linalg.det(axes.T @ axes)))
