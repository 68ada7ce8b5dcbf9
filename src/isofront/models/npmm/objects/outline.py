"""One object's outline: a front starts on the prior's boundary and descends the energy."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from isofront.arrays import (
    Array,
    Roi,
    boundary_faces,
    box_around,
    box_shape,
    enclosing_box,
    indices_in,
    padded_box,
    recut,
)
from isofront.filters.edges import edge_stopping, gradient
from isofront.levelset.coverage import coverage
from isofront.levelset.front import Front
from isofront.mixture.purity import deep_inside
from isofront.models.npmm.objects import constants, energy
from isofront.models.npmm.objects.appearance import Appearance, Neighbourhood
from isofront.models.npmm.variants import NPMM
from isofront.prior.look import SURE, Target
from isofront.problem import Problem

_LEAD = np.float32(0.501)  # The least fraction of a voxel that lies inside the outline.
_MOST_STRETCHES = 400  # Of a front's travel, each of a few voxels.


@dataclass(frozen=True, eq=False)
class Prior:
    """Log odds on any part of the image. They favour the object only within `roi`, and resolve `side` mm in 40 cells."""

    log_odds: Callable[[Roi], Array]
    roi: Roi
    side: float


@dataclass(frozen=True, eq=False)
class Outline:
    """One object within `roi`: its `fraction` of each voxel, and the energy's `log_odds` for it.

    `history` is the share of the voxels that changed sides in each round.
    """

    roi: Roi
    fraction: Array
    log_odds: Array
    history: tuple[float, ...] = ()
    at_rest: bool = True


def find_outline(
    problem: Problem, target: Target, prior: Prior, model: NPMM, within: Roi | None = None
) -> Outline:
    """Solve `within` a given box, or else round the object, in a box that grows while the front reaches a side."""
    roi, region, history = within or _box_round(problem, target, prior), None, []
    while True:
        log_odds, held = prior.log_odds(roi), _held_voxels(problem, target, roi)
        phi = _with_sides(
            -log_odds if region is None else np.float32(0.5) - region, held, min(problem.spacing)
        )
        if not (
            (phi < 0).any() and ((phi >= 0) if problem.mask is None else (phi >= 0) & problem.mask[roi]).any()
        ):
            return Outline(roi, (phi < 0).astype(np.float32), log_odds)
        image = Neighbourhood(problem.crop(roi), pooling=model.pooling)
        for _ in range(constants.ROUNDS):
            before = phi < 0
            appearance = Appearance(image, before, constants.SHELL * prior.side, model)
            evidence = energy.mixture_term(appearance) + energy.local_term(appearance)
            total = energy.prior_term(log_odds, before, problem.spacing, prior.side) + evidence
            phi, at_rest = _descended(phi, total, held, image, model)
            region = phi < 0
            history.append(np.count_nonzero(region != before) / region.size)
            if history[-1] < 0.05 * before.mean() or not region.any() or not (~region & (held >= 0)).any():
                break
        wider = roi if within else _grown(roi, region, problem.shape)
        if wider == roi:
            log_odds = np.where(region, total, log_odds + evidence)
            log_odds[held != 0] = held[held != 0] * 2 * SURE
            return Outline(roi, _fractions(phi, appearance, held, image), log_odds, tuple(history), at_rest)
        roi, region = wider, recut(region, roi, wider)


def _descended(
    phi: Array, log_odds: Array, held: Array, image: Neighbourhood, model: NPMM
) -> tuple[Array, bool]:
    """The front's φ once it has moved under φ_t = −speed·|∇φ| + λκ|∇φ|, and whether it came to rest."""
    spacing, weight = image.spacing, energy.area_weight(model.smoothness, image.spacing)
    speed = np.where(held, held, np.clip(log_odds / np.float32(constants.CLEAR_LOG_ODDS), -1, 1))
    front = Front(phi, spacing, whole_band=False)
    if model.edges in ("auto", "none"):
        front.set_terms(speed, weight)
    else:
        curvature = np.float32(weight) * edge_stopping(image.binned.values, spacing, model.edges, image.mask)
        front.set_terms(speed, curvature, [-along for along in gradient(curvature, spacing)])
    region = phi < 0
    # A vessel's tip is a small share of the boundary, so the front is at rest only when hardly a voxel changes.
    few = 5e-4 * sum(boundary_faces(region))
    for _ in range(_MOST_STRETCHES):
        front.advance(math.ceil((2 * min(spacing) + max(spacing)) / min(front.time_step, 1e9)))
        before, region = region, front.phi < 0
        if at_rest := bool(np.count_nonzero(region != before) <= few):
            break
    return _with_sides(front.phi, held, min(spacing)), at_rest


def _fractions(phi: Array, appearance: Appearance, held: Array, image: Neighbourhood) -> Array:
    """From where the front cuts each voxel and, as far as the local levels are trusted, from its intensity."""
    fraction, region = np.empty_like(phi), phi < 0
    coverage(phi, image.spacing, out=fraction)
    mixed = ~deep_inside(region.view(np.uint8), [1] * phi.ndim)
    fraction += mixed * appearance.trust * (appearance.shares - fraction)
    fraction = np.where(region, np.maximum(fraction, _LEAD), np.minimum(fraction, 1 - _LEAD))
    return fraction if image.mask is None else fraction * image.mask


def _with_sides(phi: Array, held: Array, step: float) -> Array:
    """A new φ, in which the held voxels lie on their own side."""
    return np.where((held != 0) & (held * phi >= 0), np.float32(-step / 4) * held, phi)


def _held_voxels(problem: Problem, target: Target, roi: Roi) -> Array:
    """1 where the prompts say that a voxel is in the object, −1 where they or the mask say that it is not."""
    held = np.zeros(box_shape(roi), np.int8)
    if target.span is not None and target.span.kind == "box":
        box = box_around(np.array(target.span.ends))
        if box == box_around(
            np.concatenate([target.span.ends, target.inside])
        ):  # A later seed overrules a box.
            held = recut(np.zeros(box_shape(box), np.int8), box, roi, -1)
    for axis, index in target.outlined:
        if roi[axis].start <= index < roi[axis].stop:
            held.swapaxes(0, axis)[index - roi[axis].start] = -1
    held[indices_in(target.outside, roi)] = -1
    held[indices_in(target.inside, roi)] = 1
    if problem.mask is not None:
        held[~problem.mask[roi]] = -1
    return held


def with_room(problem: Problem, roi: Roi, side: float) -> Roi:
    """A box with enough of the surroundings added to learn them from."""
    margins = (
        np.ceil(1.5 * constants.SHELL * side / np.array(problem.spacing)).astype(int) + constants.DEEPEST
    )
    return padded_box(roi, margins.tolist(), problem.shape)


def _box_round(problem: Problem, target: Target, prior: Prior) -> Roi:
    return with_room(problem, enclosing_box(prior.roi, box_around(target.bounds)), prior.side)


def _grown(roi: Roi, region: Array, shape: tuple[int, ...]) -> Roi:
    """The box, half as long again on each side that the region touches."""
    grown = []
    for axis, (side, size) in enumerate(zip(roi, shape, strict=True)):
        before, after = (region.take(end, axis).any() * (side.stop - side.start + 1) // 2 for end in (0, -1))
        grown.append(slice(max(side.start - int(before), 0), min(side.stop + int(after), size)))
    return tuple(grown)
