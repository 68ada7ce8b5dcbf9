"""Seeds given as points."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Literal

import numpy as np

from isofront.arrays import Array, padded_box
from isofront.errors import InputError
from isofront.image import Image

_SPELLING = re.compile(r"\s*(\d+)\s*[:=](.+?)(mm)?\s*")


@dataclass(frozen=True)
class Point:
    """A seed at one place. It marks a small dab: the voxel there and its nearest neighbours.

    Attributes:
        label: The class, from 1.
        position: Two or three coordinates.
        space: "voxel" for an index into the image's data, from 0, or "mm" for RAS world coordinates.
    """

    label: int
    position: tuple[float, ...]
    space: Literal["voxel", "mm"] = "voxel"

    def __post_init__(self) -> None:
        if not isinstance(self.label, Integral) or not 1 <= self.label < 2**32:
            raise InputError(f"A point's class must be a whole number from 1, not {self.label!r}.")
        if self.space not in ("voxel", "mm"):
            raise InputError(f'A point\'s space must be "voxel" or "mm", not {self.space!r}.')
        try:
            position = tuple(float(each) for each in self.position)
        except (TypeError, ValueError):
            position = ()
        if len(position) not in (2, 3) or not np.isfinite(position).all():
            raise InputError(f"A point's position must be two or three numbers, not {self.position!r}.")
        object.__setattr__(self, "label", int(self.label))
        object.__setattr__(self, "position", position)

    @classmethod
    def parse(cls, text: str) -> "Point":
        """Read `1:40,52,17` (class 1 at a voxel) or `2:-12.5,30,4mm` (class 2 at RAS mm). `str` writes it."""
        if not (parts := _SPELLING.fullmatch(text)):
            raise InputError(
                f"{text!r} is not a point. Write CLASS:I,J,K for a voxel, as in 1:40,52,17, "
                "or CLASS:X,Y,Zmm for RAS mm, as in 1:-12.5,30,4mm."
            )
        position = tuple(parts[2].replace("−", "-").strip("() ").split(","))
        return cls(int(parts[1]), position, "mm" if parts[3] else "voxel")  # type: ignore[arg-type]

    def __str__(self) -> str:
        coordinates = ",".join(repr(each).removesuffix(".0") for each in self.position)
        return f"{self.label}:{coordinates}{'mm' * (self.space == 'mm')}"


def paint_points(points: Sequence[Point], reference: Image) -> Array:
    """A label array on the grid of `reference`. Where dabs meet, each point keeps its own voxel."""
    labels = np.zeros(reference.shape, np.min_scalar_type(max(point.label for point in points)))
    spacing = np.array(reference.spacing)
    # Coarse voxels, as in PET, get only their face neighbours, so that a dab fits inside a small lesion.
    radius = 1.01 * np.clip(2.0, spacing.min(), 1.5 * spacing.min())
    centres: dict[tuple[int, ...], Point] = {}
    for point in points:
        centre = _voxel_of(point, reference)
        if (other := centres.setdefault(centre, point)).label != point.label:
            raise InputError(f"The points {other} and {point} fall in the same voxel. Move one of them.")
        box = padded_box(tuple(slice(at, at + 1) for at in centre), [1] * len(centre), labels.shape)
        squares = [
            ((axis - at) * step) ** 2 for axis, at, step in zip(np.ogrid[box], centre, spacing, strict=True)
        ]
        labels[box][sum(squares) <= radius**2] = point.label
    for centre, point in centres.items():
        labels[centre] = point.label
    return labels


def _voxel_of(point: Point, reference: Image) -> tuple[int, ...]:
    ndim, position = len(reference.shape), list(point.position)
    if len(position) < ndim:
        raise InputError(f"The point {point} has two coordinates, and the image is 3D. Give three.")
    if point.space == "mm":
        world = [*position, reference.affine[2, 3]][:3]
        position = np.linalg.solve(reference.affine, [*world, 1.0])[:3].tolist()
    elif len(position) > ndim and reference.dropped_axis is not None:
        position.append(position.pop(reference.dropped_axis))
    index = np.floor(np.array(position) + 0.5)
    if np.any(index < 0) or np.any(index >= (*reference.shape, 1)[: len(index)]):
        remedy = "Coordinates in mm are RAS: negate x and y if yours are LPS."
        if point.space == "voxel":
            remedy = "Indices start at 0; add mm to give world coordinates."
        raise InputError(
            f"The point {point} is outside the image, whose shape is {reference.shape}. {remedy}"
        )
    return tuple(int(at) for at in index[:ndim])
