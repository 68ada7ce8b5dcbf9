"""Pooling each voxel with the neighbours whose surroundings look like its own (non-local means).

Noise falls about fourfold in even tissue and along ramps, while steps and thin sheets keep their values, so
intensities still measure tissue fractions. The kernel sees the padded image as one flat array, in which
every neighbour lies at a fixed offset. The CPU takes it in chunks that fit the cache, and a GPU whole.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import Real, formula, kernel
from isofront.backend.device import filled, is_cupy
from isofront.backend.portable import own_range
from isofront.backend.threads import copied, run_in_blocks

_PAD = 3
_CHUNK_SLICES = 8
_CHUNK_VOXELS = 1 << 15
_SIDE, _MIDDLE = np.float32(0.2), np.float32(0.6)  # A patch's weights along each axis.
_ZERO, _ONE, _QUARTER = np.float32(0), np.float32(1), np.float32(0.25)


def pooled(values: Array, noise: Sequence[float], mask: Array | None) -> Array:
    """Denoise (channels, *shape) float32 values, within the mask, given each one's noise SD."""
    shape = values.shape[1:]
    pads = [(_PAD, _PAD)] * len(shape)
    padded = np.pad(values, [(0, 0), *pads])
    inside = np.pad(filled(shape, 1, np.uint8, like=values) if mask is None else mask.view(np.uint8), pads)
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
    flat, out = padded.reshape(len(values), -1), np.zeros_like(padded)
    terms = flat, inside.ravel(), gains, offsets, (0, *strides.tolist())[-3:-1], out.reshape(flat.shape)
    if is_cupy(values):
        from isofront.backend.cuda import launching

        launching(_pool_chunks)(0, 1, (start, stop, stop - start), *terms)
    else:
        chunks = math.ceil((stop - start) / chunk)
        run_in_blocks(_pool_chunks, chunks, (start, stop, chunk), *terms, voxels_each=chunk)
    return copied(out[(slice(None), *[slice(_PAD, -_PAD)] * len(shape))])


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
    offsets: Array, patch: tuple[int, int], out: Array,
) -> None:  # fmt: skip
    halo = patch[0] + patch[1] + 1
    room = span[2] + offsets[-1] + 2 * halo
    one, other, total = np.empty(room, np.float32), np.empty(room, np.float32), np.empty(room, np.float32)
    for chunk in range(first, stop):
        start = span[0] + chunk * span[2]
        count = min(span[2], span[1] - start)
        total[:] = 1
        for channel in range(len(values)):
            _add_product(out[channel, start:], total, values[channel, start:], count)
        for offset in offsets:
            # Weights are needed for the pairs that start in the chunk, and for those that end in it.
            at, size = start - offset - halo, count + offset + 2 * halo
            one[:] = 0
            for channel in range(len(values)):
                _add_square(one, values[channel, at:], inside[at:], offset, gains[channel], size)
            _smooth(other, one, 1, size - 2)
            _smooth(one, other, patch[1], size - 2 - 2 * patch[1])
            _smooth(other, one, patch[0], size - 2 * halo)
            _weigh(other, inside[at + halo :], offset, size - 2 * halo)
            for weights, partner in ((other[offset:], start + offset), (other[0:], start - offset)):
                _add(total, weights, count)
                for channel in range(len(values)):
                    _add_product(out[channel, start:], weights, values[channel, partner:], count)
        for channel in range(len(values)):
            _divide(out[channel, start:], total, count)


@formula
def _add(sums: Array, values: Array, count: int) -> None:
    begin, end = own_range(0, count)
    for i in range(begin, end):
        sums[i] += values[i]


@formula
def _divide(sums: Array, totals: Array, count: int) -> None:
    begin, end = own_range(0, count)
    for i in range(begin, end):
        sums[i] /= totals[i]


@formula
def _add_product(sums: Array, weights: Array, values: Array, count: int) -> None:
    begin, end = own_range(0, count)
    for i in range(begin, end):
        sums[i] += weights[i] * values[i]


@formula
def _add_square(sums: Array, values: Array, inside: Array, offset: int, gain: float, count: int) -> None:
    begin, end = own_range(0, count)
    for i in range(begin, end):
        j = i + np.uint64(offset)
        difference = values[i] - values[j]
        sums[i] += gain * difference * difference * np.float32(inside[i] & inside[j])


@formula
def _smooth(out: Array, values: Array, stride: int, count: int) -> None:
    step = np.uint64(stride)
    begin, end = own_range(0, count)
    for i in range(begin, end):
        out[i] = _SIDE * (values[i] + values[i + step + step]) + _MIDDLE * values[i + step]


@formula
def _weigh(distances: Array, inside: Array, offset: int, count: int) -> None:
    begin, end = own_range(0, count)
    for i in range(begin, end):
        distances[i] = likeness(distances[i]) * np.float32(inside[i] & inside[i + np.uint64(offset)])
