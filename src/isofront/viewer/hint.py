"""Where a further stroke would help most."""

import numpy as np
from scipy import ndimage

from isofront.report.planes import Plane
from isofront.segmentation import Segmentation

PATCH_VOXELS = 5


def most_doubtful_voxel(found: Segmentation, plane: Plane) -> tuple[int, ...]:
    """The heart of the widest doubt on the plane's most doubtful slice."""
    doubt = found.uncertainty
    if doubt is None:
        doubt = (1 - found.fractions.max(0)) * found.fractions.any(0)
    # Every edge is a thin line of doubt. Averaging and then squaring favours patches that a brush can mark.
    sizes = [1 if axis == plane.through else PATCH_VOXELS for axis in range(doubt.ndim)]
    patches = ndimage.uniform_filter(doubt, sizes) ** 2
    if plane.through is not None:
        totals = patches.sum(axis=(plane.down, plane.across), keepdims=True)
        patches = patches * (totals == totals.max())
    voxel = np.unravel_index(patches.argmax(), patches.shape)
    return tuple(int(index) + side.start for index, side in zip(voxel, found.box, strict=True))
