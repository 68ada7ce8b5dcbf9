"""Whole runs on prompted objects: from the prompts alone, or from an earlier result."""

from dataclasses import replace

import numpy as np

from isofront.models.base import Run
from isofront.models.npmm.objects.background import background_class
from isofront.models.npmm.objects.corrections import Corrector
from isofront.models.npmm.objects.partition import Partition
from isofront.models.npmm.objects.prompted import segment_objects
from isofront.models.npmm.objects.targets import strokes_in
from isofront.models.npmm.objects.touch_ups import touch_ups
from isofront.models.npmm.parameters import Parameters
from isofront.problem import Problem
from isofront.segmentation import Segmentation


def find_objects(model: Parameters, problem: Problem, background: int) -> Run:
    """Find the objects, and then apply the strokes that only touch up their outlines."""
    if problem.seeds is None or not (later := touch_ups(problem, background)):
        return (yield from segment_objects(problem, model, background))
    opening = problem.seeds.copy()
    opening[tuple(np.concatenate(later).T)] = 0
    earlier = replace(problem, seeds=opening)
    found = yield from segment_objects(earlier, model, background)
    corrector = Corrector(problem, model, Partition.of(problem, background, found))
    return (yield from corrector.correct(earlier, tissues=False))


def mending(model: Parameters, problem: Problem, previous: Segmentation, earlier: Problem) -> Run | None:
    """The run that applies the prompts which `earlier` lacks, or None if it must start afresh."""
    seeds = problem.seeds
    for label, voxels in earlier.seeded.items():
        assert seeds is not None
        if (seeds[tuple(voxels.T)] != label).any() and any(
            (seeds[tuple(each.T)] != label).all() for each in strokes_in(voxels)
        ):
            return None  # A whole stroke was painted over, and so taken back.
    # Classes that were counted, or that were all seeded, fill the image between them.
    if problem.classes or (0 not in previous.class_numbers and background_class(earlier) is None):
        return _mend_tissues(model, problem, previous, earlier)
    # Unless the user says otherwise, the background stays, and no object's class turns into it.
    background = previous.outside if earlier.background is None else 0
    if problem.background is not None:
        background = problem.background
    elif not background and not set(problem.class_numbers) <= set(previous.class_numbers):
        background = background_class(problem) or 0
        background *= background not in previous.class_numbers
    if previous.outside not in (0, background) and previous.outside in problem.class_numbers:
        return None
    return Corrector(problem, model, Partition.of(problem, background, previous)).correct(
        earlier, tissues=False
    )


def _mend_tissues(model: Parameters, problem: Problem, previous: Segmentation, earlier: Problem) -> Run:
    """The mixture and the bias field stay as they were learned from the whole image."""
    numbers = tuple(sorted({*previous.class_numbers, *problem.class_numbers}))
    partition = Partition.of(problem, previous.outside, previous, numbers)
    mended = yield from Corrector(problem, model, partition).correct(earlier, tissues=True)
    mixture = previous.mixture if numbers == previous.class_numbers else mended.mixture
    margins = [(a.start - b.start, b.stop - a.stop) for a, b in zip(previous.box, mended.box, strict=True)]
    bias = None if previous.bias is None else np.pad(previous.bias, [(0, 0), *margins], mode="edge")
    return replace(mended, mixture=mixture, bias=bias, bias_zeros=previous.bias_zeros)
