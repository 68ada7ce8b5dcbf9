"""How well two label images agree."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from isofront.arrays import Array, bounding_box, enclosing_box, places_of
from isofront.backend.threads import side_by_side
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
        box = enclosing_box(bounding_box(found), bounding_box(true))
        edges = edge_of(found[box]), edge_of(true[box])
        ways = (partial(_distances, *pair, grid.affine[:3, : found.ndim]) for pair in (edges, edges[::-1]))
        distances = np.concatenate(side_by_side(*ways))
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


def _distances(edge: Array, other: Array, steps: Array) -> Array:
    """From each voxel of one edge to the other edge. Most are usually on both, and need no search."""
    from scipy.spatial import KDTree

    apart, targets = (np.transpose(places_of(each)) @ steps.T for each in (edge & ~other, other))
    distances = np.zeros(np.count_nonzero(edge))
    distances[: len(apart)] = KDTree(targets, balanced_tree=False, compact_nodes=False).query(apart)[0]
    return distances
