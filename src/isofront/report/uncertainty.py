"""One figure for how uncertain a result is, by which a study's cases can be compared."""

import numpy as np

from isofront.measure.volumes import voxel_volume
from isofront.report.reportable import Reportable

# A plain sum would grow with the solved box, since faint uncertainty lies all over it.
UNCERTAIN = 0.5


def uncertain_share(result: Reportable) -> float | None:
    """The volume that could go either way, as a share of the foreground's volume.

    The share is None for a method that gives no uncertainty, and for an empty result.
    """
    uncertainty = result.segmentation.uncertainty
    volume = sum(result.volumes[number] for number in result.foreground)
    if uncertainty is None or volume <= 0:
        return None
    return int(np.count_nonzero(uncertainty > UNCERTAIN)) * voxel_volume(result.image) / volume
