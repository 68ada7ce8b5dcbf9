"""The methods whose speed depends on a voxel's intensity alone, through each class's cost for it."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from isofront.arrays import Array
from isofront.backend.threads import in_slabs
from isofront.filters.smoothing import gaussian
from isofront.levelset.front import front_from
from isofront.mixture.bins import joint_counts, look_up
from isofront.mixture.purity import deep_inside
from isofront.models.base import Model, Run
from isofront.models.classical.evolution import Evolution, steps_a_round
from isofront.models.classical.workspace import Labelling, Workspace
from isofront.problem import Problem
from isofront.prompt_seeds import on_seeds
from isofront.settings import setting

BoundaryTerms: TypeAlias = tuple[Array | float, list[Array] | None]

BINS = 256
CENTRES = (np.arange(BINS) + 0.5) / BINS

# In nats: the evidence at which one voxel counts as sure, and that past which a front gets no rougher.
_SURE = 4.0
_OVERWHELMING = 15.0
# A window holds enough voxels for their mean speeds to add up to this.
_POOLED_DRIVE = 3.0


@dataclass(frozen=True)
class RegionFlow(Model):
    """Each front advances where its class costs less than any other, and costs are relearned as it moves."""

    smoothness: float = setting(
        1.0,
        "The weight of the contour's length. Raise it for smoother outlines and fewer specks.",
        high=100,
        advanced=False,
    )

    @abstractmethod
    def costs(self, work: Workspace, counts: Array) -> Array:
        """(classes, bins) in nats, from each class's histogram."""

    def boundary_terms(self, work: Workspace, costs: Array) -> BoundaryTerms:
        """The curvature and the advection of equation 31, for a boundary of weight 1 mm."""
        return 1.0, None

    def first_labelling(self, work: Workspace) -> Labelling:
        return work.first_labelling()

    @on_seeds
    def run(self, problem: Problem) -> Run:
        work = Workspace(problem)
        return Contest(Evolution(work, self.first_labelling(work)), self).play()


class Contest:
    """The fronts of a `RegionFlow` as they move."""

    def __init__(self, evolution: Evolution, flow: RegionFlow) -> None:
        self.evolution, self.work, self._flow = evolution, evolution.work, flow
        self._bins = binned(self.work.values)
        labelling = evolution.labelling
        self._fronts = [
            front_from(labelling.regions == k, self.work.spacing, whole_band=False) for k in labelling.movers
        ]

    def counts(self) -> Array:
        """(classes, bins): the histograms of the current regions."""
        labelling = self.evolution.labelling
        return histograms(self._bins, labelling.regions, len(labelling.numbers))

    def pure_counts(self) -> tuple[Array, Array]:
        """The same without the voxels on a boundary, whose mixed values would widen a small class.

        A class that is nearly all boundary keeps them, and is false in the second array.
        """
        labelling, whole = self.evolution.labelling, self.counts()
        deep = deep_inside(labelling.regions, [1] * labelling.regions.ndim)
        interior = np.maximum(labelling.regions, np.uint8(len(whole)) * ~deep)
        pure = histograms(self._bins, interior, len(whole))
        thick = pure.sum(axis=1) > 0.1 * whole.sum(axis=1) + 10
        return np.where(thick[:, None], pure, whole), thick

    def play(self) -> Run:
        if not self.work.unsupervised:
            taught = self._taught_counts()
            yield from self.evolution.settle("Approaching the boundary", lambda: self._approach(taught))
        yield from self.evolution.settle("Fitting the regions", self.refine)
        return self.evolution.finish([front.phi for front in self._fronts])

    def _taught_counts(self) -> Array | None:
        """Until the fronts arrive the background holds parts of every class, so its strokes stand for it."""
        painted, classes = self.work.strokes
        background = self.evolution.labelling.background
        if self.work.problem.start is not None or not (classes == background).any():
            return None
        counts = self.counts()
        counts[background] = histograms(self._bins[painted], classes, len(counts))[background]
        return counts

    def _approach(self, taught: Array | None) -> Array:
        return self._move(self.counts() if taught is None else taught, far=True)

    def refine(self) -> Array:
        return self._move(self.pure_counts()[0], far=False)

    def _move(self, counts: Array, *, far: bool) -> Array:
        """One round. For a front with far to go, weak evidence is pooled so that noise cannot pin it."""
        spacing, present = self.work.spacing, counts.sum(axis=1) > 0
        costs = np.where(present[:, None], self._flow.costs(self.work, counts), 1e9)
        curvature, advection = self._flow.boundary_terms(self.work, costs)
        for k, front in zip(self.evolution.labelling.movers, self._fronts, strict=True):
            margins = np.delete(costs, k, axis=0).min(axis=0) - costs[k]
            # Full speed is the usual margin in the class that is hardest to tell, so that a mixed voxel's
            # speed follows its fractions.
            usual = (np.quantile(margins, 0.5, weights=row, method="inverted_cdf") for row in counts[present])
            sure = max(min(map(abs, usual)), _SURE)
            speeds = np.clip(margins / sure, -1, 1)
            speed = look_up(speeds.astype(np.float32), self._bins)
            drive = max(float(counts[k] @ speeds / max(counts[k].sum(), 1)), 0.01)
            if far and drive < 0.7:
                window = (_POOLED_DRIVE / drive) ** (1 / speed.ndim) / (2 * math.sqrt(math.pi))
                speed = np.clip(gaussian(speed, window * min(spacing), spacing) / drive, -1, 1)
            length_weight = face_cost(self.work) * max(1 / sure, 1 / _OVERWHELMING)
            weight = float(self._flow.smoothness * length_weight * min(spacing))
            pull = advection and [weight * along for along in advection]
            front.set_terms(self.work.hold_strokes(speed, [k]), weight * curvature, pull)
            front.advance(steps_a_round(self.work, far=far))
        return self.evolution.claimed([front.phi for front in self._fronts])


def face_cost(work: Workspace) -> float:
    """The nats that one voxel face of boundary costs. A surface bends in two directions, so it costs half."""
    return 1.5 / (work.values.ndim - 1)


def binned(values: Array) -> Array:
    bins = np.empty(values.shape, np.uint8, like=values)
    in_slabs(partial(np.multiply, np.float32(BINS - 1e-3), casting="unsafe"), values, bins)
    return bins


def histograms(bins: Array, regions: Array, classes: int) -> Array:
    return joint_counts(regions, bins, (classes + 1, BINS))[:classes]


def moments(counts: Array, noise: float) -> tuple[Array, Array]:
    """Each histogram's mean and variance, as columns. A few voxels' variance leans on that of the noise."""
    sizes = counts.sum(axis=-1, keepdims=True)
    means = counts @ CENTRES[:, None] / np.maximum(sizes, 1e-9)
    scatter = (counts * (CENTRES - means) ** 2).sum(axis=-1, keepdims=True)
    return means, (scatter + 4 * noise**2) / (sizes + 4) + 1 / BINS**2


def gaussian_costs(means: Array, variances: Array) -> Array:
    """−log of each Gaussian's density at the bins' centres."""
    return np.asarray((CENTRES - means) ** 2 / (2 * variances) + 0.5 * np.log(2 * np.pi * variances))
