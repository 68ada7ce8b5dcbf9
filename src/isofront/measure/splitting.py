"""Parting touching objects: a watershed on the depth inside the region, lowered in the image's valleys.

Both a neck in the outline and a dark line between two objects lower that height. Only its ratios count, so
the rule holds for objects of any size and brightness.
"""

from functools import partial

import numpy as np

from isofront.arrays import Array, Spacing, neighbour_steps
from isofront.backend.compile import kernel
from isofront.backend.threads import copied, in_slabs, run_in_blocks
from isofront.filters.components import root_of
from isofront.filters.intensity import even_sample
from isofront.filters.smoothing import gaussian

# Two peaks are two objects when the pass between them is below this share of the lower one.
_PASS = 0.95
# A valley is where the contrast at the first scale is below that at the second, in the objects' usual depths.
_VALLEY_SCALES = (0.2, 0.5)
_DEPTH_SMOOTHING = 1.0  # Voxels. It removes the peaks that the grid puts on a ridge.
_FAR = np.finfo(np.float32).max
_PIECE = 128  # The voxels whose depths are sought together, which vectorises.


def split_touching(region: Array, values: Array, spacing: Spacing) -> tuple[Array, int]:
    """Number the objects of a region, parting those that touch.

    Parameters
    ----------
    region : ndarray of bool, 2D or 3D
        The voxels of one class.
    values : ndarray
        The image, of the same shape. The objects may be brighter or darker than their surroundings.
    spacing : tuple of float
        The voxel's size along each axis.

    Returns
    -------
    ids : ndarray of int32
        0 outside the region, and each object's number from 1 inside it.
    count : int
        The number of objects.

    Examples
    --------
    >>> y, x = np.indices((30, 50))
    >>> discs = (np.hypot(y - 15, x - 16) < 10) | (np.hypot(y - 15, x - 33) < 10)
    >>> split_touching(discs, 100.0 * discs, (1, 1))[1]
    2
    """
    region = np.ascontiguousarray(region)
    if region.all() or not region.any():
        return region.astype(np.int32), int(region.any())
    within = (slice(1, -1),) * region.ndim
    height = np.zeros(np.add(region.shape, 2), np.float32)
    _fill_height(region, values, spacing, height[within])
    offsets = neighbour_steps(spacing, 1) @ np.array(height.strides) // height.itemsize
    basins, voxels = np.zeros(height.shape, np.int32), np.flatnonzero(np.pad(region, 1))
    peaks = _climb(height.ravel(), voxels, offsets, basins.ravel())
    passes = _passes(height.ravel(), voxels, offsets[offsets > 0], basins.ravel())
    # Most passes are too low to join even their own two basins, and need not be sorted.
    tops = height.ravel()[peaks].astype(float)
    passes = passes[passes[:, 2] >= _PASS * np.minimum(*tops[passes[:, :2].T.astype(int)])]
    owners = _merged(tops, passes[np.argsort(-passes[:, 2], kind="stable")], _PASS)
    kept, numbers = np.unique(owners, return_inverse=True)
    basins.ravel()[voxels] = np.append(0, numbers + 1).astype(np.int32)[basins.ravel()[voxels]]
    return copied(basins[within]), len(kept)


def depth_inside(region: Array, spacing: Spacing) -> Array:
    """The float32 Euclidean distance from each voxel to the nearest one outside a C-ordered region."""
    squares, spare = (np.empty(region.shape, np.float32) for _ in range(2))
    far = np.float32(np.sum(np.square(np.multiply(region.shape, spacing))))
    in_slabs(lambda out, inside: np.multiply(inside, far, out=out), squares, region)
    for length, stride, step in zip(region.shape, squares.strides, spacing, strict=True):
        terms = squares.ravel(), length, stride // squares.itemsize, np.float32(step), spare.ravel()
        run_in_blocks(_nearest_along, region.size, *terms)
        squares, spare = spare, squares
    in_slabs(np.sqrt, squares, squares)
    return squares


