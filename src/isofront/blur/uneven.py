"""Objects that no smooth, even shape fits, where the blur is known: the contrast varies along the edge."""

import numpy as np
from scipy import ndimage

from isofront.arrays import Array

_ROUNDS = 4


def local_fractions(excess: Array, region: Array, usable: Array, sigmas: Array) -> Array:
    """Move the region's edge to where the deblurred excess over the background is half of its local level.

    The edge moves by about a blur's width at most, so that a faint part of the region stays in it.
    """

    def blurred(field: Array, times: float = 1.0) -> Array:
        return np.asarray(ndimage.gaussian_filter(field, times * sigmas))

    fractions = region.astype(np.float32)
    start = blurred(fractions)
    floor = 0.1 * float(np.quantile(np.abs(excess[region]), 0.9)) + 1e-6
    for _ in range(_ROUNDS):
        profile = blurred(fractions) * usable
        level = blurred(excess * profile, 1.5) / np.maximum(blurred(profile * profile, 1.5), 1e-6)
        # Where the object is no brighter than its surroundings, the image says nothing about its edge.
        misfit = usable * (excess - level * profile) * np.maximum(level, 0) / (level**2 + floor**2)
        field = blurred(fractions, 0.5) + misfit
        field = np.clip(blurred(field, 0.5), start - 0.45, start + 0.45)
        slope = np.sqrt(sum(each**2 for each in np.gradient(field)))
        fractions = np.clip(0.5 + (field - 0.5) / np.maximum(slope, 1e-3), 0, 1)
    return fractions
