"""Blurring small boxes by their cosine transform. With a matrix for each axis, a stack is one product."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from isofront.arrays import Array

_HALO_WIDTH = 3.0  # Over the core's.
_HALF_GAIN = 2 * math.log(2)  # The square of the frequency, times sigma's, that a Gaussian halves.


class PointSpread:
    """A scanner's blur on a grid of one shape. It is round but for its sigma along each axis, in voxels.

    A Gaussian halves some frequency. The core of this blur halves the same one, and its log gain is the
    Gaussian's to the power exp(`flatness`). Above 0 it keeps low frequencies and cuts high ones, and so
    rings, as resolution modelling does. A share `halo` is wider, for the tails of real scanners.
    """

    def __init__(self, shape: Sequence[int], sigmas: Array, halo: float, flatness: float) -> None:
        self._waves = [_cosines(size) for size in shape]
        squares = np.ix_(*(_squares(size, sigma) for size, sigma in zip(shape, sigmas, strict=True)))
        total, power = sum(squares) + np.float32(1e-9), math.exp(flatness)
        logs = np.log(total / _HALF_GAIN)
        fall = math.log(2) * np.exp(np.minimum(power * logs, 3.5))
        core, wide = np.exp(-fall), np.exp(-np.minimum(_HALO_WIDTH**2 / 2 * total, 25))
        self._gains = core + halo * (wide - core)
        by_power = -(1 - halo) * power * fall * core
        by_square = 2 * by_power / total - halo * _HALO_WIDTH**2 * wide
        self._derivatives = [*(by_square * each for each in squares), wide - core, by_power * logs]

    def blurred(self, stack: Array) -> Array:
        """Float32 images whose last axes have the grid's shape."""
        return self._image(filtered(stack, self._waves) * self._gains)

    def jacobian(self, image: Array) -> Array:
        """(ndim + 2, *shape): the result's derivatives by each log sigma, the halo and the flatness."""
        return self._image(filtered(image, self._waves) * np.array(self._derivatives))

    def _image(self, spectra: Array) -> Array:
        return filtered(spectra, [each.T for each in self._waves])


def filtered(stack: Array, matrices: Sequence[Array]) -> Array:
    """Apply a square matrix along each of the last axes."""
    shape = stack.shape
    for axis, matrix in enumerate(matrices[:-1], start=stack.ndim - len(matrices)):
        stack = matrix @ stack.reshape(-1, shape[axis], math.prod(shape[axis + 1 :]))
    return np.asarray(stack.reshape(-1, shape[-1]) @ matrices[-1].T).reshape(shape)


def blurring(shape: Sequence[int], sigmas: Array) -> list[Array]:
    """A band-limited Gaussian's matrices. Unlike a sampled one, it keeps a width that is below a voxel."""
    gains = (np.exp(-np.minimum(_squares(*each), 40) / 2) for each in zip(shape, sigmas, strict=True))
    return [(_cosines(len(each)).T * each) @ _cosines(len(each)) for each in gains]


def _squares(size: int, sigma: float) -> Array:
    return np.square(sigma * np.pi * np.arange(size) / size, dtype=np.float32)


@cache
def _cosines(size: int) -> Array:
    waves = np.cos(np.pi * np.outer(np.arange(size), np.arange(size) + 0.5) / size)
    return np.asarray(waves / np.linalg.norm(waves, axis=1, keepdims=True), np.float32)
