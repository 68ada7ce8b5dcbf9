"""Geodesic active contours (Caselles, Kimmel and Sapiro 1997)."""

from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array
from isofront.filters.edges import gradient
from isofront.levelset.front import Front, front_from
from isofront.models.classical.edge_flow import Contour, EdgeFlow
from isofront.models.classical.workspace import Workspace

# In voxels, against a pressure of 1: how strongly an edge attracts, and the weight of the curvature.
_ATTRACTION = 5.0
_CURVATURE = 0.4


@dataclass(frozen=True)
class GeodesicContour(EdgeFlow):
    """A geodesic active contour, which an edge attracts from both sides.

    This is Joshi and Brady's equation 22, with Cohen's balloon force.

    Parameters
    ----------
    smoothness : float, default 1
        Multiplies the weight of the contour's length. Raise it for smoother outlines and fewer specks.
    balloon : float, optional
        The outward pressure. By default it is 1 from seeds, −1 from a start, and 0 from a class count. Bring
        it nearer to 0 if the contour crosses a weak edge.
    edges : {"gradient", "phase"}
        What shows a boundary. Local phase finds thin lines as well as steps.

    References
    ----------
    V. Caselles, R. Kimmel and G. Sapiro, "Geodesic active contours", International Journal of Computer Vision
    22 (1997).

    Examples
    --------
    >>> import isofront
    >>> from isofront.phantoms import ball
    >>> phantom = ball((1, 1))
    >>> result = isofront.segment(phantom.image, start=phantom.labels == 1, method=isofront.GeodesicContour())
    >>> isofront.compare(result, phantom.labels == 1)[1].dice > 0.9
    True
    """

    name = "geodesic-contour"

    def contour(self, region: Array, work: Workspace, stopping: Array, pressure: Array) -> Contour:
        front, spacing = front_from(region, work.spacing), work.spacing
        pulls = zip(gradient(stopping, spacing), spacing, strict=True)
        advection = [np.float32(-_ATTRACTION * step) * along for along, step in pulls]
        front.set_terms(pressure, self.smoothness * _CURVATURE * min(spacing) * stopping, advection)
        return _Banded(front)


@dataclass(frozen=True)
class _Banded:
    front: Front

    @property
    def phi(self) -> Array:
        return self.front.phi

    def advance(self, steps: int) -> None:
        self.front.advance(steps)

    def distance(self) -> Array:
        return self.front.phi
