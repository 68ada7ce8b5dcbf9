"""The part of the image that is solved, laid out for the kernels."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from isofront.arrays import Array, Roi
from isofront.backend.device import beside, channels_at, filled, in_c_order, resident
from isofront.filters.intensity import mask_sample, noise_level, scale
from isofront.filters.pooling import pooled
from isofront.mixture.bins import MOST_CHANNELS
from isofront.mixture.purity import OUTSIDE
from isofront.problem import Problem


class Scene:
    """A box of a problem.

    Attributes:
        problem: The box's own problem, on its device, as are all fields that are made from it.
        values: (channels, *shape) in 0..1, pooled if asked. Of more than three channels, it keeps the first
            and the two main components of the rest.
        raw_noise: Each channel's noise SD before pooling.
        noise: The white noise that is left in `values`.
        ranges: For each of the image's channels, the values that 0 and 1 stand for.
    """

    def __init__(self, problem: Problem, box: Roi, *, pooling: bool) -> None:
        self.box, self.pooled = box, pooling
        self.problem = resident(problem.crop(box))
        self.spacing, self.shape = self.problem.spacing, self.problem.shape
        self.mask = None if self.problem.mask is None else in_c_order(self.problem.mask)
        scaled = scale(self.problem)
        self.ranges = list(zip(scaled.lows, scaled.highs, strict=True))
        self.values = self._few_channels(scaled.values)
        self.noise = self.raw_noise = self._noise_levels()
        if pooling:
            self.values = pooled(self.values, self.raw_noise, self.mask)
            self.noise = self._noise_levels()

    @property
    def sample_size(self) -> int:
        """How many voxels a density is learned from. A cube's NP window costs far more than a square's."""
        return 8_000 if len(self.shape) == 2 else int(np.clip(np.prod(self.shape) // 100, 1_000, 8_000))

    @cached_property
    def sample(self) -> Array:
        """The flat indices of an even sample of the mask."""
        return mask_sample(self.mask, self.shape, self.sample_size * 2)

    def indexed(self, labels: Array | None, numbers: Sequence[int]) -> Array:
        """Class numbers as uint8 indices, with `OUTSIDE` for 0."""
        indices = filled(self.shape, OUTSIDE, np.uint8, like=self.values)
        if labels is not None:
            marked = labels > 0
            indices[marked] = np.searchsorted(beside(labels, numbers), labels[marked])
        return indices

    def masked(self, labels: Array) -> Array:
        if self.mask is not None:
            np.copyto(labels, OUTSIDE, where=~self.mask)
        return labels

    def _noise_levels(self) -> list[float]:
        return [noise_level(channel, self.mask) for channel in self.values]

    def _few_channels(self, values: Array) -> Array:
        if len(values) <= MOST_CHANNELS:
            return values
        rest = values[1:].reshape(len(values) - 1, -1)
        directions = np.linalg.eigh(np.cov(channels_at(rest, self.sample)))[1][:, :-MOST_CHANNELS:-1]
        components = in_c_order(np.einsum("cd,cv->dv", beside(rest, directions.astype(np.float32)), rest))
        for component in components:
            component -= component.min()
            component /= np.maximum(component.max(), 1e-9)
        return np.concatenate([values[:1], components.reshape(-1, *self.shape)])
