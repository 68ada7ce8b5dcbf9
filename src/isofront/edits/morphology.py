"""Edits of a whole class: its holes, its small parts, its margin, and joining it to another."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from isofront.arrays import Array
from isofront.edits.target import Edit, EditTarget
from isofront.errors import InputError
from isofront.measure.volumes import voxel_volume
from isofront.segmentation import MixtureFit, Segmentation


@dataclass(frozen=True)
class FillHoles(Edit):
    """Fill the background that a class encloses. Another object within it stays.

    Parameters
    ----------
    label : int
        The class.
    axis : int, optional
        Fill what is enclosed on each slice across this axis, which closes tunnels too.
        By default only what is enclosed on every side is filled.

    Examples
    --------
    >>> FillHoles(1, axis=2)
    FillHoles(label=1, axis=2)
    """

    label: int
    axis: int | None = None

    def __post_init__(self) -> None:
        self._check_whole("label", 1)
        if self.axis is not None:
            self._check_whole("axis", 0)

    def apply(self, target: EditTarget) -> Segmentation:
        from scipy import ndimage

        ndim = len(target.image.shape)
        faces = ndimage.generate_binary_structure(ndim, 1)
        if self.axis is not None:
            if ndim == 2 or self.axis > 2:
                raise InputError(f"A {ndim}D image has no slices across axis {self.axis}.")
            np.moveaxis(faces, self.axis, 0)[::2] = False
        if (box := target.box_around(self.label)) is None:
            return target.found
        region = target.region(self.label, box)
        filled = ndimage.binary_fill_holes(region, faces)
        holes = filled & ~region
        # A hole's partial-volume rim goes with it, except where that is the outer edge too.
        rim = ndimage.binary_dilation(holes, faces, 2) & ndimage.binary_erosion(filled, faces, border_value=1)
        return target.grown(self.label, box, (holes | rim).astype(np.float32))


@dataclass(frozen=True)
class RemoveSmall(Edit):
    """Remove the connected parts of a class that are smaller than a given volume.

    Parameters
    ----------
    label : int
        The class.
    min_volume : float
        In the result's `volume_unit`: mL for a scan.

    Examples
    --------
    >>> RemoveSmall(1, 0.5)
    RemoveSmall(label=1, min_volume=0.5)
    """

    label: int
    min_volume: float

    def __post_init__(self) -> None:
        self._check_whole("label", 1)
        self._check_number("min_volume", 0)

    def apply(self, target: EditTarget) -> Segmentation:
        from scipy import ndimage

        if (box := target.box_around(self.label)) is None:
            return target.found
        region = target.region(self.label, box)
        parts, _ = ndimage.label(region, np.ones((3,) * region.ndim))
        nearest = ndimage.distance_transform_edt(~region, target.image.spacing, False, True)
        owners = parts[tuple(nearest)]
        sizes = np.bincount(owners.ravel(), target.fraction(self.label, box).ravel())
        return target.shrunk(self.label, box, (sizes * voxel_volume(target.image) >= self.min_volume)[owners])


@dataclass(frozen=True)
class Margin(Edit):
    """Move a class's surface outwards or inwards by a distance, to a fraction of a voxel.

    It grows into the background only, and stops at other objects and at the mask.

    Parameters
    ----------
    label : int
        The class.
    distance : float
        In mm, or in voxels where the image has no spacing. A negative one shrinks the class.

    Examples
    --------
    >>> Margin(1, 5)
    Margin(label=1, distance=5.0)
    """

    label: int
    distance: float

    def __post_init__(self) -> None:
        self._check_whole("label", 1)
        self._check_number("distance")

    def apply(self, target: EditTarget) -> Segmentation:
        from isofront.levelset.coverage import coverage
        from isofront.levelset.distance import signed_distance

        if not self.distance or (box := target.box_around(self.label, max(self.distance, 0))) is None:
            return target.found
        spacing, region = target.image.spacing, target.region(self.label, box)
        lead = np.float32(0.5) - target.fraction(self.label, box)
        front = np.where(region, np.minimum(lead, -1e-3), np.maximum(lead, 1e-3))
        moved = np.empty(front.shape, np.float32)
        coverage(
            signed_distance(np.ascontiguousarray(front), spacing) - np.float32(self.distance), spacing, moved
        )
        return (target.grown if self.distance > 0 else target.shrunk)(self.label, box, moved)


@dataclass(frozen=True)
class Merge(Edit):
    """Make one class part of another, so that it is no longer in the result.

    Parameters
    ----------
    label : int
        The class that goes.
    into : int
        The class that gets its voxels. It may be a new one, or 0.

    Examples
    --------
    >>> Merge(3, into=1)
    Merge(label=3, into=1)
    """

    label: int
    into: int

    def __post_init__(self) -> None:
        self._check_whole("label", 1)
        self._check_whole("into", 0)

    def apply(self, target: EditTarget) -> Segmentation:
        found = target.found
        if self.label not in found.class_numbers:
            return found
        moved = [self.into if number == self.label else number for number in found.class_numbers]
        numbers = sorted(set(moved))
        joins = np.equal.outer(numbers, moved)
        return replace(
            found,
            class_numbers=tuple(numbers),
            outside=self.into if found.outside == self.label else found.outside,
            fractions=_joined(found.fractions, joins, np.add),
            fronts=lambda: _joined(found.fronts, joins, np.minimum),
            mixture=found.mixture and _joined_mixture(found.mixture, joins),
        )


def _joined(maps: Array, joins: Array, combine: np.ufunc) -> Array:
    return np.stack([reduce(combine, (maps[row] for row in np.flatnonzero(rows))) for rows in joins])


def _joined_mixture(mixture: MixtureFit, joins: Array) -> MixtureFit:
    """`joins` says, for each class after a merge, which of those before it are part of it."""
    before = joins.shape[1]
    parts = joins * np.maximum(mixture.weights[:before], np.finfo(float).tiny)
    pure = parts / parts.sum(axis=1, keepdims=True) @ mixture.densities[:before]
    return replace(
        mixture,
        densities=np.vstack([pure, mixture.densities[before:]]),
        weights=np.concatenate([parts.sum(axis=1), mixture.weights[before:]]),
        tissue_fractions=np.vstack([np.eye(len(joins)), mixture.tissue_fractions[before:] @ joins.T]),
    )
