"""The methods that a steady pressure moves until an edge holds them."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from isofront.arrays import Array
from isofront.filters.edges import EDGE_FEATURES, edge_stopping, gradient, stopping_of
from isofront.filters.intensity import within
from isofront.filters.mean_shift import bandwidth_for, mean_shift
from isofront.filters.smoothing import gaussian
from isofront.models.base import Model, Run
from isofront.models.classical.evolution import Evolution, steps_a_round
from isofront.models.classical.workspace import Workspace
from isofront.problem import Problem
from isofront.prompt_seeds import on_seeds
from isofront.settings import setting

_MOST_ANISOTROPY = 2.5
# The pressure is the balloon times this power of g. It must fade well before the edge, or the front's own
# width carries it over a weak one.
_PRESSURE_FADING = 3


class Contour(Protocol):
    @property
    def phi(self) -> Array:
        """Negative inside."""

    def advance(self, steps: int) -> object: ...

    def distance(self) -> Array:
        """The signed distance in mm to the contour, near it."""


@dataclass(frozen=True)
class EdgeFlow(Model):
    """Minimises the length weighted by an edge-stopping function g, under a pressure that g scales."""

    smoothness: float = setting(
        1.0,
        "The weight of the contour's length. Raise it for smoother outlines and fewer specks.",
        high=100,
        advanced=False,
    )
    balloon: float | None = setting(
        None,
        "The outward pressure. It is 1 from seeds, −1 from a start and 0 from a class count by default. "
        "Bring it nearer to 0 if the contour crosses a weak edge.",
        low=-10,
        high=10,
    )
    edges: str = setting(
        "gradient",
        "The feature that shows a boundary. Local phase finds thin lines as well as steps.",
        choices=EDGE_FEATURES,
    )

    @abstractmethod
    def contour(self, region: Array, work: Workspace, stopping: Array, pressure: Array) -> Contour:
        """A contour around `region`. `pressure` is the balloon times a power of g, or ±1 on strokes."""

    @on_seeds
    def run(self, problem: Problem) -> Run:
        work = Workspace(problem)
        start = work.first_labelling(shaded=True)
        stopping = stopping_function(work, self.edges)
        natural = 0.0 if work.unsupervised else 1.0 if problem.start is None else -1.0
        pressure = (natural if self.balloon is None else self.balloon) * stopping**_PRESSURE_FADING
        contours = [
            self.contour(start.regions == k, work, stopping, work.hold_strokes(pressure.copy(), [k]))
            for k in start.movers
        ]
        evolution = Evolution(work, start)

        def one_round() -> Array:
            for contour in contours:
                contour.advance(3 * steps_a_round(work, far=True))
            return evolution.claimed([contour.phi for contour in contours])

        yield from evolution.settle("Seeking edges", one_round)
        return evolution.finish([contour.distance() for contour in contours])


def stopping_function(work: Workspace, feature: str) -> Array:
    """g, from near 1 where the image is even to near 0 on a boundary.

    Nothing but g holds these fronts, so it has to be tight. Mean shift takes the noise out in place of a wide
    Gaussian, which would pull a curved edge inwards, and a step between thick slices keeps its weight.
    """
    finest = min(work.spacing)
    spacing = tuple(min(step, _MOST_ANISOTROPY * finest) for step in work.spacing)
    if feature == "phase":
        return edge_stopping(work.values[None], spacing, feature, work.mask)
    plateaus = mean_shift(work.values, work.spacing, bandwidth_for(work.noise), work.mask)
    slopes = gradient(gaussian(plateaus, finest / 2, work.spacing), spacing)
    square = np.square(np.stack(slopes)).sum(axis=0)
    inside = within(square, work.mask)
    return stopping_of(square, float(np.median(inside)), float(inside.max()))
