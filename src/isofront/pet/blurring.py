"""Separable filters on small boxes, as one matrix for each axis, so that a stack of images is one product."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from isofront.arrays import Array

_HALO_WIDTH = 4.0  # Over the core's.


def filtered(stack: Array, matrices: Sequence[Array]) -> Array:
    """Apply a square matrix along each of the last axes."""
    shape = stack.shape
    for axis, matrix in enumerate(matrices[:-1], start=stack.ndim - len(matrices)):
        stack = matrix @ stack.reshape(-1, shape[axis], math.prod(shape[axis + 1 :]))
    return np.asarray(stack.reshape(-1, shape[-1]) @ matrices[-1].T).reshape(shape)


def blurring(shape: Sequence[int], sigmas: Array, halo: float = 0.0) -> list[Array]:
    """A band-limited Gaussian, in voxels. Unlike a sampled one, it keeps its width below a voxel.

    Along each axis, the share `halo` of it is wider, and `sigmas` are the weighted means of both widths.
    A negative share rings.
    """
    return [_matrix(_gains(size, sigma, halo)[0]) for size, sigma in zip(shape, sigmas, strict=True)]


def blur_jacobian(image: Array, sigmas: Array, halo: float) -> Array:
    """(ndim + 1, *shape): the derivatives of the blurred image by each log sigma, then by the halo."""
    plain = blurring(image.shape, sigmas, halo)
    jacobian = np.zeros((image.ndim + 1, *image.shape), np.float32)
    for axis, size in enumerate(image.shape):
        for row, gains in zip((axis, -1), _gains(size, sigmas[axis], halo)[1:], strict=True):
            jacobian[row] += filtered(image, [*plain[:axis], _matrix(gains), *plain[axis + 1 :]])
    return jacobian


def _gains(size: int, sigma: float, halo: float) -> tuple[Array, Array, Array]:
    """At each frequency: the gain, and its derivatives by the log sigma and by the halo."""
    stretch = 1 + halo * (_HALO_WIDTH - 1)
    squares = (sigma / stretch * np.pi * np.arange(size) / size) ** 2
    core, wide = np.exp(-np.minimum([squares, _HALO_WIDTH**2 * squares], 40) / 2)
    by_sigma = -squares * ((1 - halo) * core + halo * _HALO_WIDTH**2 * wide)
    return core + halo * (wide - core), by_sigma, wide - core - by_sigma * (_HALO_WIDTH - 1) / stretch


def _matrix(gains: Array) -> Array:
    waves = _cosines(len(gains))
    return np.asarray((waves.T * gains) @ waves, np.float32)


@cache
def _cosines(size: int) -> Array:
    waves = np.cos(np.pi * np.outer(np.arange(size), np.arange(size) + 0.5) / size)
    return np.asarray(waves / np.linalg.norm(waves, axis=1, keepdims=True))
