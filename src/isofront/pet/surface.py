"""A smooth closed surface, and the share of each voxel that it holds."""

import math
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np

from isofront.arrays import Array


@dataclass(frozen=True, eq=False)
class Surface:
    """An ellipsoid whose log radius varies with direction, as a sum of harmonics.

    Attributes
    ----------
    centre : Array
        In voxel indices.
    frame : Array
        Takes offsets from the centre to a space where the ellipsoid is the unit ball.
    degree : int
        Of the last harmonics.
    weights : Array
        One for each harmonic.
    """

    centre: Array
    frame: Array
    degree: int
    weights: Array

    @classmethod
    def like(cls, fractions: Array, degree: int) -> "Surface":
        """The ellipsoid with the centre, proportions and volume of these fractions."""
        ndim, places = fractions.ndim, np.argwhere(fractions)
        shares = fractions[fractions > 0].astype(float)
        centre = shares @ places / shares.sum()
        offsets = places - centre
        spreads, axes = np.linalg.eigh((offsets.T * shares) @ offsets / shares.sum() + 0.01 * np.eye(ndim))
        radii = np.sqrt(spreads)
        radii *= ball_radius(shares.sum() / radii.prod(), ndim)
        return cls(centre, (axes / radii) @ axes.T, degree, np.zeros(len(harmonic_degrees(ndim, degree))))

    def unbinned(self, factors: Array) -> "Surface":
        """The same surface on a grid that is finer by these factors."""
        return replace(self, centre=(self.centre + 0.5) * factors - 0.5, frame=self.frame / factors)


class Raster:
    """Draws a surface on a grid, for any weights."""

    def __init__(self, surface: Surface, shape: tuple[int, ...]) -> None:
        offsets = np.indices(shape).reshape(len(shape), -1) - surface.centre[:, None] + 1e-6
        places = (surface.frame @ offsets).astype(np.float32)
        radii = np.sqrt(np.sum(places**2, axis=0))
        directions = places / radii
        # A ramp of this width has the variance of the voxel's own extent along the normal.
        widths = np.sqrt(np.sum((surface.frame.T.astype(np.float32) @ directions) ** 2, axis=0))
        self._shape, self._near = shape, np.flatnonzero(radii < 1.8 + widths)
        self._radii, self._widths = radii[self._near], widths[self._near]
        self._harmonics = harmonics(directions[:, self._near], surface.degree)

    def fractions(self, weights: Array) -> Array:
        drawn = np.zeros(self._shape, np.float32)
        drawn.ravel()[self._near] = np.clip(self._ramp(weights)[0], 0, 1)
        return drawn

    def jacobian(self, weights: Array) -> Array:
        """(weights, *shape): the derivatives of the fractions."""
        ramp, reach = self._ramp(weights)
        cut = np.flatnonzero((ramp > 0) & (ramp < 1))
        drawn = np.zeros((len(weights), math.prod(self._shape)), np.float32)
        drawn[:, self._near[cut]] = self._harmonics[:, cut] * (reach[cut] / self._widths[cut])
        return drawn.reshape(-1, *self._shape)

    def _ramp(self, weights: Array) -> tuple[Array, Array]:
        reach = np.exp(np.minimum(weights.astype(np.float32) @ self._harmonics, 2))
        return 0.5 + (reach - self._radii) / self._widths, reach


def ball_radius(volume: float, ndim: int) -> float:
    return float((volume * math.gamma(ndim / 2 + 1) / math.pi ** (ndim / 2)) ** (1 / ndim))


def harmonics(directions: Array, degree: int) -> Array:
    """(harmonics, N) at (ndim, N) unit vectors: circular or spherical harmonics, each of mean square 1."""
    return np.asarray(_orthonormaliser(len(directions), degree) @ _monomials(directions, degree))


def harmonic_degrees(ndim: int, degree: int) -> Array:
    return np.asarray(np.sum(_powers(ndim, degree), axis=1))


@cache
def _powers(ndim: int, degree: int) -> list[tuple[int, ...]]:
    """On the unit sphere, the other coordinates fix the square of the last."""
    every = product(*[range(degree + 1)] * (ndim - 1), range(2))
    return sorted((powers for powers in every if sum(powers) <= degree), key=sum)


def _monomials(directions: Array, degree: int) -> Array:
    table = np.ones((degree + 1, *directions.shape), directions.dtype)
    for power in range(degree):
        np.multiply(table[power], directions, out=table[power + 1])
    axes = np.arange(len(directions))
    return np.stack([table[powers, axes].prod(axis=0) for powers in _powers(len(directions), degree)])


@cache
def _orthonormaliser(ndim: int, degree: int) -> Array:
    """Gram-Schmidt on the monomials, from their exact means over the sphere."""
    powers = np.array(_powers(ndim, degree))
    sums = powers[:, None] + powers
    gaussian_moments = np.array([math.prod(range(1, n, 2)) * (1 - n % 2) for n in range(2 * degree + 1)])
    radial_moments = np.array([math.prod(range(ndim, ndim + n, 2)) for n in range(2 * degree + 1)])
    products = gaussian_moments[sums].prod(axis=-1) / radial_moments[sums.sum(axis=-1)]
    return np.linalg.inv(np.linalg.cholesky(products)).astype(np.float32)
