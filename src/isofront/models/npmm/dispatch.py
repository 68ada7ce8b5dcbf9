"""Which prior a run gets: the network's round prompted objects, or the mixture's weights over a whole image."""

from dataclasses import replace

import numpy as np

from isofront.arrays import Array
from isofront.errors import InputError
from isofront.models.base import Run
from isofront.models.npmm.objects.background import Survey, enclosing_class
from isofront.models.npmm.objects.corrections import Corrector
from isofront.models.npmm.objects.partition import Partition
from isofront.models.npmm.objects.prompted import classes_of, segment_objects
from isofront.models.npmm.objects.targets import seeds_by_class
from isofront.models.npmm.tissues import segment_tissues
from isofront.models.npmm.variants import NPMM
from isofront.models.npmm_2010 import segment_as_published
from isofront.problem import Problem
from isofront.prompt_seeds import on_seeds
from isofront.segmentation import Segmentation

MOST_CLASSES = 64


def check_class_count(problem: Problem) -> None:
    if len(problem.class_numbers) > MOST_CLASSES:
        raise InputError(f"The mixture takes at most {MOST_CLASSES} classes. Give like objects one class.")


def run(model: NPMM, problem: Problem) -> Run:
    check_class_count(problem)
    is_prompted = problem.seeds is not None or bool(problem.spans)
    if problem.classes and is_prompted and _uses_network(model, problem):
        unprompted = replace(problem, seeds=None, spans=(), outlined=())
        counted = yield from _whole_image(model, unprompted)
        return (yield from correct(model, problem, counted, unprompted))
    if _uses_network(model, problem) and (is_prompted or problem.start is not None):
        seeds = seeds_by_class(problem.seeds)
        if (background := _background(problem, seeds)) is not None:
            return (yield from segment_objects(problem, model, seeds, background))
    return (yield from _whole_image(model, problem))


def correct(model: NPMM, problem: Problem, previous: Segmentation, earlier: Problem) -> Run:
    """Mend `previous` where prompts were added. If any was taken away, the run starts afresh."""
    seeds, before = seeds_by_class(problem.seeds), seeds_by_class(earlier.seeds)
    is_erased = any(
        problem.seeds is None or not problem.seeds[tuple(each.T)].all() for each in before.values()
    )
    is_erased |= not set(earlier.spans) <= set(problem.spans) or earlier.outlined != problem.outlined
    if is_erased or not _uses_network(model, problem):
        return (yield from run(model, problem))
    # Classes that were counted, or that were all seeded, fill the image between them.
    tissues = bool(problem.classes) or (
        0 not in previous.class_numbers and _background(earlier, before) is None
    )
    if tissues:
        background = previous.outside
        numbers = tuple(sorted({*previous.class_numbers, *problem.class_numbers}))
    else:
        is_settled = (
            problem.background is None
            and earlier.background is None
            and previous.outside in problem.class_numbers
        )
        background = (previous.outside if is_settled else 0) or _background(problem, seeds) or 0
        numbers = classes_of(problem, background)
        if previous.outside not in (0, background) and previous.outside in numbers:
            return (yield from run(model, problem))
    added = {
        label: voxels if earlier.seeds is None else voxels[earlier.seeds[tuple(voxels.T)] != label]
        for label, voxels in seeds.items()
    }
    corrector = Corrector(
        problem, model, seeds, Partition.of(problem, numbers, background, previous), tissues=tissues
    )
    mended = yield from corrector.correct(
        added, [span for span in problem.spans if span not in earlier.spans]
    )
    if not tissues:
        return mended
    mixture = previous.mixture if numbers == previous.class_numbers else mended.mixture
    is_alike = mended.box == previous.box
    return replace(
        mended,
        mixture=mixture,
        bias=previous.bias if is_alike else None,
        bias_zeros=previous.bias_zeros * is_alike,
    )


def _uses_network(model: NPMM, problem: Problem) -> bool:
    return model.stroke_prior and model.competition and problem.prior is None


def _background(problem: Problem, seeds: dict[int, Array]) -> int | None:
    """The class that surrounds the objects: a given one, or 0. None where the seeds mean every tissue of the image."""
    if problem.start is not None and problem.background is None:
        return _background_of_start(problem, problem.start, seeds)
    if (enclosing := enclosing_class(problem, seeds)) is not None:
        return enclosing
    if len(problem.class_numbers) < 2 or 0 in problem.class_numbers or not seeds:
        return 0
    survey = Survey(problem, seeds)
    if not survey.are_distinct:
        return 0
    outer = survey.outer_class()
    is_whole = (
        not (problem.spans or problem.outlined)
        and (outer is None or len(seeds) > 2)
        and survey.is_fully_seeded()
    )
    return None if is_whole and outer is None else outer or 0


def _background_of_start(problem: Problem, start: Array, seeds: dict[int, Array]) -> int:
    """0 if the start leaves voxels unlabelled, and otherwise the class that covers most of the image's border."""
    if (start == 0).any() if problem.mask is None else ((start == 0) & problem.mask).any():
        unstarted = {number for number in seeds if not (start == number).any()}
        return (
            min(unstarted)
            if len(unstarted) == 1
            and enclosing_class(problem, seeds) in (None, *unstarted)
            and len(seeds[min(unstarted)])
            and _goes_round(problem, start, seeds[min(unstarted)])
            else 0
        )
    faces = np.concatenate([start.take([0, -1], axis).ravel() for axis in range(start.ndim)])
    numbers, counts = np.unique(faces[faces > 0] if faces.any() else start[start > 0], return_counts=True)
    return int(numbers[counts.argmax()])


def _goes_round(problem: Problem, start: Array, voxels: Array) -> bool:
    from isofront.arrays import bounding_box
    from isofront.prior.search import encloses

    return encloses(
        voxels * problem.spacing,
        np.array([(s.start + s.stop - 1) / 2 for s in bounding_box(start)]) * problem.spacing,
    )


@on_seeds
def _whole_image(model: NPMM, problem: Problem) -> Run:
    return (segment_tissues if model.competition else segment_as_published)(problem, model)
