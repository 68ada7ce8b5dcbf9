"""Fractions from a front's place within each voxel."""

import numpy as np

from isofront.arrays import Array, Spacing


def coverage(phi: Array, spacing: Spacing) -> Array:
    """The share of each voxel inside a front that is taken to be flat across it."""
    coverage = (phi < 0).astype(np.float32)
    near = np.unravel_index(np.flatnonzero(np.abs(phi) < max(spacing) / 2), phi.shape)
    squares = np.zeros(len(near[0]), np.float32, like=phi)
    for axis, size in enumerate(phi.shape):
        before, after = (
            (*near[:axis], (near[axis] + by).clip(0, size - 1), *near[axis + 1 :]) for by in (-1, 1)
        )
        squares += (phi[after] - phi[before]) ** 2
    width = np.clip(np.sqrt(squares) / 2, min(spacing) / 2, max(spacing))
    coverage[near] = np.clip(0.5 - phi[near] / width, 0, 1)
    return coverage
