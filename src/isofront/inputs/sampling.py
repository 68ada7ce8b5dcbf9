"""Sampling a 3D array on another grid. `matrix` leads from an index of that grid to one of the array."""

import numpy as np

from isofront.arrays import Array

_SD_PER_WIDTH = 12**-0.5  # Of a box.


def nearest(array: Array, matrix: Array, shape: tuple[int, ...]) -> Array:
    """The value of the voxel that holds each centre, or 0 beyond the array."""
    if (axes := _parallel_axes(matrix)) is None:
        from scipy import ndimage

        return np.asarray(ndimage.affine_transform(array, matrix, 0, shape, order=0, mode="grid-constant"))
    array = array.transpose(axes)
    for axis, source in enumerate(axes):
        index = np.floor(_positions(matrix, source, axis, shape) + 0.5).astype(np.intp)
        beyond = (index < 0) | (index >= array.shape[axis])
        array = _take(array, index, axis)
        array[(slice(None),) * axis + (beyond,)] = 0
    return array


def linear(array: Array, matrix: Array, shape: tuple[int, ...]) -> Array:
    """As float32. A coarser voxel gets about the mean of what it covers. The array's edges extend outward."""
    values, matrix = _smoothed(array, matrix, shape)
    if (axes := _parallel_axes(matrix)) is None:
        from scipy import ndimage

        return np.asarray(ndimage.affine_transform(values, matrix, 0, shape, order=1, mode="nearest"))
    values = values.transpose(axes)
    for axis, source in enumerate(axes):
        at = np.clip(_positions(matrix, source, axis, shape), 0, values.shape[axis] - 1)
        below, above = np.floor(at).astype(np.intp), np.ceil(at).astype(np.intp)
        lower = _take(values, below, axis)
        if np.any(above != below):
            rise = _take(values, above, axis)
            with np.errstate(invalid="ignore"):
                rise -= lower
                rise *= (at - below).astype(np.float32).reshape(-1, *(1,) * (2 - axis))
                lower += rise
        values = lower
    return values


def _smoothed(array: Array, matrix: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Blur to the width of the new voxels. Means of blocks do the first half of that, and cheaply."""
    widths = np.linalg.norm(matrix[:3, :3][:, np.array(shape) > 1], axis=1)
    blocks = np.clip(widths // 2, 1, array.shape).astype(int)
    for axis in np.flatnonzero(blocks > 1).tolist():
        block = blocks[axis]
        whole = array.shape[axis] // block * block
        parts = [array[(slice(None),) * axis + (slice(first, whole, block),)] for first in range(block)]
        array = parts[0].astype(np.float32)
        for part in parts[1:]:
            array += part
        array /= block
    to_blocks = np.diag([*(1 / blocks), 1])
    to_blocks[:3, 3] = (1 / blocks - 1) / 2
    values = array.astype(np.float32, copy=False)
    sigma = _SD_PER_WIDTH * np.sqrt(np.maximum((widths / blocks) ** 2 - 1, 0))
    if sigma.max() > 0.2:
        from scipy import ndimage

        values = ndimage.gaussian_filter(values, sigma, mode="nearest")
    return values, to_blocks @ matrix


def _parallel_axes(matrix: Array) -> list[int] | None:
    """For each new axis, the array's axis that it runs along. None if the grids are turned or sheared."""
    used = np.abs(matrix[:3, :3]) > 1e-6
    return used.argmax(axis=0).tolist() if np.count_nonzero(used) == 3 and used.any(axis=1).all() else None


def _positions(matrix: Array, source: int, axis: int, shape: tuple[int, ...]) -> Array:
    return np.asarray(matrix[source, axis] * np.arange(shape[axis]) + matrix[source, 3])


def _take(array: Array, index: Array, axis: int) -> Array:
    """Like `take`, which would first copy an array in any other layout into C order."""
    order = np.argsort(np.abs(array.strides))[::-1]
    taken = array.transpose(order).take(index, order.tolist().index(axis), mode="clip")
    return np.asarray(taken.transpose(np.argsort(order)))
