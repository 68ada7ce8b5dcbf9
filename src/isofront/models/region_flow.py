"""The methods whose speed depends on a voxel's intensity alone, through each class's cost for it."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import kernel
from isofront.features.clusters import level_voxels
from isofront.features.smoothing import gaussian
from isofront.levelset.front import front_from
from isofront.models.base import Model, Run
from isofront.models.evolution import Evolution, steps_a_round
from isofront.models.workspace import Partition, Workspace
from isofront.problem import Problem
from isofront.settings import setting

BoundaryTerms: TypeAlias = tuple[Array | float, list[Array] | None]

BINS = 256
CENTRES = (np.arange(BINS) + 0.5) / BINS

# In nats: the cost of one voxel face of boundary, and the evidence at which one voxel counts as sure.
BOUNDARY_COST = 1.5
_SURE = 4.0
# Keeps a front smooth, in voxels, however sure the voxels are.
_LEAST_CURVATURE = 0.1
_EVIDENCE_IN_WINDOW = 12.0


@dataclass(frozen=True)
class RegionFlow(Model):
    """Each front advances where its class costs less than any other, and costs are relearned as it moves."""

    smoothness: float = setting(
        1.0, "Multiplies the weight of the front's curvature.", high=100, advanced=False
    )

    @abstractmethod
    def costs(self, counts: Array, noise: float) -> Array:
        """(classes, bins) in nats, from each class's histogram and the SD of the image's noise."""

    def approach_costs(self, counts: Array, noise: float) -> Array:
        """The costs that bring the fronts from the user's marks to the boundary."""
        return self.costs(counts, noise)

    def boundary_terms(self, work: Workspace, costs: Array) -> BoundaryTerms:
        """The curvature and the advection of equation 31, for a boundary of weight 1 mm."""
        return 1.0, None

    def first_partition(self, work: Workspace) -> Partition:
        return work.first_partition()

    def run(self, problem: Problem) -> Run:
        work = Workspace(problem)
        return Contest(Evolution(work, self.first_partition(work)), self).play()


class Contest:
    """The fronts of a `RegionFlow` as they move."""

    def __init__(self, evolution: Evolution, flow: RegionFlow) -> None:
        self.evolution, self.work, self._flow = evolution, evolution.work, flow
        self._bins = binned(self.work.values)
        partition = evolution.partition
        self._fronts = [front_from(partition.regions == k, self.work.spacing) for k in partition.movers]

    def counts(self) -> Array:
        """(classes, bins): the histograms of the current regions."""
        partition = self.evolution.partition
        return histograms(self._bins, partition.regions, len(partition.numbers))

    def pure_counts(self) -> Array:
        """The same without the voxels on a boundary, whose mixed values would widen a small class.

        A class that is nearly all boundary keeps them.
        """
        partition, whole = self.evolution.partition, self.counts()
        interior = np.where(level_voxels(partition.regions, 1, None), partition.regions, len(whole))
        pure = histograms(self._bins, interior, len(whole))
        return np.where((pure.sum(axis=1) > 0.1 * whole.sum(axis=1) + 10)[:, None], pure, whole)

    def play(self) -> Run:
        if not self.work.unsupervised:
            taught = self._taught_counts()
            yield from self.evolution.settle("Approaching the boundary", lambda: self._approach(taught))
        yield from self.evolution.settle("Fitting the regions", self.refine)
        return self.evolution.finish([front.phi for front in self._fronts])

    def _taught_counts(self) -> Array | None:
        """Until the fronts arrive, the ground holds parts of every class. Its strokes, if it has any, do not."""
        painted, classes = self.work.strokes
        ground = self.evolution.partition.ground
        if self.work.problem.start is not None or ground not in classes:
            return None
        counts = self.counts()
        counts[ground] = np.bincount(self._bins[painted][classes == ground], minlength=BINS)
        return counts

    def _approach(self, taught: Array | None) -> Array:
        counts = self.counts() if taught is None else taught
        return self._move(counts, self._flow.approach_costs(counts, self.work.noise), pooled=True)

    def refine(self) -> Array:
        counts = self.pure_counts()
        return self._move(counts, self._flow.costs(counts, self.work.noise), pooled=False)

    def _move(self, counts: Array, costs: Array, *, pooled: bool) -> Array:
        """One round. `pooled` averages weak evidence over a window, so that noise cannot pin a distant front."""
        spacing, ndim = self.work.spacing, self._bins.ndim
        costs = np.where(counts.any(axis=1, keepdims=True), costs, 1e9)
        curvature, advection = self._flow.boundary_terms(self.work, costs)
        for k, front in zip(self.evolution.partition.movers, self._fronts, strict=True):
            margins = np.delete(costs, k, axis=0).min(axis=0) - costs[k]
            evidence = max(float(counts[k] @ np.minimum(margins, 1e4) / max(counts[k].sum(), 1)), 0.05)
            sure = max(min(evidence, _against(counts, k, margins)), _SURE)
            speed = np.clip(margins / sure, -1, 1).astype(np.float32).take(self._bins)
            weight = self._flow.smoothness * max(BOUNDARY_COST / sure, _LEAST_CURVATURE) * min(spacing)
            if pooled and evidence < _SURE:
                window = (_EVIDENCE_IN_WINDOW / evidence) ** (1 / ndim) / (2 * math.sqrt(math.pi))
                speed = np.clip(gaussian(speed, window * min(spacing), spacing) * (sure / evidence), -1, 1)
            pull = advection and [weight * along for along in advection]
            front.set_terms(self.work.hold_strokes(speed, [k]), weight * curvature, pull)
            front.advance(steps_a_round(self.work))
        return self.evolution.claimed([front.phi for front in self._fronts])


def _against(counts: Array, k: int, margins: Array) -> float:
    """The mean evidence against class k in the class that is most like it."""
    others = np.delete(counts, k, axis=0)
    others = others[others.any(axis=1)]
    return float((others @ -margins / others.sum(axis=1)).min(initial=math.inf))


def binned(values: Array) -> Array:
    return np.asarray((values * np.float32(BINS - 1e-3)).astype(np.uint8))


def histograms(bins: Array, regions: Array, classes: int) -> Array:
    counts = np.zeros((classes + 1, BINS), np.int64)
    _count(bins.ravel(), regions.ravel(), counts)
    return counts[:classes].astype(float)


@kernel
def _count(bins: Array, regions: Array, counts: Array) -> None:
    for at in range(bins.size):
        counts[regions[at], bins[at]] += 1


def moments(counts: Array, noise: float) -> tuple[Array, Array]:
    """Each histogram's mean and variance, as columns. A few voxels' variance leans on that of the noise."""
    sizes = counts.sum(axis=-1, keepdims=True)
    means = counts @ CENTRES[:, None] / np.maximum(sizes, 1e-9)
    scatter = (counts * (CENTRES - means) ** 2).sum(axis=-1, keepdims=True)
    return means, (scatter + 4 * noise**2) / (sizes + 4) + 1 / BINS**2


def gaussian_costs(means: Array, variances: Array) -> Array:
    """−log of each Gaussian's density at the bins' centres."""
    return np.asarray((CENTRES - means) ** 2 / (2 * variances) + 0.5 * np.log(2 * np.pi * variances))
