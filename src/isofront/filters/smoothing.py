"""Gaussian smoothing, in float32 on all cores or on a GPU."""

import math
from collections.abc import Sequence

import numpy as np

from isofront.arrays import Array, Spacing
from isofront.backend.device import is_cupy
from isofront.backend.threads import copied

FWHM_PER_SIGMA = math.sqrt(8 * math.log(2))


def gaussian(array: Array, sigma: float | Sequence[float], spacing: Spacing) -> Array:
    """A new array, smoothed by `sigma` mm (one for all axes, or one each). The border repeats."""
    from isofront.filters.convolution import convolve_along  # The bias field needs only the weights.

    smooth = array if array.dtype == np.float32 and array.flags.c_contiguous else copied(array, np.float32)
    for axis, width in enumerate(np.divide(sigma, spacing)):
        if width > 0.2 and array.shape[axis] > 1:
            in_place = axis > 0 and smooth is not array and not is_cupy(array)
            smooth = convolve_along(smooth, gaussian_weights(width), axis, smooth if in_place else None)
    return smooth.copy() if smooth is array else smooth


def gaussian_weights(sigma: float) -> Array:
    """A Gaussian of `sigma` voxels, sampled out to 3 sigma and summing to 1."""
    radius = math.ceil(3 * sigma)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return np.asarray(weights / weights.sum(), np.float32)
