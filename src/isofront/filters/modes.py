"""The modes of an intensity histogram, and class levels that start from them."""

from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import kernel
from isofront.backend.portable import count_one, own_range
from isofront.backend.threads import tally

_BINS = 256
# The bandwidth's floor, as a share of the range: a class that varies a little is still one class.
_LEAST_BANDWIDTH = 0.035
# A mode must stand this many times above the pass that leads to a higher one.
_LEAST_PROMINENCE = 1.12
# A mode with no neighbour needs this many voxels. Mean shift gives about 20 voxels the same error.
_LEAST_SUPPORT = 50


@dataclass(frozen=True, eq=False)
class Histogram:
    centres: Array
    counts: Array

    @classmethod
    def of(cls, values: Array, mask: Array | None, low: float, high: float) -> "Histogram":
        """Values beyond the range count in its end bins."""
        width = (high - low) / _BINS
        inside = np.zeros(0, bool) if mask is None else mask.ravel()
        counts = tally(_count, (_BINS,), values, inside, low, 1 / width)
        return cls(low + (np.arange(_BINS) + 0.5) * width, counts)

    def modes(self, bandwidth: float, least: float = _LEAST_BANDWIDTH) -> Array:
        """Where mean shift with a Gaussian kernel ends, less the peaks that chance could explain.

        `least` is the bandwidth's floor, as a share of the range.
        """
        support, peaks = self._peaks(max(bandwidth / (self.centres[1] - self.centres[0]), least * _BINS))
        return np.asarray(self.centres[[peak for peak in peaks if _stands_out(support, peak)]])

    def _peaks(self, width: float) -> tuple[Array, list[int]]:
        """About how many voxels lie within a kernel of each bin, and the bins where that is greatest."""
        reach = int(4 * width + 0.5)
        bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
        bell *= np.sqrt(2 * np.pi) * width / bell.sum()
        support = np.convolve(np.pad(self.counts.astype(float), reach), bell, "valid")
        fenced = np.pad(support, 1)
        return support, np.flatnonzero((support > fenced[:-2]) & (support >= fenced[2:])).tolist()

    def levels(self, modes: Array, count: int) -> Array:
        """`count` rising class means by k-means. Starting at the modes keeps a small, distinct class."""
        levels = self._settled(modes)
        while len(levels) != count:
            if len(levels) > count:
                trials = [np.delete(levels, k) for k in range(len(levels))]
            else:
                halves = np.sqrt(self._moments(levels)[2]) * 0.8 + 1e-6
                trials = [
                    np.sort([*np.delete(levels, k), level - half, level + half])
                    for k, (level, half) in enumerate(zip(levels, halves, strict=True))
                ]
            levels = min(map(self._settled, trials), key=self.scatter)
        return levels

    def scatter(self, levels: Array) -> float:
        """The mean squared distance to the nearest level."""
        sizes, _, variances = self._moments(levels)
        return float(sizes @ variances / sizes.sum())

    def _settled(self, levels: Array) -> Array:
        for _ in range(_BINS):
            levels, before = self._moments(levels)[1], levels
            if np.array_equal(levels, before):
                break
        return levels

    def _moments(self, levels: Array) -> tuple[Array, Array, Array]:
        """Each level's voxels: their number, mean and variance. A level with none stays where it is."""
        nearest = np.searchsorted(thresholds_between(levels), self.centres)
        sizes, first, second = (
            np.bincount(nearest, self.counts * self.centres**power, len(levels)) for power in range(3)
        )
        means = np.where(sizes > 0, first / np.maximum(sizes, 1), levels)
        return sizes, means, np.maximum(second / np.maximum(sizes, 1) - means**2, 0)


@kernel
def _count(
    first: int, stop: int, values: Array, inside: Array, low: float, bins_a_unit: float, counts: Array
) -> None:
    begin, end = own_range(first, stop)
    for at in range(begin, end):
        if inside.size == 0 or inside[at]:
            count_one(counts, int(min(max((values[at] - low) * bins_a_unit, 0), _BINS - 1)))


def thresholds_between(levels: Array) -> Array:
    return np.asarray((levels[1:] + levels[:-1]) / 2)


def _saddle(support: Array, peak: int) -> float:
    """The highest pass that leads to a higher peak, or −1 where there is none."""
    ways = (support[peak::-1], support[peak:])
    return float(
        max((way[: np.argmax(way > way[0])].min() for way in ways if way.max() > way[0]), default=-1)
    )


def _stands_out(support: Array, peak: int) -> bool:
    height, saddle = support[peak], _saddle(support, peak)
    clear = height > _LEAST_PROMINENCE * saddle and (height - saddle) ** 2 > _LEAST_SUPPORT * (
        height + saddle
    )
    return bool(saddle < 0 or clear)
