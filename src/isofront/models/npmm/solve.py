"""One run from start to finish."""

from isofront.arrays import Roi, bounding_box, common_box, whole_box
from isofront.errors import InputError
from isofront.models.base import Run
from isofront.models.npmm.extent import grown_box
from isofront.models.npmm.loop import Loop
from isofront.models.npmm.marks import find_marks
from isofront.models.npmm.outcome import outcome
from isofront.models.npmm.scene import Scene
from isofront.models.npmm.variants import NPMM
from isofront.problem import Problem

MOST_CLASSES = 64


def solve(problem: Problem, model: NPMM, *, with_fronts: bool = True) -> Run:
    if len(problem.class_numbers) > MOST_CLASSES:
        raise InputError(f"The mixture takes at most {MOST_CLASSES} classes. Give like objects one class.")
    marks = find_marks(problem)
    limit = whole_box(problem.shape) if problem.mask is None else bounding_box(problem.mask)
    box: Roi | None = limit
    if marks and model.stroke_prior and problem.prior is None:
        box = common_box(marks.box(problem.shape), limit)
    while box is not None:
        loop = Loop(Scene(problem, box, pooling=model.pooling), model, marks)
        yield loop.step("Learning the classes")
        box = grown_box(box, limit, loop.labels, loop.outside)
    yield from loop.classify_voxels()
    if with_fronts:
        yield from loop.move_fronts()
    yield loop.step("Finding fractions")
    return outcome(loop)
