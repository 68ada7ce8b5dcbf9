"""Active contours without edges (Chan and Vese 2001)."""

from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array
from isofront.filters.clusters import quick_clusters
from isofront.models.classical.region_flow import RegionFlow, gaussian_costs, moments
from isofront.models.classical.workspace import Partition, Workspace


@dataclass(frozen=True)
class ChanVese(RegionFlow):
    """Describes each class by its mean alone: Joshi and Brady's equation 25, for any number of classes.

    The squared differences are divided by the classes' common variance, which frees the weight of the
    curvature from the intensity scale.

    Parameters
    ----------
    smoothness : float, default 1
        Multiplies the weight of the contour's length. Raise it for smoother outlines and fewer specks.

    References
    ----------
    Chan and Vese, 2001. The equations' numbers are Joshi and Brady's.

    Examples
    --------
    >>> import isofront
    >>> from isofront.phantoms import ball
    >>> phantom = ball((1, 1))
    >>> result = isofront.segment(phantom.image, phantom.seeds, method=isofront.ChanVese())
    >>> isofront.compare(result, phantom.labels == 1)[1].dice > 0.9
    True
    """

    name = "chan-vese"

    def first_partition(self, work: Workspace) -> Partition:
        """With a class count, k-means: it minimises the same energy but for the length."""
        if (count := work.problem.classes) is None:
            return work.first_partition()
        return work.numbered(
            quick_clusters(work.values, work.spacing, work.noise, work.mask, count).labels, count
        )

    def costs(self, work: Workspace, counts: Array) -> Array:
        means, variances = moments(counts, work.noise)
        return gaussian_costs(means, np.average(variances, axis=0, weights=counts.sum(axis=1)))
