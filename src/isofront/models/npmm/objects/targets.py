"""Sorting the prompts into objects, each with its own spatial prior."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from isofront.arrays import Array, box_around, box_shape, indices_in, padded_box
from isofront.filters.components import connected_parts
from isofront.models.npmm import constants
from isofront.prior.drawn_slices import with_drawn_slices
from isofront.prior.look import Target
from isofront.prior.search import SpatialPrior, spatial_prior
from isofront.problem import Problem, Span

_MOST_CLICKS = 100
_MOST_STROKES = 1000  # More than this are not sorted into objects.


def target_of(problem: Problem, label: int, inside: Array | None = None) -> Target:
    """An object of one class with these seeds, and everything that says where it is not."""
    none = np.zeros((0, len(problem.shape)), int)
    outside = np.concatenate(
        [none, *(voxels for number, voxels in problem.seeded.items() if number != label)]
    )
    outlined = tuple((each.axis, each.index) for each in problem.outlined if label in each.labels)
    return Target(label, none if inside is None else inside, outside, None, outlined)


def locate_objects(
    problem: Problem, blank: Target, seeds: Array, spans: list[Span]
) -> Iterator[tuple[Target, SpatialPrior]]:
    """The objects that one class's seeds and spans mean. Seeds that lie in one object are joined."""
    groups = grouped(seeds, _linking_spacing(problem, blank))
    waiting = [replace(blank, span=span) for span in spans]
    while waiting or groups:
        target = waiting.pop(0) if waiting else replace(blank, inside=groups.pop(0))
        if not any((target.inside[:, axis] == index).any() for axis, index in target.outlined):
            target = replace(target, outlined=())  # Those slices outline another object of this class.
        while True:
            prior = _prior_of(problem, target)
            joins = [_reaches(prior, group) for group in groups]
            if not any(joins):
                break
            joined = [group for group, does in zip(groups, joins, strict=True) if does]
            groups = [group for group, does in zip(groups, joins, strict=True) if not does]
            target = replace(target, inside=np.concatenate([target.inside, *joined]))
        yield target, with_drawn_slices(problem, target, prior)


def _prior_of(problem: Problem, target: Target) -> SpatialPrior:
    """Other classes' clicks are shown to the network only if the object would take them in.

    It reads any background seed as a hint that the object reaches nearly that far.
    """
    if 0 < len(target.outside) <= _MOST_CLICKS and len(strokes_in(target.outside)) == len(target.outside):
        alone = spatial_prior(problem, replace(target, outside=target.outside[:0]))
        if all(alone.log_odds(box_around(click[None])).item() < 0 for click in target.outside):
            return alone
    return spatial_prior(problem, target)


def strokes_in(voxels: Array) -> list[Array]:
    """The connected sets among (n, ndim) voxels."""
    if not len(voxels):
        return []
    # A coarse grid bounds the work, however far apart the voxels are.
    blocks = (voxels - voxels.min(axis=0)) // (np.ptp(voxels, axis=0) // 128 + 1)
    occupied = np.zeros(blocks.max(axis=0) + 1, bool)
    occupied[tuple(blocks.T)] = True
    pieces = connected_parts(occupied)[0][tuple(blocks.T)]
    order = np.argsort(pieces, kind="stable")
    return np.split(voxels[order], 1 + np.flatnonzero(np.diff(pieces[order])))


def grouped(voxels: Array, spacing: Array | tuple[float, ...]) -> list[Array]:
    """Voxels in groups of strokes that lie close together for their size, the largest group first."""
    strokes = strokes_in(voxels)
    if not 1 < len(strokes) <= _MOST_STROKES:
        return [voxels] if strokes else []
    from scipy.sparse.csgraph import connected_components  # Slow to load, and seldom needed.

    corners = np.array([[each.min(axis=0), each.max(axis=0)] for each in strokes]).swapaxes(0, 1) * spacing
    count, group_of = connected_components(are_near(corners[:, :, None], corners[:, None]))
    groups = (np.concatenate([strokes[at] for at in np.flatnonzero(group_of == k)]) for k in range(count))
    return sorted(groups, key=len, reverse=True)


def are_near(one: Array, other: Array) -> Array:
    """Whether boxes, each as its (2, ..., ndim) lowest and highest corners in mm, belong to one object."""
    gaps = np.linalg.norm(np.maximum(np.maximum(one[0] - other[1], other[0] - one[1]), 0), axis=-1)
    sizes = np.maximum((one[1] - one[0]).max(axis=-1), (other[1] - other[0]).max(axis=-1))
    return np.asarray(gaps <= constants.LINKING_GAP * sizes)


def _linking_spacing(problem: Problem, target: Target) -> Array:
    """Outlined slices of one object may lie far apart, so the distance between them counts for little."""
    spacing = np.array(problem.spacing)
    spacing[list({axis for axis, _ in target.outlined})] /= 10
    return spacing


def _reaches(prior: SpatialPrior, voxels: Array) -> bool:
    """Whether some of these voxels may well lie in the object."""
    seen = padded_box(prior.roi, [size // 3 + 1 for size in box_shape(prior.roi)], voxels.max(axis=0) + 1)
    inside = np.transpose(indices_in(voxels, seen)) + [side.start for side in seen]
    if not len(inside):
        return False
    roi = box_around(inside)
    return bool(prior.log_odds(roi)[indices_in(inside, roi)].max() > -constants.CLEAR_LOG_ODDS)
