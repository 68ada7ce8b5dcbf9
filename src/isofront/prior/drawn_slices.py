"""A closer look at thick slices that the user drew on, which the 2D network resolves more finely."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from isofront.arrays import Array, Roi, enclosing_box
from isofront.backend.threads import map_on_threads
from isofront.prior.look import Target
from isofront.prior.search import SpatialPrior, encloses, spatial_prior
from isofront.problem import Problem

Item = TypeVar("Item")

_OWN_WEIGHT = 2 / 3
_LEAST_SEEDS = 40  # Fewer are strokes of another plane that cross this slice.
_THICK = 2.5  # How many times as thick as its pixels a slice must be to be worth a look of its own.


def with_drawn_slices(problem: Problem, target: Target, prior: SpatialPrior) -> SpatialPrior:
    """The prior, averaged with the 2D network's on each thick slice that has a loop of seeds."""
    axis = int(np.argmax(problem.spacing))
    if len(problem.shape) == 2 or problem.spacing[axis] < _THICK * min(problem.spacing) or target.outlined:
        return prior

    def on_slice(index: int) -> SpatialPrior | None:
        plane = problem.viewed(
            lambda array: array.swapaxes(0, axis)[index], _swapped(problem.spacing, axis)[1:]
        )
        inside, outside = (
            each[each[:, axis] == index][:, _swapped((0, 1, 2), axis)[1:]]
            for each in (target.inside, target.outside)
        )
        if len(outside) < _LEAST_SEEDS or not encloses(
            outside * plane.spacing, inside.mean(axis=0) * plane.spacing
        ):
            return None
        return spatial_prior(plane, Target(target.label, inside, outside))

    indices = np.unique(target.inside[:, axis]).tolist()
    found = {
        index: each for index, each in zip(indices, map_on_threads(on_slice, indices), strict=True) if each
    }
    boxes = [_swapped((slice(index, index + 1), *each.roi), axis) for index, each in found.items()]
    return replace(
        prior, log_odds=partial(_averaged, prior, found, axis), roi=enclosing_box(prior.roi, *boxes)
    )


def _averaged(prior: SpatialPrior, slices: Mapping[int, SpatialPrior], axis: int, roi: Roi) -> Array:
    log_odds, (across, *within) = prior.log_odds(roi), _swapped(roi, axis)
    for index, each in slices.items():
        if across.start <= index < across.stop:
            plane = log_odds.swapaxes(0, axis)[index - across.start]
            plane += np.float32(_OWN_WEIGHT) * (each.log_odds(tuple(within)) - plane)
    return log_odds


def _swapped(items: tuple[Item, ...], axis: int) -> tuple[Item, ...]:
    """With the item of an axis first, as `swapaxes(0, axis)` orders them."""
    order = list(items)
    order[0], order[axis] = order[axis], order[0]
    return tuple(order)
