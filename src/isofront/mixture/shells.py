"""False shells: where the darkest tissue meets the brightest, their mixtures look like the middle one.

Only position tells them apart. A shell lies on a ramp between two other tissues, and has no pure voxels. The
thinnest parts of a real layer, such as the cortex, have none either, but then its other parts do.
"""

from collections.abc import Sequence

import numpy as np

from isofront.arrays import Array, neighbour_steps
from isofront.backend.device import channels_at, to_host, values_at
from isofront.filters.intensity import even_sample, face_steps, shifted
from isofront.mixture.purity import OUTSIDE

_SAMPLE = 2000
_FEW = 3  # Noise makes lone pure voxels at the foot of a ramp.
_STEPS_AT_ONCE = 1 << 18
# A class is a real layer where this share of its voxels between two others lie so near a pure one.
_LAYER_SHARE, _LAYER_REACH = 0.2, 3


def false_shells(
    labels: Array, pure: Array, values: Array, count: int, depths: Sequence[int]
) -> tuple[Array, Array]:
    """The flat indices of the voxels that mix two other classes, and the class that leads in each.

    Parameters
    ----------
    labels : ndarray of uint8
        Class indices by intensity alone, and `OUTSIDE` beyond the mask.
    pure : ndarray of bool
        The voxels that are off ramps.
    values : ndarray, shape (channels, ...)
        The image.
    count : int
        The number of classes.
    depths : sequence of int
        How many voxels the mixing reaches from a boundary, along each axis.
    """
    levels = np.full((OUTSIDE + 1, len(values)), np.nan)
    for k in range(count):
        if (sample := even_sample((labels == k) & pure, _SAMPLE)).size:
            levels[k] = np.median(channels_at(values, sample), axis=1)
    reach, shells = 2 * max(depths), [np.zeros((2, 0), int)]
    for k in range(count):
        offsets = levels[:count] - levels[k]
        if (offsets @ offsets.T < 0).any():
            mixed = (labels == k) & ~pure
            at = _between_others(even_sample(mixed, _SAMPLE), labels, pure, levels - levels[k], reach)[0]
            if (
                at.size
                and _near_pure(at[:: at.size // 200 + 1], labels, pure, _LAYER_REACH).mean() < _LAYER_SHARE
            ):
                at, sides = _between_others(
                    to_host(np.flatnonzero(mixed)), labels, pure, levels - levels[k], reach
                )
                misfits = np.square(levels[sides] - channels_at(values, at).T).sum(axis=-1)
                leading = np.where(misfits[0] <= misfits[1], *sides)
                shells.append(np.array([at, leading])[:, ~_near_pure(at, labels, pure, 1)])
    at, leading = np.concatenate(shells, axis=1)
    return at, leading.astype(np.uint8)


def _between_others(at: Array, labels: Array, pure: Array, offsets: Array, reach: int) -> tuple[Array, Array]:
    """The voxels that lie between a darker and a brighter class along an axis, and those (2, N) classes.

    A ray ends at its first pure voxel, or else where its class lies furthest from the voxel's own.
    """
    ndim, sizes = labels.ndim, np.nan_to_num(np.square(offsets).sum(axis=1), nan=-1)
    ends = np.tile(values_at(labels, at), (2 * ndim, 1))
    going = np.ones(ends.shape, bool)
    for step in range(1, reach + 1):
        ray = shifted(at, step * face_steps(ndim), labels.shape, None)
        met = values_at(labels, ray)
        going &= sizes[met] >= sizes[ends]
        ends = np.where(going, met, ends)
        going &= ~values_at(pure, ray)
    products = np.sum(offsets[ends[:ndim]] * offsets[ends[ndim:]], axis=-1)
    axis, between = products.argmin(axis=0), (products < 0).any(axis=0)
    return at[between], np.take_along_axis(ends, np.array([axis, axis + ndim]), 0)[:, between]


def _near_pure(at: Array, labels: Array, pure: Array, reach: int) -> Array:
    """Whether a few pure voxels of each voxel's own class lie within so many voxels."""
    steps, found = neighbour_steps((1,) * labels.ndim, reach)[:, None], []
    for part in np.array_split(at, len(steps) * at.size // _STEPS_AT_ONCE + 1):
        near = shifted(part, steps, labels.shape, None)
        found.append(
            (values_at(pure, near) & (values_at(labels, near) == values_at(labels, part))).sum(axis=0) >= _FEW
        )
    return np.concatenate(found)
