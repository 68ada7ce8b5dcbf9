"""Fractions from a front's place within each voxel."""

import numpy as np

from isofront.arrays import Array, Spacing, places_of
from isofront.backend.threads import in_slabs


def coverage(phi: Array, spacing: Spacing, out: Array) -> None:
    """Fill `out` with the share of each voxel inside a front that is taken to be flat across it."""

    def sort(phi: Array, out: Array, is_near: Array) -> None:
        out[...] = phi < 0
        np.less(np.abs(phi), max(spacing) / 2, out=is_near)

    is_near = np.empty(phi.shape, bool, like=phi)
    in_slabs(sort, phi, out, is_near)
    near = places_of(is_near)
    squares = np.zeros(len(near[0]), np.float32, like=phi)
    for axis, size in enumerate(phi.shape):
        before, after = (
            (*near[:axis], (near[axis] + by).clip(0, size - 1), *near[axis + 1 :]) for by in (-1, 1)
        )
        squares += (phi[after] - phi[before]) ** 2
    width = np.clip(np.sqrt(squares) / 2, min(spacing) / 2, max(spacing))
    out[near] = np.clip(0.5 - phi[near] / width, 0, 1)
