"""What an object and its surroundings look like, as learned from a rough region."""

from functools import partial

import numpy as np

from isofront.arrays import Array, Spacing
from isofront.backend.threads import side_by_side
from isofront.filters.intensity import (
    even_sample,
    face_steps,
    mask_sample,
    noise_level,
    principal_channels,
    scale,
    shifted,
)
from isofront.filters.pooling import pooled
from isofront.filters.smoothing import gaussian
from isofront.mixture.bins import MOST_CHANNELS, Binned
from isofront.mixture.density import class_density
from isofront.mixture.mixed import mixed_shares
from isofront.mixture.model import Mixture, fit_mixture
from isofront.mixture.purity import OUTSIDE, Boundaries, deep_inside
from isofront.models.npmm import constants
from isofront.models.npmm.parameters import Parameters
from isofront.prior.encoding import CELLS
from isofront.problem import Problem

_SAMPLE = 1500


class Neighbourhood:
    """A problem that is cropped to one object, with its channels in 0..1.

    Attributes:
        raw: (channels, *shape) values as measured, and `raw_noise` each channel's noise SD.
        binned: The same after any denoising, and `noise` the white noise that is left.
    """

    def __init__(self, problem: Problem, *, pooling: bool) -> None:
        self.spacing, self.device = problem.spacing, problem.device
        self.mask = None if problem.mask is None else np.ascontiguousarray(problem.mask)
        self.raw = principal_channels(
            scale(problem).values, mask_sample(self.mask, problem.shape), MOST_CHANNELS
        )
        self.raw_noise = [noise_level(channel, self.mask) for channel in self.raw]
        self.binned = Binned.of(pooled(self.raw, self.raw_noise, self.mask) if pooling else self.raw)
        self.noise = [noise_level(channel, self.mask) for channel in self.binned.values]


class Appearance:
    """Densities and local levels, learned from the voxels that lie clear of a region's boundary.

    Attributes:
        mixture: Of the object, of its darker and its brighter surroundings, and of their mixes.
        confusion: Bhattacharyya's coefficient of the object's density and the surroundings', from 0 to 1.
        overlap: The same for the even part of the surroundings, into which a front could leak.
        evenness: Near 1 where the object is one level with noise, and near 0 where it varies from place to
            place.
        sharpness: 1 where the edge is no wider than a cell of the network's window, and near 0 where it is
            blurred.
        depths: Along each axis, how many voxels on each side of the boundary are mixed.
        shares: Each voxel's place between the local levels of the surroundings (0) and of the object (1).
        trust: From 0 to 1, how far the contrast between those levels stands above their scatter.
    """

    def __init__(self, image: Neighbourhood, region: Array, side: float, model: Parameters) -> None:
        """`side` is that of the network's window, in mm. Neither the region nor the rest may be empty."""
        self.binned, self._image, self._estimator = image.binned, image, model.density
        labels = region.astype(np.uint8)
        if image.mask is not None:
            labels[~image.mask] = OUTSIDE
        self.depths = depths = np.minimum(
            Boundaries(labels, self.binned.values).depths, deepest_mixing(image.spacing)
        ).tolist()
        deep, near = (
            deep_inside(labels, depths),
            _near(region, constants.SHELL * side / np.array(image.spacing)) & (labels != OUTSIDE),
        )
        core, clear = _most_of(region, deep), _most_of(labels == 0, deep)
        shell = _most_of(clear, near, 0)
        edge = min(depth * step for depth, step in zip(depths, image.spacing, strict=True))
        self.sharpness = min(max(side / CELLS[3], min(image.spacing)) / edge, 1) ** 2
        shares = mixed_shares(model.downsampling, region.ndim, len(image.raw))
        side_by_side(
            partial(self._compare_levels, core, clear, shell, [(depth + 1) / 2 for depth in depths]),
            partial(self._fit_mixture, core, shell, near, shares),
        )

    @property
    def reliability(self) -> float:
        """From 0 to 1, how well two densities that do not vary in space describe the boundary."""
        return (1 - self.overlap) ** 4 * self.evenness * self.sharpness

    def _fit_mixture(self, core: Array, shell: Array, near: Array, shares: Array) -> None:
        first, image = self.binned.values[0], self._image
        darker = shell & (first < np.median(first.ravel()[even_sample(core, _SAMPLE)]))
        regions = [core, darker, shell & ~darker]
        sizes = np.array([np.count_nonzero(each) for each in regions])
        kept = [k for k in range(3) if k == 0 or sizes[k] > 0.03 * sizes[1:].sum()]
        pure = np.array(
            [
                class_density(
                    self.binned,
                    regions[k],
                    even_sample(regions[k], _SAMPLE),
                    image.noise,
                    0.1,
                    self._estimator,
                )
                for k in kept
            ]
        )
        sizes = sizes[kept]
        self.confusion = float(
            np.sqrt(pure[0] * np.tensordot(sizes[1:] / sizes[1:].sum(), pure[1:], 1)).sum()
        )
        # Only even surroundings can be taken for the object. A mix that looks like it is a thin sheet.
        even, values = even_sample(shell, 2 * _SAMPLE), self.binned.values.reshape(len(image.raw), -1)
        neighbours = shifted(even, face_steps(shell.ndim), shell.shape, image.mask)
        roughness = np.square(values[:, neighbours] - values[:, None, even]).sum(axis=(0, 1))
        even = even[roughness <= np.median(roughness)]
        alike = class_density(self.binned, shell, even, image.noise, 0.1, "histogram")
        self.overlap = float(np.sqrt(pure[0] * alike).sum())
        contacts = {(0, 1): 1.0} if len(kept) == 2 else {(0, 1): 0.4, (0, 2): 0.4, (1, 2): 0.2}
        observed = self.binned.histogram(even_sample(near | core | shell, 4 * _SAMPLE))
        noise = float(np.square(image.raw_noise).sum()) * self.binned.shape[0] ** 2
        least = 0.8 * sizes / max(np.count_nonzero(near), sizes.sum())
        self.mixture: Mixture = fit_mixture(pure, observed, contacts, shares, least, noise)

    def _compare_levels(self, core: Array, clear: Array, shell: Array, widths: list[float]) -> None:
        values = self.binned.values
        own, own_scatter, own_weight = local_level(values, core, core, widths)
        other, other_scatter, other_weight = local_level(values, clear, shell, widths)
        contrast = np.square(own - other).sum(axis=0) + np.float32(1e-9)
        self.shares = np.clip(shares_between(values, other, own), 0, 1)

        at = even_sample(core, _SAMPLE)
        levels, raw = (each.reshape(len(values), -1)[:, at] for each in (own, self._image.raw))
        drift, grain = (_spread(each) for each in (levels, raw - levels))
        usual = float(np.median(contrast.ravel()[at]))
        # A drift that is small beside the noise, or beside the contrast, does not move a boundary.
        self.evenness = 1 / (1 + (drift / (grain + 0.003 * usual + 1e-12)) ** 2)

        scatter = own_scatter + other_scatter + np.float32(np.square(self._image.noise).sum() / 2 + 1e-6)
        support = np.minimum(own_weight, other_weight)
        self.trust = contrast / (contrast + np.float32(constants.SCATTER) * scatter)
        self.trust *= np.float32(self.sharpness) * support / (support + np.float32(0.01))


