"""Geodesic active contours (Caselles, Kimmel and Sapiro 1997)."""

from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array
from isofront.filters.edges import gradient
from isofront.levelset.front import Front, front_from
from isofront.models.classical.edge_flow import Contour, EdgeFlow
from isofront.models.classical.workspace import Workspace

# In voxels, beside a pressure of 1: how strongly an edge attracts, and the weight of the curvature.
_ATTRACTION = 5.0
_CURVATURE = 0.4


@dataclass(frozen=True)
class GeodesicContour(EdgeFlow):
    """A level set that an edge attracts from both sides: equation 22, with Cohen's balloon."""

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
