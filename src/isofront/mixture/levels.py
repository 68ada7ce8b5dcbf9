"""The intensities of an image's tissues, from the voxels that cannot be mixtures of their neighbours."""

from collections.abc import Callable

import numpy as np

from isofront.arrays import Array
from isofront.filters.modes import Histogram

# Values within this many noise SDs of a level are no evidence of another tissue.
_EXPLAINED_SDS, _FAR_SDS = 4.0, 12.0
# A level without a mode counts for less where it may be something else: a tissue's thin parts, if it lies
# between two others, or the tail of a tissue's noise, if it has such a small share of the voxels.
_WEAK_EVIDENCE, _TAIL_SHARE = 0.05, 0.01
# With this share of the pure voxels, it counts in full wherever it lies.
_TISSUE_SHARE = 0.25
_CENTRING_ROUNDS = 4
_LEAST_BANDWIDTH = 0.015  # Of the range.
_SD_PER_QUARTILE = 2.22  # For the absolute difference of two Gaussian values.
_LEAST_COMBINATION = 0.01  # Of the pure voxels.


def pair_noise(values: Array, partners: Array) -> float:
    """The noise's SD from pairs of voxels a few apart, so that it includes correlated noise."""
    return _SD_PER_QUARTILE * float(np.quantile(np.abs(values - partners), 0.25)) if len(values) else 0.0


