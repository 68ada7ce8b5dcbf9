"""Pooling each voxel with the neighbours whose surroundings look like its own (non-local means).

Noise falls about fourfold in even tissue and along ramps, while steps and thin sheets keep their values, so
intensities still measure tissue fractions. The kernel sees the padded image as one flat array, in which
every neighbour lies at a fixed offset. The CPU takes it in chunks that fit the cache, and a GPU whole.
"""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import Real, formula, kernel, spliced
from isofront.backend.device import is_cupy
from isofront.backend.portable import own_range
from isofront.backend.threads import copy_into, run_in_blocks

_PAD = 3
_CHUNK_SLICES = 8
_CHUNK_VOXELS = 1 << 15
_SIDE, _MIDDLE = np.float32(0.2), np.float32(0.6)  # A patch's weights along each axis.
_ZERO, _ONE, _QUARTER = np.float32(0), np.float32(1), np.float32(0.25)


def pooled(values: Array, noise: Sequence[float], mask: Array | None) -> Array:
    """Denoise (channels, *shape) float32 values, within the mask, given each one's noise SD."""
    shape = values.shape[1:]
    within = (slice(None), *[slice(_PAD, -_PAD)] * len(shape))
    padded = np.zeros((len(values), *(size + 2 * _PAD for size in shape)), np.float32, like=values)
    inside = np.zeros(padded.shape[1:], np.uint8, like=values)
    copy_into(padded[within], values)
    inside[within[1:]] = 1 if mask is None else mask
    strides = np.array(inside.strides)
    # About 20 neighbours in 2D and in 3D. One of each opposite pair is listed.
    near = [step for step in itertools.product(range(-2, 3), repeat=len(shape)) if strides @ step > 0]
    offsets = np.sort(
        [strides @ step for step in near if np.dot(step, step) <= (5 if len(shape) == 2 else 2)]
    )
    # Patches that differ by noise alone are at distance 1.
    gains = (1 / (2 * len(values) * np.maximum(noise, 1e-4) ** 2)).astype(np.float32)
    start = _PAD * int(strides.sum())
    stop, chunk = inside.size - start, max(_CHUNK_SLICES * int(strides[0]), _CHUNK_VOXELS)
    chunk = stop - start if is_cupy(values) else min(chunk, stop - start)
    patch, out = (0, *strides.tolist())[-3:-1], np.empty_like(padded)
    terms = (start, stop, chunk), padded.ravel(), inside.ravel(), gains, offsets, patch, out.ravel()

    def pool(first: int, stop: int, loop: Callable[..., None] = _pool_chunks) -> None:
        room = chunk + int(offsets[-1]) + 2 * (sum(patch) + 1)
        loop(first, stop, *terms, *(np.empty(room, np.float32, like=values) for _ in range(3)))

    if is_cupy(values):
        from isofront.backend.cuda import launching

        pool(0, 1, launching(_pool_chunks))
    else:
        run_in_blocks(pool, math.ceil((stop - start) / chunk), voxels_each=chunk)
    return copy_into(padded.ravel()[: values.size].reshape(values.shape), out[within])  # Its memory is free.


@formula
def likeness(distance: Real) -> Real:
    """About exp(−2·(distance − 1)), and 1 for patches that differ by no more than noise."""
    root = max(_ONE - _QUARTER * max(distance - _ONE, _ZERO), _ZERO)
    root *= root
    root *= root
    return root * root


@kernel
def _pool_chunks(
    first: int, stop: int, span: tuple[int, int, int], values: Array, inside: Array, gains: Array,
    offsets: Array, patch: tuple[int, int], out: Array, one: Array, other: Array, total: Array,
) -> None:  # fmt: skip
    """`values` and `out` hold the channels one after another. The last three arrays are scratch."""
    plane, row = patch
    halo = plane + row + 1
    for chunk in range(first, stop):
        start = span[0] + chunk * span[2]
        count = min(span[2], span[1] - start)
        for turn in range(len(offsets)):
            # Weights are needed for the pairs that start in the chunk, and for those that end in it.
            offset = offsets[turn]
            at, pairs = start - offset - halo, count + offset
            for channel in range(len(gains)):
                here, size = channel * inside.size + at, pairs + 2 * halo
                _add_square(one, channel > 0, values, here, inside, at, offset, gains[channel], size)
            _smooth_planes(other, one, row, pairs + 2 * plane)
            _weigh(one, other, plane, inside, at + halo, offset, pairs)
            _add_weights(total, turn > 0, one, offset, count)
            for channel in range(len(gains)):
                _add_partners(out, turn > 0, one, values, channel * inside.size + start, offset, count)
        for channel in range(len(gains)):
            _finish(out, values, channel * inside.size + start, total, count)


@spliced
def _add_square(
    sums: Array, adds: bool, values: Array, here: int, inside: Array, at: int, offset: int, gain: float,
    count: int,
) -> None:  # fmt: skip
    own, partner = np.uint64(here), np.uint64(here + offset)
    first, second = np.uint64(at), np.uint64(at + offset)
    begin, end = own_range(0, count)
    for i in range(begin, end):
        difference = values[own + i] - values[partner + i]
        square = gain * difference * difference * np.float32(inside[first + i] & inside[second + i])
        sums[i] = sums[i] + square if adds else square


@formula
def _smoothed(values: Array, at: Real, step: Real) -> Real:
    return _SIDE * (values[at] + values[at + step + step]) + _MIDDLE * values[at + step]


@spliced
def _smooth_planes(out: Array, values: Array, row: int, count: int) -> None:
    down, along = np.uint64(row), np.uint64(1)
    begin, end = own_range(0, count)
    for i in range(begin, end):
        sides = _smoothed(values, i, along) + _smoothed(values, i + down + down, along)
        out[i] = _SIDE * sides + _MIDDLE * _smoothed(values, i + down, along)


@spliced
def _weigh(out: Array, squares: Array, plane: int, inside: Array, at: int, offset: int, count: int) -> None:
    first, second = np.uint64(at), np.uint64(at + offset)
    begin, end = own_range(0, count)
    for i in range(begin, end):
        weight = likeness(_smoothed(squares, i, np.uint64(plane)))
        out[i] = weight * np.float32(inside[first + i] & inside[second + i])


@spliced
def _add_weights(sums: Array, adds: bool, weights: Array, offset: int, count: int) -> None:
    begin, end = own_range(0, count)
    for i in range(begin, end):
        sums[i] = (sums[i] if adds else _ZERO) + weights[i + np.uint64(offset)] + weights[i]


@spliced
def _add_partners(
    sums: Array, adds: bool, weights: Array, values: Array, at: int, offset: int, count: int
) -> None:
    own, ahead, behind = np.uint64(at), np.uint64(at + offset), np.uint64(at - offset)
    begin, end = own_range(0, count)
    for i in range(begin, end):
        both = weights[i + np.uint64(offset)] * values[ahead + i] + weights[i] * values[behind + i]
        sums[own + i] = sums[own + i] + both if adds else both


@spliced
def _finish(sums: Array, values: Array, at: int, totals: Array, count: int) -> None:
    """A voxel's own value has the weight 1."""
    own = np.uint64(at)
    begin, end = own_range(0, count)
    for i in range(begin, end):
        sums[own + i] = (sums[own + i] + values[own + i]) / (totals[i] + _ONE)
