"""Closed sub-voxel outlines, slice by slice."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import kernel
from isofront.measure.marching import Boundary
from isofront.measure.regions import class_region
from isofront.measure.volumes import labels_in_box
from isofront.segmentation import Segmentation


@dataclass(frozen=True, eq=False)
class Patch:
    """A connected part of a class within one slice.

    Each loop is (N, ndim) voxel indices. Its last point joins its first, which is not repeated.
    """

    outline: Array
    holes: tuple[Array, ...]

    def keyholed(self) -> Array:
        """One loop, with each hole joined to the outline by a cut of no width, as DICOM asks."""
        if not self.holes:
            return self.outline
        from scipy.spatial import KDTree

        _, cuts = KDTree(self.outline).query([hole[0] for hole in self.holes])
        parts, done = [], 0
        for cut, hole in sorted(zip(cuts, self.holes, strict=True), key=lambda pair: pair[0]):
            nearest = np.square(hole - self.outline[cut]).sum(axis=1).argmin()
            parts += [self.outline[done : cut + 1], hole[nearest:], hole[: nearest + 1]]
            done = cut
        return np.concatenate([*parts, self.outline[done:]])


@dataclass(frozen=True, eq=False)
class Contours:
    """All the loops of a class, by slice. Each patch's outline is followed by its holes.

    Attributes
    ----------
    points : ndarray, shape (N, ndim)
        Voxel indices. Loop i is ``points[starts[i]:starts[i + 1]]``.
    starts : ndarray, shape (loops + 1,)
    holes : ndarray of bool, shape (loops,)
    """

    points: Array
    starts: Array
    holes: Array

    def patches(self) -> Iterator[Patch]:
        loops = [self.points[start:stop] for start, stop in pairwise(self.starts)]
        for first, stop in pairwise([*np.flatnonzero(~self.holes), len(loops)]):
            yield Patch(loops[first], tuple(loops[first + 1 : stop]))


def class_contours(found: Segmentation, number: int, axis: int) -> Contours:
    """The loops in each slice across `axis`. A 2D image is one slice."""
    from scipy import ndimage

    ndim, fractions, (region, box) = (
        len(found.box),
        found.fractions,
        class_region(labels_in_box(found), number),
    )
    if not region.size:
        return Contours(np.zeros((0, ndim)), np.zeros(1, int), np.zeros(0, bool))
    if ndim == 2:
        region, box, fractions, axis = region[None], (slice(0, 1), *box), fractions[:, None], 0
    axes = [other for other in range(3) if other != axis]
    boundary = Boundary(region, box, fractions, found.class_numbers.index(number), axes)
    segments, count = boundary.segments(), len(boundary.points)
    following, order, begins = np.empty(count, np.int32), np.empty(count, np.int32), np.zeros(count, bool)
    following[segments[:, 0]] = segments[:, 1]
    _trace(following, order, begins)

    starts = np.flatnonzero(begins)
    lengths, voxels = np.diff(starts, append=count), boundary.voxels[order[starts]]
    within_slice = np.zeros((3, 3, 3), bool)
    within_slice.swapaxes(0, axis)[1] = True
    patches = ndimage.label(region, within_slice)[0].flat[voxels]
    # The sort is stable, and a patch's outline is traced first, because it starts before all its holes.
    turns = np.lexsort((patches, np.unravel_index(voxels, region.shape)[axis]))
    ends = np.cumsum(lengths[turns])
    order = order[np.arange(count) + np.repeat(starts[turns] + lengths[turns] - ends, lengths[turns])]
    points = boundary.points.take(order, axis=0)[:, -ndim:] + [side.start for side in found.box]
    return Contours(points, np.append(0, ends), np.diff(patches[turns], prepend=0) == 0)


@kernel
def _trace(following: Array, order: Array, begins: Array) -> None:
    """List the points loop by loop. `following` is used up."""
    done = 0
    for first in range(following.size):
        point = first
        while following[point] >= 0:
            order[done], begins[done] = point, point == first
            following[point], point, done = -1, following[point], done + 1
