"""Which voxels a brush stroke or a drawn loop covers."""

from itertools import pairwise
from typing import TypeAlias

import numpy as np

from isofront.arrays import Array, Roi, Spacing, box_shape
from isofront.errors import InputError

Path: TypeAlias = tuple[tuple[float, ...], ...]


def as_path(points: object, fewest: int) -> Path:
    """Checked points in voxel indices, as plain tuples."""
    try:
        array = np.array(points, float)
    except (TypeError, ValueError):
        array = np.zeros(0)
    if array.ndim != 2 or array.shape[1] not in (2, 3) or len(array) < fewest or not np.isfinite(array).all():
        raise InputError(f"A path must be {fewest} or more points, each of two or three numbers.")
    return tuple(map(tuple, array.tolist()))


def check_fits(path: Path, axis: int | None, shape: tuple[int, ...]) -> None:
    if len(path[0]) != len(shape):
        raise InputError(
            f"The path's points have {len(path[0])} coordinates, and the image is {len(shape)}D."
        )
    if axis is not None and (len(shape) == 2 or axis > 2):
        raise InputError(f"A {len(shape)}D image has no slices across axis {axis}.")


def stroke_voxels(
    path: Path, radius: float, axis: int | None, shape: tuple[int, ...], spacing: Spacing
) -> tuple[Roi, Array]:
    """A box, and in it the voxels that a path runs through or whose centres lie within `radius` mm of it.

    With an `axis`, the brush is a disc in the slice across it. Without, it is a ball.
    """
    points = np.array(path)
    reach = radius / np.array(spacing)
    if axis is not None:
        points[:, axis], reach[axis] = np.floor(points[0, axis] + 0.5), 0
    box = _box_of(points, reach, shape)
    covered = np.zeros(box_shape(box), bool)
    for start, end in pairwise([points[0], *points]):
        part = _box_of(np.array([start, end]), reach, shape)
        offsets = [index - at for index, at in zip(np.ogrid[part], start, strict=True)]
        here = tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(part, box, strict=True))
        covered[here] |= _squared_distance(offsets, end - start, spacing) <= radius**2
        # Half a voxel's width keeps a thin stroke unbroken, however coarse the voxels are.
        covered[here] |= _squared_distance(offsets, end - start, (1.0,) * len(shape)) < 0.5**2
    nearest = np.floor(points + 0.5).astype(int) - [side.start for side in box]
    covered[tuple(nearest[np.all((nearest >= 0) & (nearest < covered.shape), axis=1)].T)] = True
    return box, covered


def loop_voxels(loop: Path, axis: int | None, shape: tuple[int, ...]) -> tuple[Roi, Array]:
    """A box one slice thick across `axis`, and in it the voxels whose centres lie within a loop."""
    from skimage.draw import polygon2mask

    points = np.array(loop)
    if axis is not None:
        points[:, axis] = np.floor(points[0, axis] + 0.5)
    box = _box_of(points, np.zeros(len(shape)), shape)
    flat = [each for each in range(len(shape)) if each != axis]
    if 0 in box_shape(box):
        return box, np.zeros(box_shape(box), bool)
    corners = (points - [side.start for side in box])[:, flat]
    return box, polygon2mask([box_shape(box)[each] for each in flat], corners).reshape(box_shape(box))


def _box_of(points: Array, reach: Array, shape: tuple[int, ...]) -> Roi:
    low = np.clip(np.floor(points.min(axis=0) - reach), 0, shape)
    high = np.clip(np.ceil(points.max(axis=0) + reach) + 1, low, shape)
    return tuple(slice(int(start), int(stop)) for start, stop in zip(low, high, strict=True))


def _squared_distance(offsets: list[Array], step: Array, spacing: Spacing) -> Array:
    """From each voxel, given by its offsets from a segment's start, to that segment."""
    offsets, step = [each * size for each, size in zip(offsets, spacing, strict=True)], step * spacing
    along = sum(each * part for each, part in zip(offsets, step, strict=True))
    share = np.clip(np.divide(along, max(float(step @ step), 1e-12)), 0, 1)
    return np.asarray(sum((each - share * part) ** 2 for each, part in zip(offsets, step, strict=True)))
