"""The image as the energy sees it: scaled, denoised, and divided by its bias field b."""

from dataclasses import replace

import numpy as np

from isofront.arrays import Array, bounding_box, whole_box
from isofront.backend.device import channels_at, filled, in_c_order, problem_to_device, to_host, values_at
from isofront.filters.intensity import (
    even_sample,
    mask_sample,
    noise_level,
    partners_of,
    principal_channels,
    scale,
)
from isofront.filters.pooling import pooled
from isofront.filters.stabilising import Stabiliser
from isofront.mixture.bias_field import Bias
from isofront.mixture.bias_search import find_bias
from isofront.mixture.bins import MOST_CHANNELS, Binned
from isofront.mixture.levels import pair_noise
from isofront.mixture.purity import off_ramps
from isofront.models.npmm.constants import DENSITY_SAMPLE, NOISE_LAG, RAMP_SDS, RANGE_MARGIN
from isofront.problem import Problem


class Intensities:
    """A problem within its mask's box, on its device.

    Attributes:
        raw: The channels in 0..1. Of more than three, it keeps the first and the main components of the rest.
        binned: Those without their bias, and without their noise if the model asks.
        denoised: The same, after non-local means even where the model wants none.
        pure: The voxels that are not on a ramp, and so are not mixed.
        spreads: The least SD that a tissue has in each denoised, `evened` channel, correlated noise included.
        raw_noise: Each channel's noise SD before denoising. `noise` is the white noise that is left.
        ranges: For each of the image's channels, the values that 0 and 1 stand for.
        biases: Each of those channels' field, or None.
    """

    def __init__(self, problem: Problem, *, pooling: bool, bias_field: bool) -> None:
        self.box = whole_box(problem.shape) if problem.mask is None else bounding_box(problem.mask)
        self.problem = problem_to_device(problem.crop(self.box))
        self.spacing, self.shape = self.problem.spacing, self.problem.shape
        self.mask = mask = None if self.problem.mask is None else in_c_order(self.problem.mask)
        voxels = DENSITY_SAMPLE if len(self.shape) == 2 else np.prod(self.shape) // 100
        self.sample_size = int(np.clip(voxels, DENSITY_SAMPLE // 8, DENSITY_SAMPLE))
        self.sample = mask_sample(mask, self.shape, 2 * self.sample_size)
        scaled = scale(self.problem, RANGE_MARGIN)
        self.ranges = list(zip(scaled.lows, scaled.highs, strict=True))
        self.raw = principal_channels(scaled.values, self.sample, MOST_CHANNELS)
        self.raw_noise = [noise_level(channel, mask) for channel in self.raw]
        single = len(self.ranges) == 1
        self._stabiliser = Stabiliser.of(self.raw[0], mask, self._true_zero(0)) if single else None
        even = self.evened(self.raw)
        even_noise = np.array(
            [noise_level(each, mask) for each in even] if self._stabiliser else self.raw_noise
        )
        self.denoised = self.restored(pooled(even, even_noise.tolist(), mask))
        del even
        self.biases: list[Bias | None] = [None] * len(self.ranges)
        if bias_field and len(self.ranges) <= MOST_CHANNELS:  # Components have no gain of their own.
            self.biases = [self._find_bias(channel) for channel in range(len(self.ranges))]
        self._correct(self.denoised)
        self.binned = Binned.of(self.denoised if pooling else self._correct(self.raw.copy()))
        self.noise = [noise_level(channel, mask) for channel in self.binned.values]
        self._find_pure(even_noise, even_noise)
        if (self.spreads > even_noise).any():  # Correlated noise is larger than it seems between neighbours.
            self._find_pure(np.maximum(self.spreads, even_noise), even_noise)

    def evened(self, values: Array) -> Array:
        """On a scale where the noise does not grow with the intensity. `restored` undoes it."""
        return self._stabiliser.even(values) if self._stabiliser else values

    def restored(self, values: Array) -> Array:
        return self._stabiliser.restored(values) if self._stabiliser else values

    def measured(self, at: Array) -> Array:
        """(channels, N) values at flat indices, without their bias but with all of their noise."""
        pairs = zip(channels_at(self.raw, at), self.biases, strict=False)
        return np.array([values if bias is None else bias.corrected_at(values, at) for values, bias in pairs])

    def bias_fields(self) -> tuple[Array | None, tuple[float, ...]]:
        """Every channel's gain, and its zero in the image's units; or nothing, where no channel has one."""
        if not any(self.biases):
            return None, ()
        gains, zeros = filled((len(self.biases), *self.shape), 1, np.float32, like=self.binned.index), []
        for gain, bias, (low, high) in zip(gains, self.biases, self.ranges, strict=True):
            zeros.append(bias.zero_in(low, high) if bias else 0.0)
            if bias:
                gain[...] = bias.gain(gains)
        return to_host(gains), tuple(zeros)

    def forget_values(self) -> None:
        """Keep only each voxel's bin, so that the fractions do not add to the peak of memory."""
        self.raw = self.denoised = self.pure = np.empty(0)
        self.binned = replace(self.binned, values=self.raw)

    def without_trend(self) -> Array:
        """`denoised`, less any smooth trend of its main tissue that is not a bias field."""
        trend = None if any(self.biases) or len(self.ranges) > 1 else self._find_bias(0, shared=False)
        return self.denoised if trend is None else trend.corrected(self.denoised[0]).clip(0, 1)[None]

    def _true_zero(self, channel: int) -> float:
        low, high = self.ranges[channel]
        return -low / (high - low)

    def _find_bias(self, channel: int, *, shared: bool = True) -> Bias | None:
        values = self.denoised[channel]
        bias = find_bias(values, self.mask, self.spacing, self._true_zero(channel), shared=shared)
        if bias is None or self.problem.seeds is None:
            return bias
        # A wide ramp between two tissues can pass for a field, but removing it makes their seeds alike.
        at = even_sample(self.problem.seeds > 0)
        classes, seeded = values_at(in_c_order(self.problem.seeds), at), values_at(values, at)
        before, after = (_variance_between(each, classes) for each in (seeded, bias.corrected_at(seeded, at)))
        return bias if after >= 0.9 * before else None

    def _find_pure(self, noise: Array, white_noise: Array) -> None:
        values = self.evened(self.denoised)
        self.pure = off_ramps(values, RAMP_SDS * noise + 1e-3, self.mask)
        at = self.sample[values_at(self.pure, self.sample)]
        pairs = channels_at(values, partners_of(at, NOISE_LAG, self.shape, self.pure))
        self.spreads = np.maximum([pair_noise(*each) for each in pairs], white_noise / 2)

    def _correct(self, values: Array) -> Array:
        for channel, bias in zip(values, self.biases, strict=False):
            if bias:
                np.clip(bias.corrected(channel), 0, 1, out=channel)
        return values


def _variance_between(values: Array, classes: Array) -> float:
    """The share of the values' variance that their classes explain."""
    index = np.unique(classes, return_inverse=True)[1]
    means = np.bincount(index, values) / np.bincount(index)
    return float(means[index].var() / (values.var() + 1e-12))