def class_levels(
    histogram: Histogram, noise: float, count: int | None, smoothed: Callable[[], Histogram]
) -> tuple[Array, Array]:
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
    smoothed : callable
        Makes the same histogram of the smoothed image, in which a small, faint object clears the noise.
    """
    noise = max(noise, 1 / len(histogram.counts))
    modes, faint = histogram.modes(noise / 2, _LEAST_BANDWIDTH), np.zeros(0)
    if count:
        modes = np.union1d(modes, _islands_apart(histogram, modes, noise))
        if len(modes) < count:
            faint = _islands_apart(smoothed(), modes, noise / 2)[: count - len(modes)]
    fit, levels = _Explanation(histogram, modes, noise), np.union1d(modes, faint)
    wanted = count or max(len(modes), 2)
    while len(levels) > wanted:
        levels = np.delete(levels, fit.weakest(levels))
    while len(levels) < wanted:
        levels = fit.with_another(levels)[0]
    # A few saturated voxels make a mode, where a varied tissue may make none.
    for _ in range(wanted if count else 0):
        weakest = fit.weakest(levels)
        others, k = fit.with_another(np.delete(levels, weakest))
        is_tissue = fit.is_clear(others, k) or fit.is_populous(others, k)
        if not is_tissue or fit.worth(others, k) <= 1.5 * fit.worth(levels, weakest):
            break
        levels = others
    # The levels without a mode were placed one by one, so each is placed again among the final others.
    for k in [k for k in range(wanted) if levels[k] not in [*modes, *faint]] * _CENTRING_ROUNDS:
        levels[k] = fit.replaced(levels, k)
    return levels, fit.supported(levels) | np.isin(levels, faint)


def _islands_apart(histogram: Histogram, modes: Array, noise: float) -> Array:
    """The isolated peaks that are clear of the modes, the furthest first."""
    islands = histogram.islands(max(noise, _LEAST_BANDWIDTH))
    gaps = np.abs(islands - modes[_nearest(islands, modes)])
    return islands[np.argsort(-gaps)[: np.count_nonzero(gaps > _EXPLAINED_SDS * noise)]]


class _Explanation:
    """How well sets of levels explain a histogram that has these modes."""

    def __init__(self, histogram: Histogram, modes: Array, noise: float) -> None:
        self._centres, self._counts, self._modes, self._noise = (
            histogram.centres,
            histogram.counts,
            modes,
            noise,
        )
        self._owners = _nearest(self._centres, modes)
        # Noise may grow with the intensity, so each mode has a spread of its own.
        self._spreads = np.maximum(
            [_spread(histogram, self._owners == k, at) for k, at in enumerate(modes)], noise
        )

    def explained_by(self, levels: Array, k: int) -> Array:
        """The counts of the bins that only level k explains."""
        is_own = (_nearest(self._centres, levels) == k) & (self._excess(np.delete(levels, k))[0] > 0)
        return np.asarray(self._counts * is_own)

    def is_populous(self, levels: Array, k: int) -> bool:
        return bool(self.explained_by(levels, k).sum() >= _TAIL_SHARE * self._counts.sum())

    def is_clear(self, levels: Array, k: int) -> bool:
        """Whether a level is a mode, or lies beyond the others and is no tail of their noise."""
        if levels[k] in self._modes or 0 < k < len(levels) - 1:
            return levels[k] in self._modes
        nearest = np.delete(levels, k)[min(k, len(levels) - 2)]
        spread = np.interp(nearest, self._modes, self._spreads)
        return bool(self.is_populous(levels, k) or abs(levels[k] - nearest) > _FAR_SDS * spread)

    def worth(self, levels: Array, k: int) -> float:
        gain = float(np.sum(self._costs(np.delete(levels, k)) - self._costs(levels)))
        if self.is_clear(levels, k):
            return gain
        share = self.explained_by(levels, k).sum() / self._counts.sum()
        return gain * float(np.clip((share / _TISSUE_SHARE) ** 2, _WEAK_EVIDENCE, 1))

    def weakest(self, levels: Array) -> int:
        return int(np.argmin([self.worth(levels, k) for k in range(len(levels))]))

    def with_another(self, levels: Array) -> tuple[Array, int]:
        """One more level, in the gap or beyond the end where it is worth most; and its place among them."""
        gaps, costs, trials = np.searchsorted(levels, self._centres), self._costs(levels) + 1e-30, []
        for k in np.unique(gaps).tolist():
            level = np.average(self._centres[gaps == k], weights=costs[gaps == k])
            trials.append((np.insert(levels, k, level), k))
        return max(trials, key=lambda trial: self.worth(*trial))

    def replaced(self, levels: Array, k: int) -> float:
        """The median of what only level k explains; or further out at an end, as thin parts fall short."""
        own = self.explained_by(levels, k)
        if not own.any():
            return float(levels[k])
        if 0 < k < len(levels) - 1:
            return float(self._centres[np.searchsorted(own.cumsum(), own.sum() / 2)])
        others = np.delete(levels, k)
        beyond = np.searchsorted(others, self._centres) == k
        return float(np.average(self._centres[beyond], weights=self._costs(others)[beyond] + 1e-30))

    def supported(self, levels: Array) -> Array:
        """A level without a mode is a tissue only if it is clear of the modes, and large or far out."""
        gaps = np.abs(levels[:, None] - self._modes)
        is_apart = (gaps > _EXPLAINED_SDS * self._spreads)[:, np.isin(self._modes, levels)].all(axis=1)
        is_large = [self.is_populous(levels, k) or self.is_clear(levels, k) for k in range(len(levels))]
        return np.asarray(np.isin(levels, self._modes) | (is_apart & is_large))

    def _excess(self, levels: Array) -> tuple[Array, Array]:
        """For each bin, its distance from the nearest level beyond what noise explains, and all of it."""
        nearest = levels[_nearest(self._centres, levels)]
        # A broad tissue does not explain a narrow peak beside it.
        spread = np.minimum(np.interp(nearest, self._modes, self._spreads), self._spreads[self._owners])
        distances = np.abs(self._centres - nearest)
        return np.maximum(distances - _EXPLAINED_SDS * spread, 0), distances

    def _costs(self, levels: Array) -> Array:
        """They stop growing as a square far out, or a few saturated voxels would outweigh a tissue."""
        excess, distances = self._excess(levels)
        near = np.minimum(excess, _FAR_SDS * self._noise)
        return np.asarray(self._counts * (near * (excess - near / 2) + 1e-6 * distances**2))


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
