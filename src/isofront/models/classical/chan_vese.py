"""Active contours without edges (Chan and Vese 2001)."""

from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array
from isofront.filters.clusters import quick_clusters
from isofront.models.classical.region_flow import RegionFlow, gaussian_costs, moments
from isofront.models.classical.workspace import Labelling, Workspace


@dataclass(frozen=True)
class ChanVese(RegionFlow):
    """Active contours without edges, which describe each class by its mean intensity.

    This is Joshi and Brady's equation 25, for any number of classes. The squared differences are divided by
    the classes' common variance, so that the smoothness does not depend on the scale of the intensities.

    Parameters
    ----------
    smoothness : float, default 1
        Multiplies the weight of the contour's length. Raise it for smoother outlines and fewer specks.

    References
    ----------
    T. F. Chan and L. A. Vese, "Active contours without edges", IEEE Transactions on Image Processing 10
    (2001).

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

    def first_labelling(self, work: Workspace) -> Labelling:
        """With a class count, k-means: it minimises the same energy but for the length."""
        if (count := work.problem.classes) is None:
            return work.first_labelling()
        return work.numbered(
            quick_clusters(work.values, work.spacing, work.noise, work.mask, count).labels, count
        )

    def costs(self, work: Workspace, counts: Array) -> Array:
        means, variances = moments(counts, work.noise)
        return gaussian_costs(means, np.average(variances, axis=0, weights=counts.sum(axis=1)))
