"""Gaussian smoothing, in float32 on all cores or on a GPU."""

import math
from collections.abc import Sequence

import numpy as np

from isofront.arrays import Array, Spacing
from isofront.backend.compile import kernel
from isofront.backend.device import is_cupy
from isofront.backend.portable import own_range
from isofront.backend.threads import copied, run_in_blocks

FWHM_PER_SIGMA = math.sqrt(8 * math.log(2))


def gaussian(array: Array, sigma: float | Sequence[float], spacing: Spacing) -> Array:
    """A new array, smoothed by `sigma` mm (one for all axes, or one each). The border repeats."""
    smooth = array if array.dtype == np.float32 and array.flags.c_contiguous else copied(array, np.float32)
    spare = None
    for axis, width in enumerate(np.divide(sigma, spacing)):
        if width > 0.2 and array.shape[axis] > 1:
            earlier, smooth = smooth, convolve_along(smooth, gaussian_weights(width), axis, out=spare)
            spare = None if earlier is array else earlier
    return smooth.copy() if smooth is array else smooth


def gaussian_weights(sigma: float) -> Array:
    """A Gaussian of `sigma` voxels, sampled out to 3 sigma and summing to 1."""
    radius = math.ceil(3 * sigma)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return np.asarray(weights / weights.sum(), np.float32)


def convolve_along(array: Array, weights: Array, axis: int, out: Array | None = None) -> Array:
    """Correlate a C-ordered float32 array with an odd number of float32 weights along one axis."""
    out = np.empty_like(array) if out is None else out
    length, inner = array.shape[axis], math.prod(array.shape[axis + 1 :])
    if is_cupy(array):
        run_in_blocks(_at_voxel, array.size, array.ravel(), length, inner, weights, out.ravel())
    elif inner == 1:
        rows = array.reshape(-1, length)
        run_in_blocks(_along_rows, len(rows), rows, weights, out.reshape(rows.shape), voxels_each=length // 4)
    else:
        rows = array.reshape(-1, inner)
        run_in_blocks(
            _across_rows, len(rows), rows, length, weights, out.reshape(rows.shape), voxels_each=inner // 4
        )
    return out


def _at_voxel(
    first: int, stop: int, flat: Array, length: int, inner: int, weights: Array, out: Array
) -> None:
    """For a GPU. The CPU's kernels take a row at a time, which vectorises."""
    begin, end = own_range(first, stop)
    for at in range(np.int64(begin), np.int64(end)):
        place, total = at // inner % length, np.float32(0)
        for tap in range(weights.size):
            source = min(max(place + tap - weights.size // 2, 0), length - 1)
            total += weights[tap] * flat[at + (source - place) * inner]
        out[at] = total


@kernel
def _along_rows(first: int, stop: int, rows: Array, weights: Array, out: Array) -> None:
    length, radius = rows.shape[1], weights.size // 2
    padded = np.empty(length + 2 * radius, np.float32)
    for row in range(first, stop):
        for x in range(radius):
            padded[x], padded[radius + length + x] = rows[row, 0], rows[row, length - 1]
        for at in range(np.uint64(length)):
            padded[np.uint64(radius) + at] = rows[row, at]
            out[row, at] = 0
        for tap in range(np.uint64(weights.size)):
            weight = weights[tap]
            for at in range(np.uint64(length)):
                out[row, at] += weight * padded[at + tap]


@kernel
def _across_rows(first: int, stop: int, rows: Array, length: int, weights: Array, out: Array) -> None:
    radius = weights.size // 2
    for row in range(first, stop):
        place = row % length
        for at in range(np.uint64(rows.shape[1])):
            out[row, at] = 0
        for tap in range(weights.size):
            weight, source = weights[tap], row - place + min(max(place + tap - radius, 0), length - 1)
            for at in range(np.uint64(rows.shape[1])):
                out[row, at] += weight * rows[source, at]
