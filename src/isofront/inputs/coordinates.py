"""Prompts that are given as coordinates: points, boxes and diameters."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from numbers import Integral
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np

from isofront.arrays import Array
from isofront.errors import InputError
from isofront.image import Image
from isofront.inputs.prompts import Prompts
from isofront.problem import Span

Position: TypeAlias = tuple[float, ...]
Unit: TypeAlias = Literal["voxel", "mm"]

_SPELLING = re.compile(r"\s*(\d+)\s*[:=](.+?)(mm)?\s*")
_SHORTEST_DIAMETER = 0.5  # In voxels.


class Placed:
    """What points, boxes and diameters share: a frozen dataclass of a class, some positions and a unit."""

    _EXAMPLE: ClassVar[str]
    label: int

    def __post_init__(self) -> None:
        _, *names, unit = vars(self)
        if not isinstance(self.label, Integral) or not 1 <= self.label < 2**32:
            raise InputError(f"A {self._kind()}'s class must be a whole number from 1, not {self.label!r}.")
        if not isinstance(self._unit, str) or self._unit not in ("voxel", "mm"):
            raise InputError(f'A {self._kind()}\'s {unit} must be "voxel" or "mm", not {self._unit!r}.')
        vars(self).update({name: self._checked(name) for name in names}, label=int(self.label))
        if len({len(each) for each in self._positions}) > 1:
            raise InputError(f"The {self._kind()} {self} mixes 2D and 3D positions. Give both alike.")

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read what `str` writes: the class and each position, with colons between, then `mm` for RAS mm."""
        parts, count = _SPELLING.fullmatch(text), cls._EXAMPLE.count(":")
        positions = parts[2].replace("−", "-").split(":") if parts else []
        if parts is None or len(positions) != count:
            raise InputError(
                f"{text!r} is not a {cls._kind()}. Write CLASS{':I,J,K' * count} in voxels, as in "
                f"{cls._EXAMPLE}, or CLASS{':X,Y,Z' * count}mm in RAS mm."
            )
        values = [each.removesuffix("mm" if parts[3] else "").strip("() ").split(",") for each in positions]
        make: Any = cls
        placed: Self = make(int(parts[1]), *values, "mm" if parts[3] else "voxel")
        return placed

    def __str__(self) -> str:
        positions = (",".join(repr(x).removesuffix(".0") for x in each) for each in self._positions)
        return f"{self.label}:{':'.join(positions)}{'mm' * (self._unit == 'mm')}"

    def indices(self, reference: Image) -> Array:
        """Each position as a row of voxel indices, unrounded. One outside the image is refused."""
        return np.array([self._index(position, reference) for position in self._positions])

    @classmethod
    def _kind(cls) -> str:
        return cls.__name__.lower()

    @property
    def _positions(self) -> list[Position]:
        return list(vars(self).values())[1:-1]

    @property
    def _unit(self) -> Any:
        return list(vars(self).values())[-1]

    def _checked(self, name: str) -> Position:
        given = getattr(self, name)
        try:
            position = () if isinstance(given, str) else tuple(float(each) for each in given)
        except (TypeError, ValueError):
            position = ()
        if len(position) not in (2, 3) or not np.isfinite(position).all():
            raise InputError(f"A {self._kind()}'s {name} must be two or three numbers, not {given!r}.")
        return position

    def _index(self, given: Position, reference: Image) -> list[float]:
        ndim, position, name = len(reference.shape), list(given), f"The {self._kind()} {self}"
        if len(position) < ndim:
            raise InputError(f"{name} has two coordinates, and the image is 3D. Give three.")
        if self._unit == "mm":
            world = [*position, reference.affine[2, 3]][:3]
            position = np.linalg.solve(reference.affine, [*world, 1.0])[:3].tolist()
        elif len(position) > ndim and reference.dropped_axis is not None:
            position.append(position.pop(reference.dropped_axis))
        voxel = nearest_voxels(position)
        if np.any(voxel < 0) or np.any(voxel >= (*reference.shape, 1)[: len(voxel)]):
            remedy = "Coordinates in mm are RAS: negate x and y if yours are LPS."
            if self._unit == "voxel":
                remedy = "Indices start at 0; add mm to give world coordinates."
            verb = "is" if len(self._positions) == 1 else "reaches"
            raise InputError(f"{name} {verb} outside the image, whose shape is {reference.shape}. {remedy}")
        return position[:ndim]


