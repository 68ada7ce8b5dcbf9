"""Results made from a known truth, so that a test of what is drawn does not depend on a method."""

from dataclasses import dataclass, replace

import numpy as np

from isofront.api.result import Result
from isofront.arrays import whole_box
from isofront.inputs.prepare import Prepared
from isofront.models.base import Model
from isofront.problem import Problem
from isofront.segmentation import Segmentation
from isofront.settings import setting


@dataclass(frozen=True)
class Truth(Model):
    name = "truth"
    stiffness: float = setting(1.0, "How stiff the outline is.")
    reach: float | None = setting(None, "How far it looks, in mm.")

    def run(self, problem):
        raise NotImplementedError


def known_result(image, fractions, *, box=None, mask=None, seeds=None, styles=None, warnings=(), **found):
    """`fractions` are by class number. The last class lies beyond `box`."""
    box = box or whole_box(image.shape)
    stack = np.stack([part[box] for part in fractions.values()]).astype(np.float32)
    segmentation = Segmentation(tuple(fractions), box, max(fractions), stack, 0.5 - stack, True, "At rest.")
    problem = Problem(image.channels, image.spacing, mask, seeds)
    units = (image.unit,) * len(image.channels)
    prepared = Prepared(problem, image, image.shape, units, styles or {}, warnings)
    return Result(prepared, Truth(stiffness=2.5), replace(segmentation, **found))


def result_of(phantom, **changes):
    return known_result(phantom.image, phantom.fractions, mask=phantom.mask, seeds=phantom.seeds, **changes)
