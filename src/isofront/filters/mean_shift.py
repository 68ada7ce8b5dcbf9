"""Mean shift in position and intensity jointly (Bai et al., equations 4 and 5)."""

import numpy as np

from isofront.arrays import Array, Spacing
from isofront.backend.compile import Real, formula, kernel
from isofront.backend.device import filled
from isofront.backend.portable import own_range
from isofront.backend.threads import copied, copy_into, run_in_blocks

LEAST_NOISE = 0.01

# Enough neighbours to cut the noise about fourfold, and few enough to keep thin structures.
_WINDOW_VOXELS = 21
_MOST_SHIFTS = 5
_ZERO, _FAR = np.float32(0), np.float32(1e9)


def bandwidth_for(noise: float) -> float:
    """A bandwidth that spans the noise, for values in about 0..1."""
    return 2.5 * max(noise, LEAST_NOISE)


def mean_shift(values: Array, spacing: Spacing, bandwidth: float, mask: Array | None = None) -> Array:
    """The intensity of the mode that each voxel climbs to: noise flattens, and edges sharpen.

    The kernel is Epanechnikov's, so each shift goes to the plain mean of the voxels that lie within a small
    ball and within `bandwidth` in value. The result is float32, and 0 outside the mask.
    """
    window = _window(spacing, values.shape)
    margins = np.abs(window).max(axis=0) * _MOST_SHIFTS
    shape = (1, *values.shape)[-3:]
    inner = tuple(slice(margin, margin + size) for margin, size in zip(margins.tolist(), shape, strict=True))
    padded = filled(tuple((shape + 2 * margins).tolist()), _FAR, np.float32, like=values)
    copy_into(padded[inner], values.reshape(shape))
    if mask is not None:
        np.copyto(padded[inner], _FAR, where=~mask)
    row, modes = padded.shape[2], np.zeros_like(padded)
    plane = padded.shape[1] * row
    run_in_blocks(
        _climb, padded.size, padded.ravel(), plane, row, window @ (plane, row, 1),
        window.T.astype(np.float32, order="C"), np.float32(bandwidth), modes.ravel(), voxels_each=len(window),
    )  # fmt: skip
    del padded
    return copied(modes[inner]).reshape(values.shape)


def _window(spacing: Spacing, shape: tuple[int, ...]) -> Array:
    """(n, 3) offsets of the smallest ball, in mm, that holds enough voxels."""
    reach = np.array([0, *(min(3, size - 1) for size in shape)][-3:])
    offsets = np.argwhere(np.ones(2 * reach + 1)) - reach
    distances = np.linalg.norm(offsets * (1, *spacing)[-3:], axis=1)
    return np.asarray(offsets[distances <= 1.001 * np.sort(distances)[:_WINDOW_VOXELS][-1]])


@kernel
def _climb(
    first: int, stop: int, padded: Array, plane: int, row: int, offsets: Array, window: Array,
    bandwidth: np.float32, modes: Array,
) -> None:  # fmt: skip
    settled = np.float32(0.1) * bandwidth
    begin, end = own_range(first, stop)
    for voxel in range(begin, end):
        at, level = np.int64(voxel), padded[voxel]
        if level == _FAR:
            continue
        for _ in range(_MOST_SHIFTS):
            count, rise, dz, dy, dx = _ZERO, _ZERO, _ZERO, _ZERO, _ZERO
            for n in range(offsets.size):
                difference = padded[np.uint64(at + offsets[n])] - level
                near = np.float32(abs(difference) <= bandwidth)
                count += near
                rise += near * difference
                dz += near * window[0, n]
                dy += near * window[1, n]
                dx += near * window[2, n]
            share = np.float32(1) / max(count, np.float32(1))
            level += rise * share
            if abs(rise * share) < settled:
                break
            at += _nearest(dz * share) * plane + _nearest(dy * share) * row + _nearest(dx * share)
        modes[voxel] = level


@formula
def _nearest(shift: Real) -> Real:
    return np.int64(np.rint(shift))
