"""Intensities on a common scale, and their noise."""

import math
from dataclasses import dataclass
from functools import partial, reduce
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from isofront.arrays import Array
from isofront.backend.device import channels_at, in_c_order, to_device_of, to_host, values_at
from isofront.backend.threads import copied, in_slabs, is_turned, map_on_threads
from isofront.problem import Problem

_SAMPLE_SIZE = 20_000
_MARGIN = 0.25
SD_PER_MAD = 1.4826


@dataclass(frozen=True, eq=False)
class Scaled:
    """`values` is (channels, *shape) float32 in 0..1, and 0 outside the mask. Channel c's 0 and 1 stand for
    `lows[c]` and `highs[c]`."""

    values: Array
    lows: tuple[float, ...]
    highs: tuple[float, ...]

    @property
    def grey(self) -> Array:
        """The channels' mean, for methods that take one channel."""
        return cast(Array, self.values[0] if len(self.values) == 1 else self.values.mean(axis=0))


def scale(problem: Problem, margin: float = _MARGIN) -> Scaled:
    """Map each channel to 0..1, clipping stray values but not a small bright or dark object."""
    values = np.empty((len(problem.channels), *problem.shape), np.float32, like=problem.channels[0])
    masks, ranges = [] if problem.mask is None else [problem.mask], []
    for out, given in zip(values, problem.channels, strict=True):
        channel = copied(given) if is_turned(out, given) else given
        ranges.append(robust_range(channel, problem.mask, margin))
        in_slabs(partial(_to_unit, *ranges[-1]), out, channel, *masks)
    lows, highs = zip(*ranges, strict=True)
    return Scaled(values, lows, highs)


def _to_unit(low: float, high: float, out: Array, channel: Array, mask: Array | None = None) -> None:
    offset_from(channel, low, mask, out)
    out *= np.float32(1 / (high - low))
    np.clip(out, 0, 1, out=out)


def offset_from(channel: Array, low: float, mask: Array | None, out: Array) -> None:
    """Fill float32 `out`, with 0 outside the mask. A large offset costs no precision."""
    exact = np.promote_types(channel.dtype, np.float32)
    with np.errstate(invalid="ignore"):  # Outside the mask there may be any NaN.
        np.subtract(channel, exact.type(low), out=out, casting="same_kind")
    if mask is not None:
        np.copyto(out, 0, where=~mask)


def within(field: Array, mask: Array | None) -> Array:
    return field if mask is None else field[mask]


def robust_range(channel: Array, mask: Array | None, margin: float = _MARGIN) -> tuple[float, float]:
    """The range of the values that a neighbour along every axis shares or exceeds, widened by a share.

    A stray voxel has no such neighbours, whereas the smallest lesion has; percentiles cannot tell them apart.
    """
    corners = [(slice(None, -1),) * channel.ndim]
    corners += [(*corners[0][:axis], slice(1, None), *corners[0][axis + 1 :]) for axis in range(channel.ndim)]
    least, most = value_range(channel, mask)
    if min(channel.shape) > 1:
        views = ([] if each is None else [each[corner] for corner in corners] for each in (channel, mask))
        low, high = _inner_range(*views)
        if high - low > 1e-9 * (most - least):
            least, most = max(least, low - margin * (high - low)), min(most, high + margin * (high - low))
    return least, most if most > least else least + max(abs(least), 1.0)


def value_range(field: Array, mask: Array | None) -> tuple[float, float]:
    return _inner_range([field], [] if mask is None else [mask])


def _inner_range(views: list[Array], masks: list[Array]) -> tuple[float, float]:
    """The least of the views' maxima and the most of their minima, where every mask holds."""
    lows, highs = [math.inf], [-math.inf]

    def measure(*slabs: Array) -> None:
        whole = reduce(np.logical_and, slabs[len(views) :]) if masks else None
        if whole is None or whole.any():
            lows.append(float(within(reduce(np.maximum, slabs[: len(views)]), whole).min()))
            highs.append(float(within(reduce(np.minimum, slabs[: len(views)]), whole).max()))

    in_slabs(measure, *views, *masks)
    return min(lows), max(highs)


