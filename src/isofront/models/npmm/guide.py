"""The class prior that varies in space, and the weight that intensity earns against it.

Intensity alone fails on real scans, whose ground holds tissue that looks like the object. So each class is
favoured near its own marks, with nearness measured three ways: through the image, through the marks' own
posterior, and in a straight line. Weights are in nats. Lengths are in voxels, or in gaps (`Marks.gap`).
"""

from functools import partial
from typing import cast

import numpy as np

from isofront.arrays import Array
from isofront.backend.device import beside, channels_at, to_host, values_at
from isofront.backend.threads import map_on_threads
from isofront.filters.geodesic import FAR, geodesic_distances
from isofront.filters.smoothing import gaussian
from isofront.mixture.bins import Binned, look_up
from isofront.mixture.local import LocalLevels
from isofront.mixture.model import Mixture
from isofront.models.npmm.marks import Marks
from isofront.models.npmm.scene import Scene

# The weight of each nearness, and what a gap's length costs in it against a rise of 1.
_THROUGH_IMAGE, _THROUGH_POSTERIOR, _STRAIGHT = 2.2, 1.3, 1.0
_COST_OF_GAP = 0.05
# In units of the usual distance from the objects to the ground's marks.
_NEAREST, _FURTHEST, _FURTHEST_STRAIGHT = 0.15, 1.3, 1.0
_ROOM = 2.5
# The weights of the densities on a typical scan, and of the local levels.
_DENSITIES, _LOCAL_LEVELS = 0.2, 0.4
_LOCAL_WINDOW_GAPS = 0.1
# Smoothing, as (voxels, gaps).
_EVIDENCE_WIDTH, _POSTERIOR_WIDTH, _PRIOR_WIDTH = (0.65, 0.0), (0.5, 0.025), (0.45, 0.033)
# Strokes lie clear of the boundary, but it is the mixed voxels there that are to be told apart.
_MIXED_SHARE = 0.75
_FLOOR = 0.08
_FORGIVEN = 0.98
# The share of the marks that intensity misplaces, and that plus a part of the objects' unevenness.
_LEAST_WRONG, _TYPICAL_WRONG, _TYPICAL_CONFUSION = 0.025, 0.15, 0.25
_UNEVENNESS = 0.7
_MOST_CONFUSION = 3.0  # Any more smoothing would shrink the object.


