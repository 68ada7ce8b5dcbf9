"""A second prior for an object that seeds fence in: the log ratio of the geodesic distances to each side."""

import numpy as np

from isofront.arrays import Array
from isofront.filters.smoothing import gaussian
from isofront.prior.encoding import View
from isofront.prior.geodesic import geodesic_distances

_BINS = 32
_THROUGH_IMAGE, _THROUGH_POSTERIOR = 2.2, 1.3  # Their weights, where the straight distance has 1.
_COST_OF_GAP = 0.1  # What the usual way from one side's seeds to the other's costs, against a step of 1 SD.


def geodesic_log_odds(view: View) -> Array:
    """From the distances through the image, through the seeds' posterior, and in a straight line."""
    seeds, unit = (view.inside, view.outside), (1.0,) * view.known.ndim
    if not (view.inside.any() and view.outside.any()):
        return np.zeros(view.known.shape, np.float32)
    straight = geodesic_distances(view.image[:0], 1, seeds, 2, diagonals=True)
    step = _COST_OF_GAP / float(np.median(straight[0][view.outside]))
    intensities, log_ratio = np.empty_like(view.image), np.zeros(view.known.shape, np.float32)
    for out, channel in zip(intensities, view.image, strict=True):
        # Clipped to the seeds' range, so that a hot spot within the object is no wall.
        low, high = np.quantile(channel[view.inside | view.outside], (0.01, 0.99)).tolist()
        out[...] = (np.clip(channel, low, high) - low) / (high - low + 1e-12)
        bins = (out * (_BINS - 1e-3)).astype(np.intp)
        log_ratio += np.log(_density(bins[view.inside]) / _density(bins[view.outside])).take(bins)
        out /= np.float32(out[view.inside | view.outside].std() + 1e-6)
    posterior = gaussian(np.tanh(log_ratio / 2) / 2, 0.6, unit)[None]
    total = _log_ratio(straight, view.outside)
    for weight, field in ((_THROUGH_IMAGE, intensities), (_THROUGH_POSTERIOR, posterior)):
        total += weight * _log_ratio(geodesic_distances(field, step, seeds, 4, diagonals=True), view.outside)
    return gaussian(total, 0.8, unit)


def _density(bins: Array) -> Array:
    masses = np.bincount(bins, minlength=_BINS) / bins.size
    return np.asarray(gaussian(masses, max(0.4 * float(bins.std()), 1), (1.0,)) + 0.08 / _BINS)


def _log_ratio(distances: Array, outside: Array) -> Array:
    """Away from the drawn slices, an object reaches little further than the fence does."""
    usual = float(np.median(distances[0][outside]))
    near, far = distances[0], np.minimum(distances[1], 1.2 * usual)
    return np.asarray(np.log((far + 0.15 * usual) / (near + 0.15 * usual)))
