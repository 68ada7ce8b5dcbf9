"""Region competition (Zhu and Yuille 1996)."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from isofront.arrays import Array
from isofront.models.base import Run
from isofront.models.evolution import Evolution
from isofront.models.region_flow import BOUNDARY_COST, CENTRES, Contest, RegionFlow, gaussian_costs, moments
from isofront.models.workspace import Partition, Workspace
from isofront.problem import Problem

_SPARE_CLASSES = 2
_ROUNDS_BETWEEN_MERGERS = 3


@dataclass(frozen=True)
class RegionCompetition(RegionFlow):
    """Describes each class by a Gaussian, and seeks the shortest description: equations 23 and 24.

    With no strokes or start it begins with too many classes. Competition then alternates with merging the
    pair that shortens the description most, until no pair does or the number asked for is left.
    """

    name = "region-competition"

    def costs(self, counts: Array, noise: float) -> Array:
        return gaussian_costs(*moments(counts, noise))

    def run(self, problem: Problem) -> Run:
        if problem.seeds is not None or problem.start is not None:
            return (yield from super().run(problem))
        work, wanted = Workspace(problem), problem.classes
        count = wanted or len(work.clustered(None).numbers)
        evolution = Evolution(work, work.clustered(count + _SPARE_CLASSES))
        while len(evolution.partition.numbers) > (wanted or 2):
            contest = Contest(evolution, self)
            yield from evolution.settle("Merging regions", contest.refine, _ROUNDS_BETWEEN_MERGERS)
            counts = contest.counts()
            saving, pair = self._best_merger(work, evolution.partition, counts)
            if saving < 0 and wanted is None:
                break
            evolution.partition = _merged(work, evolution.partition, counts, pair)
        return (yield from Contest(evolution, self).play())

    def _best_merger(
        self, work: Workspace, partition: Partition, counts: Array
    ) -> tuple[float, tuple[int, int]]:
        """The most nats that merging two classes saves, and which they are."""

        def length(histogram: Array) -> float:
            return float(self.costs(histogram[None], work.noise)[0] @ histogram)

        shared = _shared_boundaries(work, partition)
        parameters = math.log(counts.sum())
        return max(
            (
                length(counts[j]) + length(counts[k]) - length(counts[j] + counts[k])
                + self.smoothness * BOUNDARY_COST * shared[j, k] + parameters,
                (j, k),
            )
            for j, k in combinations(range(len(counts)), 2)
        )  # fmt: skip


def _shared_boundaries(work: Workspace, partition: Partition) -> Array:
    """The number of voxel faces between each pair of classes."""
    side = len(partition.numbers) + 1
    shared = np.zeros(side * side)
    for axis in range(partition.regions.ndim):
        planes = partition.regions.swapaxes(0, axis)
        differ = planes[1:] != planes[:-1]
        shared += np.bincount(
            planes[1:][differ].astype(int) * side + planes[:-1][differ], minlength=side * side
        )
    return shared.reshape(side, side) + shared.reshape(side, side).T


def _merged(work: Workspace, partition: Partition, counts: Array, pair: tuple[int, int]) -> Partition:
    """The partition with the pair as one class, renumbered by rising mean."""
    means = counts @ CENTRES / np.maximum(counts.sum(axis=1), 1)
    both = counts[list(pair)].sum(axis=0)
    means[pair[0]], means[pair[1]] = both @ CENTRES / max(both.sum(), 1), np.inf
    ranks = np.argsort(np.argsort(means, kind="stable")).astype(np.uint8)
    ranks[pair[1]] = ranks[pair[0]]
    return work.numbered(ranks.take(partition.regions, mode="clip"), len(counts) - 1)
