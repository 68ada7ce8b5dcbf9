"""Telling constant padding, as round a skull-stripped brain, from a flat ground that is a class."""

from collections import Counter
from collections.abc import Sequence
from itertools import product

import numpy as np

from isofront.arrays import Array, bounding_box, padded_box

_LEAST_SHARE = 0.01
_SAMPLE = 200_000


def unpadded(channels: Sequence[Array], valid: Array | None, classes: int | None) -> Array | None:
    """The voxels that are not padding, or None where there is none.

    Padding is a solid region of one value that reaches the border, round contents that have classes of
    their own. It is no padding where the contents are one tissue, since the ground is then the other class.
    """
    shape = channels[0].shape
    corners = Counter(
        tuple(each[at].item() for each in channels) for at in product((0, -1), repeat=len(shape))
    )
    level, count = corners.most_common(1)[0]
    if count < 2:
        return None
    contents = channels[0] != level[0]
    for channel, value in zip(channels[1:], level[1:], strict=True):
        contents |= channel != value
    if valid is not None:
        contents &= valid
    if not 0 < np.count_nonzero(contents) <= (1 - _LEAST_SHARE) * contents.size:
        return None
    box = padded_box(bounding_box(contents), [2] * len(shape), shape)
    if not _is_solid(~contents):
        return None
    contents[box] = _with_holes_filled(contents[box])
    inside = contents[box] if valid is None else contents[box] & valid[box]
    found = (
        _has_classes(each[box], inside, value, classes) for each, value in zip(channels, level, strict=True)
    )
    return contents if any(found) and not contents.all() else None


def _is_solid(region: Array) -> bool:
    """False for the speckle of noise that was clipped at zero."""
    pairs = [np.count_nonzero(np.logical_and(*_neighbours(region, axis))) for axis in range(region.ndim)]
    return bool(max(pairs) >= 0.8 * np.count_nonzero(region) * (1 - 1 / min(region.shape)))


def _with_holes_filled(contents: Array) -> Array:
    from scipy import ndimage

    parts, count = ndimage.label(~contents)
    enclosed = np.ones(count + 1, bool)
    for axis in range(parts.ndim):
        enclosed[parts.take([0, -1], axis)] = False
    enclosed[0] = True
    return np.asarray(enclosed[parts])


def _has_classes(values: Array, inside: Array, level: float, classes: int | None) -> bool:
    core = _eroded(inside)
    here, beside = _neighbouring_values(values, core)
    if here.size < 8 or np.ptp(here) == 0:
        return False
    if np.mean(here == beside) > 0.5:
        # Without noise, each tissue is a plateau, and they can be counted.
        _, sizes = np.unique(here[here == beside], return_counts=True)
        plateaus = np.count_nonzero(sizes >= 0.002 * here.size)
        return bool(plateaus >= classes if classes else plateaus >= 2 and level == 0)
    # One noisy tissue: a voxel says nothing about its neighbour.
    if np.var(here - beside) > 2 * np.var(here) * (1 - max(0.05, 4 / np.sqrt(here.size))):
        return False
    # An object that fades into the ground, as a blurred one does, was not cut out of anything.
    step = np.median(np.abs(values[inside & ~core] - np.float64(level)))
    return bool((classes or 2) > 2 or step > 0.05 * np.percentile(np.abs(here - level), 95))


def _neighbouring_values(values: Array, region: Array) -> tuple[Array, Array]:
    """A sample of pairs of neighbours within the region, along the axis that has the most."""
    along = [np.logical_and(*_neighbours(region, axis)) for axis in range(region.ndim)]
    axis = int(np.argmax([np.count_nonzero(pairs) for pairs in along]))
    stride = np.count_nonzero(along[axis]) // _SAMPLE + 1
    here, beside = (side[along[axis]][::stride].astype(float) for side in _neighbours(values, axis))
    return here, beside


def _eroded(region: Array) -> Array:
    """Without the voxels that touch the outside, even at a corner: those are mixed."""
    for axis in range(region.ndim):
        before, after = _neighbours(region, axis)
        region = region.copy(order="K")
        low, high = _neighbours(region, axis)
        low &= after
        high &= before
    return region


def _neighbours(array: Array, axis: int) -> tuple[Array, Array]:
    leading = (slice(None),) * axis
    return array[(*leading, slice(None, -1))], array[(*leading, slice(1, None))]
