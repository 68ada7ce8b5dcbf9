"""Choosing the window: the network is most accurate where the object fills about two thirds of it."""

from dataclasses import replace
from functools import partial

import numpy as np

from isofront.arrays import Array
from isofront.backend.threads import map_on_threads
from isofront.prior.look import Look, Target, look
from isofront.prior.window import Window
from isofront.problem import Problem

ROOM = 1.4  # A fitted window's side, as a multiple of the object's longest extent.
_LEAST_VOXELS = {2: 32, 3: 14}
_MOST_REFITS = 5


def fitted_window(problem: Problem, bounds: Array, room: float = ROOM) -> Window:
    side = room * float(((bounds[1] - bounds[0] + 1) * problem.spacing).max())
    least = _LEAST_VOXELS[len(problem.shape)] * min(problem.spacing)
    return Window(bounds.mean(axis=0), max(side, least), problem.shape, problem.spacing)


def settled(problem: Problem, target: Target, window: Window) -> Look:
    """Look, fit the window to what was seen, and look again, until the window fits."""
    for _ in range(_MOST_REFITS):
        seen = look(problem, target, window)
        bounds = seen.bounds + seen.cut_sides * [[-0.25], [0.25]] * window.side / problem.spacing
        bounds = np.array([np.minimum(bounds[0], target.bounds[0]), np.maximum(bounds[1], target.bounds[1])])
        fitted = fitted_window(problem, bounds)
        shift = np.abs((fitted.centre - window.centre) * problem.spacing).max()
        if abs(np.log(fitted.side / window.side)) < 0.17 and shift < 0.1 * window.side:
            break
        window = fitted
    return seen
