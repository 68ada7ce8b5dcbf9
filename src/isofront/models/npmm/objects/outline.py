"""One object's outline: a front starts on the prior's boundary and descends the energy."""

import math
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
from isofront.backend.device import to_device, to_host
from isofront.filters.edges import edge_stopping
from isofront.levelset.coverage import coverage
from isofront.levelset.front import front_from
from isofront.mixture.purity import deep_inside
from isofront.models.npmm import constants
from isofront.models.npmm.fronts import boundary_terms
from isofront.models.npmm.objects import energy
from isofront.models.npmm.objects.appearance import Appearance, Neighbourhood
from isofront.models.npmm.objects.texture import by_texture
from isofront.models.npmm.parameters import Parameters
from isofront.prior.look import SURE, Target
from isofront.prior.search import SpatialPrior
from isofront.problem import Problem

_LEAD = np.float32(0.501)  # The least fraction of a voxel that lies inside the outline.
_MOST_ROOM = 8  # In voxels. A large object has surroundings enough in a thin shell.
_MOST_STRETCHES = 400  # Of a front's travel, each of a few voxels.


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
    problem: Problem, target: Target, prior: SpatialPrior, model: Parameters, within: Roi | None = None
) -> Outline:
    """Solve `within` a given box, or else in one round the object that grows as the front needs."""
    roi = within or _box_round(problem, target, prior)
    outline = _solved(problem, target, prior, model, roi, None)
    while within is None and (wider := _grown(roi, outline.fraction > 0.5, problem.shape)) != roi:
        outline = _solved(problem, target, prior, model, wider, recut(outline.fraction, roi, wider))
        roi = wider
    return outline


def _solved(
    problem: Problem, target: Target, prior: SpatialPrior, model: Parameters, roi: Roi, start: Array | None
) -> Outline:
    """Learn the object's appearance and move its front, and do so again if it moved far."""
    held, part = _held_voxels(problem, target, roi), problem.crop(roi)
    image, log_odds = by_texture(Neighbourhood(part, pooling=model.pooling), prior.log_odds(roi))
    phi = _with_sides(-log_odds if start is None else np.float32(0.5) - start, held, min(part.spacing))
    if not _has_both_sides(phi, part.mask):
        return Outline(roi, (phi < 0).astype(np.float32), log_odds)
    history: list[float] = []
    for _ in range(2):
        before = phi < 0
        appearance = Appearance(image, before, prior.side, model)
        if appearance.confusion > constants.INVISIBLE and _is_click(target):
            return Outline(roi, (held > 0).astype(np.float32), np.full_like(log_odds, -SURE))
        evidence = energy.mixture_term(appearance) + energy.local_term(appearance)
        shape = energy.prior_term(log_odds, before, part.spacing, prior.side)
        weight = model.smoothness * energy.area_weight(appearance, part.spacing)
        # A vessel's tip is a small share of the boundary, so a thin object rests only when hardly a voxel
        # changes.
        tolerance = 5e-4 if shape.min() > -SURE / 2 else 0.01
        phi, at_rest = _descended(phi, shape + evidence, held, weight, image, model.edges, tolerance)
        history.append(float(np.mean((phi < 0) != before)))
        if history[-1] < 0.05 * before.mean() or not _has_both_sides(phi, part.mask):
            break
    # Look-alikes that the front did not reach keep the prior's full vote against them.
    log_odds = np.where(held, held * np.float32(2 * SURE), np.where(phi < 0, shape, log_odds) + evidence)
    if prior.alternative is not None:  # Voxels on which two readings of a click differ are in dispute.
        log_odds = np.where((prior.alternative(roi) > 0) != (phi < 0), log_odds.clip(-1, 1), log_odds)
    return Outline(roi, _fractions(phi, appearance, image), log_odds, tuple(history), at_rest)


def _is_click(target: Target) -> bool:
    """Whether the prompts say nothing of the object's size."""
    return len(target.inside) <= 3 ** target.inside.shape[1] and not (
        target.span or target.previous or target.outlined
    )


def _has_both_sides(phi: Array, mask: Array | None) -> bool:
    return bool((phi < 0).any() and (phi >= 0 if mask is None else (phi >= 0) & mask).any())


def _descended(
    phi: Array,
    log_odds: Array,
    held: Array,
    weight: float,
    image: Neighbourhood,
    edges: str,
    tolerance: float,
) -> tuple[Array, bool]:
    """The front's φ once it has moved under φ_t = −speed·|∇φ| + λκ|∇φ|, and whether it came to rest.

    It rests when a few voxels' travel changes no more than this `tolerance`, as a share of its boundary.
    """
    spacing, device = image.spacing, image.device
    speed = np.where(held, held, np.clip(log_odds / np.float32(constants.CLEAR_LOG_ODDS), -1, 1))
    stopping = None
    if edges not in ("auto", "none"):
        stopping = to_device(edge_stopping(image.binned.values, spacing, edges, image.mask), device)
    front = front_from(to_device(phi, device), spacing, whole_band=False)
    front.set_terms(to_device(speed, device), *boundary_terms(weight, stopping, spacing))
    region = front.phi < 0
    few = tolerance * sum(boundary_faces(region))
    for _ in range(_MOST_STRETCHES):
        front.advance(math.ceil((2 * min(spacing) + max(spacing)) / min(front.time_step, 1e9)))
        before, region = region, front.phi < 0
        if at_rest := bool(np.count_nonzero(region != before) <= few):
            break
    return _with_sides(to_host(front.phi), held, min(spacing)), at_rest


def _fractions(phi: Array, appearance: Appearance, image: Neighbourhood) -> Array:
    """From where the front cuts each voxel and, as far as local levels are trusted, from its intensity."""
    fraction, region = np.empty_like(phi), phi < 0
    coverage(phi, image.spacing, out=fraction)
    mixed = ~deep_inside(region.view(np.uint8), appearance.depths)
    fraction += mixed * np.sqrt(appearance.trust) * (appearance.shares - fraction)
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
    room = min(1.5 * constants.SHELL * side, _MOST_ROOM * min(problem.spacing))
    margins = np.ceil(room / np.array(problem.spacing)).astype(int) + constants.DEEPEST_MIXING
    return padded_box(roi, margins.tolist(), problem.shape)


def _box_round(problem: Problem, target: Target, prior: SpatialPrior) -> Roi:
    return with_room(problem, enclosing_box(prior.roi, box_around(target.bounds)), prior.side)


def _grown(roi: Roi, region: Array, shape: tuple[int, ...]) -> Roi:
    """The box, half as long again on each side that the region touches."""
    grown = []
    for axis, (side, size) in enumerate(zip(roi, shape, strict=True)):
        before, after = (region.take(end, axis).any() * (side.stop - side.start + 1) // 2 for end in (0, -1))
        grown.append(slice(max(side.start - int(before), 0), min(side.stop + int(after), size)))
    return tuple(grown)
