"""Choosing the window: the network is most accurate where the object fills about two thirds of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from isofront.arrays import Array, Roi, box_around, box_shape, common_box, enclosing_box, recut
from isofront.backend.threads import map_on_threads
from isofront.prior.look import SURE, Look, Target, look, view_of
from isofront.prior.nearest_seeds import geodesic_log_odds
from isofront.prior.window import ROOM, Window, fitted_window, stretched
from isofront.problem import Problem

_FIRST_VOXELS = {2: 64, 3: 24}  # Along the side of the first window that is tried for a click.
_WIDER = 1.9  # From one trial window to the next.
_MOST_REFITS = 5
_CLEAR = 0.85  # The expected Dice from which an answer is an object in its own right.
_NEARLY = 0.2  # An answer whose expected Dice is within this of the best may be the one that is meant.
_ENCLOSING = 0.75  # The mean direction to a loop of seeds has length 0, and to half of one 0.64.
_FENCE_ROOM = 0.8  # The share of a fence of seeds that its object is first taken to fill.
_GEODESIC_SHARE = (
    0.6  # Of the prior, where seeds enclose the object on several planes. The network has the rest.
)


@dataclass(frozen=True, eq=False)
class SpatialPrior:
    """Where one object is thought to lie.

    Attributes:
        log_odds: Makes the float32 log odds, for the voxels of any box, that they belong to the object.
        roi: The box that holds the object.
        side: That of a window that fits the object, in mm. It sets the scale of every other length.
        alternative: The same for a far larger or smaller object that a click may mean instead, if any.
    """

    log_odds: Callable[[Roi], Array]
    roi: Roi
    side: float
    alternative: Callable[[Roi], Array] | None = None


def spatial_prior(problem: Problem, target: Target) -> SpatialPrior:
    """Find the object from windows of several sizes, keep the surest answer, and add a second opinion."""
    fence = _fence(problem, target)
    target = replace(target, is_fenced=len(target.outlined) > 1 or _is_solid(fence, problem))
    candidates = map_on_threads(partial(_settled, problem, target), _trial_windows(problem, target, fence))
    best, *alternatives = candidates if len(candidates) == 1 else _ranked(problem, target, candidates)
    looks = _final_looks(problem, target, best)
    if target.is_fenced and len(problem.shape) == 3 and target.previous is None:
        geodesic = geodesic_log_odds(view_of(problem, target, best.window))
        looks = [
            replace(each, log_odds=each.log_odds + _GEODESIC_SHARE * (geodesic - each.log_odds))
            for each in looks
        ]
    roi = enclosing_box(*(box_around(each.bounds) for each in looks))
    alternative = partial(_mean_log_odds, alternatives[:1]) if alternatives else None
    return SpatialPrior(partial(_mean_log_odds, looks), roi, best.window.side, alternative)


def _final_looks(problem: Problem, target: Target, first: Look) -> list[Look]:
    """Two looks to average. One is at the mirror image, and so errs in other ways."""
    if target.previous is not None or target.is_fenced or target.is_boxed:
        # The network leans on an earlier outline, so the second look goes without it.
        afresh = replace(target, previous=None) if len(target.inside) or target.span else target
        return [first, look(problem, afresh, first.window, mirrored=True)]
    looks = [first]
    for mirrored in (True, False)[: len(problem.shape) - 1]:  # A cube's few cells gain more from stretching.
        bounds = _enclosing(looks[-1].bounds, target.bounds)
        window = fitted_window(problem.shape, bounds, stretched(bounds, problem.spacing))
        looks.append(look(problem, target, window, mirrored=mirrored))
    return looks[-2:]


def encloses(seeds: Array, centre: Array) -> bool:
    """Whether (n, ndim) places in mm lie on all sides of a centre, at least within one plane."""
    offsets = seeds - centre
    directions = offsets / np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), 1e-9)
    return len(seeds) > 1 and bool(np.linalg.norm(directions.mean(axis=0)) < _ENCLOSING)


def _ranked(problem: Problem, target: Target, candidates: list[Look]) -> list[Look]:
    """The likeliest answer, and then those of quite another size that are nearly as likely."""
    merits = {each: _merit(problem, target, each) for each in candidates}
    best = max(candidates, key=merits.__getitem__)
    # A clear lesion is meant rather than the organ round it, however much clearer the organ is.
    within = [
        each for each in candidates if each.window.side < best.window.side / 2 and merits[each] > _CLEAR
    ]
    if within:
        return [max(within, key=merits.__getitem__)]
    alternatives = [
        each
        for each in candidates
        if merits[each] > merits[best] - _NEARLY and not best.voxels / 2 <= each.voxels <= best.voxels * 2
    ]
    return [best, *sorted(alternatives, key=merits.__getitem__, reverse=True)]


def _merit(problem: Problem, target: Target, seen: Look) -> float:
    """The network's confidence, less two faults that it cannot see.

    An answer that fills the image is sure only because it has no boundary to be wrong about. And a wide
    window blurs away a small structure, such as a rib, so its answer may be an organ quite unlike the seeds.
    """
    cells = np.argwhere(seen.region)
    if not len(cells):
        return 0
    voxels = np.rint(seen.window.to_voxels(cells[:: len(cells) // 500 + 1])).astype(int)
    voxels = np.clip(voxels, 0, np.array(problem.shape) - 1)
    unlikeness = 1.0
    for channel in problem.channels:
        low, middle, high = np.nanquantile(channel[tuple(voxels.T)].astype(float), (0.1, 0.5, 0.9))
        offset = abs(np.median(channel[tuple(target.inside.T)]) - middle)
        unlikeness = max(unlikeness, offset / (0.7 * (high - low) + 0.05 * offset + 1e-300))
    return (
        seen.confidence - max(len(cells) / int(seen.known.sum()) - 0.35, 0) - 0.2 * float(np.log(unlikeness))
    )


def _mean_log_odds(looks: list[Look], roi: Roi) -> Array:
    total = np.zeros(box_shape(roi), np.float32)
    for each in looks:
        seen = common_box(roi, each.window.roi)
        total += recut(each.window.on_voxels(each.log_odds, seen), seen, roi, -SURE)
    return total / np.float32(len(looks))


def _fence(problem: Problem, target: Target) -> Array | None:
    """The (2, ndim) bounds of the other classes' seeds, where they are loops round the object's."""
    around = target.outside[:: len(target.outside) // 2000 + 1]
    if len(around) < 10 or not encloses(
        around * problem.spacing, target.bounds.mean(axis=0) * problem.spacing
    ):
        return None
    bounds = np.array([around.min(axis=0), around.max(axis=0)])
    # A few dabs are no fence, and neither are loops round a whole field of objects.
    extents, own = (np.ptp(each, axis=0) * problem.spacing for each in (bounds, target.bounds))
    length = len(target.outside) * min(problem.spacing)
    return (
        bounds
        if length > 1.5 * extents.max() and extents.max() < 12 * (own.max() + min(problem.spacing))
        else None
    )


def _is_solid(fence: Array | None, problem: Problem) -> bool:
    """Whether a fence spreads along every axis, which takes loops on several planes in 3D."""
    extents = np.zeros(1) if fence is None else np.ptp(fence, axis=0) * problem.spacing
    return bool(extents.min() > 0.25 * extents.max())


def _trial_windows(problem: Problem, target: Target, fence: Array | None) -> list[Window]:
    """One window where the prompts show the object's size, and otherwise ever wider ones."""
    bounds, spacing = target.bounds, problem.spacing
    if len(target.outlined) > 1 or target.is_boxed:
        return [fitted_window(problem.shape, bounds, stretched(bounds, spacing))]
    if target.span is not None or target.outlined or target.previous is not None:
        return [fitted_window(problem.shape, bounds, spacing)]
    if fence is not None:
        inner = fence.mean(axis=0) + _FENCE_ROOM * (fence - fence.mean(axis=0))
        bounds = _enclosing(inner, bounds)
        return [
            fitted_window(
                problem.shape,
                bounds,
                stretched(bounds, spacing) if target.is_fenced and len(spacing) == 3 else spacing,
            )
        ]
    window, widest = (
        fitted_window(problem.shape, bounds, spacing),
        float(np.max(np.multiply(spacing, problem.shape))),
    )
    voxel = float(np.prod(spacing)) ** (1 / len(spacing))
    sides = [min(max(1.5 * window.side, _FIRST_VOXELS[len(spacing)] * voxel), ROOM * widest)]
    while sides[-1] < 0.75 * widest:
        sides.append(min(sides[-1] * _WIDER, 1.15 * widest))
    return [replace(window, side=side) for side in sides]


def _settled(problem: Problem, target: Target, window: Window) -> Look:
    """Look, fit the window to what was seen, and look again, until the window fits.

    The network tends to fill its window, so a window widens only where it cuts the object.
    """
    for _ in range(_MOST_REFITS):
        seen = look(problem, target, window)
        if target.is_boxed:
            break
        bounds = seen.bounds + seen.cut_sides * [[-0.15], [0.15]] * window.side / window.spacing
        bounds = np.clip(bounds, 0, np.array(problem.shape) - 1)
        bounds = _enclosing(bounds, target.bounds)
        fitted = fitted_window(problem.shape, bounds, window.spacing)
        shift = np.abs((fitted.centre - window.centre) * window.spacing).max()
        if not seen.cut_sides.any() and fitted.side > 0.7 * window.side and shift < 0.15 * window.side:
            break
        window = fitted
    return seen


def _enclosing(one: Array, other: Array) -> Array:
    """The (2, ndim) bounds that hold two others."""
    return np.array([np.minimum(one, other)[0], np.maximum(one, other)[1]])
