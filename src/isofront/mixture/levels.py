"""The intensities of an image's tissues, from the voxels that cannot be mixtures of their neighbours."""

import numpy as np
from scipy.special import huber

from isofront.arrays import Array
from isofront.backend.compile import kernel
from isofront.backend.device import filled
from isofront.backend.portable import own_range
from isofront.backend.threads import run_in_blocks
from isofront.filters.modes import Histogram

# Values within this many noise SDs of a level are no evidence of another tissue.
_EXPLAINED_SDS, _FAR_SDS = 4.0, 12.0
# A level without a mode counts for less where it may be something else: a tissue's thin parts, if it lies
# between two others, or the tail of a tissue's noise, if it has such a small share of the voxels.
_WEAK_EVIDENCE, _TAIL_SHARE = 0.05, 0.01
_TISSUE_SHARE = 0.05
_CENTRING_ROUNDS = 4
_LEAST_BANDWIDTH = 0.015  # Of the range.
_SD_PER_QUARTILE = 2.22  # For the absolute difference of two Gaussian values.
_LEAST_COMBINATION = 0.01  # Of the pure voxels.


def off_ramps(values: Array, tolerances: Array, mask: Array | None) -> Array:
    """The voxels that lie between their two neighbours, by more than the tolerance, along no axis.

    They are the plateaus and the crests of thin structures. A mixed voxel lies on a ramp. `values` is
    (channels, *shape) in C order, with a tolerance for each channel.
    """
    shape = values.shape[1:]
    pure = filled(values[0].size, True, bool, like=values) if mask is None else mask.ravel().copy()
    for channel, tolerance in zip(values, tolerances, strict=True):
        flat = channel.ravel()
        for size, stride in zip(shape, np.array(channel.strides) // channel.itemsize, strict=True):
            if size > 2:
                terms = flat[: -2 * stride], flat[stride:], flat[2 * stride :], np.float32(tolerance)
                run_in_blocks(_drop_ramps, flat.size - 2 * stride, *terms, pure[stride:])
    return pure.reshape(shape)


@kernel
def _drop_ramps(
    first: int, stop: int, before: Array, here: Array, after: Array, tolerance: float, pure: Array
) -> None:
    begin, end = own_range(first, stop)
    for at in range(begin, end):
        margin = min(here[at] - min(before[at], after[at]), max(before[at], after[at]) - here[at])
        pure[at] = pure[at] & (margin <= tolerance)


def pair_noise(values: Array, partners: Array) -> float:
    """The noise's SD from pairs of voxels a few apart, so that it includes correlated noise."""
    return _SD_PER_QUARTILE * float(np.quantile(np.abs(values - partners), 0.25)) if len(values) else 0.0


def class_levels(histogram: Histogram, noise: float, count: int | None) -> tuple[Array, Array]:
    """The rising levels of `count` tissues, or of as many as have a clear mode; and which the image supports.

    The candidates are the modes, however small, and then the places where most is left unexplained. Those
    that explain least are dropped.

    Parameters
    ----------
    histogram : Histogram
        Of the denoised voxels that are off ramps.
    noise : float
        The least SD that a tissue can have in it.
    count : int or None
        The number of tissues.
    """
    centres, counts, least = histogram.centres, histogram.counts, max(noise, 1 / len(histogram.centres))
    modes = histogram.modes(noise / 2, _LEAST_BANDWIDTH) if count else histogram.modes(noise)
    if count:
        islands = histogram.islands(max(noise, _LEAST_BANDWIDTH))
        modes = np.union1d(
            modes, islands[np.abs(islands - modes[_nearest(islands, modes)]) > _EXPLAINED_SDS * least]
        )
    # Noise may grow with the intensity, so each mode has a spread of its own.
    spreads = [
        max(_spread(histogram, _nearest(centres, modes) == k, mode), least) for k, mode in enumerate(modes)
    ]

    def unexplained(levels: Array) -> Array:
        nearest = levels[_nearest(centres, levels)]
        distances = np.abs(centres - nearest)
        # A broad tissue does not explain a narrow peak beside it.
        spread = np.minimum(np.interp(nearest, modes, spreads), np.take(spreads, _nearest(centres, modes)))
        excess = np.maximum(distances - _EXPLAINED_SDS * spread, 0)
        # The cost stops growing as a square far out, or a few saturated voxels would outweigh a tissue.
        return np.asarray(counts * (huber(_FAR_SDS * least, excess) + 1e-6 * distances**2))

    def worth(levels: Array, k: int) -> float:
        gains = unexplained(np.delete(levels, k)) - unexplained(levels)
        is_tail = counts[gains > 1e-5 * counts].sum() < _TAIL_SHARE * counts.sum()
        is_weak = levels[k] not in modes and (is_tail or 0 < k < len(levels) - 1)
        return float(gains.sum() * (_WEAK_EVIDENCE if is_weak else 1))

    def with_another(levels: Array) -> tuple[Array, int]:
        between, nearest = (levels[0] < centres) & (centres < levels[-1]), _nearest(centres, levels)
        weights = unexplained(levels) * np.where(between, _WEAK_EVIDENCE, 1) + 1e-30
        sides = 2 * nearest + (centres > levels[nearest])
        side = sides == np.bincount(sides, weights).argmax()
        level = np.average(centres[side], weights=weights[side])
        return np.sort(np.append(levels, level)), int(np.searchsorted(levels, level))

    levels, wanted = modes, count or max(len(modes), 2)
    while len(levels) > wanted:
        levels = np.delete(levels, np.argmin([worth(levels, k) for k in range(len(levels))]))
    while len(levels) < wanted:
        levels = with_another(levels)[0]
    # A few saturated voxels make a mode, where a varied tissue may make none.
    weakest = int(np.argmin([worth(levels, k) for k in range(wanted)]))
    others, k = with_another(np.delete(levels, weakest))
    if count and worth(others, k) > 2 * worth(levels, weakest):
        levels = others
    # What lies furthest out placed the new levels. That suits a thin tissue at either end, but not one between.
    for k in [k for k in range(1, wanted - 1) if levels[k] not in modes] * _CENTRING_ROUNDS:
        own = counts * (
            (_nearest(centres, levels) == k) & (unexplained(np.delete(levels, k)) > 1e-5 * counts)
        )
        levels[k] = centres[np.searchsorted(own.cumsum(), own.sum() / 2)] if own.any() else levels[k]
    # A level without a mode is a tissue if it is far from the rest, and lies beyond them or holds many voxels.
    gaps = np.abs(levels - levels[:, None]) + np.diag(np.full(wanted, np.inf))
    is_apart = (gaps > _EXPLAINED_SDS * np.interp(levels, modes, spreads) * np.isin(levels, modes)).all(
        axis=1
    )
    is_large = np.bincount(_nearest(centres, levels), counts, wanted) > _TISSUE_SHARE * counts.sum()
    return levels, np.isin(levels, modes) | (
        is_apart & (is_large | (levels < modes[0]) | (levels > modes[-1]))
    )


def _spread(histogram: Histogram, bins: Array, mode: float) -> float:
    """A robust SD about a mode, from the side on which it falls faster. Mixed voxels widen the other."""
    offsets, counts = histogram.centres[bins] - mode, histogram.counts[bins]
    sides = (
        np.abs(offsets[side]) @ counts[side] / max(counts[side].sum(), 1)
        for side in (offsets <= 0, offsets >= 0)
    )
    return float(np.sqrt(np.pi / 2) * min(sides))


def joint_levels(points: Array, scales: Array, levels: list[Array], count: int | None) -> Array:
    """(classes, channels) levels by k-means, rising with the first channel.

    `points` are (N, channels) pure values, and `scales` make their noise alike. Without a count, each
    combination of the channels' own `levels` that some of the points hold is a class.
    """
    from scipy.cluster.vq import kmeans

    if not count:
        combinations = [_nearest(values, own) for values, own in zip(points.T, levels, strict=True)]
        sizes = np.unique(combinations, axis=1, return_counts=True)[1]
        count = max(int(np.count_nonzero(sizes > _LEAST_COMBINATION * len(points))), 2)
    points, random = points * scales, np.random.default_rng(0)
    tries = [kmeans(points, _spread_out(points, count, random), thresh=1e-3) for _ in range(6)]
    centres = min(tries, key=lambda each: each[1])[0] / scales
    return np.asarray(centres[np.argsort(centres[:, 0])])


def _spread_out(points: Array, count: int, random: np.random.Generator) -> Array:
    """K-means++'s starts, which find a small class that is far from the rest."""
    chosen, squares = [], np.ones(len(points))
    for _ in range(count):
        chosen.append(random.choice(points, p=squares / squares.sum()))
        squares = np.min([np.square(points - each).sum(axis=1) for each in chosen], axis=0) + 1e-12
    return np.array(chosen)


def _nearest(values: Array, levels: Array) -> Array:
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, values)