class Guide:
    """Scores for each class, from its marks and from intensity.

    Attributes:
        confusion: About 1 where intensity tells the marks apart as well as on a typical scan, and less where
            it does better. It sets how much shape counts.
    """

    def __init__(self, scene: Scene, binned: Binned, marks: Marks, regions: Array, taught: Mixture) -> None:
        """`regions` is the (K, *shape) image of the marks, and `taught` the mixture learned from them."""
        self._scene, self._binned, self._marks, self._regions = scene, binned, marks, regions
        self._marked = [to_host(np.flatnonzero(region)) for region in regions]
        self._samples = channels_at(binned.values, np.concatenate(self._marked))
        self._variance = max(float(self._samples.var(axis=1).sum()), 1e-6)
        self._grainy, uneven = self._scatter()
        self._taught = self._likelihoods(taught)
        evidence = self._evidence(self._taught)
        # Objects that look like each other are told apart by their marks, and do not count.
        mistaken = [
            np.mean(
                values_at(evidence[k], at)
                < (0 if k == marks.ground else values_at(evidence[marks.ground], at))
            )
            for k, at in enumerate(self._marked)
            if at.size
        ]
        self._wrong = wrong = float(np.mean(mistaken)) + _LEAST_WRONG
        # Over several channels, a varied object still takes up little of the space of values.
        channels = len(binned.shape)
        confusion = ((wrong + _UNEVENNESS * uneven / channels**2) / _TYPICAL_CONFUSION) ** 0.9
        self.confusion: float = min(confusion, _MOST_CONFUSION)
        self._density_weight = _DENSITIES * _TYPICAL_WRONG / wrong * (1 + 3 * self._grainy) * channels**1.5
        self._prior = self._nearness()

    def scores(self, relearned: Mixture, cores: list[Array]) -> Array:
        """(K, *shape) log posteriors, up to a constant at each voxel.

        Intensity counts against a class only as far as it does so more than at nearly all the class's marks.
        A ground that was marked on tissue like the object thus loses nothing by looking like it.
        """
        scores = self._evidence(self._taught + self._likelihoods(relearned))
        for against, at in zip(scores, self._marked, strict=True):
            against -= np.quantile(values_at(against, at), 1 - _FORGIVEN).astype(np.float32) if at.size else 0
        np.minimum(scores, 0, out=scores)
        scores *= np.float32(self._density_weight)
        scores += self._prior
        if cores:
            misfits = LocalLevels(
                self._binned.values, cores, self._scene.spacing, _LOCAL_WINDOW_GAPS * self._marks.gap
            ).misfits()
            misfits *= np.float32(_LOCAL_LEVELS * (1 - self._grainy)) / (
                misfits.sum(axis=0) + np.float32(0.02 * self._variance)
            )
            scores -= misfits
        return scores

    def _likelihoods(self, mixture: Mixture) -> Array:
        return np.asarray(mixture.likelihoods(_MIXED_SHARE * (1 - self._grainy)) + _FLOOR / self._binned.size)

    def _scatter(self) -> tuple[float, float]:
        """How grainy the marks are, and how uneven the objects' are beyond that, as shares of the variance.

        Where it is all grain, the classes differ in texture: steps mean nothing, and evidence needs pooling.
        """
        values = partial(channels_at, self._binned.values)
        marked = {k: at for k, at in enumerate(self._marked) if at.size}
        grain = {
            k: np.square(values(at) - values(self._adjacent(at))).sum(axis=0).mean() / 2
            for k, at in marked.items()
        }
        grainy = np.average(list(grain.values()), weights=list(map(len, marked.values()))) / self._variance
        marked.pop(self._marks.ground, None)
        uneven = [max(values(at).var(axis=1).sum() - grain[k], 0) for k, at in marked.items()]
        return min(float(grainy), 1.0) ** 2, float(np.mean(uneven or [0])) / self._variance

    def _adjacent(self, at: Array) -> Array:
        """The flat index before each of these or, where that lies outside the mask, the one after."""
        if self._scene.mask is None:
            return at - 1
        inside, after = partial(values_at, self._scene.mask), np.minimum(at + 1, self._scene.mask.size - 1)
        return np.where(inside(at - 1), at - 1, np.where(inside(after), after, at))

    def _evidence(self, likelihoods: Array) -> Array:
        """Each class's smoothed log likelihood, less the best one's."""
        ratios = np.log(likelihoods / likelihoods[0]).astype(np.float32)
        evidence = np.zeros_like(self._regions, np.float32)
        for k in range(1, len(ratios)):
            evidence[k] = self._smoothed(ratios[k], *_EVIDENCE_WIDTH)
        evidence -= evidence.max(axis=0)
        return evidence

    def _smoothed(self, table: Array, voxels: float, gaps: float) -> Array:
        spacing = self._scene.spacing
        sigmas = [(voxels + self._grainy) * step + gaps * self._marks.gap for step in spacing]
        return gaussian(look_up(table, self._binned.index), sigmas, spacing)

    def _nearness(self) -> Array:
        spacing, marks = self._scene.spacing, self._marks
        ways = [
            (_THROUGH_IMAGE * (1 - self._grainy), self._intensities(), _COST_OF_GAP * self.confusion),
            (_THROUGH_POSTERIOR, self._posteriors(), _COST_OF_GAP * self.confusion),
            (_STRAIGHT * self.confusion**0.7, self._binned.values[:0], 1.0),
        ]
        # A sweep is one long chain of steps, which suits the host's cores better than a GPU.
        ways = [(weight, to_host(heights), cost) for weight, heights, cost in ways]
        closeness = partial(self._closeness, to_host(self._regions), to_host(self._scene.mask))
        prior, *others = map_on_threads(lambda way: np.float32(way[0]) * closeness(way[1], way[2]), ways)
        for other in others:
            prior += other
        if len(prior) > 2:
            prior += (
                (_ROOM * min(self._wrong / _TYPICAL_CONFUSION, 1) * np.log(marks.rooms))
                .astype(np.float32)
                .reshape(-1, *[1] * len(spacing))
            )
        prior -= prior.max(axis=0)
        sigma = (_PRIOR_WIDTH[1] * marks.gap + _PRIOR_WIDTH[0] * min(spacing)) * self.confusion
        return np.stack([gaussian(each, sigma, spacing) for each in beside(self._regions, prior)])

    def _intensities(self) -> Array:
        """In SDs of the marks, and clipped to their range, so that a hot spot within an object is no wall."""
        lows, highs = np.quantile(self._samples, (0.01, 0.99), axis=1)
        clipped = [
            np.clip(each, float(low), float(high))
            for each, low, high in zip(self._binned.values, lows, highs, strict=True)
        ]
        return cast(Array, np.stack(clipped) / np.float32(self._variance**0.5))

    def _posteriors(self) -> Array:
        """Scaled so that a sure change of class is a rise of 1. Of two classes, one says all."""
        posteriors = self._taught / self._taught.sum(axis=0)
        tables = posteriors[:1] if len(posteriors) == 2 else posteriors / np.sqrt(2)
        return np.stack([self._smoothed(table, *_POSTERIOR_WIDTH) for table in tables.astype(np.float32)])

    def _closeness(self, regions: Array, mask: Array | None, heights: Array, cost_of_gap: float) -> Array:
        """Minus the log of each class's geodesic distance."""
        marks = self._marks
        axes = marks.axes * cost_of_gap / marks.gap
        sweeps = 4 if len(heights) else 2
        distances = geodesic_distances(heights, axes, regions, mask, sweeps)
        if distances[marks.ground].ravel()[np.concatenate(self._marked)].max() > FAR / 2:
            # A piece of the mask with no mark of the ground would go whole to the object marked in it.
            across_gaps = geodesic_distances(heights, axes, regions, None, sweeps)
            np.copyto(distances, across_gaps, where=distances > FAR / 2)
        at_ground = distances.reshape(len(distances), -1)[:, self._marked[marks.ground]]
        apart = np.delete(at_ground, marks.ground, axis=0).min(axis=0)
        usual = np.float32(np.median(apart[apart < FAR / 2]) if (apart < FAR / 2).any() else 1)
        if marks.surrounded:
            # Away from the marked slices, an object reaches little further than it does within them.
            np.minimum(
                distances[marks.ground],
                np.float32(_FURTHEST if len(heights) else _FURTHEST_STRAIGHT) * usual,
                out=distances[marks.ground],
            )
        distances += np.float32(_NEAREST) * usual
        return np.asarray(np.negative(np.log(distances, out=distances), out=distances))
