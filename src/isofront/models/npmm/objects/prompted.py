"""A run from prompts or a starting mask: find each object, then let the objects compete."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from isofront.arrays import (
    Array,
    Roi,
    box_around,
    box_shape,
    boxes_meet,
    enclosing_box,
    lie_in,
    recut,
    within_box,
)
from isofront.models.base import Run
from isofront.models.npmm.objects.gaps import close_gaps
from isofront.models.npmm.objects.outline import find_outline, with_room
from isofront.models.npmm.objects.partition import Partition
from isofront.models.npmm.objects.start import start_priors
from isofront.models.npmm.objects.targets import locate_objects, target_of
from isofront.models.npmm.parameters import Parameters
from isofront.prior.look import SURE, Target
from isofront.prior.search import SpatialPrior
from isofront.problem import Problem
from isofront.segmentation import Step


def segment_objects(problem: Problem, model: Parameters, background: int) -> Run:
    """Every class but `background` is made of the objects that its prompts mean."""
    labels, found = [number for number in problem.class_numbers if number not in (0, background)], []
    for k, label in enumerate(labels):
        for target, prior in _objects_of(problem, label):
            found.append((target, prior))
            yield Step(
                "Finding the objects",
                0.4 * k / len(labels),
                prior.roi,
                partial(_first_labels, label, prior, background),
            )
    roi = (
        enclosing_box(*(with_room(problem, prior.roi, prior.side) for _, prior in found))
        if found
        else box_around(problem.seeded[background])
    )
    partition, strongest = (
        Partition(problem, background, roi),
        np.full(box_shape(roi), -np.inf, np.float32),
    )
    for done, (target, prior) in enumerate(found, 1):
        rivals = [other for each, other in found if each.label != target.label]
        contested = replace(prior, log_odds=partial(_against, prior, rivals)) if rivals else prior
        outline = find_outline(problem, target, contested, model)
        partition.note(outline)
        strongest, roi = recut(strongest, roi, partition.roi, -np.inf), partition.roi
        rival = strongest[within_box(outline.roi, roi)]
        partition.grow(target.label, outline, wins=outline.log_odds >= rival)
        np.maximum(rival, outline.log_odds, out=rival, where=outline.fraction > 0)
        close_gaps(problem, partition, target.label, outline.roi)
        yield partition.step("Moving the fronts", 0.4 + 0.5 * done / len(found))
    if model.blur != 0:
        partition.allow_for_blur(partition.roi, model.blur)
    for label, voxels in problem.seeded.items():
        partition.hold(label, voxels)
    yield partition.step("Finding fractions", 0.95)
    return partition.segmentation(model)


def _objects_of(problem: Problem, label: int) -> Iterator[tuple[Target, SpatialPrior]]:
    blank = target_of(problem, label)
    own = problem.seeded.get(label, blank.inside)
    if problem.start is not None:
        for target, prior in start_priors(problem, blank, own):
            yield target, prior
            assert target.previous is not None
            own = own[~lie_in(own, *target.previous)]
    yield from locate_objects(problem, blank, own, [each for each in problem.spans if each.label == label])


def _against(prior: SpatialPrior, rivals: list[SpatialPrior], roi: Roi) -> Array:
    """An object's log odds, raised where it shares a voxel with other classes' objects.

    Two neighbours that each half claim a voxel thus leave no gap of background between them.
    """
    log_odds = prior.log_odds(roi)
    others = [_chances(each.log_odds(roi)) for each in rivals if boxes_meet(each.roi, roi)]
    own = _chances(log_odds)
    strongest = np.max([1 - own - sum(others), *others], axis=0)
    return np.asarray(np.maximum(np.log(own / np.maximum(strongest, np.exp(np.float32(-SURE)))), log_odds))


def _chances(log_odds: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-log_odds)))


def _first_labels(label: int, prior: SpatialPrior, background: int) -> Array:
    return np.where(prior.log_odds(prior.roi) > 0, label, background)