def even_sample(region: Array, size: int = _SAMPLE_SIZE) -> Array:
    """On the host, the flat indices of up to about `size` voxels of a boolean region, evenly spread."""
    stride = _stride(int(np.count_nonzero(region)) // size, region.size)
    return cast(Array, to_host(np.flatnonzero(region.ravel()[::stride])) * stride)


def mask_sample(mask: Array | None, shape: tuple[int, ...], size: int = _SAMPLE_SIZE) -> Array:
    """`even_sample` of a mask, where None is the whole image."""
    voxels = math.prod(shape)
    return np.arange(0, voxels, _stride(voxels // size, voxels)) if mask is None else even_sample(mask, size)


def _stride(least: int, voxels: int) -> int:
    stride = max(least, 1)
    while math.gcd(stride, voxels) > 1:  # A stride that shares a factor with a side picks whole columns.
        stride += 1
    return stride


def neighbour_triples(values: Array, mask: Array | None) -> list[Array]:
    """For each axis of a C-ordered array, (3, N) values: a sample of voxels between their neighbours."""
    mask = None if mask is None else in_c_order(mask)
    at = mask_sample(mask, values.shape)

    def along(axis: int) -> Array:
        place = at // (stride := math.prod(values.shape[axis + 1 :])) % values.shape[axis]
        middles, steps = (
            at[(place > 0) & (place < values.shape[axis] - 1)],
            np.array([[-stride], [0], [stride]]),
        )
        if mask is not None:
            middles = middles[values_at(mask, middles + steps[::2]).all(axis=0)]
        return values_at(values, middles + steps)

    return map_on_threads(along, range(values.ndim), reading=values)


def noise_level(values: Array, mask: Array | None = None) -> float:
    """The SD of white noise in a C-ordered array, from second differences. Ramps and most edges drop out."""
    levels = []
    for before, here, after in neighbour_triples(values, mask):
        # Flat stretches are padding or clipping, unless nearly all is flat.
        varied = (before != here) | (after != here)
        if here.size:
            bends = np.abs(before + after - 2 * here)
            levels.append(np.median(bends[varied] if varied.mean() > 0.25 else bends))
    return float(SD_PER_MAD * min(levels, default=0.0) / math.sqrt(6))


def shifted(at: Array, steps: Array, shape: tuple[int, ...], mask: Array | None) -> Array:
    """Flat indices moved by (..., ndim) steps. One that would leave the image or the mask stays as it is."""
    moved, inside, stride = at, np.True_, 1
    for axis in reversed(range(len(shape))):
        place = at // stride % shape[axis] + steps[..., axis]
        moved, inside = moved + stride * steps[..., axis], inside & (place >= 0) & (place < shape[axis])
        stride *= shape[axis]
    moved = np.where(inside, moved, at)
    return moved if mask is None else np.where(values_at(mask, moved), moved, at)


def face_steps(ndim: int) -> Array:
    """(2 ndim, 1, ndim) steps to the neighbours along the axes: all forwards, then all backwards."""
    return np.concatenate([np.eye(ndim, dtype=int), -np.eye(ndim, dtype=int)])[:, None]


def partners_of(at: Array, lags: ArrayLike, shape: tuple[int, ...], mask: Array | None) -> Array:
    """(2, N) flat indices: voxels, and others that lie a lag further along one of the axes."""
    axes = (at * 40503 >> 16) % len(shape)  # A hash, since the indices themselves rise in even steps.
    others = shifted(at, (np.eye(len(shape), dtype=int) * lags)[axes], shape, mask)
    return np.array([at, others])[:, others != at]


def principal_channels(values: Array, sample: Array, most: int) -> Array:
    """Of more than `most` channels, the first and the main components of the rest, each in 0..1."""
    if len(values) <= most:
        return values
    rest = values[1:].reshape(len(values) - 1, -1)
    directions = np.linalg.eigh(np.cov(channels_at(rest, sample)))[1][:, :-most:-1]
    components = in_c_order(np.einsum("cd,cv->dv", to_device_of(rest, directions.astype(np.float32)), rest))
    for component in components:
        component -= component.min()
        component /= np.maximum(component.max(), 1e-9)
    return np.concatenate([values[:1], components.reshape(-1, *values.shape[1:])])
