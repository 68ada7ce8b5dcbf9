"""RSF's local intensity fits, and our rules for its settings."""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np

from isofront.arrays import Array, boundary_faces
from isofront.backend.device import to_host
from isofront.filters.blocks import Blocks, rises
from isofront.filters.intensity import SD_PER_MAD
from isofront.mixture.purity import deep_inside
from isofront.models.classical.workspace import Labelling, Workspace

# Where a class fills less of the window than this, its fit leans on its usual contrast with the others.
_SCARCE = 0.01
_LEAST_SCALE_VOXELS = 5
_SAMPLE_SIZE = 20_000
# The share of the contrast by which the bias field may drift over one σ.
_DRIFT_ALLOWED = 0.08


class LocalFits:
    """Each class's mean within a Gaussian window of `scale` mm around every point."""

    def __init__(self, work: Workspace, labelling: Labelling, scale: float) -> None:
        self._values = work.values
        self._blocks = blocks = Blocks(work.values.shape, work.spacing, scale)
        members = [labelling.regions == k for k in range(len(labelling.numbers))]
        sizes = [blocks.sums(each) for each in members]
        totals = [blocks.sums(work.values * each) for each in members]
        self.means = [
            float(total.sum() / np.maximum(size.sum(), 1)) for total, size in zip(totals, sizes, strict=True)
        ]
        self._present = reduce(np.add, sizes)
        self._window = blocks.smoothed(self._present) + 1e-6
        near_sizes, near_totals = ([blocks.smoothed(each) for each in sums] for sums in (sizes, totals))
        by_class = list(zip(near_totals, near_sizes, self.means, strict=True))
        self._drift = sum(total - mean * size for total, size, mean in by_class) / self._window
        scarce = _SCARCE * self._window
        self._fits = [
            (total + scarce * (mean + self._drift)) / (size + scarce) for total, size, mean in by_class
        ]

    def error(self, k: int) -> Array:
        """e = K∗(I − f)² for one class, with K normalised over the mask."""
        fit = self._fits[k]
        mean, square = (
            self._blocks.smoothed(power * self._present) / self._window for power in (fit, fit * fit)
        )
        error = self._blocks.expanded(mean)
        error -= self._values
        error *= error
        error += self._blocks.expanded(square - mean * mean)
        return error

    def slope(self) -> float:
        """How fast the classes' intensities drift, per mm."""
        steps = np.multiply(self._blocks.sides, self._blocks.spacing)
        squares = [rises(self._drift, axis) ** 2 / step**2 for axis, step in enumerate(steps)]
        return math.sqrt(np.average(to_host(sum(squares)), weights=to_host(self._present)))


@dataclass(frozen=True)
class Estimates:
    """The settings of Bai's equation 3 that a set of clusters suggests.

    Attributes
    ----------
    scale : float
        σ in mm. The thinnest class's thickness, or less if the bias field changes much across that.
    fit_weights : list[float]
        Each cluster's β, inverse to the root of its spread, and scaled so that the data term is about 1 at a
        class's mean.
    length_weight : float
        λ on that scale, in mm. It grows with the noise.
    """

    scale: float
    fit_weights: list[float]
    length_weight: float

    @classmethod
    def of(cls, work: Workspace, clusters: Labelling) -> "Estimates":
        finest = min(work.spacing)
        fits = LocalFits(work, clusters, _LEAST_SCALE_VOXELS * finest)
        contrast = max(float(np.diff(np.sort(fits.means)).min()), work.noise, 1e-3)
        members = [clusters.regions == k for k in range(len(clusters.numbers))]
        thickness = min(_thickness(each, work) for each in members)
        scale = max(
            min(thickness, _DRIFT_ALLOWED * contrast / max(fits.slope(), 1e-9)), _LEAST_SCALE_VOXELS * finest
        )
        interior = deep_inside(clusters.regions, [1] * work.values.ndim)
        spreads = np.array([_spread(fits.error(k), each & interior) for k, each in enumerate(members)])
        spreads = np.maximum(spreads, max(work.noise, 0.05 * contrast)) ** 0.5
        weights = spreads.mean() / spreads / contrast**2
        return cls(scale, weights.tolist(), (1.5 * (work.noise / contrast) ** 2 + 0.02) * finest)


def _thickness(region: Array, work: Workspace) -> float:
    """Twice the volume over the surface."""
    surface = math.hypot(*np.divide(boundary_faces(region), work.spacing))
    return 2 * int(np.count_nonzero(region)) / surface if surface else math.inf


def _spread(errors: Array, region: Array) -> float:
    """The SD about the local fit, from the median so that mixed voxels count for little."""
    within = errors[region]
    if not within.size:
        return 0.0
    return SD_PER_MAD * math.sqrt(abs(np.median(to_host(within[:: 1 + within.size // _SAMPLE_SIZE]))))
