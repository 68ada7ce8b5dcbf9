"""Steps 5 and 6 of the method: the densities, weights and bias field that the current regions imply."""

from itertools import combinations

import numpy as np

from isofront.arrays import Array
from isofront.backend.device import channels_at, filled, to_host, values_at
from isofront.backend.threads import map_on_threads
from isofront.filters.intensity import even_sample
from isofront.mixture.bias import Bias, fit_bias
from isofront.mixture.bins import Binned
from isofront.mixture.density import class_density
from isofront.mixture.mixed import mixed_shares
from isofront.mixture.model import Mixture, fit_mixture, purified
from isofront.mixture.purity import Boundaries, deep_inside, flattest
from isofront.models.npmm.scene import Scene
from isofront.models.npmm.variants import NPMM
from isofront.segmentation import MixtureFit

_BIAS_VOXELS = 4_000
# A class with a smaller share of deep voxels is all boundary, and is learned from all of its voxels.
_LEAST_CORE = 0.05
_STROKE_BLUR = 0.75
_FLAT_SHARE = 0.3
# Strokes do not show which classes touch. Among more than this, each is taken to touch the ground alone.
_MOST_ALL_TOUCHING = 10
# The odds that a deep voxel is mixed after all, in a class that is nearly all boundary.
_MIXED_ODDS = 0.7
# A class is uneven when its SD beyond the noise is this share of its contrast with the nearest other class.
_UNEVEN = 0.2


