"""Closed sub-voxel outlines, slice by slice."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array
from isofront.measure.regions import inside_field
from isofront.segmentation import Segmentation


@dataclass(frozen=True, eq=False)
class Contour:
    """One loop around voxels of a class.

    Attributes:
        points: (N, ndim) voxel indices. The last joins the first, which is not repeated.
        is_hole: Whether the class lies outside the loop.
    """

    points: Array
    is_hole: bool


def class_contours(found: Segmentation, number: int, axis: int) -> Iterator[list[Contour]]:
    """The loops of each slice across `axis` that has any. A 2D image is one slice."""
    from skimage.measure import find_contours

    field = inside_field(found, number)
    corner = np.array([side.start - 1 for side in found.box])
    for index, plane in enumerate([field] if field.ndim == 2 else np.moveaxis(field, axis, 0)):
        if plane.max() > 0:
            loops = [loop[:-1] for loop in find_contours(plane, 0.0, "high", "high")]
            placed = [loop if field.ndim == 2 else np.insert(loop, axis, index, axis=1) for loop in loops]
            yield [
                Contour(points + corner, _area(loop) < 0) for loop, points in zip(loops, placed, strict=True)
            ]


def keyholed(contours: list[Contour], axis: int) -> list[Array]:
    """A slice's outlines, each with its holes joined to it by a cut of no width, as DICOM asks."""
    from skimage.measure import points_in_poly

    def flat(points: Array) -> Array:
        return np.delete(points, axis, axis=1) if points.shape[1] == 3 else points

    outlines = sorted(
        (each.points for each in contours if not each.is_hole), key=lambda loop: _area(flat(loop))
    )
    joined = list(outlines)
    for hole in (each.points for each in contours if each.is_hole):
        owner = next(k for k, loop in enumerate(outlines) if points_in_poly(flat(hole[:1]), flat(loop))[0])
        outline = joined[owner]
        cut = int(np.linalg.norm(outline - hole[0], axis=1).argmin())
        hole = np.roll(hole, -np.linalg.norm(hole - outline[cut], axis=1).argmin(), axis=0)
        joined[owner] = np.concatenate([outline[: cut + 1], hole, hole[:1], outline[cut:]])
    return joined


def _area(loop: Array) -> float:
    return float(loop[:, 0] @ np.roll(loop[:, 1], -1) - loop[:, 1] @ np.roll(loop[:, 0], -1)) / 2
