"""Geodesic active regions (Paragios and Deriche 2002)."""

from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array
from isofront.backend.device import to_device_of
from isofront.filters.edges import gradient
from isofront.filters.smoothing import gaussian
from isofront.models.classical.gaussian_mixture import shortest_mixture_costs
from isofront.models.classical.region_flow import BoundaryTerms, RegionFlow, binned
from isofront.models.classical.workspace import Workspace

_BOUNDARY_SIGMA = 0.5


@dataclass(frozen=True)
class GeodesicRegions(RegionFlow):
    """Geodesic active regions, which describe each class by a Gaussian mixture.

    The fronts are also drawn to probable boundaries, as in Joshi and Brady's equation 26. Each mixture is
    fitted by EM, with the number of components that gives the shortest description.

    Parameters
    ----------
    smoothness : float, default 1
        Multiplies the weight of the contour's length. Raise it for smoother outlines and fewer specks.

    References
    ----------
    Paragios and Deriche (2002), as section 5.6 of Joshi and Brady's paper describes it.

    Examples
    --------
    >>> import isofront
    >>> from isofront.phantoms import ball
    >>> phantom = ball((1, 1))
    >>> result = isofront.segment(phantom.image, phantom.seeds, method=isofront.GeodesicRegions())
    >>> isofront.compare(result, phantom.labels == 1)[1].dice > 0.9
    True
    """

    name = "geodesic-regions"

    def costs(self, work: Workspace, counts: Array) -> Array:
        return np.stack([shortest_mixture_costs(histogram, work.noise) for histogram in counts])

    def boundary_terms(self, work: Workspace, costs: Array) -> BoundaryTerms:
        stopping = np.exp(boundary_probability(work, costs) ** 2 / np.float32(-2 * _BOUNDARY_SIGMA**2))
        stopping = gaussian(stopping, min(work.spacing), work.spacing)
        return stopping, [-along for along in gradient(stopping, work.spacing)]


def boundary_probability(work: Workspace, costs: Array) -> Array:
    """The chance that the neighbourhoods on a voxel's two sides differ in class, along the likeliest axis."""
    posteriors = np.exp(-costs - np.logaddexp.reduce(-costs))
    differ = to_device_of(work.values, (1 - posteriors.T @ posteriors).astype(np.float32))
    bins = binned(gaussian(work.values, 0.7 * min(work.spacing), work.spacing))
    chance = np.zeros_like(bins, np.float32)
    for axis in range(bins.ndim):
        planes, between = bins.swapaxes(0, axis), chance.swapaxes(0, axis)[1:-1]
        np.maximum(between, differ[planes[:-2], planes[2:]], out=between)
    return chance
