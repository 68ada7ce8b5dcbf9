"""A bias field: a smooth gain whose log is a spline."""

import math
from dataclasses import dataclass
from functools import cache, reduce

import numpy as np

from isofront.arrays import Array, Spacing
from isofront.backend.device import to_device_of
from isofront.backend.threads import in_slabs

# Coefficients along the longest side, from a tilt to a field with several peaks.
_SIDES = (2, 4, 6, 9, 12)
_MOST_COEFFICIENTS = 220
# Against a coefficient's mean weight in the data: the weights of the bending and of the field itself.
_STIFFNESS, _RIDGE = 4e-3, 1e-5
_LARGEST_LOG_GAIN = 1.5


@dataclass(frozen=True, eq=False)
class Bias:
    """A gain about `zero`, which is in the units of the values that it was fitted to."""

    coefficients: Array
    bases: tuple[Array, ...]
    zero: float

    def gain(self, values: Array) -> Array:
        """The float32 field, on the device of `values`. Its geometric mean over the tissues is about 1."""
        field = to_device_of(values, self.coefficients.reshape([basis.shape[1] for basis in self.bases]))
        for basis in self.bases:
            field = np.tensordot(field, to_device_of(values, basis), (0, 1))
        in_slabs(_to_gains, field)
        return field

    def corrected(self, values: Array) -> Array:
        """The whole image without the field."""
        zero, out = np.float32(self.zero), self.gain(values)
        in_slabs(lambda gain, values: np.add((values - zero) / gain, zero, out=gain), out, values)
        return out

    def gain_at(self, at: Array) -> Array:
        """The field at these flat indices."""
        first, *others = np.unravel_index(at, [len(basis) for basis in self.bases])
        logs = self.bases[0][first] @ self.coefficients.reshape(self.bases[0].shape[1], -1)
        for basis, index in zip(self.bases[1:], others, strict=True):
            count = basis.shape[1]
            logs = np.einsum("vi,vij->vj", basis[index], logs.reshape(len(at), count, logs.shape[1] // count))
        return _to_gains(logs[:, 0])

    def zero_in(self, low: float, high: float) -> float:
        """The zero in the image's own units, given the values that 0 and 1 stand for."""
        zero = low + (high - low) * self.zero
        return 0.0 if abs(zero) < 1e-9 * (high - low) else zero


@dataclass(frozen=True, eq=False)
class Design:
    """A spline's `bases` along each axis, and the (voxels, coefficients) `matrix` of their products."""

    bases: tuple[Array, ...]
    matrix: Array

    @classmethod
    def at(cls, bases: tuple[Array, ...], at: Array) -> "Design":
        """For the voxels at these flat indices."""
        places = np.unravel_index(at, [len(basis) for basis in bases])
        rows = [basis[index] for basis, index in zip(bases, places, strict=True)]
        return cls(bases, reduce(lambda a, b: np.einsum("vi,vj->vij", a, b).reshape(len(a), -1), rows))

    def fitted(self, weights: Array, weighted_values: Array, prior: float = 0.0) -> Array:
        """Float32 coefficients by least squares. Where there are no data, the field goes straight on.

        `prior` is more stiffness, in the weights' units, for the finest spline. It counts where data are few.
        """
        scaled = self.matrix * np.sqrt(weights).astype(np.float32)[:, None]
        gram, counts = (scaled.T @ scaled).astype(float), tuple(basis.shape[1] for basis in self.bases)
        prior *= (
            max(counts) / _SIDES[-1]
        ) ** 4  # For one curvature, coarser splines have larger differences.
        gram += (np.trace(gram) / len(gram) + prior + 1e-12) * _penalty(counts)
        return np.linalg.solve(gram, weighted_values.astype(np.float32) @ self.matrix).astype(np.float32)


def spline_scales(shape: tuple[int, ...], spacing: Spacing) -> list[tuple[Array, ...]]:
    """From coarse to fine, the (voxels, coefficients) basis along each axis."""
    sides = np.multiply(shape, spacing)
    counts = [np.clip(np.rint(most * sides / sides.max()), 2, shape).astype(int).tolist() for most in _SIDES]
    return [tuple(map(_basis, shape, each)) for each in counts if math.prod(each) <= _MOST_COEFFICIENTS]


def _basis(size: int, count: int) -> Array:
    """Cubic B-splines, or Bernstein polynomials where there are too few. They sum to 1."""
    places, ranks = np.linspace(0, 1, size)[:, None], np.arange(count)
    if count <= 4:
        basis = [math.comb(count - 1, k) for k in range(count)] * places**ranks * (1 - places) ** ranks[::-1]
    else:
        offsets = np.abs(places * (count - 3) + 1 - ranks)
        basis = (np.maximum(2 - offsets, 0) ** 3 - 4 * np.maximum(1 - offsets, 0) ** 3) / 6
    # Products of tiny values would be subnormal numbers, which are slow.
    return np.asarray(basis * (basis > 1e-5), np.float32)


@cache
def _penalty(counts: tuple[int, ...]) -> Array:
    """The quadratic form of the coefficients' second differences, on which a linear ramp costs nothing."""
    size = math.prod(counts)
    units, penalty = np.eye(size).reshape(*counts, size), _RIDGE * np.eye(size)
    for one, other in np.ndindex(len(counts), len(counts)):
        bends = np.diff(np.diff(units, axis=one), axis=other).reshape(-1, size)
        penalty += _STIFFNESS * bends.T @ bends
    return penalty


def _to_gains(logs: Array) -> Array:
    np.exp(logs.clip(-_LARGEST_LOG_GAIN, _LARGEST_LOG_GAIN, out=logs), out=logs)
    return logs
