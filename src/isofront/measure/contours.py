"""Closed sub-voxel outlines, slice by slice."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array
from isofront.measure.regions import inside_field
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


def class_patches(found: Segmentation, number: int, axis: int) -> Iterator[Patch]:
    """The patches of each slice across `axis`. A 2D image is one slice."""
    field = inside_field(found, number)
    corner = np.array([side.start - 1 for side in found.box])
    for index, plane in enumerate([field] if field.ndim == 2 else np.moveaxis(field, axis, 0)):
        for loops in _loops_by_patch(plane) if plane.max() > 0 else ():
            placed = [
                corner + (loop if field.ndim == 2 else np.insert(loop, axis, index, 1)) for loop in loops
            ]
            yield Patch(placed[0], tuple(placed[1:]))


def _loops_by_patch(plane: Array) -> list[list[Array]]:
    """Each patch's outline, which starts above all its holes, comes first."""
    from scipy import ndimage
    from skimage.measure import find_contours

    ids, _ = ndimage.label(plane > 0, np.ones((3, 3)))
    patches = defaultdict(list)
    for loop in find_contours(plane, 0.0, "high", "high"):
        # A point lies between two pixels, of which just one is inside.
        (row, column), (next_row, next_column) = np.floor(loop[0]).astype(int), np.ceil(loop[0]).astype(int)
        patches[max(ids[row, column], ids[next_row, next_column])].append(loop[:-1])
    return [sorted(loops, key=lambda loop: loop[:, 0].min()) for loops in patches.values()]
