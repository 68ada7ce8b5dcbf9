"""Intensity classes found with no help: mean shift, then rules that turn its plateaus into classes."""

import operator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from isofront.arrays import Array, Spacing
from isofront.backend.device import filled, to_device_of, to_host
from isofront.backend.threads import in_slabs
from isofront.filters.blocks import Blocks
from isofront.filters.convolution import convolve_along
from isofront.filters.intensity import value_range
from isofront.filters.mean_shift import LEAST_NOISE, bandwidth_for, mean_shift
from isofront.filters.modes import Histogram, thresholds_between
from isofront.filters.smoothing import gaussian

# A bias field multiplies, but an image's zero may lie anywhere. This share of the range below the darkest
# plateau stands in for it, so that an offset changes nothing.
_PEDESTAL = 0.2
_CENTRAL = np.array([-0.5, 0, 0.5], np.float32)
_BIAS_SCALE = 1 / 32
# Anatomy that darkens gradually passes for a bias field, so only a clear gain counts.
_SCATTER_LEFT_BY_BIAS = 0.5


@dataclass(frozen=True, eq=False)
class Clusters:
    """An image divided into at least two classes.

    Attributes
    ----------
    labels : Array
        Uint8, from 0 by rising intensity. Without meaning outside the mask.
    levels : Array
        Each class's mean value, rising.
    """

    labels: Array
    levels: Array


def find_clusters(
    values: Array, spacing: Spacing, noise: float, mask: Array | None = None, *,
    count: int | None = None, shaded: bool = True,
) -> Clusters:  # fmt: skip
    """Divide an image into intensity classes.

    Parameters
    ----------
    values : Array
        Float32, scaled so that most lie in 0..1.
    spacing : Spacing
        In mm.
    noise : float
        The SD of the noise in `values`, which sets the bandwidth.
    mask : Array | None
        The voxels that count.
    count : int | None
        The number of classes. By default, the number of modes.
    shaded : bool
        Whether to look for a bias field, and to divide it out where that makes the classes much tighter.
    """
    noise = max(noise, LEAST_NOISE)
    modes = mean_shift(values, spacing, bandwidth_for(noise), mask)
    plain = _Plateaus.of(modes, mask, noise)
    best = plain
    if shaded:
        even = _Plateaus(_evened_out(plain, spacing), plain.flat, mask, noise)
        if len(even.modes) > 1:
            classes = count or len(even.modes)
            if even.scatter(classes) < _SCATTER_LEFT_BY_BIAS * plain.scatter(classes):
                best = even
    return best.clusters(count)


def quick_clusters(values: Array, spacing: Spacing, noise: float, mask: Array | None, count: int) -> Clusters:
    """The same rules with a Gaussian in place of mean shift: several times quicker, with blunter edges."""
    smooth = gaussian(values, min(15 * noise, 1.5) * min(spacing), spacing)
    return _Plateaus.of(smooth, mask, max(noise, LEAST_NOISE)).clusters(count)


@dataclass(frozen=True, eq=False)
class _Plateaus:
    """Mean shift's output. Only `flat` voxels vote for modes, which leaves out mixed and stray ones."""

    values: Array
    flat: Array
    mask: Array | None
    noise: float

    @classmethod
    def of(cls, values: Array, mask: Array | None, noise: float) -> "_Plateaus":
        return cls(values, _level_voxels(values, bandwidth_for(noise), mask), mask, noise)

    def clusters(self, count: int | None) -> Clusters:
        whole = Histogram.of(self.values, self.mask, *self.span)
        levels = whole.levels(self.modes, count or max(len(self.modes), 2))

        def label(values: Array, labels: Array) -> None:
            for threshold in thresholds_between(levels).tolist():
                labels += values > threshold

        labels = np.zeros(self.values.shape, np.uint8, like=self.values)
        in_slabs(label, self.values, labels)
        return Clusters(labels, levels)

    @cached_property
    def span(self) -> tuple[float, float]:
        low, high = value_range(self.values, None)  # The quicker test, and nearly always enough.
        if not 0 <= low <= high <= 1:
            low, high = value_range(self.values, self._voters)
        return min(low, 0.0), max(high, 1.0)

    @cached_property
    def modes(self) -> Array:
        return self._histogram.modes(self.noise / 2)

    def scatter(self, count: int) -> float:
        return self._histogram.scatter(self._histogram.levels(self.modes, count))

    @cached_property
    def _histogram(self) -> Histogram:
        return Histogram.of(self.values, self._voters, *self.span)

    @cached_property
    def _voters(self) -> Array | None:
        return self.flat if self.flat.any() else None


def _level_voxels(modes: Array, step: float, mask: Array | None) -> Array:
    """The voxels that differ by less than `step` from each neighbour, all of them in the mask."""

    def compare(after: Array, before: Array, alike: Array) -> None:
        np.less(np.abs(after - before), step, out=alike)

    level = filled(modes.shape, True, bool, like=modes)
    for axis in range(modes.ndim):
        along, kept = np.moveaxis(modes, axis, 0), np.moveaxis(level, axis, 0)
        alike = np.empty_like(kept[1:])
        in_slabs(compare, along[1:], along[:-1], alike)
        if mask is not None:
            inside = np.moveaxis(mask, axis, 0)
            alike &= inside[1:] & inside[:-1]
        for side in (kept[1:], kept[:-1]):
            in_slabs(operator.iand, side, alike)
    return level


def _evened_out(plateaus: _Plateaus, spacing: Spacing) -> Array:
    """Divide by the smooth field whose slope is that within the plateaus, so only their steps remain."""
    low, high = plateaus.span
    zero = low - _PEDESTAL * (high - low)
    logs = np.empty_like(plateaus.values)
    in_slabs(lambda values, out: np.log(np.maximum(values, low) - zero, out=out), plateaus.values, logs)
    flat = _level_voxels(plateaus.values, 1.5 * plateaus.noise, plateaus.mask)
    blocks = Blocks(logs.shape, spacing, _BIAS_SCALE * max(np.multiply(logs.shape, spacing).tolist()))
    weights = blocks.smoothed(blocks.sums(flat)) + 0.01 * np.prod(blocks.sides)
    slopes, along = [], np.empty_like(logs)
    for axis, (side, size) in enumerate(zip(blocks.sides, logs.shape, strict=True)):
        in_slabs(operator.imul, convolve_along(logs, _CENTRAL, axis, out=along), flat)
        slopes.append(side * blocks.smoothed(blocks.sums(along)) / weights if size > 1 else 0 * weights)
    del along
    field = _integrated(list(map(to_host, slopes)))
    field -= np.average(field, weights=to_host(weights))
    in_slabs(
        lambda out, shade: np.add(np.exp(out - shade), zero, out=out),
        logs,
        blocks.expanded(to_device_of(logs, field.astype(np.float32))),
    )
    return logs


def _integrated(slopes: list[Array]) -> Array:
    """The field whose differences best match the slopes: Poisson's equation, by cosine transform."""
    shape = slopes[0].shape
    divergence = np.zeros(shape)
    for axis, slope in enumerate(slopes):
        along, total = np.moveaxis(slope, axis, 0), np.moveaxis(divergence, axis, 0)
        between = (along[1:] + along[:-1]) / 2
        total[:-1] += between
        total[1:] -= between
    laplacian = np.asarray(sum(np.ix_(*(2 * np.cos(np.pi * np.arange(n) / n) - 2 for n in shape))))
    laplacian.flat[0] = np.inf
    return np.asarray(fft.idctn(fft.dctn(divergence) / laplacian))
