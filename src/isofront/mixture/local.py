"""Class levels that vary in space, for tissues that are uneven in ways that no shared field explains."""

from typing import cast

import numpy as np

from isofront.arrays import Array, Spacing
from isofront.backend.device import beside, to_host, values_at
from isofront.filters.blocks import Blocks
from isofront.filters.intensity import even_sample

# Where a class fills less of the window than this, its level leans on its overall median.
_SCARCE = 1e-3
_LEAD = 0.501
_SCATTER_WEIGHT = 3


class LocalLevels:
    """Each class's mean and variance within a Gaussian window of `sigma` mm, from its boolean `cores`."""

    def __init__(self, values: Array, cores: list[Array], spacing: Spacing, sigma: float) -> None:
        self._values, self._cores = values, cores
        self._blocks = Blocks(values.shape[1:], spacing, sigma, blocks_a_sigma=0.9)
        self._samples = [even_sample(core, 2000) for core in cores]
        self._sizes = [self._blocks.sums(core) for core in cores]
        self._means = [[self._coarse_mean(k, channel) for channel in values] for k in range(len(cores))]

    def misfits(self) -> Array:
        """(K, *shape) squared distances from each voxel to each class's level there."""
        misfits = np.zeros((len(self._cores), *self._values.shape[1:]), np.float32, like=self._values)
        for misfit, means in zip(misfits, self._means, strict=True):
            for channel, mean in zip(self._values, means, strict=True):
                offset = self._blocks.expanded(mean)
                offset -= channel
                misfit += np.square(offset, out=offset)
        return misfits

    def unmix(self, fractions: Array, at: Array, own: Array, other: Array) -> None:
        """Refine fractions, in place, at flat indices where class `own` leads and `other` is nearest.

        A voxel's place between the two local levels measures its mix. That replaces the given fractions as
        far as the local contrast stands above the classes' local scatter. Uneven levels would bias
        the volumes, so unless they are well trusted, a class gains across a boundary only what it gives.
        """
        place = np.unravel_index(at, fractions.shape[1:])
        cell = tuple(index // side for index, side in zip(place, self._blocks.sides, strict=True))
        means = np.stack([np.stack(each) for each in self._means])
        squares = np.square(self._values).sum(axis=0)
        variances = np.stack([self._coarse_mean(k, squares) for k in range(len(means))])
        variances -= np.square(means).sum(axis=1)
        near, far = (np.moveaxis(means, 1, -1)[(k, *cell)] for k in (own, other))
        contrast = np.square(far - near).sum(axis=1) + 1e-9
        foreign = np.sum((np.moveaxis(self._values, 0, -1)[place] - near) * (far - near), axis=1) / contrast
        foreign = np.clip(foreign, 0, 1 - _LEAD)
        scatter = np.maximum(variances[(own, *cell)] + variances[(other, *cell)], 0)
        trust = contrast / (contrast + _SCATTER_WEIGHT * scatter)
        flat = fractions.reshape(len(fractions), -1)
        matched = beside(at, _balance(trust * (foreign - flat[other, at]), own, other, len(flat)))[own, other]
        trust *= matched + (1 - matched) * trust**2
        flat[:, at] *= 1 - trust
        flat[own, at] += trust * (1 - foreign)
        flat[other, at] += trust * foreign

    def _coarse_mean(self, k: int, field: Array) -> Array:
        blocks, sizes = self._blocks, self._sizes[k]
        totals, scarce = blocks.sums(field * self._cores[k]), _SCARCE * np.prod(blocks.sides)
        overall = np.median(values_at(field, self._samples[k])) if self._samples[k].size else 0.0
        mean = (blocks.smoothed(totals) + scarce * overall) / (blocks.smoothed(sizes) + scarce)
        return cast(Array, mean.astype(np.float32))


def _balance(gifts: Array, own: Array, other: Array, classes: int) -> Array:
    """For each pair of classes, the share of the first one's gifts that the boundary's far side matches."""
    # On the host, since a GPU would sum them in an order that changes from run to run.
    pairs = to_host(own.astype(np.int32) * classes + other)
    totals = np.bincount(pairs, to_host(gifts), classes**2).reshape(classes, classes)
    return np.clip(np.divide(totals.T, totals, out=np.ones(totals.shape), where=totals != 0), 0, 1)
