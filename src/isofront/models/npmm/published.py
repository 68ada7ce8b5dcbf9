"""Joshi and Brady's equation 30 as published: fronts hold pure voxels only, and mixtures inhibit them."""

from functools import partial

import numpy as np

from isofront.arrays import Array
from isofront.backend.device import filled
from isofront.backend.threads import in_slabs
from isofront.levelset.front import band_width
from isofront.mixture.bins import look_up
from isofront.mixture.purity import OUTSIDE
from isofront.models.base import Run
from isofront.models.npmm.fronts import Fronts, claim
from isofront.models.npmm.parameters import Parameters
from isofront.models.npmm.tissues.descent import Descent
from isofront.models.npmm.tissues.outputs import answer
from isofront.models.npmm.tissues.scores import Scores
from isofront.problem import Problem

_MOST_INHIBITION = 1.25
_LEAST_TRAVEL = 18  # Voxels a round. Fronts that start at their seeds have far to go.


def segment_as_published(problem: Problem, model: Parameters) -> Run:
    """Grow one front a tissue from its seeds, or without seeds from the voxels that the mixture gives it."""
    descent = _KeptApart(problem, model)
    yield descent.step("Learning the classes")
    if descent.is_seeded:
        descent.claimed = (given := descent.given()) != OUTSIDE
        np.copyto(descent.labels, given, where=descent.claimed)
        if descent.numbers[0] == 0:  # The surroundings have no seeds, and start from all that is like them.
            descent.claimed |= descent.labels == 0
    else:
        descent.densities.learn_from_regions(descent.labels)
        yield from descent.classify_voxels()
    yield from descent.move_fronts()
    yield descent.step("Finding fractions")
    return answer(descent)


class _KeptApart(Descent):
    """`claimed` has the voxels inside any front. The rest go to a front nearby, or else by intensity."""

    claimed: Array | None = None

    def advance(self, weight: float) -> None:
        image, mixture, tissues = self.image, self.densities.mixture, len(self.numbers)
        fronts = Fronts(image.spacing, image.mask, self.held, weight, self._stopping)
        labels, index = self.scores.best(), image.binned.index
        self.scores = Scores(mixture.log_posteriors(with_mixed=False), index)
        joint = mixture.weights[:, None] * mixture.densities
        foreign = (1 - mixture.compositions[tissues:].T) @ joint[tissues:] / (joint.sum(axis=0) + 1e-12)
        inhibitions = np.minimum(foreign / (1 - self.model.purity), _MOST_INHIBITION).astype(np.float32)
        deepest = filled(image.shape, band_width(image.spacing), np.float32, like=labels)
        for k, inhibition in enumerate(inhibitions):
            speed = np.maximum(self.scores.margin(k) - look_up(inhibition, index), -1)
            region = (self.labels == k) & (True if self.claimed is None else self.claimed)
            phi = fronts.moved(k, region, speed, max(_LEAST_TRAVEL, max(image.shape) / 4))
            in_slabs(partial(claim, k), labels, phi, deepest)
        self.claimed = deepest < 0
        self.relabel(labels)
        self.densities.learn_from_regions(self.labels, self.claimed)
