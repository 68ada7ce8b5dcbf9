"""The densities of voxels that hold two tissues (Joshi and Brady's equations 10 and 11).

Equation 11 convolves densities of the fine grid, but only those of the image's own grid can be measured. So
a tissue that fills a share t of the voxel gives t times its mean, and its noise about that mean times √t.
That is the downsampling model's exact mean and variance, for one convolution a class. Scatter between
places, such as the two modes of a background, is the same throughout one voxel and so scales by t.
"""

import numpy as np

from isofront.arrays import Array
from isofront.filters.smoothing import gaussian

# Finer steps in the fraction cannot be told apart in a histogram of one, two or three channels.
_MOST_STEPS = (36, 16, 6)
_SHARE_WIDTH = 0.4


def mixed_shares(downsampling: int, image_ndim: int, channels: int) -> Array:
    """The shares of a voxel that the second tissue of a pair can fill, between 0 and 1."""
    steps = min(downsampling**image_ndim, _MOST_STEPS[channels - 1])
    return np.arange(1, steps) / steps


def mixed_densities(first: Array, second: Array, shares: Array, noise: float) -> Array:
    """(shares, *bins) masses of voxels that hold each share of the second tissue, and the rest of the first.

    `noise` is its variance in bins, summed over the channels.
    """
    bins, axes = first.shape[0], tuple(range(1, first.ndim + 1))
    first_mean, second_mean = mean_bin(first), mean_bin(second)
    means = np.outer(1 - shares, first_mean) + np.outer(shares, second_mean)
    middle = bins // 2
    placed = _rescaled(first, first_mean, _factors(first, 1 - shares, noise), means)
    scatter = _rescaled(
        second, second_mean, _factors(second, shares, noise), np.full_like(means, middle + 0.5)
    )
    padded = (bins + middle,) * first.ndim
    # A class stands for the shares around its own. Without that width, noise-free classes would leave gaps.
    widths = _SHARE_WIDTH * np.abs(second_mean - first_mean) / (len(shares) + 1)
    scatter = gaussian(scatter, [0, *widths], (1.0,) * scatter.ndim)
    sums = np.fft.irfftn(
        np.fft.rfftn(placed, padded, axes) * np.fft.rfftn(scatter, padded, axes), padded, axes
    )
    masses = np.maximum(sums[(slice(None), *[slice(middle, None)] * first.ndim)], 0)
    return np.asarray(masses / masses.sum(axis=axes, keepdims=True))


def mean_bin(masses: Array) -> Array:
    """In bins, with bin i centred on i + ½."""
    return np.array([np.sum(masses * (index + 0.5)) for index in np.indices(masses.shape)])


def _factors(masses: Array, shares: Array, noise: float) -> Array:
    offsets = zip(np.indices(masses.shape), mean_bin(masses), strict=True)
    variance = sum(np.sum(masses * (index + 0.5 - mean) ** 2) for index, mean in offsets)
    noisy = min(noise / max(variance, 1e-9), 1.0)
    return np.asarray(np.sqrt(noisy * shares + (1 - noisy) * shares**2))


def _rescaled(masses: Array, mean: Array, factors: Array, new_means: Array) -> Array:
    """One copy for each factor, shrunk about its mean and moved, by resampling the distribution function."""
    bins, copies = masses.shape[0], masses[None]
    for axis in range(masses.ndim):
        edges = mean[axis] + (np.arange(bins + 1) - new_means[:, axis, None]) / factors[:, None]
        edges[:, 0], edges[:, -1] = 0, bins
        edges = np.clip(edges, 0, bins).reshape(len(factors), *[1] * (masses.ndim - 1), -1)
        index = np.minimum(edges.astype(int), bins - 1)
        along = np.moveaxis(copies, axis + 1, -1)
        below = np.take_along_axis(np.cumsum(along, axis=-1), index, -1)
        below -= (index + 1 - edges) * np.take_along_axis(along, index, -1)
        copies = np.moveaxis(np.diff(below), -1, axis + 1)
    return copies