def _fill_height(region: Array, values: Array, spacing: Spacing, out: Array) -> None:
    def to_contrast(values: Array) -> None:
        values -= background
        values /= usual

    def lower(depth: Array, fine: Array, broad: Array) -> None:
        depth *= np.maximum(fine, 0.01, out=fine)
        depth /= np.maximum(broad, 0.01, out=broad)

    depth = gaussian(depth_inside(region, spacing), _DEPTH_SMOOTHING * min(spacing), spacing)
    inside, outside = even_sample(region), even_sample(~region)
    is_whole, values = values.dtype.kind != "f", copied(values, np.float32)
    if not is_whole:
        in_slabs(partial(np.nan_to_num, copy=False, posinf=0, neginf=0), values)
    background = np.median(values.ravel()[outside])
    if usual := np.median(values.ravel()[inside]) - background:
        in_slabs(to_contrast, values)
        size = float(np.quantile(depth.ravel()[inside], 0.9))
        in_slabs(lower, depth, *(gaussian(values, scale * size, spacing) for scale in _VALLEY_SCALES))
    in_slabs(np.multiply, depth, region, out)


@kernel
def _nearest_along(
    first: int, stop: int, squares: Array, length: int, stride: int, step: float, out: Array
) -> None:
    """One axis of the distance transform. A piece's search ends where no further voxel could be nearer."""
    while first < stop:
        low = first - first % (length * stride)
        high = low + length * stride
        end, reach, most = min(min(first + _PIECE, stop), high), 0, _FAR
        for at in range(np.uint64(first), np.uint64(end)):
            out[at] = squares[at]
        while (reach * step) ** 2 < most and reach < length:
            toll, most = np.float32((reach * step) ** 2), np.float32(0)
            for shift in (-reach * stride, reach * stride):
                begin, source = max(first, low - shift), max(first + shift, low)
                for i in range(np.uint64(max(min(end, high - shift) - begin, 0) if reach else 0)):
                    to = np.uint64(begin) + i
                    out[to] = min(out[to], squares[np.uint64(source) + i] + toll)
            for at in range(np.uint64(first), np.uint64(end)):
                most = max(most, out[at])
            reach += 1
        first = end


@kernel
def _climb(height: Array, voxels: Array, offsets: Array, basins: Array) -> Array:
    """Number each voxel by the peak that its way uphill ends on, and return the peaks' flat indices."""
    peaks, path = [0][:0], [0][:0]
    for start in voxels:
        at = start
        while height[at] > 0 and basins[at] == 0:
            path.append(at)
            top = at
            for offset in offsets:
                if height[at + offset] > height[top]:
                    top = at + offset
            if top == at:
                peaks.append(at)
                basins[at] = len(peaks)
            at = top
        while path:
            basins[path.pop()] = basins[at]
    return np.array(peaks)


@kernel
def _passes(height: Array, voxels: Array, offsets: Array, basins: Array) -> Array:
    """A row for each pair of neighbours in different basins: the two basins from 0, and the lower height."""
    rows = [0.0][:0]
    for at in voxels:
        if basins[at]:
            for offset in offsets:
                if basins[at + offset] and basins[at + offset] != basins[at]:
                    rows.append(basins[at] - 1.0)
                    rows.append(basins[at + offset] - 1.0)
                    rows.append(min(height[at], height[at + offset]))
    return np.array(rows).reshape(-1, 3)


@kernel
def _merged(peaks: Array, passes: Array, share: float) -> Array:
    """For each basin, the highest one that it is joined to. The passes come highest first."""
    owners = np.arange(len(peaks))
    for row in range(len(passes)):
        low, high = root_of(owners, int(passes[row, 0])), root_of(owners, int(passes[row, 1]))
        if peaks[low] > peaks[high]:
            low, high = high, low
        if passes[row, 2] >= share * peaks[low]:
            owners[low] = high
    for basin in range(len(peaks)):
        owners[basin] = root_of(owners, basin)
    return owners