class Learner:
    """What has been learned so far.

    Attributes:
        binned: The image, corrected for any bias.
        biases: Each channel's field, or None.
        depths: How many voxels the mixing reaches from a boundary, along each axis.
        cores: Each class's pure voxels, once there are regions. `bulks` is their share of each region.
        uneven: Whether, of two classes, one varies too much from place to place for one threshold to serve.
            Among more, a local level would drift towards a third class.
        mixture: The latest fit.
    """

    mixture: Mixture

    def __init__(self, scene: Scene, model: NPMM, tissues: int) -> None:
        self._scene, self._estimator, self._tissues = scene, model.density, tissues
        self._shares = mixed_shares(model.downsampling, len(scene.shape), len(scene.values))
        self._rebin(scene.values)
        self._pure = np.full((tissues, *self.binned.shape), 1 / self.binned.size)
        self._taught: Mixture | None = None
        self.biases: list[Bias | None] = [None] * len(scene.values)
        self.depths = [1] * len(scene.shape)
        self.cores: list[Array] = []
        self.bulks = np.ones(tissues)
        self.uneven = False

    def from_marks(self, regions: list[Array], ground: int) -> None:
        """Learn from strokes, which show less of a class's variety than its whole region would."""
        self._measure(
            regions, [even_sample(region, self._scene.sample_size) for region in regions], _STROKE_BLUR
        )
        few = self._tissues <= _MOST_ALL_TOUCHING
        pairs = [pair for pair in combinations(range(self._tissues), 2) if few or ground in pair]
        self._weigh(self._pure, dict.fromkeys(pairs, 1 / len(pairs)), np.zeros(self._tissues))
        self._taught = self.mixture

    def from_regions(self, labels: Array, claimed: Array | None = None, *, shading_left: float = 0) -> None:
        """Learn from each class's pure voxels: those `claimed`, or else those clear of the boundaries.

        With a `shading_left` (see `fit_bias`), the bias field is refitted first.
        """
        boundaries = Boundaries(labels, self.binned.values)
        self.depths, self.cores = boundaries.depths, []
        pure = deep_inside(labels, self.depths) if claimed is None else claimed
        for k in range(self._tissues):
            region = labels == k
            core = region & pure
            self.bulks[k] = int(np.count_nonzero(core)) / max(int(np.count_nonzero(region)), 1)
            self.cores.append(core if self.bulks[k] > _LEAST_CORE else region)
        samples = [even_sample(core, self._scene.sample_size) for core in self.cores]
        if shading_left:
            self._correct(shading_left)
        self._measure(self.cores, samples, 0.0)
        self.uneven = self._tissues == 2 and self._is_uneven(samples)
        least = np.array([values_at(core, self._scene.sample).mean() for core in self.cores])
        self._weigh(self._pure, boundaries.contacts, least)
        if claimed is None and (self._taught or not self.uneven):
            unmixed = purified(self.mixture, self._taught, _MIXED_ODDS * (1 - self.bulks))
            kept = np.minimum(unmixed, self._pure.reshape(unmixed.shape)).sum(axis=1)
            self._weigh(unmixed.reshape(self._pure.shape), boundaries.contacts, least * kept)

    def summary(self) -> MixtureFit:
        """The mixture as the first channel shows it."""
        bins, mixture = self.binned.shape[0], self.mixture
        observed = mixture.observed.reshape(bins, -1).sum(axis=-1)
        densities = mixture.densities.reshape(len(mixture.weights), bins, -1).sum(axis=-1)
        edges = np.linspace(*self._scene.ranges[0], bins + 1)
        return MixtureFit(edges, observed, densities, mixture.weights, mixture.make_up)

    def bias_fields(self) -> tuple[Array | None, tuple[float, ...]]:
        """Every channel's gain, and its zero in the image's units; or nothing, where no channel is shaded."""
        if not any(self.biases):
            return None, ()
        scene, zeros = self._scene, []
        gains = filled((len(self.biases), *scene.shape), 1, np.float32, like=scene.problem.channels[0])
        for gain, bias, (low, high) in zip(gains, self.biases, scene.ranges, strict=True):
            zero = low + (high - low) * bias.zero if bias else 0.0
            zeros.append(0.0 if abs(zero) < 1e-9 * (high - low) else zero)
            if bias:
                gain[...] = bias.gain(gains)
        return to_host(gains), tuple(zeros)

    def _measure(self, regions: list[Array], samples: list[Array], blur: float) -> None:
        def measure(k: int) -> None:
            if len(samples[k]):  # A class that has emptied keeps its last density.
                noise = self._scene.noise
                self._pure[k] = class_density(
                    self.binned, regions[k], samples[k], noise, blur, self._estimator
                )

        map_on_threads(measure, range(self._tissues), reading=self.binned.values)

    def _weigh(self, pure: Array, contacts: dict[tuple[int, int], float], least: Array) -> None:
        noise = float(np.square(self._scene.raw_noise).sum()) * self.binned.shape[0] ** 2
        self.mixture = fit_mixture(pure, self._observed, contacts, self._shares, least, noise)

    def _is_uneven(self, samples: list[Array]) -> bool:
        values = [channels_at(self.binned.values, each) for each in samples if len(each)]
        means = np.array([each.mean(axis=1) for each in values])
        spreads = (
            np.array([each.var(axis=1).sum() for each in values]) - np.square(self._scene.raw_noise).sum()
        )
        contrasts = np.square(means[:, None] - means).sum(axis=2) + np.diag(np.full(len(means), np.inf))
        return bool((spreads > _UNEVEN**2 * contrasts.min(axis=1)).any())

    def _correct(self, shading_left: float) -> None:
        scene, had_bias = self._scene, any(self.biases)
        if len(scene.ranges) > len(scene.values):  # Components of several channels have no gain of their own.
            return
        # Choosing voxels by flatness, not by value, keeps out mixed ones without hiding the shading.
        size = min(scene.sample_size, _BIAS_VOXELS)
        flat = [flattest(scene.values, even_sample(core, size), _FLAT_SHARE) for core in self.cores]
        self.biases = [
            fit_bias(channel, flat, scene.spacing, -low / (high - low), shading_left)
            for channel, (low, high) in zip(scene.values, scene.ranges, strict=True)
        ]
        if had_bias or any(self.biases):
            corrected = np.empty_like(scene.values)
            for out, channel, bias in zip(corrected, scene.values, self.biases, strict=True):
                np.clip(channel if bias is None else bias.corrected(channel), 0, 1, out=out)
            self._rebin(corrected)

    def _rebin(self, values: Array) -> None:
        scene, self.binned = self._scene, Binned.of(values)
        inside = filled(scene.shape, True, bool, like=values) if scene.mask is None else scene.mask
        estimator = "histogram" if self._estimator == "gaussian" else self._estimator
        self._observed = class_density(self.binned, inside, scene.sample, scene.noise, 0.0, estimator)
