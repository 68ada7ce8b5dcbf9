"""The energy over a whole image, where the prior π_k is the mixture's weights or an atlas."""

from isofront.models.base import Run
from isofront.models.npmm.parameters import Parameters
from isofront.models.npmm.tissues.descent import Descent
from isofront.models.npmm.tissues.outputs import answer
from isofront.problem import Problem


def segment_tissues(problem: Problem, model: Parameters, *, with_fronts: bool = True) -> Run:
    """Divide a whole image among classes that are counted, seeded, given by an atlas or yet to be found."""
    descent = Descent(problem, model)
    if with_fronts:
        descent.hold_specks()
        descent.hold_shells()
    yield descent.step("Learning the classes")
    descent.densities.learn_from_regions(descent.labels)
    if not with_fronts or descent.is_seeded or descent.densities.uneven:
        yield from descent.classify_voxels()
    if with_fronts:
        yield from descent.move_fronts()
    yield descent.step("Finding fractions")
    if with_fronts:
        descent.hold_specks()
    return answer(descent)
