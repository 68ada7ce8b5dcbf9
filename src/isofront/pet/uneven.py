"""Objects that no smooth, even shape fits, where the blur is known: the contrast varies along the edge."""

import numpy as np
from scipy import ndimage

from isofront.arrays import Array
from isofront.pet.patch import LesionPatch, Scan, grown, is_compact

_ROUNDS = 6
_GAIN = 3.0  # Moving an edge changes the blurred image by about a third as much.
_LEAST_SIGMA = 0.6  # Voxels. Below it the steps would overshoot.


def uneven_shape(scan: Scan, patch: LesionPatch, sigmas: Array) -> Array | None:
    """The fractions in the patch's box. None for thin or branching tissue, and for a speck that vanishes."""
    labels, own = scan.labels[patch.box], np.isin(scan.objects[patch.box], patch.members)
    if not is_compact(own):
        return None
    usable = own | ~grown((labels != patch.surround) & ~own, 2)
    excess = np.where(usable, (scan.values[patch.box] - patch.background) / patch.contrast, 0)
    fractions = _local_fractions(excess, own, usable, np.maximum(sigmas, _LEAST_SIGMA))
    return fractions if fractions.max() > 0.5 else None


def _local_fractions(excess: Array, region: Array, usable: Array, sigmas: Array) -> Array:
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
        level = blurred(excess * profile) / np.maximum(blurred(profile * profile), 1e-6)
        # Where the object is no brighter than its surroundings, the image says nothing about its edge.
        misfit = usable * (excess - level * profile) * np.maximum(level, 0) / (level**2 + floor**2)
        field = fractions + _GAIN * misfit
        # A single Gaussian would shrink whatever is curved.
        field = 2 * blurred(field, 0.8) - blurred(field, 0.8 * 2**0.5)
        field = np.clip(field, start - 0.45, start + 0.45)
        slope = np.sqrt(sum(each**2 for each in np.gradient(field)))
        fractions = np.clip(0.5 + (field - 0.5) / np.maximum(slope, 1e-3), 0, 1)
    return fractions
