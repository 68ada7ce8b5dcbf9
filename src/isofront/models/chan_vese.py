"""Active contours without edges (Chan and Vese 2001)."""

from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array
from isofront.models.region_flow import RegionFlow, gaussian_costs, moments


@dataclass(frozen=True)
class ChanVese(RegionFlow):
    """Describes each class by its mean alone: Joshi and Brady's equation 25, for any number of classes.

    The squared differences are divided by the classes' common variance, which frees the weight of the
    curvature from the intensity scale.
    """

    name = "chan-vese"

    def costs(self, counts: Array, noise: float) -> Array:
        means, variances = moments(counts, noise)
        return gaussian_costs(means, np.average(variances, axis=0, weights=counts.sum(axis=1)))
