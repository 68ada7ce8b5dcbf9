"""Evening out noise that grows with the intensity, as that of photon counts does (Anscombe's transform)."""

import math
from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array
from isofront.backend.threads import voxelwise
from isofront.filters.intensity import SD_PER_MAD, neighbour_triples

_BINS, _LEAST_SAMPLE = 24, 150
# Between the darkest and the brightest tissue, the variance must grow this many times.
_LEAST_GROWTH = 1.4
_SIGNED = 0.05  # An image with this share of its range below zero, such as a CT, holds no counts.


@dataclass(frozen=True)
class Stabiliser:
    """A root that maps 0..1 to itself, for noise whose variance is in proportion to value + `offset`."""

    offset: float

    @classmethod
    def of(cls, values: Array, mask: Array | None, true_zero: float) -> "Stabiliser | None":
        """For one channel in 0..1, or None where its noise is even. `true_zero` bounds the growth."""
        if true_zero > _SIGNED:
            return None
        before, here, after = np.concatenate(neighbour_triples(values, mask), axis=1)
        means, bends = (before + here + after) / 3, np.abs(before + after - 2 * here)
        bins = (means * _BINS).astype(int)
        counts = np.pad(np.bincount(bins, minlength=1), 1)
        # Between the histogram's peaks lie edges, which are rough without any noise.
        peaks = np.flatnonzero(
            (counts[1:-1] >= np.maximum(counts[:-2], counts[2:])) & (counts[1:-1] > _LEAST_SAMPLE)
        )
        if peaks.size < 2:
            return None
        levels = np.array([np.mean(means[bins == peak]) for peak in peaks])
        variances = np.array([(SD_PER_MAD * np.median(bends[bins == peak])) ** 2 for peak in peaks])
        if not 0 < _LEAST_GROWTH * variances[0] < variances[-1]:
            return None
        offset = variances[0] * (levels[-1] - levels[0]) / (variances[-1] - variances[0]) - levels[0]
        return cls(float(max(offset, -true_zero, 0.01)))

    def even(self, values: Array) -> Array:
        (low, span), offset = self._roots(), np.float32(self.offset)
        return voxelwise(lambda values: (np.sqrt(values + offset) - low) / span, values)

    def restored(self, values: Array) -> Array:
        (low, span), offset = self._roots(), np.float32(self.offset)
        return voxelwise(lambda values: (np.square(values * span + low) - offset).clip(0, 1), values)

    def _roots(self) -> tuple[np.float32, np.float32]:
        low = math.sqrt(self.offset)
        return np.float32(low), np.float32(math.sqrt(1 + self.offset) - low)