@dataclass(frozen=True)
class Point(Placed):
    """A click in an object. It seeds the voxel there and its nearest neighbours.

    Parameters
    ----------
    label : int
        The class, from 1.
    position : sequence of 2 or 3 floats
        Where it is.
    space : {"voxel", "mm"}
        "voxel" for indices into the image's data, from 0, or "mm" for RAS world coordinates.

    Examples
    --------
    >>> print(Point(2, (-12.5, 30, 4), "mm"))
    2:-12.5,30,4mm
    """

    _EXAMPLE = "1:40,52,17"

    label: int
    position: Position
    space: Unit = "voxel"


@dataclass(frozen=True)
class Box(Placed):
    """A box that one object lies within. Its sides run along the image's axes.

    Parameters
    ----------
    label : int
        The class, from 1.
    corner, opposite : sequence of 2 or 3 floats
        Any two opposite corners. The voxels there count as inside the box.
    unit : {"voxel", "mm"}
        "voxel" for indices into the image's data, from 0, or "mm" for RAS world coordinates.

    Examples
    --------
    >>> print(Box(1, (30, 40, 12), (55, 64, 22)))
    1:30,40,12:55,64,22
    """

    _EXAMPLE = "1:30,40,12:55,64,22"

    label: int
    corner: Position
    opposite: Position
    unit: Unit = "voxel"

    def span(self, reference: Image) -> Span:
        """The box on an image's grid."""
        low, high = np.sort(nearest_voxels(self.indices(reference)), axis=0)
        if np.count_nonzero(high > low) < 2:
            raise InputError(
                f"The box {self} has no size: it is a single voxel or a line of voxels. "
                "Give two opposite corners round the object."
            )
        return Span("box", self.label, (tuple(low.tolist()), tuple(high.tolist())))


@dataclass(frozen=True)
class Diameter(Placed):
    """A line across one object on one slice, from edge to edge, as a radiologist measures a lesion.

    Parameters
    ----------
    label : int
        The class, from 1.
    end, other_end : sequence of 2 or 3 floats
        Where the line meets the object's edge. They may lie between voxel centres.
    unit : {"voxel", "mm"}
        "voxel" for indices into the image's data, from 0, or "mm" for RAS world coordinates.

    Examples
    --------
    >>> Diameter.parse("1:30.5,52,17:54,55,17").other_end
    (54.0, 55.0, 17.0)
    """

    _EXAMPLE = "1:30,52,17:54,55,17"

    label: int
    end: Position
    other_end: Position
    unit: Unit = "voxel"

    def span(self, reference: Image) -> Span:
        """The diameter on an image's grid."""
        first, second = self.indices(reference).round(6).clip(0, np.subtract(reference.shape, 1))
        if np.linalg.norm(first - second) < _SHORTEST_DIAMETER:
            raise InputError(
                f"The diameter {self} has no size: its ends are under half a voxel apart. "
                "Put them on opposite edges of the object, or give a point."
            )
        return Span("diameter", self.label, (tuple(first.tolist()), tuple(second.tolist())))


def nearest_voxels(indices: Any) -> Array:
    """Whole indices, as floats, so that a huge coordinate cannot overflow."""
    return np.asarray(np.floor(np.add(indices, 0.5)))


def seeds_of_points(points: Sequence[Point], reference: Image) -> Prompts:
    """Each point's voxel and its neighbours. Where those of two points meet, each keeps its own voxel."""
    spacing = np.array(reference.spacing)
    # Coarse voxels, as in PET, get only their face neighbours, so that the seed fits inside a small lesion.
    radius = 1.01 * np.clip(2.0, spacing.min(), 1.5 * spacing.min())
    steps = np.array(list(product((-1, 0, 1), repeat=len(spacing))))
    steps = steps[np.linalg.norm(steps * spacing, axis=1) <= radius]
    centres: dict[tuple[int, ...], Point] = {}
    seeded: dict[tuple[int, ...], Point] = {}
    for point in points:
        centre = nearest_voxels(point.indices(reference)[0]).astype(int)
        if (other := centres.setdefault(tuple(centre.tolist()), point)).label != point.label:
            raise InputError(f"The points {other} and {point} fall in the same voxel. Move one of them.")
        near = centre + steps
        near = near[np.all((near >= 0) & (near < reference.shape), axis=1)]
        seeded |= dict.fromkeys(map(tuple, near.tolist()), point)
    seeded |= centres
    voxels = sorted(seeded)
    numbers = [seeded[voxel].label for voxel in voxels]
    return Prompts(
        np.array(voxels, np.uint32).T.copy(),
        np.array(numbers, np.min_scalar_type(max(numbers))),
        points=tuple(map(str, points)),
    )
