"""The fractions of a class that has too few pure voxels to show its level.

Its mixed voxels show the level too, if the boundary is smooth. So each of its regions is fitted, by least
squares on the values as they were measured, as a contrast times a ramp across a smooth boundary.
"""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from isofront.arrays import Array, bounding_box, padded_box
from isofront.backend.device import to_device_of, to_host
from isofront.mixture.purity import OUTSIDE, deep_inside

_SMOOTHING = 0.9  # Of the boundary, in voxels.
# A sharp edge's ramp in voxels, and the weight of that guess against the misfit of one voxel.
_WIDTH, _WIDTH_WEIGHT = 1.1, 0.5
_ROUNDS, _STEPS = 2, 4
_MOST_MISFIT = 1.5  # The residual's SD over that of the surroundings.
_MOST_LOST = 0.02  # The share of a region's voxels that a smooth boundary may leave out.


def refit_small_class(
    fractions: Array, labels: Array, k: int, read: Callable[[Array], Array], depths: list[int]
) -> None:
    """Refit the regions of class k that have an interior and lie in one other class, in place.

    Parameters
    ----------
    fractions : ndarray of float32, shape (classes, ...)
        The mixture's fractions.
    labels : ndarray of uint8
        Class indices, and `OUTSIDE` beyond the mask.
    k : int
        The class.
    read : callable
        Gives (channels, N) values at flat indices, with their noise as it was measured.
    depths : list of int
        How many voxels the mixing reaches from a boundary, along each axis.
    """
    reach, region = max(depths) + 1, to_host(labels == k)
    whole = padded_box(bounding_box(region), [2] * labels.ndim, labels.shape)
    for extent in ndimage.find_objects(
        ndimage.label(ndimage.binary_dilation(region[whole], iterations=2))[0]
    ):
        extent = tuple(slice(a.start + b.start, a.start + b.stop) for a, b in zip(whole, extent, strict=True))
        box = padded_box(extent, [reach + 2] * labels.ndim, labels.shape)
        own, part = to_host(labels[box]), to_host(fractions[(slice(None), *box)])
        near = ndimage.binary_dilation(own == k, iterations=reach)
        around, interior = np.unique(own[near & (own != k)]), deep_inside(own, depths) & (own == k)
        if len(around) != 1 or around[0] == OUTSIDE or not interior.any():
            continue
        outer = (own == around[0]) & ~near & (part[around[0]] > 0.9)
        if not outer.any():
            continue
        values = read(np.ravel_multi_index(tuple(np.mgrid[box]), labels.shape).ravel())
        values -= np.median(values[:, outer.ravel()], axis=1, keepdims=True)
        contrast = values[:, interior.ravel()].mean(axis=1)
        values = (contrast @ values / (contrast @ contrast + 1e-12)).reshape(own.shape)
        fitted, residual = _fitted(values, part[k], near)
        is_smooth = np.mean(fitted[own == k] == 0) < _MOST_LOST
        if is_smooth and residual[near].std() < _MOST_MISFIT * values[outer].std() + 0.02:
            both = part[k] + part[around[0]]
            part[k], part[around[0]] = (
                np.where(near, each * both, part[j]) for j, each in ((k, fitted), (around[0], 1 - fitted))
            )
            fractions[(slice(None), *box)] = to_device_of(fractions, part)


def _fitted(values: Array, start: Array, near: Array) -> tuple[Array, Array]:
    """The fractions and the residual, where the surroundings are 0 and the region is about 1."""
    contrast, width = 1.0, _WIDTH
    for _ in range(_ROUNDS):
        # A single Gaussian would shrink whatever is curved.
        smooth = ndimage.gaussian_filter(start, _SMOOTHING)
        slope = np.linalg.norm(np.gradient(smooth), axis=0).clip(0.02)
        depth = (2 * smooth - ndimage.gaussian_filter(start, _SMOOTHING * 2**0.5) - 0.5) / slope
        for _ in range(_STEPS):
            fitted = np.clip(0.5 + depth / width, 0, 1) * near
            by_depth = contrast * ((fitted > 0) & (fitted < 1)) / width
            jacobian = np.array([fitted, by_depth, -by_depth * depth / width])[:, near]
            pull = jacobian @ (values - contrast * fitted)[near] - [0, 0, _WIDTH_WEIGHT * (width - _WIDTH)]
            step = np.linalg.solve(jacobian @ jacobian.T + np.diag([1e-3, 1e-3, _WIDTH_WEIGHT]), pull)
            contrast, depth, width = contrast + step[0], depth + step[1], max(width + step[2], 0.5)
        fitted = np.clip(0.5 + depth / width, 0, 1) * near
        residual = values / contrast - fitted
        start = fitted + residual * ndimage.binary_dilation((fitted > 0) & (fitted < 1))
    return fitted, residual
