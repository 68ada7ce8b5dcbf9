"""How well two label images agree."""

import math
from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array, bounding_box
from isofront.image import Image
from isofront.measure.volumes import voxel_volume


@dataclass(frozen=True)
class Agreement:
    """One class of a result against the truth.

    Distances are in mm, between the centres of the two regions' edge voxels, with both directions pooled.
    They are NaN where either region is empty.

    Attributes
    ----------
    dice : float
        Twice the overlap over the sum of the sizes.
    mean_distance : float
        The average symmetric surface distance.
    hausdorff95 : float
        The 95th percentile of the distances.
    hausdorff : float
        The largest distance.
    volume : float
        The volume of the labelled voxels: in mL, in mm² in 2D, or as a count where the spacing is unknown.
    true_volume : float
        The volume of the truth, in the same unit.
    """

    dice: float
    mean_distance: float
    hausdorff95: float
    hausdorff: float
    volume: float
    true_volume: float

    @property
    def volume_error(self) -> float:
        """As a share of the true volume: positive where the result is too large."""
        return self.volume / self.true_volume - 1 if self.true_volume else math.nan


def dice(found: Array, true: Array) -> float:
    """Of two boolean regions; 1 where both are empty."""
    sizes = np.count_nonzero(found) + np.count_nonzero(true)
    return float(2 * np.count_nonzero(found & true) / sizes) if sizes else 1.0


def agreement(found: Array, true: Array, grid: Image) -> Agreement:
    """Compare two boolean regions on the voxels of `grid`."""
    distances = np.array([math.nan])
    if found.any() and true.any():
        from scipy.spatial import KDTree

        ours, theirs = _edge_points(found, grid), _edge_points(true, grid)
        distances = np.concatenate([KDTree(theirs).query(ours)[0], KDTree(ours).query(theirs)[0]])
    return Agreement(
        dice=dice(found, true),
        mean_distance=float(distances.mean()),
        hausdorff95=float(np.percentile(distances, 95)),
        hausdorff=float(distances.max()),
        volume=int(np.count_nonzero(found)) * voxel_volume(grid),
        true_volume=int(np.count_nonzero(true)) * voxel_volume(grid),
    )


def edge_of(region: Array) -> Array:
    """The voxels of a region that have a face on its outside or on the array's border."""
    inner, core = (slice(1, -1),) * region.ndim, np.zeros_like(region)
    core[inner] = region[inner]
    for axis in range(region.ndim):
        for adjacent in (slice(None, -2), slice(2, None)):
            core[inner] &= region[(*inner[:axis], adjacent, *inner[axis + 1 :])]
    return np.asarray(region & ~core)


def _edge_points(region: Array, grid: Image) -> Array:
    box = bounding_box(region)
    indices = np.argwhere(edge_of(region[box])) + np.array([side.start for side in box])
    return np.asarray(indices @ grid.affine[:3, : region.ndim].T)
