"""Telling constant padding, as round a skull-stripped brain, from a flat background that is a class."""

from collections.abc import Sequence
from functools import reduce
from itertools import product

import numpy as np

from isofront.arrays import Array, bounding_box, padded_box

_LEAST_SHARE = 0.01
_SAMPLE = 200_000
_NEARLY_LEVEL = 1e-5  # Of the range.
_LEAST_RIM = 0.4  # Of the brightest neighbour, which may be of a brighter tissue.
_RINGING = 0.12  # Of the contents' usual distance from the padding's level.


def unpadded(channels: Sequence[Array], valid: Array | None, classes: int | None) -> Array | None:
    """The voxels that are not padding, or None where there is none.

    Padding is a solid region of one value that reaches the border, round contents that have classes of
    their own. It is no padding where the contents are one tissue, since it is then the other class.
    """
    shape = channels[0].shape
    corners = np.array([[each[at] for each in channels] for at in product((0, -1), repeat=len(shape))], float)
    tolerances = [_tolerance(each) for each in channels]
    with np.errstate(invalid="ignore"):
        agreeing = (np.abs(corners[:, None] - corners) <= tolerances).all(axis=-1).sum(axis=1)
    if agreeing.max() < 2:
        return None
    level = corners[agreeing.argmax()].tolist()
    contents = reduce(np.logical_or, map(_differs, channels, level, tolerances))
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
    if not any(found) or contents.all():
        return None
    contents[box] = _without_ringing(channels[0][box], inside, level[0]) | (contents[box] & ~inside)
    return contents


def _tolerance(channel: Array) -> float:
    """How far from its level resampling may have left the padding. Whole numbers were rounded back to it."""
    if channel.dtype.kind != "f":
        return 0.0
    sample = channel[tuple(slice(None, None, max(size // 24, 1)) for size in channel.shape)]
    sample = sample[np.isfinite(sample)].astype(float)
    return _NEARLY_LEVEL * float(np.ptp(np.quantile(sample, (0.005, 0.995)))) if sample.size else 0.0


def _differs(channel: Array, level: float, tolerance: float) -> Array:
    if not tolerance:
        return np.asarray(channel != channel.dtype.type(level))
    return np.asarray((channel < level - tolerance) | (channel > level + tolerance))


def _without_ringing(values: Array, inside: Array, level: float) -> Array:
    """Cubic interpolation leaves a faint fringe round the contents, and then a rim that is mostly padding."""
    rim = inside & ~_eroded(inside)
    usual, outermost = (np.median(np.abs(values[each][::7] - np.float64(level))) for each in (inside, rim))
    if outermost > _RINGING * usual:
        return inside
    from scipy import ndimage

    offsets = np.where(inside, np.abs(values - np.float32(level)), 0).astype(np.float32)
    solid = offsets > _RINGING * np.quantile(offsets[inside], 0.8)
    solid &= _eroded(solid) | (offsets > _LEAST_RIM * ndimage.maximum_filter(offsets, 3))
    return np.asarray(_with_holes_filled(solid) & inside)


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
    here, adjacent = _neighbouring_values(values, core)
    if here.size < 8 or np.ptp(here) == 0:
        return False
    if np.mean(here == adjacent) > 0.5:
        # Without noise, each tissue is a plateau, and they can be counted.
        _, sizes = np.unique(here[here == adjacent], return_counts=True)
        plateaus = np.count_nonzero(sizes >= 0.002 * here.size)
        return bool(plateaus >= classes if classes else plateaus >= 2 and level == 0)
    # One noisy tissue: a voxel says nothing about its neighbour.
    if np.var(here - adjacent) > 2 * np.var(here) * (1 - max(0.05, 4 / np.sqrt(here.size))):
        return False
    # An object that fades into the background, as a blurred one does, was not cut out of anything.
    step = np.median(np.abs(values[inside & ~core] - np.float64(level)))
    return bool((classes or 2) > 2 or step > 0.05 * np.percentile(np.abs(here - level), 95))


def _neighbouring_values(values: Array, region: Array) -> tuple[Array, Array]:
    """A sample of pairs of neighbours within the region, along the axis that has the most."""
    along = [np.logical_and(*_neighbours(region, axis)) for axis in range(region.ndim)]
    axis = int(np.argmax([np.count_nonzero(pairs) for pairs in along]))
    stride = np.count_nonzero(along[axis]) // _SAMPLE + 1
    here, adjacent = (side[along[axis]][::stride].astype(float) for side in _neighbours(values, axis))
    return here, adjacent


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
