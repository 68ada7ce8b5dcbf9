"""Regions too small to make a peak in a histogram. In space, they are the extremes of the smoothed image."""

import numpy as np

from isofront.arrays import Array, neighbour_steps
from isofront.backend.device import to_host, values_at
from isofront.filters.intensity import SD_PER_MAD, face_steps, mask_sample, shifted
from isofront.filters.smoothing import gaussian
from isofront.mixture.purity import deep_inside

_LEAST_SDS = 5.0  # Noise goes about this far somewhere in an image.
_REACH = 4  # In voxels, from a region's centre to its surroundings.


def find_spots(values: Array, denoised: Array, mask: Array | None, levels: Array) -> tuple[Array, Array]:
    """The values of the regions that differ from every level, or from their surroundings.

    Parameters
    ----------
    values : ndarray of float32
        One channel in C order, with all of its noise. Denoising spares the outliers, which then look real.
    denoised : ndarray of float32
        The same without its noise.
    mask : ndarray of bool or None
        The voxels that count.
    levels : ndarray
        The known tissues' values.

    Returns
    -------
    values : ndarray
        One for each local extreme.
    clarities : ndarray
        From ½ for a region that noise could nearly explain, to 1.
    """

    def from_levels(some: Array) -> Array:
        return np.asarray(np.abs(some[:, None] - levels).min(axis=1))

    shape, smooth = values.shape, gaussian(values, 1.0, (1.0,) * values.ndim)
    is_extreme = (
        np.ones_like(smooth, bool)
        if mask is None
        else deep_inside(mask.view(np.uint8), [2] * mask.ndim) & mask
    )
    for axis in range(len(shape)):
        along = np.moveaxis(smooth, axis, 0)
        rises = along[1:] > along[:-1]
        np.moveaxis(is_extreme, axis, 0)[1:-1] &= rises[1:] != rises[:-1]
    at = to_host(np.flatnonzero(is_extreme))
    centres = values_at(smooth, at)
    near = values_at(smooth, shifted(at, neighbour_steps((1,) * len(shape), 1)[:, None], shape, None))
    around = np.median(values_at(smooth, shifted(at, _REACH * face_steps(len(shape)), shape, mask)), axis=0)
    noise = SD_PER_MAD * np.median(from_levels(values_at(smooth, mask_sample(mask, shape))))
    contrasts = np.maximum(from_levels(centres), np.abs(centres - around)) / (_LEAST_SDS * noise + 1e-9)
    is_spot = (contrasts > 1) & ((near < centres).all(axis=0) | (near > centres).all(axis=0))
    # On a plateau, an extreme is only its noise.
    found = np.where(np.abs(centres - around) > _LEAST_SDS * noise, values_at(denoised, at), around)
    return found[is_spot], np.minimum(contrasts[is_spot] / 2, 1)
