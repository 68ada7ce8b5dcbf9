"""The Bhattacharyya flow (Michailovich, Rathi and Tannenbaum 2007)."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from isofront.arrays import Array, boundary_faces
from isofront.filters.smoothing import gaussian
from isofront.models.classical.region_flow import BINS, RegionFlow, binned, face_cost, histograms, moments
from isofront.models.classical.workspace import Labelling, Workspace

_FLOOR = 1e-4 / BINS
_SPREAD_WINDOW_VOXELS = 2.5


@dataclass(frozen=True)
class Bhattacharyya(RegionFlow):
    """The Bhattacharyya flow, which makes the classes' intensity distributions overlap the least.

    The overlap of two classes is B = ∫√(p₊p₋). With more classes, the sum over all pairs is minimised.
    A small object overlaps least when it keeps only its most distinctive voxels, so with strokes or a start
    the classes' areas are taken as equal.

    Parameters
    ----------
    smoothness : float, default 1
        Multiplies the weight of the contour's length. Raise it for smoother outlines and fewer specks.

    References
    ----------
    O. Michailovich, Y. Rathi and A. Tannenbaum, "Image segmentation using active contours driven by the
    Bhattacharyya gradient flow", IEEE Transactions on Image Processing 16 (2007).

    Examples
    --------
    >>> import isofront
    >>> from isofront.phantoms import ball
    >>> phantom = ball((1, 1))
    >>> result = isofront.segment(phantom.image, phantom.seeds, method=isofront.Bhattacharyya())
    >>> isofront.compare(result, phantom.labels == 1)[1].dice > 0.9
    True
    """

    name = "bhattacharyya"

    def costs(self, work: Workspace, counts: Array) -> Array:
        """What a voxel adds to B in each class. Each pair's B is weighted by an area, to give about nats."""
        roots = np.sqrt(densities(counts, work.noise))
        areas = np.maximum(counts.sum(axis=1), 1) if work.unsupervised else np.ones(len(counts))
        weights = 4 / np.add.outer(1 / areas, 1 / areas)
        overlaps = (weights * (roots @ roots.T)).sum(axis=1, keepdims=True)
        return np.asarray((weights @ roots / roots - overlaps) / (2 * areas[:, None]))

    def first_labelling(self, work: Workspace) -> Labelling:
        """With no seeds or start, divide by intensity or by local spread: the shorter description wins."""
        by_level = work.first_labelling()
        if not work.unsupervised:
            return by_level
        count, window = len(by_level.numbers), _SPREAD_WINDOW_VOXELS * min(work.spacing)
        deviations = np.abs(work.values - gaussian(work.values, window, work.spacing))
        spread = gaussian(deviations, window, work.spacing)
        by_spread = work.clustered(count, of=spread / spread.max())
        return min(by_level, by_spread, key=lambda labelling: self._energy(work, labelling))

    def _energy(self, work: Workspace, labelling: Labelling) -> float:
        counts = histograms(binned(work.values), labelling.regions, len(labelling.numbers))
        likelihood = -float((counts * np.log(densities(counts, work.noise))).sum())
        return likelihood + face_cost(work) * sum(boundary_faces(labelling.regions))


def densities(counts: Array, noise: float) -> Array:
    """Kernel estimates, with Silverman's bandwidth, or one that reaches the mixed values between classes."""
    sizes = np.maximum(counts.sum(axis=1), 1)
    means, variances = (column[:, 0] for column in moments(counts, noise))
    widths = BINS * np.maximum(1.06 * np.sqrt(variances) * sizes**-0.2, 0.1 * np.diff(np.sort(means)).min())
    smooth = [
        ndimage.gaussian_filter1d(row, width, truncate=6) for row, width in zip(counts, widths, strict=True)
    ]
    return np.asarray(np.array(smooth) / sizes[:, None] + _FLOOR)
