"""Distance-regularised level set evolution (Li, Xu, Gui and Fox 2010)."""

from dataclasses import dataclass

from isofront.arrays import Array
from isofront.levelset.regularised import RegularisedFront
from isofront.models.classical.edge_flow import Contour, EdgeFlow
from isofront.models.classical.workspace import Workspace

# Each is Li's weight times the time step: λ in voxels, α and μ.
_TENSION = 1.6
_PRESSURE = 1.9
_RIGIDITY = 0.03


@dataclass(frozen=True)
class DRLSE(EdgeFlow):
    """A geodesic contour that starts from a binary step, and whose double-well potential keeps it regular."""

    name = "drlse"

    def contour(self, region: Array, work: Workspace, stopping: Array, pressure: Array) -> Contour:
        tension = self.smoothness * _TENSION * min(work.spacing) * stopping
        front = RegularisedFront(region, work.spacing, tension, _RIGIDITY, banded=True)
        front.set_speed(_PRESSURE * pressure)
        return front
