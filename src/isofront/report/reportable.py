"""What the report, the plot and the thumbnail read from a result."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from isofront.arrays import Array
from isofront.image import ClassStyle, Image
from isofront.measure.objects import Objects
from isofront.models.base import Model
from isofront.problem import Problem
from isofront.segmentation import Segmentation


class Reportable(Protocol):
    """A finished run. `isofront.Result` is one."""

    @property
    def image(self) -> Image: ...

    @property
    def segmentation(self) -> Segmentation: ...

    @property
    def model(self) -> Model: ...

    @property
    def problem(self) -> Problem:
        """What the model was given. The pictures show its boxes and diameters."""

    @property
    def mask(self) -> Array | None:
        """Boolean, in the image's shape: every voxel that took part. None means all of them."""

    @property
    def seeds(self) -> Array | None:
        """The seeds, in the image's shape."""

    @property
    def styles(self) -> Mapping[int, ClassStyle]:
        """A name and a colour for every class: see `isofront.palette.complete_styles`."""

    @property
    def volumes(self) -> Mapping[int, float]:
        """By class, from the fractions."""

    @property
    def label_volumes(self) -> Mapping[int, float]:
        """By class, from counting the labelled voxels."""

    @property
    def volume_unit(self) -> str:
        """Such as "mL", "mm²" or "voxels"."""

    @property
    def foreground(self) -> tuple[int, ...]:
        """The classes but for the background, where one surrounds the others."""

    @property
    def objects(self) -> Sequence[Mapping[str, Any]]:
        """The rows of ``objects.csv``."""

    @property
    def found_objects(self) -> Objects:
        """Which voxels of the solved box belong to each of those rows."""

    @property
    def split(self) -> bool:
        """Whether the user asked for touching objects to be parted."""

    @property
    def warnings(self) -> tuple[str, ...]: ...
