"""Telling the strokes that point at an object from those that only touch up its outline.

A touch-up lies among mixed voxels, and misleads the network about the object's intensity and size. So it is
applied afterwards, as it would have been if the user had seen the first outline.
"""

import numpy as np

from isofront.arrays import Array, box_around, boxes_meet, padded_box
from isofront.models.npmm import constants
from isofront.models.npmm.objects.targets import strokes_in
from isofront.prior.look import Target
from isofront.prior.search import SpatialPrior, spatial_prior
from isofront.problem import Problem

_MOST_STROKES, _SHORTEST_LOOP = 40, 24
_REACH = {2: 8, 3: 3}  # In voxels, within which a stroke's surroundings are judged even or not.


def touch_ups(problem: Problem, background: int) -> list[Array]:
    """The short strokes in or near an object whose own stroke lies in more even tissue.

    There are none where a prompt shows an object's size, for then they do little harm.
    """
    strokes = [(label, each) for label, voxels in problem.seeded.items() for each in strokes_in(voxels)]
    if (
        not 1 < len(strokes) <= _MOST_STROKES
        or problem.spans
        or problem.outlined
        or problem.start is not None
    ):
        return []
    if any(_goes_round(each * problem.spacing) for _, each in strokes if len(each) >= _SHORTEST_LOOP):
        return []
    # People mark their object before its surroundings, so the lowest class goes first.
    waiting = sorted(
        ((_unevenness(problem, each), label, each) for label, each in strokes), key=lambda s: (s[1], s[0])
    )
    # Only the background, or the second of two classes, may be meant to take something away.
    erasers = {background, max(problem.seeded) if len(problem.seeded) == 2 else background}
    found: list[Array] = []
    while waiting:
        unevenness, label, anchor = waiting.pop(0)
        suspects = [
            (other == label, each)
            for its, other, each in waiting
            if (its > constants.UNEVENER * unevenness if other == label else other in erasers)
        ]
        if suspects and label != background:
            prior = spatial_prior(problem, Target(label, anchor, anchor[:0]))
            found += [each for is_own, each in suspects if _is_touch_up(problem, prior, each, is_own)]
            waiting = [entry for entry in waiting if all(entry[2] is not each for each in found)]
    return found


def _goes_round(places: Array) -> bool:
    """Whether a stroke is a loop, or most of one: it keeps clear of its own centre."""
    radii = np.linalg.norm(places - places.mean(axis=0), axis=1)
    return bool(radii.min() > 0.25 * np.median(radii))


def _unevenness(problem: Problem, stroke: Array) -> float:
    """The usual SD of the first channel round a stroke's voxels."""
    margins = _in_voxels(problem, _REACH[stroke.shape[1]] * min(problem.spacing))
    boxes = [
        padded_box(box_around(at[None]), margins, problem.shape) for at in stroke[:: len(stroke) // 8 + 1]
    ]
    values, mask = problem.channels[0], problem.mask
    return float(np.median([values[box].std(where=True if mask is None else mask[box]) for box in boxes]))


def _is_touch_up(problem: Problem, prior: SpatialPrior, stroke: Array, is_own: bool) -> bool:
    """Whether a short stroke lies along an object's outline or, if it is of its own class, just beyond."""
    if (np.ptp(stroke, axis=0) * problem.spacing).max() > prior.side / 2:
        return False
    margins = _in_voxels(problem, (1 + is_own) * constants.CLOSE * prior.side)
    near = padded_box(box_around(stroke), margins, problem.shape)
    if not boxes_meet(near, prior.roi):
        return False
    inside = prior.log_odds(near) > 0
    return not inside.all() and (is_own or bool(inside.any()))


def _in_voxels(problem: Problem, length: float) -> list[int]:
    return [max(round(length / step), 1) for step in problem.spacing]
