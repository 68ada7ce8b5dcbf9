"""Correlation along one axis, in float32 on all cores or on a GPU. The border repeats."""

import math

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import Real, formula, kernel
from isofront.backend.device import is_cupy
from isofront.backend.portable import own_range
from isofront.backend.threads import run_in_blocks

# In voxels. A piece stays in the nearest cache, and a thread's chunk in the next.
_PIECE, _CHUNK = 1 << 10, 1 << 16


def convolve_along(array: Array, weights: Array, axis: int, out: Array | None = None) -> Array:
    """Correlate a C-ordered float32 array with an odd number of float32 weights along one axis.

    On the CPU, `out` may be the array itself.
    """
    out = np.empty_like(array) if out is None else out
    length, inner = array.shape[axis], math.prod(array.shape[axis + 1 :])
    if is_cupy(array):
        run_in_blocks(_at_voxel, array.size, array.ravel(), length, inner, weights, out.ravel())
        return out
    # A pass of the kernel takes four taps.
    fours, radius = np.zeros(-(-weights.size // 4) * 4, np.float32), weights.size // 2
    fours[: weights.size] = weights
    if inner > 1 and out is not array:
        terms = array.ravel(), length, inner, radius, fours, out.ravel()
        run_in_blocks(_correlate, -(-array.size // _CHUNK), *terms, voxels_each=_CHUNK // 8)
        return out
    lines, out_lines = array.reshape(-1, length * inner), out.reshape(-1, length * inner)
    step, margin = min(max(_CHUNK // lines.shape[1], 1), len(lines)), radius * (inner == 1)

    def through_scratch(first: int, stop: int) -> None:
        copies, sums = np.empty((2, step, lines.shape[1] + 2 * margin), np.float32)
        for at in range(first * step, stop * step, step):
            given, own = lines[at : at + step], out_lines[at : at + step]
            padded, within = copies[: len(own)], slice(margin, margin + own.shape[1])
            padded[:, within] = given
            padded[:, :margin], padded[:, within.stop :] = given[:, :1], given[:, -1:]
            flat = padded.ravel()
            chunks = 0, -(-flat.size // _CHUNK), flat
            if inner > 1:
                _correlate(*chunks, length, inner, radius, fours, own.ravel())
            else:  # Rows are too short to vectorise well, so they are padded and taken as one.
                _correlate(*chunks, flat.size, 1, radius, fours, sums.ravel())
                own[...] = sums[: len(own), within]

    run_in_blocks(through_scratch, -(-len(lines) // step), voxels_each=step * lines.shape[1] // 8)
    return out


def _at_voxel(
    first: int, stop: int, flat: Array, length: int, inner: int, weights: Array, out: Array
) -> None:
    """For a GPU. The CPU's kernels take many voxels at a time."""
    begin, end = own_range(first, stop)
    for at in range(np.int64(begin), np.int64(end)):
        place, total = at // inner % length, np.float32(0)
        for tap in range(weights.size):
            source = min(max(place + tap - weights.size // 2, 0), length - 1)
            total += weights[tap] * flat[at + (source - place) * inner]
        out[at] = total


@kernel
def _correlate(
    first: int, stop: int, flat: Array, length: int, inner: int, radius: int, weights: Array, out: Array
) -> None:
    """Chunks of an array of shape (-1, length, inner). Away from the borders, a piece may span many rows."""
    at, end = first * _CHUNK, min(stop * _CHUNK, flat.size)
    while at < end:
        place = at // inner % length
        rows = length - radius - place if radius <= place < length - radius else 1
        count = min(min(rows * inner - at % inner, end - at), _PIECE - at % _PIECE)
        back, on, to = min(place, radius), min(length - 1 - place, radius), np.uint64(at)
        for i in range(np.uint64(count)):
            out[to + i] = 0
        for tap in range(0, weights.size, 4):
            step = tap - radius
            a, b = _reached(at, step, back, on, inner), _reached(at, step + 1, back, on, inner)
            c, d = _reached(at, step + 2, back, on, inner), _reached(at, step + 3, back, on, inner)
            wa, wb, wc, wd = weights[tap], weights[tap + 1], weights[tap + 2], weights[tap + 3]
            for i in range(np.uint64(count)):
                out[to + i] += wa * flat[a + i] + wb * flat[b + i] + wc * flat[c + i] + wd * flat[d + i]
        at += count


@formula
def _reached(at: int, step: int, back: int, on: int, inner: int) -> Real:
    return np.uint64(at + min(max(step, -back), on) * inner)
