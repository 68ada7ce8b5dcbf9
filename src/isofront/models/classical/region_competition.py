"""Region competition (Zhu and Yuille 1996)."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from isofront.arrays import Array
from isofront.mixture.bins import joint_counts, look_up
from isofront.models.base import Run
from isofront.models.classical.evolution import Evolution
from isofront.models.classical.region_flow import (
    CENTRES,
    Contest,
    RegionFlow,
    face_cost,
    gaussian_costs,
    moments,
)
from isofront.models.classical.workspace import Labelling, Workspace
from isofront.problem import Problem
from isofront.prompt_seeds import on_seeds

_SPARE_CLASSES = 2
_ROUNDS_BETWEEN_MERGERS = 3


@dataclass(frozen=True)
class RegionCompetition(RegionFlow):
    """Region competition, which describes each class by a Gaussian.

    It seeks the shortest description of the image, as in Joshi and Brady's equations 23 and 24.
    With no seeds, start or class count it begins with too many classes. Competition then alternates with
    merging the pair that shortens the description most, until no pair does.

    Parameters
    ----------
    smoothness : float, default 1
        Multiplies the weight of the contour's length. Raise it for smoother outlines and fewer specks.

    References
    ----------
    S. C. Zhu and A. Yuille, "Region competition: unifying snakes, region growing, and Bayes/MDL for multiband
    image segmentation", IEEE Transactions on Pattern Analysis and Machine Intelligence 18 (1996).

    Examples
    --------
    >>> import isofront
    >>> from isofront.phantoms import ball
    >>> phantom = ball((1, 1))
    >>> result = isofront.segment(phantom.image, phantom.seeds, method=isofront.RegionCompetition())
    >>> isofront.compare(result, phantom.labels == 1)[1].dice > 0.9
    True
    """

    name = "region-competition"

    def costs(self, work: Workspace, counts: Array) -> Array:
        return gaussian_costs(*moments(counts, work.noise))

    @on_seeds
    def run(self, problem: Problem) -> Run:
        if problem.class_numbers:
            return (yield from super().run(problem))
        work = Workspace(problem)
        count = len(work.clustered(None).numbers)
        evolution = Evolution(work, work.clustered(count + _SPARE_CLASSES))
        while len(evolution.labelling.numbers) > 2:
            contest = Contest(evolution, self)
            yield from evolution.settle("Merging regions", contest.refine, _ROUNDS_BETWEEN_MERGERS)
            counts = contest.counts()
            saving, pair = self._best_merger(work, evolution.labelling, counts)
            # A rim of mixed voxels can shorten the description, but is no tissue.
            if saving < 0 and contest.pure_counts()[1].all():
                break
            evolution.labelling = _merged(work, evolution.labelling, counts, pair)
        return (yield from Contest(evolution, self).play())

    def _best_merger(
        self, work: Workspace, labelling: Labelling, counts: Array
    ) -> tuple[float, tuple[int, int]]:
        """The most nats that merging two classes saves, and which they are."""

        def length(histogram: Array) -> float:
            return float(self.costs(work, histogram[None])[0] @ histogram)

        shared = _shared_boundaries(labelling)
        parameters = math.log(counts.sum())
        return max(
            (
                length(counts[j]) + length(counts[k]) - length(counts[j] + counts[k])
                + self.smoothness * face_cost(work) * shared[j, k] + parameters,
                (j, k),
            )
            for j, k in combinations(range(len(counts)), 2)
        )  # fmt: skip


def _shared_boundaries(labelling: Labelling) -> Array:
    """The number of voxel faces between each pair of classes. The diagonal has no meaning."""
    side = len(labelling.numbers) + 1
    turned = (labelling.regions.swapaxes(0, axis) for axis in range(labelling.regions.ndim))
    shared = np.sum([joint_counts(planes[1:], planes[:-1], (side, side)) for planes in turned], axis=0)
    return np.asarray(shared + shared.T)


def _merged(work: Workspace, labelling: Labelling, counts: Array, pair: tuple[int, int]) -> Labelling:
    """The labelling with the pair as one class, renumbered by rising mean."""
    means = counts @ CENTRES / np.maximum(counts.sum(axis=1), 1)
    both = counts[list(pair)].sum(axis=0)
    means[pair[0]], means[pair[1]] = both @ CENTRES / max(both.sum(), 1), np.inf
    ranks = np.argsort(np.argsort(means, kind="stable")).astype(np.uint8)
    ranks[pair[1]] = ranks[pair[0]]
    return work.numbered(look_up(np.append(ranks, ranks[-1]), labelling.regions), len(counts) - 1)
