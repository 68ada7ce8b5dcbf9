"""Which prior a run gets: the network's for prompted objects, or the mixture's for a whole image."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from isofront.arrays import Array
from isofront.errors import InputError
from isofront.models.base import Run
from isofront.models.npmm.objects.background import background_class
from isofront.models.npmm.objects.corrections import Corrector
from isofront.models.npmm.objects.partition import Partition
from isofront.models.npmm.objects.prompted import classes_of, segment_objects
from isofront.models.npmm.objects.targets import seeds_by_class
from isofront.models.npmm.objects.touch_ups import touch_ups
from isofront.models.npmm.parameters import Parameters
from isofront.models.npmm.published import segment_as_published
from isofront.models.npmm.tissues import segment_tissues
from isofront.problem import Problem
from isofront.prompt_seeds import on_seeds
from isofront.segmentation import Segmentation

MOST_CLASSES = 64


def check_class_count(problem: Problem) -> None:
    if len(problem.class_numbers) > MOST_CLASSES:
        raise InputError(f"The mixture takes at most {MOST_CLASSES} classes. Give like objects one class.")


def run(model: Parameters, problem: Problem) -> Run:
    check_class_count(problem)
    is_prompted = problem.seeds is not None or bool(problem.spans)
    if problem.classes and is_prompted and _uses_network(model, problem):
        unprompted = replace(problem, seeds=None, spans=(), outlined=())
        counted = yield from _whole_image(model, unprompted)
        return (yield from correct(model, problem, counted, unprompted))
    if _uses_network(model, problem) and (is_prompted or problem.start is not None):
        seeds = seeds_by_class(problem.seeds)
        if (background := background_class(problem, seeds)) is not None:
            return (yield from _objects(model, problem, seeds, background))
    return (yield from _whole_image(model, problem))


def _objects(model: Parameters, problem: Problem, seeds: Mapping[int, Array], background: int) -> Run:
    """Find the objects, and then apply the strokes that only touch up their outlines."""
    if problem.seeds is None or not (later := touch_ups(problem, seeds, background)):
        return (yield from segment_objects(problem, model, seeds, background))
    opening = problem.seeds.copy()
    opening[tuple(np.concatenate(later).T)] = 0
    earlier = replace(problem, seeds=opening)
    found = yield from segment_objects(earlier, model, seeds_by_class(opening), background)
    return (yield from correct(model, replace(problem, background=background or None), found, earlier))


def correct(model: Parameters, problem: Problem, previous: Segmentation, earlier: Problem) -> Run:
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
        0 not in previous.class_numbers and background_class(earlier, before) is None
    )
    if tissues:
        background = previous.outside
        numbers = tuple(sorted({*previous.class_numbers, *problem.class_numbers}))
    else:
        # Unless the user says otherwise, the background stays, and no object's class turns into it.
        background = previous.outside if earlier.background is None else 0
        if problem.background is not None:
            background = problem.background
        elif not background and not set(problem.class_numbers) <= set(previous.class_numbers):
            background = background_class(problem, seeds) or 0
            background *= background not in previous.class_numbers
        numbers = classes_of(problem, background)
        if previous.outside not in (0, background) and previous.outside in numbers:
            return (yield from run(model, problem))
    added = {
        label: voxels if earlier.seeds is None else voxels[earlier.seeds[tuple(voxels.T)] != label]
        for label, voxels in seeds.items()
    }
    corrector = Corrector(problem, model, seeds, Partition.of(problem, numbers, background, previous))
    mended = yield from corrector.correct(
        added, [span for span in problem.spans if span not in earlier.spans], tissues=tissues
    )
    if not tissues:
        return mended
    mixture = previous.mixture if numbers == previous.class_numbers else mended.mixture
    margins = [(a.start - b.start, b.stop - a.stop) for a, b in zip(previous.box, mended.box, strict=True)]
    bias = None if previous.bias is None else np.pad(previous.bias, [(0, 0), *margins], mode="edge")
    return replace(mended, mixture=mixture, bias=bias, bias_zeros=previous.bias_zeros)


def _uses_network(model: Parameters, problem: Problem) -> bool:
    return model.stroke_prior and model.competition and problem.prior is None


@on_seeds
def _whole_image(model: Parameters, problem: Problem) -> Run:
    return (segment_tissues if model.competition else segment_as_published)(problem, model)
