"""The bias field: a smooth gain that all tissues share.

Within a pure class, log(value − zero) = log gain + the class's level. The gain is a sum of Gaussian bumps,
fitted to a sample of pure voxels. Anatomy also makes a class vary smoothly, but it does not vary the other
classes in step. So the field's scale is the one at which each class is best predicted from the others, and
where none predicts them, there is no field.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from isofront.arrays import Array, Spacing
from isofront.backend.device import beside, values_at
from isofront.backend.threads import in_slabs

# Bumps along the longest side, from a tilt to shading with several peaks.
_BUMPS = (2, 4, 6, 9, 12)
_MOST_COEFFICIENTS = 150
# Where the zero may lie, in ranges below the darkest value, for an image with an unknown offset.
_ZEROS = (-0.05, -0.2, -0.5, -1.5, -5.0)
_RIDGE = 1e-3
_CLEARLY_BETTER = 0.95
_LEAST_CLASS_SAMPLE = 30
_LARGEST_LOG_GAIN = 1.5


@dataclass(frozen=True, eq=False)
class Bias:
    """A gain about `zero`, which is in the units of the values that it was fitted to."""

    coefficients: Array
    bases: tuple[Array, ...]
    zero: float

    def gain(self, values: Array) -> Array:
        """The float32 field, beside `values`. Its geometric mean over the fitted voxels is about 1."""
        field = beside(values, self.coefficients.astype(np.float32))
        for basis in self.bases:
            field = np.tensordot(field, beside(values, basis.astype(np.float32)), (0, 1))
        in_slabs(lambda logs: np.exp(logs.clip(-_LARGEST_LOG_GAIN, _LARGEST_LOG_GAIN), out=logs), field)
        return field

    def corrected(self, values: Array) -> Array:
        zero, out = np.float32(self.zero), self.gain(values)
        in_slabs(lambda gain, values: np.add((values - zero) / gain, zero, out=gain), out, values)
        return out


def fit_bias(
    values: Array, voxels: list[Array], spacing: Spacing, true_zero: float, most_left: float
) -> Bias | None:
    """Fit a field to one channel in 0..1.

    Args:
        values: The uncorrected image.
        voxels: For each class, the flat indices of a sample of its pure voxels.
        spacing: In mm.
        true_zero: Where 0 in the image's own units lies. It is kept unless another zero fits clearly better.
        most_left: The largest share of its variance that a class may keep when the others correct it.
    """
    voxels = [each for each in voxels if len(each) >= _LEAST_CLASS_SAMPLE]
    if len(voxels) < 2:
        return None
    samples = [values_at(values, each).astype(float) for each in voxels]
    places = [np.unravel_index(each, values.shape) for each in voxels]
    zeros = (
        [true_zero, *_ZEROS] if true_zero < min(np.median(each) for each in samples) - 0.02 else list(_ZEROS)
    )
    best: tuple[float, Bias | None] = (1.0, None)
    for bumps in _BUMPS:
        bases = _bases(values.shape, spacing, bumps)
        if np.prod([basis.shape[1] for basis in bases]) > _MOST_COEFFICIENTS:
            break
        (left, overall), bias = _fit_at_scale(
            samples, [_design(bases, place) for place in places], bases, zeros
        )
        if left < most_left and overall < _CLEARLY_BETTER * best[0]:
            best = overall, bias
    return best[1]


def _fit_at_scale(
    samples: list[Array], designs: list[Array], bases: tuple[Array, ...], zeros: list[float]
) -> tuple[tuple[float, float], Bias]:
    """The shares of variance that are left (see `_Fit.shares_left`), and the field from all classes."""
    weights = [_typical(sample) for sample in samples]
    means = [weight @ design / weight.sum() for weight, design in zip(weights, designs, strict=True)]
    designs = [design - mean for design, mean in zip(designs, means, strict=True)]
    grams = np.array([(design.T * weight) @ design for weight, design in zip(weights, designs, strict=True)])
    fits = [_Fit(samples, weights, designs, grams, zero) for zero in zeros]
    errors = [fit.error() * (_CLEARLY_BETTER if index == 0 else 1) for index, fit in enumerate(fits)]
    fit = fits[int(np.argmin(errors))]
    coefficients = fit.solve()
    # The bumps sum to 1, so a shift of every coefficient shifts the field.
    coefficients -= np.average(means, axis=0, weights=list(map(len, samples))) @ coefficients
    return fit.shares_left(), Bias(coefficients.reshape([basis.shape[1] for basis in bases]), bases, fit.zero)


class _Fit:
    """The normal equations of each class for one zero, in units of the values so that zeros compare."""

    def __init__(
        self, samples: list[Array], weights: list[Array], designs: list[Array], grams: Array, zero: float
    ) -> None:
        self.zero = zero
        heights = np.array([np.median(sample) - zero for sample in samples])
        moments, squares = [], []
        for sample, weight, design, height in zip(samples, weights, designs, heights, strict=True):
            logs = np.log(np.maximum(sample - zero, 0.1 * height))
            logs -= np.average(logs, weights=weight)
            moments.append(height**2 * (weight * logs) @ design)
            squares.append(height**2 * weight @ logs**2)
        self._grams, self._moments = grams * heights[:, None, None] ** 2, np.array(moments)
        self._squares = np.array(squares) + 1e-12
        # An even class says more about the field than a varied one.
        self._trust = 1 / (self._squares / list(map(len, samples)) + 1e-5)

    def solve(self, without: int | None = None) -> Array:
        used = np.arange(len(self._grams)) != without
        gram = np.tensordot(self._trust * used, self._grams, 1)
        ridge = (_RIDGE * np.trace(gram) / len(gram) + 1e-12) * np.eye(len(gram))
        return np.asarray(np.linalg.solve(gram + ridge, (self._trust * used) @ self._moments))

    def error(self) -> float:
        return float(self._trust @ self._errors(self.solve()))

    def shares_left(self) -> tuple[float, float]:
        """The share of their variance that classes keep when left out, and the same over all classes.

        The class that says most about the field is never left out, for the others may not cover it.
        """
        spans = np.trace(self._grams, axis1=1, axis2=2) * self._trust
        others = [k for k in range(len(spans)) if k != spans.argmax()]
        shares = [self._errors(self.solve(k))[k] / self._squares[k] for k in others]
        left = float(np.average(shares, weights=spans[others] + 1e-12))
        own = float((self._errors(self.solve()) / self._squares)[spans.argmax()])
        return left, left + (own - left) * float(spans.max() / (spans.sum() + 1e-12))

    def _errors(self, coefficients: Array) -> Array:
        return np.asarray(self._squares + (self._grams @ coefficients - 2 * self._moments) @ coefficients)


def _typical(sample: Array) -> Array:
    """Weights that discount values far from their class, such as vessels and mislabelled voxels."""
    offsets = np.abs(sample - np.median(sample))
    return np.asarray(1 / (1 + (offsets / (6 * np.median(offsets) + 1e-3)) ** 4))


def _bases(shape: tuple[int, ...], spacing: Spacing, bumps: int) -> tuple[Array, ...]:
    """For each axis, (voxels, bumps) Gaussians that sum to 1."""
    sides = np.multiply(shape, spacing)
    bases = []
    for size, side in zip(shape, sides, strict=True):
        count = min(max(round(bumps * side / sides.max()), 2), size)
        offsets = np.linspace(-0.25, count - 0.75, size)[:, None] - np.arange(count)
        basis = np.exp(-0.5 * offsets**2)
        bases.append(basis / basis.sum(axis=1, keepdims=True))
    return tuple(bases)


def _design(bases: tuple[Array, ...], place: tuple[Array, ...]) -> Array:
    rows = [basis[index] for basis, index in zip(bases, place, strict=True)]
    return reduce(lambda a, b: (a[:, :, None] * b[:, None, :]).reshape(len(a), -1), rows)
