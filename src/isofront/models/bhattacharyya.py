"""The Bhattacharyya flow (Michailovich, Rathi and Tannenbaum 2007)."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from isofront.arrays import Array
from isofront.features.smoothing import gaussian
from isofront.models.region_flow import BINS, BOUNDARY_COST, RegionFlow, binned, histograms, moments
from isofront.models.workspace import Partition, Workspace, boundary_faces

_FLOOR = 1e-4 / BINS
_SPREAD_WINDOW_VOXELS = 2.5


@dataclass(frozen=True)
class Bhattacharyya(RegionFlow):
    """Makes the classes' intensity distributions overlap as little as possible, whatever their shapes.

    The overlap of two classes is B = ∫√(p₊p₋). With more classes, the sum over all pairs is minimised.
    """

    name = "bhattacharyya"

    def costs(self, counts: Array, noise: float) -> Array:
        """What adding a voxel to each class adds to B, times the area that makes this about a log ratio."""
        roots, areas = np.sqrt(_densities(counts, noise)), np.maximum(counts.sum(axis=1), 1)
        overlaps = roots @ roots.T
        changes = (roots.sum(axis=0) / roots - overlaps.sum(axis=1, keepdims=True)) / (2 * areas[:, None])
        return np.asarray(4 * changes / (1 / areas).sum())

    def approach_costs(self, counts: Array, noise: float) -> Array:
        """Growing a pure sample of a class hardly changes B, so the likelihood brings the fronts near."""
        return np.asarray(-np.log(_densities(counts, noise)))

    def first_partition(self, work: Workspace) -> Partition:
        """With no marks, the image is divided by intensity or by local spread, whichever is less ragged."""
        by_level = work.first_partition()
        if not work.unsupervised:
            return by_level
        count, window = len(by_level.numbers), _SPREAD_WINDOW_VOXELS * min(work.spacing)
        deviations = np.abs(work.values - gaussian(work.values, window, work.spacing))
        spread = gaussian(deviations, window, work.spacing)
        by_spread = work.clustered(count, of=spread / spread.max())
        return min(by_level, by_spread, key=lambda partition: self._energy(work, partition))

    def _energy(self, work: Workspace, partition: Partition) -> float:
        counts = histograms(binned(work.values), partition.regions, len(partition.numbers))
        likelihood = float((counts * self.approach_costs(counts, work.noise)).sum())
        return likelihood + BOUNDARY_COST * sum(boundary_faces(partition.regions))


def _densities(counts: Array, noise: float) -> Array:
    """Kernel estimates, with Silverman's bandwidth, or one that reaches the mixed values between classes."""
    sizes = np.maximum(counts.sum(axis=1), 1)
    means, variances = (column[:, 0] for column in moments(counts, noise))
    widths = BINS * np.maximum(1.06 * np.sqrt(variances) * sizes**-0.2, 0.1 * np.diff(np.sort(means)).min())
    smooth = [
        ndimage.gaussian_filter1d(row, width, truncate=6) for row, width in zip(counts, widths, strict=True)
    ]
    return np.asarray(np.array(smooth) / sizes[:, None] + _FLOOR)