def deepest_mixing(spacing: Spacing) -> list[int]:
    """Along each axis, the most voxels on one side of a boundary that may be mixed."""
    return [max(round(constants.DEEPEST_MIXING * min(spacing) / step), 1) for step in spacing]


def local_level(
    values: Array, region: Array, usual: Array, widths: list[float]
) -> tuple[Array, Array, Array]:
    """A region's local mean, variance and share. Where it is absent, those of `usual` stand in."""
    sample = values.reshape(len(values), -1)[:, even_sample(usual, _SAMPLE)]
    middle, scarce, unit = np.median(sample, axis=1), np.float32(1e-3), (1.0,) * region.ndim
    weight = gaussian(region, widths, unit) + scarce
    mean = np.stack(
        [gaussian(each * region, widths, unit) + scarce * m for each, m in zip(values, middle, strict=True)]
    )
    mean /= weight
    squares = gaussian(np.square(values).sum(axis=0) * region, widths, unit)
    squares += scarce * (np.square(middle).sum() + sample.var(axis=1).sum())
    return mean, np.maximum(squares / weight - np.square(mean).sum(axis=0), 0), weight


def shares_between(values: Array, first: Array, second: Array) -> Array:
    """Where (channels, *shape) values lie on the line from the `first` level (0) to the `second` (1)."""
    way = second - first
    return np.asarray(((values - first) * way).sum(axis=0) / (np.square(way).sum(axis=0) + np.float32(1e-9)))


def _spread(sample: Array) -> float:
    """A variance that ignores outliers, summed over the channels."""
    lower, upper = np.quantile(sample, (0.16, 0.84), axis=1)
    return float(np.square((upper - lower) / 2).sum())


def _most_of(region: Array, chosen: Array, least: float = 0.1) -> Array:
    """The chosen part of a region, or all of it where that is too small a share."""
    part = region & chosen
    return part if np.count_nonzero(part) > least * np.count_nonzero(region) else region


def _near(region: Array, widths: Array) -> Array:
    """The voxels within about twice these widths of a region, found on a coarser grid."""
    steps = np.maximum(widths // 1.5, 1).astype(int)
    near = (
        gaussian(
            region[tuple(slice(None, None, step) for step in steps)],
            (widths / steps).tolist(),
            (1.0,) * region.ndim,
        )
        > 0.01
    )
    for axis, step in enumerate(steps):
        near = near.repeat(step, axis) if step > 1 else near
    return np.asarray(near[tuple(map(slice, region.shape))] | region)
