"""The noise about a fit: it grows with the uptake, neighbours share it, and nearby tissue strays from it."""

from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array
from isofront.blur.filters import blurring, filtered, whitening

_MODEL_ERROR = 0.01  # Of the contrast: no blur is exactly Gaussian, however clean the scan.
_MOST_CORRELATION = 0.7
_MOST_WEIGHT_RATIO = 2.0
_FLOOR = 1e-6  # For the variance of a scan with no noise.
_MOST_BROAD_NOISE = 0.03  # Of the contrast. Under more, an object cannot be shown to be even.
_STRAY_SDS = 3.0


@dataclass(frozen=True, eq=False)
class Noise:
    """`weights` are 1/SD, and 0 on voxels that do not count. `matrices` undo the correlation."""

    weights: Array
    matrices: list[Array]
    count: float

    @classmethod
    def about(cls, residual: Array, profile: Array, usable: Array) -> "Noise":
        """`profile` is the blurred shape, from 0 in the surroundings to 1."""
        around = usable & (profile <= max(0.1, np.quantile(profile[usable], 0.2)))
        trust = np.maximum(_trust(residual * usable, around), np.clip(4 * profile - 1, 0, 1)) * usable
        base = np.average(residual[around] ** 2, weights=trust[around] ** 2)
        share = np.clip(profile, 0, 1) * usable
        # The fit absorbs a small object's broad noise, so the growth is read from the finest detail.
        detail = _detail(residual * usable, np.full(residual.ndim, 0.5)) ** 2
        detail /= np.average(detail[around], weights=trust[around] ** 2) + _FLOOR
        growth = max(np.sum((detail - 1) * share) / (np.sum(share**2) + 1e-6), -0.5)
        # The quiet outskirts must not rule the fit: there the blur's tail and the background are least sure.
        relative = np.maximum(1 + growth * share, (1 + growth) / _MOST_WEIGHT_RATIO)
        variance = (base + _FLOOR) * relative + _MODEL_ERROR**2
        weights = (trust / np.sqrt(variance)).astype(np.float32)
        return cls(
            weights,
            whitening(residual.shape, _correlations(residual * weights, trust)),
            float(np.sum(trust**2)),
        )

    def whitened(self, stack: Array) -> Array:
        return filtered(stack * self.weights, self.matrices)

    def excess(self, residual: Array, influence: Array) -> float:
        """The variance of a weighted sum of the whitened residual, over what white noise would give it.

        The whitening is only roughly right, so the sum is tried at every shift.
        """
        wanted, found = (np.abs(np.fft.rfftn(each)) ** 2 for each in (influence, residual))
        return float(np.clip(np.sum(wanted * found) / (np.sum(wanted) * self.count), 0.7, 10))


def unevenness(residual: Array, profile: Array, usable: Array, own: Array, sigmas: Array) -> float:
    """The RMS of what the fit leaves in the object at the blur's scale, beyond what noise would leave."""
    within, around = usable & (profile > 0.25 * profile.max()), usable & (profile < 0.1)
    if not (within.any() and around.any()):
        return np.inf
    residual, widths = residual * usable, np.maximum(sigmas, 1)
    broad = filtered(residual, blurring(residual.shape, widths))
    fine = _detail(residual, widths / 2)
    # Anatomy must not pass for noise. In the surroundings it is smoother than noise, and in the object it
    # adds more fine detail than higher counts do.
    noise = min(_spread(broad[around]), 1.5 * _spread(fine[around]))
    noise = min(noise * min(_spread(fine[within]) / _spread(fine[around]), 2.0), _MOST_BROAD_NOISE)
    # A fainter part that the shape left out counts too, if it is labelled and more than a sliver.
    left_out = own & ~within & (broad > max(4 * noise, 0.15))
    within |= left_out & (left_out.sum() > 0.05 * own.sum())
    samples = within.sum() / np.prod(2.5 * widths)
    return float(np.sqrt(max(np.mean(broad[within] ** 2) - noise**2 * (1 + 2 * np.sqrt(2 / samples)), 0)))


def _detail(values: Array, sigmas: Array) -> Array:
    return np.asarray(values - filtered(values, blurring(values.shape, sigmas)))


def _spread(values: Array) -> float:
    return float(np.quantile(np.abs(values), 0.68)) + 1e-6


def _trust(residual: Array, around: Array) -> Array:
    broad = filtered(residual, blurring(residual.shape, np.ones(residual.ndim)))
    squares = (broad / (_STRAY_SDS * (_spread(broad[around]) + _MODEL_ERROR / 3))) ** 2
    return np.asarray(1 / (1 + squares * squares))


def _correlations(scaled: Array, trust: Array) -> Array:
    """Over the modelled variance, which is 1, so that the white model error counts too."""
    lagged = [np.moveaxis(scaled, axis, 0) for axis in range(scaled.ndim)]
    products = np.array([np.sum(each[1:] * each[:-1]) for each in lagged])
    return np.asarray(np.clip(products / np.sum(trust**2), 0, _MOST_CORRELATION))
