"""Choosing the window: the network is most accurate where the object fills about two thirds of it."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from isofront.arrays import Array, Roi, box_around, common_box, enclosing_box, recut
from isofront.backend.threads import map_on_threads
from isofront.prior.look import SURE, Look, Target, look
from isofront.prior.window import Window
from isofront.problem import Problem

_ROOM = 1.4  # A fitted window's side, as a multiple of the object's longest extent.
_LEAST_VOXELS = {2: 36, 3: 14}  # Along the side of the narrowest window.
_FIRST_VOXELS = {2: 64, 3: 24}  # Along the side of the first window that is tried for a click.
_WIDER = 1.9  # From one trial window to the next.
_MOST_REFITS = 5
_SIZE_BONUS = (
    0.04  # A part of an object often looks like an object. So doubling the size is worth this much Dice.
)
_ENCLOSING = 0.6  # The mean direction to a loop of seeds has length 0, and to half of one 0.64.


@dataclass(frozen=True, eq=False)
class SpatialPrior:
    """The mean opinion of several looks at one object."""

    looks: tuple[Look, ...]

    @property
    def roi(self) -> Roi:
        """The box that holds the object."""
        return enclosing_box(*(box_around(each.bounds) for each in self.looks))

    @property
    def side(self) -> float:
        return self.looks[0].window.side

    def log_odds(self, roi: Roi) -> Array:
        """The float32 log odds that each voxel of `roi` belongs to the object."""
        fields = []
        for each in self.looks:
            seen = common_box(roi, each.window.roi)
            fields.append(recut(each.window.on_voxels(each.log_odds, seen), seen, roi, -SURE))
        return np.asarray(sum(fields) / np.float32(len(fields)))


def spatial_prior(problem: Problem, target: Target) -> SpatialPrior:
    """Find the object from windows of several sizes, keep the surest answer, and add a second opinion."""
    candidates = map_on_threads(partial(_settled, problem, target), _trial_windows(problem, target))
    best = max(candidates, key=lambda each: each.confidence + _SIZE_BONUS * np.log2(each.window.side))
    return SpatialPrior((best, look(problem, target, _refitted(problem, target, best), mirrored=True)))


def encloses(seeds: Array, centre: Array) -> bool:
    """Whether (n, ndim) places in mm lie on all sides of a centre, at least within one plane."""
    offsets = seeds - centre
    directions = offsets / np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), 1e-9)
    return len(seeds) > 1 and bool(np.linalg.norm(directions.mean(axis=0)) < _ENCLOSING)


def _trial_windows(problem: Problem, target: Target) -> list[Window]:
    """One window where the prompts show the object's size, and otherwise ever wider ones."""
    window, spacing = _fitted(problem, target.bounds), np.array(problem.spacing)
    if target.span is not None or target.outlined or target.previous is not None:
        return [window]
    voxel = float(spacing.prod()) ** (1 / len(spacing))
    sides, widest = (
        [max(1.5 * window.side, _FIRST_VOXELS[len(spacing)] * voxel)],
        max(spacing * problem.shape),
    )
    around = target.outside[:: len(target.outside) // 1000 + 1] * spacing
    if encloses(around, window.centre * spacing):
        reach = 2 * float(np.median(np.linalg.norm(around - window.centre * spacing, axis=1)))
        widest = min(widest, max(_ROOM * reach, window.side))
    sides[0] = min(sides[0], _ROOM * widest)
    while sides[-1] * _WIDER < 1.1 * widest:
        sides.append(sides[-1] * _WIDER)
    return [replace(window, side=side) for side in sides]


def _settled(problem: Problem, target: Target, window: Window) -> Look:
    """Look, fit the window to what was seen, and look again, until the window fits."""
    for _ in range(_MOST_REFITS):
        seen = look(problem, target, window)
        fitted = _refitted(problem, target, seen)
        shift = np.abs((fitted.centre - window.centre) * problem.spacing).max()
        if (
            abs(np.log(fitted.side / window.side)) < 0.2
            and shift < 0.1 * window.side
            and not seen.cut_sides.any()
        ):
            break
        window = fitted
    return seen


def _refitted(problem: Problem, target: Target, seen: Look) -> Window:
    if target.span is not None and target.span.kind == "box":
        return _fitted(problem, target.bounds)
    bounds = seen.bounds + seen.cut_sides * [[-0.15], [0.15]] * seen.window.side / problem.spacing
    bounds = np.clip(bounds, 0, np.array(problem.shape) - 1)
    return _fitted(
        problem, np.array([np.minimum(bounds, target.bounds)[0], np.maximum(bounds, target.bounds)[1]])
    )


def _fitted(problem: Problem, bounds: Array) -> Window:
    side = _ROOM * float(((bounds[1] - bounds[0] + 1) * problem.spacing).max())
    least = _LEAST_VOXELS[len(problem.shape)] * min(problem.spacing)
    return Window(bounds.mean(axis=0), max(side, least), problem.shape, problem.spacing)
