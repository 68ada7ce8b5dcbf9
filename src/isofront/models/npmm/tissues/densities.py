"""The densities p_k and the mixture's weights that the current regions imply (the paper's steps 5 and 6)."""

from itertools import combinations

import numpy as np

from isofront.arrays import Array
from isofront.backend.device import channels_at, filled, values_at
from isofront.backend.threads import map_on_threads
from isofront.filters.intensity import even_sample
from isofront.mixture.density import class_density
from isofront.mixture.mixed import mixed_shares
from isofront.mixture.model import Mixture, fit_mixture, purified
from isofront.mixture.purity import Boundaries, deep_inside
from isofront.models.npmm.constants import LEAST_CORE, LEAST_UNEVEN, MIXED_ODDS, SEED_BLUR, UNEVEN
from isofront.models.npmm.tissues.intensities import Intensities


class Densities:
    """What has been learned so far.

    Attributes:
        mixture: The latest fit.
        depths: How many voxels the mixing reaches from a boundary, along each axis.
        bulks: The share of each class's region that is clear of the boundaries.
        mixed_share: The share of the image that is not.
        uneven: Whether, of two classes, one varies too much from place to place for one threshold to serve.
            Among more, a local level would drift towards a third class.
    """

    mixture: Mixture

    def __init__(self, image: Intensities, tissues: int, downsampling: int, estimator: str) -> None:
        self._image, self._estimator, binned = image, estimator, image.binned
        self._shares = mixed_shares(downsampling, len(image.shape), len(binned.shape))
        inside = filled(image.shape, True, bool, like=binned.index) if image.mask is None else image.mask
        whole = "histogram" if estimator == "gaussian" else estimator
        self._observed = class_density(binned, inside, image.sample, image.noise, 0.0, whole)
        self._pure = np.repeat(self._observed[None], tissues, axis=0)
        self._seeded: Mixture | None = None
        self.depths, self.bulks, self.uneven = [1] * len(image.shape), np.ones(tissues), False
        self.mixed_share = 0.0

    def learn_from_seeds(self, regions: list[Array]) -> None:
        """A class without seeds takes the whole image's density, and so all that no other explains."""
        self._measure(regions, SEED_BLUR)
        pairs = list(combinations(range(len(regions)), 2))
        self._weigh(self._pure, dict.fromkeys(pairs, 1 / len(pairs)), np.zeros(len(regions)))
        self._seeded = self.mixture

    def learn_from_regions(self, labels: Array, claimed: Array | None = None) -> None:
        """Learn from each class's pure voxels: those `claimed`, or else those clear of the boundaries."""
        image, boundaries = self._image, Boundaries(labels, self._image.binned.values)
        self.depths = boundaries.depths
        deep = deep_inside(labels, self.depths) if claimed is None else claimed

        def core_of(k: int) -> Array:
            region: Array = labels == k
            core: Array = region & deep
            self.bulks[k] = int(np.count_nonzero(core)) / max(int(np.count_nonzero(region)), 1)
            return core if self.bulks[k] > LEAST_CORE else region & image.pure

        cores = map_on_threads(core_of, range(len(self.bulks)), reading=labels)
        samples = self._measure(cores, 0.0)
        self.uneven = (
            len(samples) == 2 and min(map(len, samples)) >= LEAST_UNEVEN and self._is_uneven(samples)
        )
        least = np.array([values_at(core, image.sample).mean() for core in cores])
        self.mixed_share = 1 - float(least.sum())
        self._weigh(self._pure, boundaries.contacts, least)
        if claimed is None and (self._seeded or not self.uneven):
            unmixed = purified(self.mixture, self._seeded, MIXED_ODDS * (1 - self.bulks))
            kept = np.minimum(unmixed, self._pure.reshape(unmixed.shape)).sum(axis=1)
            self._weigh(unmixed.reshape(self._pure.shape), boundaries.contacts, least * kept)

    def _measure(self, regions: list[Array], blur: float) -> list[Array]:
        def measure(k: int) -> Array:
            sample = even_sample(regions[k], image.sample_size)
            if not len(sample) and not blur:  # A class that has emptied keeps only what no other explains.
                self._pure[k] = 1 / image.binned.size
            if len(sample):
                self._pure[k] = class_density(
                    image.binned, regions[k], sample, image.noise, blur, self._estimator
                )
            return sample

        image = self._image
        return map_on_threads(measure, range(len(regions)), reading=image.binned.values)

    def _weigh(self, pure: Array, contacts: dict[tuple[int, int], float], least: Array) -> None:
        noise = float(np.square(self._image.raw_noise).sum()) * self._image.binned.shape[0] ** 2
        self.mixture = fit_mixture(pure, self._observed, contacts, self._shares, least, noise)

    def _is_uneven(self, samples: list[Array]) -> bool:
        dark, bright = (channels_at(self._image.binned.values, each) for each in samples)
        excess = (
            max(each.var(axis=1).sum() for each in (dark, bright))
            - np.square(np.maximum(self._image.raw_noise, self._image.spreads)).sum()
        )
        return bool(excess > UNEVEN**2 * np.square(bright.mean(axis=1) - dark.mean(axis=1)).sum())
