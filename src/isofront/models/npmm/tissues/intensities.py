"""The image as the energy sees it: scaled, denoised, and divided by its bias field b."""

from dataclasses import replace

import numpy as np

from isofront.arrays import Array, bounding_box, whole_box
from isofront.backend.device import channels_at, filled, in_c_order, problem_to_device, to_host, values_at
from isofront.filters.intensity import (
    mask_sample,
    noise_level,
    partners_of,
    principal_channels,
    scale,
    value_range,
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
        even_noise = self._measure_noise()
        self.denoised = self.restored(pooled(self.evened(self.raw), even_noise.tolist(), mask))
        self.biases: list[Bias | None] = [None] * len(self.ranges)
        if bias_field and len(self.ranges) <= MOST_CHANNELS:  # Components have no gain of their own.
            self.biases = [
                find_bias(each, mask, self.spacing, self._true_zero(k))
                for k, each in enumerate(self.denoised)
            ]
        if any(self.biases):
            self._remove_biases()
            even_noise = self._measure_noise() if self._stabiliser else np.array(self.raw_noise)
        self.binned = Binned.of(self.denoised if pooling else self.corrected_raw())
        self.noise = [noise_level(channel, mask) for channel in self.binned.values]
        values = self.evened(self.denoised)
        self.pure = off_ramps(values, RAMP_SDS * even_noise + 1e-3, mask)
        at = self.sample[values_at(self.pure, self.sample)]
        pairs = channels_at(values, partners_of(at, NOISE_LAG, self.shape, self.pure))
        self.spreads = np.maximum([pair_noise(*each) for each in pairs], even_noise / 2)

    def evened(self, values: Array) -> Array:
        """On a scale where the noise does not grow with the intensity. `restored` undoes it."""
        return self._stabiliser.even(values) if self._stabiliser else values

    def restored(self, values: Array) -> Array:
        return self._stabiliser.restored(values) if self._stabiliser else values

    def measured(self, at: Array) -> tuple[Array, Array]:
        """(channels, N) values at flat indices, with all their noise; and the gains divided out of them."""
        values = channels_at(self.raw, at)
        gains = np.ones_like(values)
        for channel, gain, bias in zip(values, gains, self.biases, strict=False):
            if bias:
                gain[:] = bias.gain_at(at)
                channel[:] = bias.zero + (channel - bias.zero) / gain
        return values, gains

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

    def _true_zero(self, channel: int) -> float:
        low, high = self.ranges[channel]
        return -low / (high - low)

    def _measure_noise(self) -> Array:
        """Set `raw_noise` and the scale that evens it, and return its SDs on that scale."""
        raw, mask = self.raw, self.mask
        self.raw_noise = [noise_level(channel, mask) for channel in raw]
        self._stabiliser = Stabiliser.of(raw[0], mask, self._true_zero(0)) if len(self.ranges) == 1 else None
        return np.array([noise_level(self.evened(raw[0]), mask)] if self._stabiliser else self.raw_noise)

    def _remove_biases(self) -> None:
        """Correct `denoised`. That can take a tissue beyond 0..1, so the scale widens to hold it."""
        for channel, bias in enumerate(self.biases):
            if bias:
                corrected, (low, high) = bias.corrected(self.denoised[channel]), self.ranges[channel]
                least, most = value_range(corrected, self.mask)
                least, most = float(np.clip(least, -0.3, 0)), float(np.clip(most, 1, 1.3))
                span = most - least
                for values, out in ((corrected, self.denoised[channel]), (self.raw[channel],) * 2):
                    np.subtract(values, np.float32(least), out=out)
                    out *= np.float32(1 / span)
                    np.clip(out, 0, 1, out=out)
                self.ranges[channel] = low + least * (high - low), low + most * (high - low)
                self.raw_noise[channel] /= span
                self.biases[channel] = replace(bias, zero=(bias.zero - least) / span)

    def corrected_raw(self) -> Array:
        """`raw` without its bias."""
        channels = zip(self.raw, self.biases, strict=False)
        return np.stack([bias.corrected(each).clip(0, 1) if bias else each for each, bias in channels])
