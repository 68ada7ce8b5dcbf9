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
    """Distance-regularised level set evolution, a geodesic active contour that needs no redistancing.

    It starts from a binary step, and a double-well potential keeps its level set regular.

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
    C. Li, C. Xu, C. Gui and M. D. Fox, "Distance regularized level set evolution and its application to image
    segmentation", IEEE Transactions on Image Processing 19 (2010).

    Examples
    --------
    >>> import isofront
    >>> from isofront.phantoms import ball
    >>> phantom = ball((1, 1))
    >>> result = isofront.segment(phantom.image, start=phantom.labels == 1, method=isofront.DRLSE())
    >>> isofront.compare(result, phantom.labels == 1)[1].dice > 0.9
    True
    """

    name = "drlse"

    def contour(self, region: Array, work: Workspace, stopping: Array, pressure: Array) -> Contour:
        tension = self.smoothness * _TENSION * min(work.spacing) * stopping
        front = RegularisedFront(region, work.spacing, tension, _RIGIDITY, banded=True)
        front.set_speed(_PRESSURE * pressure)
        return front
