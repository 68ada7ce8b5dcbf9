"""The intensities of an image's tissues, from the voxels that cannot be mixtures of their neighbours."""

from collections.abc import Callable
from functools import cache

import numpy as np

from isofront.arrays import Array
from isofront.filters.modes import Histogram

# Values within this many noise SDs of a level are no evidence of another tissue.
_EXPLAINED_SDS, _FAR_SDS = 4.0, 12.0
# The same for the value at the centre of a small region, and how many of those are tried as a level.
_SPOT_SDS, _SPOT_TRIALS = 3.0, 100
_SEVERAL = 3  # Spots. Noise makes one now and then.
_MOST_GROWTH = 3.0  # Of the noise's SD, from one tissue to another.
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
    histogram: Histogram, noise: float, count: int | None, spots: Callable[[Array], tuple[Array, Array]]
) -> tuple[Array, Array]:
    """The rising levels of `count` tissues, or of as many as have a clear mode; and which the image supports.

    Of too many modes, those that explain least are dropped. Too few are joined by levels where much of the
    histogram is left unexplained, or else by the values of small regions that stand out.

    Parameters
    ----------
    histogram : Histogram
        Of the denoised voxels that are off ramps.
    noise : float
        The least SD that a tissue can have in it.
    count : int or None
        The number of tissues.
    spots : callable
        Given the modes, the values at the centres of the regions that stand out, and how clearly each does.
    """
    noise = max(noise, 1 / len(histogram.counts))
    modes = histogram.modes(noise / 2, _LEAST_BANDWIDTH)
    fit = _Explanation(histogram, modes, noise)
    levels, wanted, small = modes.copy(), count or max(len(modes), 2), list[float]()
    while len(levels) > wanted:
        levels = np.delete(levels, fit.weakest(levels))
    found_spots = cache(lambda: spots(modes))
    while len(levels) < wanted:
        more, k = fit.with_another(levels)
        if count and (spot := fit.spot_level(*found_spots(), levels)) is not None:
            spotted, j = np.union1d(levels, spot), int(np.searchsorted(levels, spot))
            if not fit.is_populous(more, k):
                # Spots between two levels may be thin parts of those tissues. Several beyond all are not.
                several = np.sum(_nearest(found_spots()[0], more) == k) >= _SEVERAL
                is_better = several and k in (0, len(levels)) and fit.gain(more, k) > fit.gain(spotted, j)
                small.append(more[k] if is_better else spot)
                more = np.union1d(levels, small[-1])
            elif fit.worth(more, k) < fit.gain(spotted, j):
                more, small = spotted, [*small, spot]
        levels = more
    # A few saturated voxels make a mode, where a varied tissue may make none.
    for _ in range(wanted if count else 0):
        weakest = fit.weakest(levels)
        others, k = fit.with_another(np.delete(levels, weakest))
        held = (fit.gain if levels[weakest] in small else fit.worth)(levels, weakest)
        if not fit.is_populous(others, k) or fit.worth(others, k) <= 1.5 * held:
            break
        levels = others
    # The levels without a mode were placed one by one, so each is placed again among the final others.
    is_spot = np.isin(levels, small)
    for k in np.flatnonzero(~np.isin(levels, modes)).tolist() * _CENTRING_ROUNDS:
        if is_spot[k]:
            values = found_spots()[0]
            levels[k] = np.median(own) if (own := values[_nearest(values, levels) == k]).size else levels[k]
        else:
            levels[k] = fit.replaced(levels, k)
    return levels, fit.supported(levels, is_spot)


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

    def spot_level(self, spots: Array, clarities: Array, levels: Array) -> float | None:
        """The spot's value that explains most of what these levels leave of all the spots' values."""
        gaps, reach = np.abs(spots - levels[_nearest(spots, levels)]), _SPOT_SDS * self._noise
        if not (is_open := gaps > reach).any():
            return None
        # A spot may be the noise of a wide mode. But tissues without a mode of their own also widen one.
        weights = (
            clarities
            / np.minimum(self._spreads[_nearest(spots, self._modes)], _MOST_GROWTH * self._noise) ** 2
        )
        trials = np.quantile(spots[is_open], np.linspace(0, 1, _SPOT_TRIALS), method="nearest")
        left = np.abs(spots[is_open] - trials[:, None]).clip(reach, gaps[is_open])
        return float(trials[np.argmin(left @ weights[is_open])])

    def explained_by(self, levels: Array, k: int) -> Array:
        """The counts of the bins that only level k explains."""
        is_own = (_nearest(self._centres, levels) == k) & (self._excess(np.delete(levels, k))[0] > 0)
        return np.asarray(self._counts * is_own)

    def is_populous(self, levels: Array, k: int) -> bool:
        return bool(self.explained_by(levels, k).sum() >= _TAIL_SHARE * self._counts.sum())

    def is_clear(self, levels: Array, k: int) -> bool:
        """Whether a level is a mode, or lies beyond the others and is no tail of their noise."""
        return bool(levels[k] in self._modes or (k in (0, len(levels) - 1) and self.is_populous(levels, k)))

    def gain(self, levels: Array, k: int) -> float:
        return float(np.sum(self._costs(np.delete(levels, k)) - self._costs(levels)))

    def worth(self, levels: Array, k: int) -> float:
        gain = self.gain(levels, k)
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
        return float(
            np.average(
                self._centres[beyond], weights=(self._costs(others) * self._excess(others)[1])[beyond] + 1e-30
            )
        )

    def supported(self, levels: Array, is_spot: Array) -> Array:
        """A level without a mode is a tissue only if it is clear of the modes, and large or a spot."""
        gaps = np.abs(levels[:, None] - self._modes)
        is_apart = (gaps > _EXPLAINED_SDS * self._spreads)[:, np.isin(self._modes, levels)].all(axis=1)
        steps = np.diff(levels, prepend=-np.inf, append=np.inf)
        is_spot = is_spot & (np.minimum(steps[:-1], steps[1:]) > _EXPLAINED_SDS * self._noise)
        is_large = [self.is_populous(levels, k) for k in range(len(levels))]
        return np.asarray(np.isin(levels, self._modes) | (is_apart & is_large) | is_spot)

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
