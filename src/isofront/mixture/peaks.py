"""How sharp the peaks of a weighted sample are, from a kernel estimate of its density p."""

from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array
from isofront.filters.smoothing import gaussian_weights

# The kernel's SD as a share of the peaks' width, and its floor as a share of the sample's SD.
_BANDWIDTH, _LEAST_BANDWIDTH = 0.3, 0.005
_BINS_A_BANDWIDTH = 3
_NARROW, _WIDE = gaussian_weights(_BINS_A_BANDWIDTH), gaussian_weights(4 * _BINS_A_BANDWIDTH)


@dataclass(frozen=True, eq=False)
class Peaks:
    """A sample's density, as the fit of a shift needs it.

    Attributes
    ----------
    entropy : float
        The mean of −log p, in nats.
    slopes : ndarray
        −p′/p at each value.
    information : ndarray
        The mean square of the slopes about each value. Within a Gaussian peak it is 1/variance.
    width : float
        The SD of a Gaussian that is as sharp as the whole.
    """

    entropy: float
    slopes: Array
    information: Array
    width: float

    @classmethod
    def of(cls, values: Array, weights: Array, width: float | None = None) -> "Peaks":
        """The weights are about 1 for a whole observation. `width` is a guess at the peaks' own."""
        spread = float(values.std()) + 1e-4
        if width is None:  # From below, because a wide kernel would see one wide peak.
            width = spread / 20
            for _ in range(2):
                width = cls.of(values, weights, width).width
        step = max(_BANDWIDTH * width, _LEAST_BANDWIDTH * spread) / _BINS_A_BANDWIDTH
        places = (values - values.min()) / step + len(_WIDE)
        bins = places.astype(int)
        upper, size = places - bins, int(bins.max()) + len(_WIDE)
        counts = np.bincount(bins, weights * (1 - upper), size) + np.bincount(bins + 1, weights * upper, size)
        # The floor, a few values to a kernel, keeps chance clusters in the tails from counting as peaks.
        logs = np.log(np.convolve(counts, _NARROW, "same") + 1 / _BINS_A_BANDWIDTH)
        slopes, total = -np.gradient(logs, step), counts.sum()
        squares = counts * slopes**2
        information = np.convolve(squares, _WIDE, "same") / (np.convolve(counts, _WIDE, "same") + 1e-9)
        return cls(
            float(np.log(step * total) - counts @ logs / total),
            slopes[bins] + upper * np.diff(slopes)[bins],
            information[bins],
            min(float(np.sqrt(total / (squares.sum() + 1e-9))), spread),
        )
