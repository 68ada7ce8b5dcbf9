"""What the user's strokes or start say about where each class lies.

Marks are lists of voxels, so their cost follows the object rather than the field.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from isofront.arrays import Array, Roi, Spacing, bounding_box, box_shape, padded_box
from isofront.errors import InputError
from isofront.filters.intensity import even_sample
from isofront.models.npmm.surroundings import distances_to, surroundings, thinned
from isofront.problem import Problem

# The mean unit vector from the objects to the ground's marks is 0 for a loop, and 0.64 long for half of one.
_SURROUNDED = 0.75
_FLAT = 0.05
_START_CORE_DEPTH = 0.4
_MOST_START_MARKS = 20_000


@dataclass(frozen=True, eq=False)
class Marks:
    """Marked voxels, and the lengths that they imply.

    Attributes:
        voxels: For each class, an (n, ndim) array of indices.
        spacing: In mm.
        ground: The class whose marks are the most spread out.
        surrounded: Whether the ground's marks go round the others, so that all beyond them is ground too.
        gap: The usual distance in mm from an object's marks to the ground's. It sets every other length.
        rooms: For each class, its marks' usual distance from any other's, by `axes`. A class whose marks are
            squeezed between others is thin.
        axes: Row a is one voxel along axis a, in a space where the ground's marks are round. A long loop
            says that the object is long.
    """

    voxels: tuple[Array, ...]
    spacing: Spacing
    ground: int
    surrounded: bool
    gap: float
    rooms: Array
    axes: Array

    @classmethod
    def of(cls, voxels: tuple[Array, ...], spacing: Spacing) -> "Marks":
        points = [thinned(each, 1000) * spacing for each in voxels]
        ground = int(np.argmax([each.var(axis=0).sum() for each in points]))
        rivals = [np.concatenate(points[:k] + points[k + 1 :]) for k in range(len(points))]
        offsets = points[ground] - rivals[ground].mean(axis=0)
        directions = offsets / np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), 1e-9)
        surrounded = bool(np.linalg.norm(directions.mean(axis=0)) < _SURROUNDED)
        gap = float(np.median(distances_to(thinned(rivals[ground]), points[ground])))
        axes = np.diag(spacing) @ (_rounding(points[ground]) if surrounded else np.eye(len(spacing)))
        rounded = axes / np.array(spacing)[:, None]
        rooms = np.array(
            [
                np.median(distances_to(thinned(own) @ rounded, others @ rounded)) + min(spacing)
                for own, others in zip(points, rivals, strict=True)
            ]
        )
        return cls(voxels, spacing, ground, surrounded, max(gap, min(spacing)), rooms, axes)

    def box(self, shape: tuple[int, ...]) -> Roi:
        """A box round all marks. Marks on one slice get as much room across it as they take within it."""
        every = np.concatenate(self.voxels)
        low, high = every.min(axis=0), every.max(axis=0)
        sides = (high - low) * self.spacing
        margins = np.maximum(0.75 * sides.max() - sides, 0) / 2 + 0.25 * self.gap
        tight = tuple(slice(a, b + 1) for a, b in zip(low.tolist(), high.tolist(), strict=True))
        return padded_box(tight, (np.ceil(margins / self.spacing).astype(int) + 1).tolist(), shape)

    def regions(self, box: Roi) -> Array:
        """For each class, a boolean image of its marks within a box."""
        regions = np.zeros((len(self.voxels), *box_shape(box)), bool)
        for region, voxels in zip(regions, self.voxels, strict=True):
            places = voxels - [side.start for side in box]
            region[tuple(places[((places >= 0) & (places < region.shape)).all(axis=1)].T)] = True
        return regions


def find_marks(problem: Problem) -> Marks | None:
    """Every class's marks: its strokes, the core of its start, or for class 0 the surroundings of the rest.

    None where the user marked nothing, or left a class to the prior alone.
    """
    numbers = problem.class_numbers
    found = {number: np.zeros((0, len(problem.shape)), int) for number in numbers}
    if problem.seeds is not None:
        painted = _voxels(problem.seeds)
        found = {number: painted[problem.seeds[tuple(painted.T)] == number] for number in numbers}
    if problem.start is not None:
        for number in filter(None, numbers):
            found[number] = np.concatenate([found[number], _core_of_start(problem, problem.start, number)])
    unmarked = [number for number in numbers if not len(found[number])]
    if not numbers or unmarked not in ([], [0]):
        if problem.start is not None and problem.prior is None:
            raise InputError(
                f"Class {unmarked[-1]} of the start lies wholly under strokes or outside the mask."
            )
        return None
    if unmarked:
        found[0] = surroundings(problem, [found[number] for number in numbers[1:]])
        if not len(found[0]):
            raise InputError(
                "The marked class fills the image, or its mask. Leave some voxels for another class."
            )
    return Marks.of(tuple(found.values()), problem.spacing)


def _rounding(points: Array) -> Array:
    """The map of unit determinant that evens out a cloud's spread. A flat cloud is as thick as it is wide."""
    sizes, directions = np.linalg.eigh(np.cov(points.T, bias=True))
    if sizes[0] < _FLAT * sizes[1]:
        sizes[0] = sizes[1]
    sizes = np.maximum(sizes, _FLAT * sizes[-1]) + 1e-9
    return np.asarray(directions * np.sqrt(np.exp(np.log(sizes).mean()) / sizes))


