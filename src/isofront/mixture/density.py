"""The non-parametric density of one pure class."""

from collections.abc import Sequence

import numpy as np

from isofront.arrays import Array
from isofront.backend.device import channels_at
from isofront.filters.smoothing import gaussian
from isofront.mixture.bins import Binned
from isofront.mixture.np_windows import region_masses


def class_density(
    binned: Binned, region: Array, voxels: Array, noise: Sequence[float], blur: float, estimator: str
) -> Array:
    """Masses of `binned.shape` that sum to 1, from a sample of a region.

    Args:
        binned: The image.
        region: Boolean. It bounds the cells that NP windows interpolates over.
        voxels: The sample, as flat indices.
        noise: Each channel's white-noise SD. Interpolation narrows it, and what is lost is put back.
        blur: More smoothing, as a share of the spread, for a sample that is less varied than its class.
        estimator: "histogram", "gaussian" or "np-windows". For several channels, that is a kernel estimate.
    """
    bins = binned.shape[0]
    samples = channels_at(binned.values, voxels) * bins
    if estimator == "gaussian":
        return _gaussian_density(samples, binned.shape)
    masses, kept = binned.histogram(voxels).reshape(binned.shape), 1.0
    if estimator == "histogram":
        return np.asarray(masses / masses.sum())
    if len(binned.shape) == 1:
        interpolated, kept = region_masses(binned.values[0], region, voxels, bins)
        masses = interpolated if interpolated.any() else masses
    lower, upper = np.quantile(samples, (0.25, 0.75), axis=1)
    spread = np.minimum(samples.std(axis=1), (upper - lower) / 1.35)
    # With few voxels, the class is still at least as wide as the noise.
    missing = np.square(np.multiply(noise, bins)) * (1 - kept + 1 / len(voxels))
    widths = np.sqrt(missing + np.square(blur * spread) + (0.25 if len(binned.shape) > 1 else 0))
    masses = gaussian(masses, widths.tolist(), (1.0,) * masses.ndim).astype(float)
    return np.asarray(masses / masses.sum())


def _gaussian_density(samples: Array, shape: tuple[int, ...]) -> Array:
    offsets = np.indices(shape).reshape(len(shape), -1) + 0.5 - samples.mean(axis=1, keepdims=True)
    covariance = np.atleast_2d(np.cov(samples, bias=True)) + 0.25 * np.eye(len(shape))
    masses = np.exp(-0.5 * np.sum(offsets * np.linalg.solve(covariance, offsets), axis=0)).reshape(shape)
    return np.asarray(masses / masses.sum())
