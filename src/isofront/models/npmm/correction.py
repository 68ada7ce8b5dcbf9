"""Mending a result after its strokes changed, by solving again only near the change.

The earlier answer stands in for the rest of the image: on the faces of a small box, its pure voxels become
marks. Of the new answer, only what the changed strokes asked for is kept, so nothing else can be spoilt.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from isofront.arrays import Array, Roi, bounding_box, box_shape, common_box, padded_box, within_box
from isofront.backend.device import to_host
from isofront.models.base import Run
from isofront.models.npmm.extent import attached
from isofront.models.npmm.loop import Loop
from isofront.models.npmm.marks import Marks, find_marks
from isofront.models.npmm.outcome import outcome
from isofront.models.npmm.scene import Scene
from isofront.models.npmm.scores import Scores
from isofront.models.npmm.solve import solve
from isofront.models.npmm.variants import NPMM
from isofront.problem import Problem
from isofront.segmentation import Segmentation

_REACH_IN_GAPS = 0.7
_LARGEST_SHARE = 0.5  # Of the solved box. A wider change is solved afresh.
_RIM_VOXELS = 2
# Marks on the faces are about as dense as strokes, so that they do not swamp them in the statistics.
_PURE, _FACE_STRIDE = 0.99, 7
_CLEAR_REACH = 0.5  # A new object within this share of the reach is clear of the faces.


def correct(problem: Problem, model: NPMM, previous: Segmentation, earlier_seeds: Array) -> Run:
    seeds, marks = problem.seeds, find_marks(problem)
    # A field or a blur was fitted to the whole, and with no stroke prior a stroke acts everywhere.
    whole_only = previous.bias is not None or previous.blur is not None or not model.stroke_prior
    if seeds is None or marks is None or whole_only or problem.prior is not None:
        return (yield from solve(problem, model))
    changed = bounding_box(seeds != earlier_seeds)
    reach = np.ceil(_REACH_IN_GAPS * marks.gap / np.array(problem.spacing)).astype(int) + _RIM_VOXELS
    near = replace(model, bias_field=False, blur=0.0)
    while box := _box_round(changed, reach, previous.box):
        local_marks = _local_marks(marks, previous, box)
        if not local_marks.regions(box).any():  # The only strokes in a piece of the mask were erased.
            break
        loop = Loop(Scene(problem, box, pooling=model.pooling), near, local_marks)
        loop.outside = previous.class_numbers.index(previous.outside)
        yield from loop.classify_voxels()
        yield from loop.move_fronts(relearn=False)
        if not _cramps_a_new_object(loop, previous, changed, reach):
            mended = _patched(previous, outcome(loop), seeds[box], earlier_seeds[box])
            _drop_loose_parts(mended, marks)
            return mended
        reach *= 2
    return (yield from solve(problem, model))


def _box_round(changed: Roi, reach: Array, solved: Roi) -> Roi | None:
    """None where the change lies beyond the solved box, or takes in too much of it."""
    box = common_box(padded_box(changed, reach.tolist(), [side.stop for side in solved]), solved)
    share = np.prod(box_shape(box)) / np.prod(box_shape(solved))
    return box if common_box(changed, solved) == changed and share <= _LARGEST_SHARE else None


def _cramps_a_new_object(loop: Loop, previous: Segmentation, changed: Roi, reach: Array) -> bool:
    """Whether a stroke began an object that nears the box's faces, where the earlier answer holds it back."""
    box = loop.scene.box
    roomy = padded_box(
        changed, np.ceil(_CLEAR_REACH * reach).astype(int).tolist(), [side.stop for side in box]
    )
    beyond = np.ones(loop.scene.shape, bool)
    beyond[within_box(common_box(roomy, box), box)] = False
    labels, strokes = to_host(loop.labels), to_host(loop.strokes)
    for k, fraction in enumerate(previous.fractions):
        before = fraction[within_box(box, previous.box)] > 0.5
        if k != loop.outside and (origin := (strokes == k) & ~before).any():
            part = _connected(labels == k, origin)
            if (part & beyond).any() and not (part & before).any():
                return True
    return False


def _local_marks(marks: Marks, previous: Segmentation, box: Roi) -> Marks:
    corner, shape = np.array([side.start for side in box]), box_shape(box)
    faces = np.zeros(shape, bool)
    for axis, (side, solved) in enumerate(zip(box, previous.box, strict=True)):
        np.moveaxis(faces, axis, 0)[[0, -1]] |= np.array(
            [side.start > solved.start, side.stop < solved.stop]
        ).reshape(2, *[1] * (len(shape) - 1))
    faces &= ~marks.regions(box).any(axis=0)
    voxels = []
    for own, fraction in zip(marks.voxels, previous.fractions, strict=True):
        pure = np.argwhere(faces & (fraction[within_box(box, previous.box)] > _PURE))[::_FACE_STRIDE] + corner
        voxels.append(np.concatenate([own, pure]))
    return replace(marks, voxels=tuple(voxels), surrounded=False)


def _patched(previous: Segmentation, local: Segmentation, seeds: Array, earlier: Array) -> Segmentation:
    """Take from `local` what a class won by its new strokes, and what it lost with its erased ones."""
    part: Roi = (slice(None), *within_box(local.box, previous.box))
    before, after = Scores(previous.fractions[part]).best(), Scores(local.fractions).best()
    taken = seeds != earlier
    for k, number in enumerate(previous.class_numbers):
        for labels, painted, other in ((after, seeds, earlier), (before, earlier, seeds)):
            origin = (painted == number) & (other != number)
            if number and origin.any():
                taken |= _connected((labels == k) & (before != after), origin)
    taken = ndimage.maximum_filter(taken, 2 * _RIM_VOXELS + 1)
    fields = {}
    for name in ("fractions", "fronts", "uncertainty"):
        fields[name] = getattr(previous, name).copy(order="K")
        np.copyto(fields[name][part[-getattr(local, name).ndim :]], getattr(local, name), where=taken)
    return replace(
        previous, **fields, converged=local.converged, stop_reason=local.stop_reason, history=local.history
    )


def _connected(region: Array, origin: Array) -> Array:
    parts = ndimage.label(region | origin, np.ones((3,) * region.ndim))[0]
    return np.isin(parts, np.unique(parts[origin]))


def _drop_loose_parts(mended: Segmentation, marks: Marks) -> None:
    """Give the ground, in place, each part that the change cut off from its marks."""
    ground = mended.class_numbers.index(mended.outside)
    before = Scores(mended.fractions).best()
    before[mended.fractions[0] + before == 0] = ground  # Outside the mask, where every fraction is 0.
    after = attached(before.copy(order="K"), marks.regions(mended.box), ground)
    if (loose := before != after).any():
        box = padded_box(bounding_box(loose), [_RIM_VOXELS] * loose.ndim, loose.shape)
        part = (slice(None), *box)
        cleared = ndimage.maximum_filter(loose[box], 2 * _RIM_VOXELS + 1) & (after[box] == ground)
        cleared &= mended.fractions[part].any(axis=0)
        is_ground = (np.arange(len(mended.fractions)) == ground)[:, None]
        mended.fractions[part][:, cleared] = is_ground
        mended.fronts[part][:, cleared] = np.where(is_ground, -1, 1) * max(marks.spacing)