def _voxels(region: Array) -> Array:
    box = bounding_box(region)
    return np.asarray(np.argwhere(region[box]) + [side.start for side in box])


def _core_of_start(problem: Problem, start: Array, number: int) -> Array:
    """The deep part of a start's region, less the voxels that look more like what lies just outside it."""
    region = start == number
    if problem.mask is not None:
        region &= problem.mask
    if not region.any():
        return np.zeros((0, region.ndim), int)
    box = padded_box(bounding_box(region), [3] * region.ndim, region.shape)
    part, region = problem.crop(box), np.ascontiguousarray(region[box])
    rim = ndimage.binary_dilation(region, iterations=3) & ~region & (True if part.mask is None else part.mask)
    core = region
    if rim.any():
        typical = region & _more_typical(part.channels, region, rim)
        core = typical if typical.any() else region
        depth = ndimage.distance_transform_edt(ndimage.binary_closing(core) & region | core, part.spacing)
        parts, count = ndimage.label(core)
        deepest = np.zeros(count + 1)
        np.maximum.at(deepest, parts[core], depth[core])
        # Each part keeps its own core, unless it is a speck beside the largest.
        core = core & (depth >= _START_CORE_DEPTH * deepest[parts]) & (deepest[parts] >= 0.3 * deepest.max())
    if part.seeds is not None:
        free = part.seeds == 0
        core = core & free if (core & free).any() else region & free
    voxels = np.transpose(np.unravel_index(even_sample(core, _MOST_START_MARKS), core.shape))
    return np.asarray(voxels + [side.start for side in box])


def _more_typical(channels: tuple[Array, ...], region: Array, rim: Array) -> Array:
    """Where the smoothed intensity is not clearly more common in the rim than in the region."""
    both, evidence = region | rim, np.zeros(region.shape)
    for channel in channels:
        values = ndimage.uniform_filter(np.where(both, channel, np.median(channel[rim])).astype(float), 3)
        low, high = np.quantile(values[both], (0.002, 0.998))
        bins = np.digitize(values, np.linspace(low, high, 31))
        inside, outside = (
            ndimage.gaussian_filter1d(np.bincount(bins[each], minlength=32) / each.sum(), 1) + 1e-3
            for each in (region, rim)
        )
        evidence += np.log(inside / outside)[bins]
    return np.asarray(evidence >= min(0.25 * np.quantile(evidence[region], 0.95), 1.0))
