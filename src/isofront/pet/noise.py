"""The noise about a fit: it grows with the uptake, neighbours share it, and nearby tissue strays from it."""

from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array
from isofront.pet.blurring import blurring, filtered

_MODEL_ERROR = 0.01  # Of the contrast: no blur is exactly Gaussian, however clean the scan.
_MOST_EXCESS = 50.0
_MOST_WEIGHT_RATIO = 2.0
_FLOOR = 1e-6  # For the variance of a scan with no noise.
_STRAY_SDS = 3.0


@dataclass(frozen=True, eq=False)
class Noise:
    """How much each voxel of a residual says.

    Attributes
    ----------
    weights : Array
        1/SD, and 0 on voxels that do not count.
    residual : Array
        Times the weights.
    count : float
        Of the voxels that count.
    """

    weights: Array
    residual: Array
    count: float

    @classmethod
    def about(cls, residual: Array, profile: Array, usable: Array) -> "Noise":
        """`profile` is the blurred shape, from 0 in the surroundings to 1."""
        around = usable & (profile <= max(0.1, np.quantile(profile[usable], 0.2)))
        trust = np.maximum(_trust(residual * usable, around), np.clip(4 * profile - 1, 0, 1)) * usable
        base = np.average(residual[around] ** 2, weights=trust[around] ** 2)
        share = np.clip(profile, 0, 1) * usable
        # The fit absorbs a small object's broad noise, so the growth is read from the finest detail.
        fine = detail(residual * usable, np.full(residual.ndim, 0.5)) ** 2
        fine /= np.average(fine[around], weights=trust[around] ** 2) + _FLOOR
        growth = max(np.sum((fine - 1) * share) / (np.sum(share**2) + 1e-6), -0.5)
        # The quiet outskirts must not rule the fit: there the blur's tail and the background are least sure.
        relative = np.maximum(1 + growth * share, (1 + growth) / _MOST_WEIGHT_RATIO)
        variance = (base + _FLOOR) * relative + _MODEL_ERROR**2
        weights = (trust / np.sqrt(variance)).astype(np.float32)
        return cls(weights, residual * weights, float(np.sum(trust**2)))

    def excess(self, influence: Array) -> float:
        """The variance of a weighted sum of the residual, over what white noise would give it.

        The sum is tried at every shift.
        """
        wanted, found = (np.abs(np.fft.rfftn(each)) ** 2 for each in (influence, self.residual))
        power = np.sum(self.residual**2) + 0.01 * self.count  # Not 0, even with no noise.
        return float(np.clip(np.sum(wanted * found) / (np.sum(wanted) * power), 1, _MOST_EXCESS))


def detail(values: Array, sigmas: Array) -> Array:
    return np.asarray(values - filtered(values, blurring(values.shape, sigmas)))


def spread(values: Array) -> float:
    """A robust SD about 0."""
    return float(np.quantile(np.abs(values), 0.68)) + 1e-6


def _trust(residual: Array, around: Array) -> Array:
    broad = filtered(residual, blurring(residual.shape, np.ones(residual.ndim)))
    squares = (broad / (_STRAY_SDS * (spread(broad[around]) + _MODEL_ERROR / 3))) ** 2
    return np.asarray(1 / (1 + squares * squares))
