"""The grid on which a phantom is drawn. Positions are in mm from its centre."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import TypeAlias

import numpy as np
from scipy import ndimage

from isofront.arrays import Array, Spacing
from isofront.image import Image
from isofront.phantoms.phantom import Phantom

Point: TypeAlias = Sequence[float]
Path: TypeAlias = Sequence[Point]
Position: TypeAlias = Sequence[Array]
Strokes: TypeAlias = Mapping[str, Sequence[Path]]


@dataclass(frozen=True)
class Canvas:
    shape: tuple[int, ...]
    spacing: Spacing

    @property
    def axes(self) -> list[Array]:
        """The voxel centres along each axis."""
        return [(np.arange(n) - (n - 1) / 2) * step for n, step in zip(self.shape, self.spacing, strict=True)]

    @property
    def centres(self) -> Position:
        """The voxel centres, as arrays that broadcast to the shape."""
        return np.meshgrid(*self.axes, indexing="ij", sparse=True)

    def fractions(self, anatomy: Callable[[Position], Array], tissues: int, samples: Sequence[int]) -> Array:
        """(tissues, *shape): each voxel's share of each tissue that `anatomy` numbers from 0.

        Voxels beside a boundary are sampled `samples` times along each axis.
        """
        centres = [np.broadcast_to(axis, self.shape).astype(np.float32) for axis in self.centres]
        tissue = anatomy(centres).astype(np.uint8)
        mixed = ndimage.maximum_filter(tissue, 3) != ndimage.minimum_filter(tissue, 3)
        places = [axis[mixed] for axis in centres]
        counts = np.zeros((tissues, len(places[0])), np.float32)
        each = np.arange(len(places[0]))
        for shift in product(*map(subvoxel_offsets, samples, self.spacing)):
            counts[anatomy([at + np.float32(by) for at, by in zip(places, shift, strict=True)]), each] += 1
        fractions = np.stack([tissue == k for k in range(tissues)]).astype(np.float32)
        fractions[:, mixed] = counts / np.prod(samples)
        return fractions

    def blurred(self, values: Array, sigma: float) -> Array:
        return np.asarray(ndimage.gaussian_filter(values, [sigma / step for step in self.spacing]))

    def texture(self, rng: np.random.Generator, sigma: float) -> Array:
        """Gaussian noise of mean 0 and SD 1, correlated over `sigma` mm."""
        widths = [sigma / step for step in self.spacing]
        field = ndimage.gaussian_filter(rng.standard_normal(self.shape, np.float32), widths, mode="wrap")
        return np.asarray((field - field.mean()) / field.std())

    def stroke(self, path: Path) -> tuple[Array, ...]:
        """The indices of the voxels along a line through the points, as far as it lies on the grid."""
        corners = np.asarray(path) / self.spacing + (np.array(self.shape) - 1) / 2
        lines = [np.linspace(a, b, 2 + int(2 * np.abs(b - a).max())) for a, b in pairwise(corners)]
        voxels = np.floor(np.concatenate(lines) + 0.5).astype(int)
        return tuple(voxels[((voxels >= 0) & (voxels < self.shape)).all(axis=1)].T)

    def phantom(
        self,
        values: Array,
        classes: Mapping[str, Array],
        strokes: Strokes,
        *,
        mask: Array | None = None,
        modality: str = "",
        unit: str = "",
    ) -> Phantom:
        """Number the named classes from 1, and keep the parts of the strokes that lie on pure voxels."""
        fractions = np.stack(list(classes.values()), dtype=np.float32)
        if mask is not None:
            fractions = np.divide(fractions, fractions.sum(axis=0), out=np.zeros_like(fractions), where=mask)
        names = dict(enumerate(classes, start=1))
        labels, seeds = np.zeros(self.shape, np.uint8), np.zeros(self.shape, np.uint8)
        largest = np.zeros(self.shape, np.float32)
        for (number, name), fraction in zip(names.items(), fractions, strict=True):
            labels[fraction > largest] = number
            np.maximum(largest, fraction, out=largest)
            for voxels in map(self.stroke, strokes[name]):
                seeds[voxels] = np.where(fraction[voxels] > 0.99, number, seeds[voxels])
        affine = np.diag([*self.spacing, 1.0, 1.0][:4])
        image = Image(values.astype(np.float32, copy=False), affine, modality=modality, unit=unit)
        return Phantom(image, labels, dict(zip(names, fractions, strict=True)), seeds, names, mask)


def subvoxel_offsets(samples: int, step: float) -> Array:
    return ((np.arange(samples) + 0.5) / samples - 0.5) * step


def radius_in(position: Position, centre: Point, radii: Point) -> Array:
    """Below 1 inside an ellipsoid and above 1 outside it."""
    squares = (((at - c) / r) ** 2 for at, c, r in zip(position, centre, radii, strict=True))
    return np.asarray(np.sqrt(sum(squares)))


def loop(centre: Point, radii: Point, axes: Sequence[int] = (0, 1), turn: Point = (0, 360)) -> Path:
    """An ellipse in the plane of two axes, or its arc between two angles in degrees."""
    angles = np.radians(np.linspace(turn[0], turn[1], 49))
    points = np.tile(np.array(centre, float), (len(angles), 1))
    points[:, axes[0]] += radii[0] * np.cos(angles)
    points[:, axes[1]] += radii[1] * np.sin(angles)
    return list(points)


def dab(centre: Point, radius: float, axes: Sequence[int] = (0, 1)) -> list[Path]:
    """A filled disc in the plane of two axes."""
    return [loop(centre, (r, r), axes) for r in np.linspace(0, radius, 9)]
