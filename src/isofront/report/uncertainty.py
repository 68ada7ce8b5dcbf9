"""One figure for how uncertain a result is, by which a study's cases can be compared."""

import numpy as np

from isofront.measure.volumes import voxel_volume
from isofront.report.reportable import Reportable


def uncertain_share(result: Reportable) -> float | None:
    """The volume that could go either way, as a share of the foreground's volume.

    Each voxel counts by its uncertainty, from 0 (sure) to 1 (a toss-up). The share is None for a method
    that gives no uncertainty, and for an empty result.
    """
    uncertainty = result.segmentation.uncertainty
    volume = sum(result.volumes[number] for number in result.foreground)
    if uncertainty is None or volume <= 0:
        return None
    return float(uncertainty.sum(dtype=np.float64)) * voxel_volume(result.image) / volume
