"""Which prior a run gets: the network's for prompted objects, or the mixture's for a whole image.

Each branch imports its own code, since the objects' needs SciPy, which is slow to load.
"""

from dataclasses import replace

from isofront.errors import InputError
from isofront.models.base import Run
from isofront.models.npmm.parameters import Parameters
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
        from isofront.models.npmm.objects.background import background_class
        from isofront.models.npmm.objects.runs import find_objects

        if (background := background_class(problem)) is not None:
            return (yield from find_objects(model, problem, background))
    return (yield from _whole_image(model, problem))


def correct(model: Parameters, problem: Problem, previous: Segmentation, earlier: Problem) -> Run:
    """Mend `previous` where prompts were added. If any was taken away, the run starts afresh."""
    from isofront.models.npmm.objects.runs import mending

    is_erased = any(
        problem.seeds is None or not problem.seeds[tuple(each.T)].all() for each in earlier.seeded.values()
    )
    is_erased |= not set(earlier.spans) <= set(problem.spans) or earlier.outlined != problem.outlined
    if is_erased or not _uses_network(model, problem):
        return run(model, problem)
    return mending(model, problem, previous, earlier) or run(model, problem)


def _uses_network(model: Parameters, problem: Problem) -> bool:
    return model.stroke_prior and model.competition and problem.prior is None


@on_seeds
def _whole_image(model: Parameters, problem: Problem) -> Run:
    from isofront.models.npmm.published import segment_as_published
    from isofront.models.npmm.tissues import segment_tissues

    return (segment_tissues if model.competition else segment_as_published)(problem, model)
