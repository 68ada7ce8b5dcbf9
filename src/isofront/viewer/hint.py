"""Where a further prompt would help most."""

import numpy as np
from scipy import ndimage

from isofront.report.planes import Plane
from isofront.segmentation import Segmentation

PATCH_VOXELS = 5


def least_certain_voxel(found: Segmentation, plane: Plane) -> tuple[int, ...]:
    """The middle of the widest uncertain patch, on the plane's least certain slice."""
    uncertainty = found.uncertainty
    if uncertainty is None:
        uncertainty = (1 - found.fractions.max(0)) * found.fractions.any(0)
    # Every edge is a thin uncertain line. Averaging and then squaring favours patches that a click can mend.
    sizes = [1 if axis == plane.through else PATCH_VOXELS for axis in range(uncertainty.ndim)]
    patches = ndimage.uniform_filter(uncertainty, sizes) ** 2
    if plane.through is not None:
        totals = patches.sum(axis=(plane.down, plane.across), keepdims=True)
        patches = patches * (totals == totals.max())
    voxel = np.unravel_index((patches * uncertainty).argmax(), patches.shape)
    return tuple(int(index) + side.start for index, side in zip(voxel, found.box, strict=True))
