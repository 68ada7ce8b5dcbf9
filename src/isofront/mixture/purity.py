"""Where tissues meet, and how deep into each the mixing reaches."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import kernel
from isofront.backend.device import channels_at, filled, values_at
from isofront.backend.portable import own_range
from isofront.backend.threads import in_slabs, map_on_threads, run_in_blocks
from isofront.filters.intensity import even_sample

OUTSIDE = 255  # The class index of a voxel outside the mask.

_RAYS, _CONTACTS = 1500, 15_000
_RAY_MODULUS = 97  # Rays are chosen by their indices, so that one more crossing changes no other.
_DEEPEST = 24
_USUAL_RAYS, _LONGEST_RAYS, _RAMP_DEPTH = 0.4, 0.02, 3
# The mixing ends where the difference across the boundary reaches this share of its full size.
_LEVEL = 0.8
_PLATEAU = 0.04


def crossings(labels: Array, axis: int, size: int = _RAYS) -> Array:
    """The flat indices of a sample of the voxels whose next neighbour on the axis is of another class."""

    def compare(before: Array, after: Array, differs: Array) -> None:
        np.logical_and(before != after, np.maximum(before, after) != OUTSIDE, out=differs)

    along, differs = np.moveaxis(labels, axis, 0), np.zeros(labels.shape, bool, like=labels)
    in_slabs(compare, along[:-1], along[1:], np.moveaxis(differs, axis, 0)[:-1])
    return even_sample(differs, size)


class Boundaries:
    """A sample of the boundaries in C-ordered uint8 class indices.

    Attributes:
        contacts: Each pair of classes that touch, the lower first, with its share of all boundaries.
        depths: Along each axis, the number of voxels on each side that the change of intensity takes.
    """

    def __init__(self, labels: Array, values: Array) -> None:

        def along(axis: int) -> tuple[dict[tuple[int, int], int], int]:
            at = crossings(labels, axis, _CONTACTS)
            sides = values_at(labels, np.array([at, at + labels.strides[axis]])).astype(int)
            pairs = np.bincount(sides.min(axis=0) * OUTSIDE + sides.max(axis=0))
            at = at[at % _RAY_MODULUS < _RAY_MODULUS * _RAYS / max(at.size, 1)]
            return (
                {divmod(pair, OUTSIDE): int(pairs[pair]) for pair in np.flatnonzero(pairs).tolist()},
                _depth(labels, values, at, axis) if at.size else 1,
            )

        found = map_on_threads(along, range(labels.ndim), reading=labels)
        counts = sum((Counter(pairs) for pairs, _ in found), Counter[tuple[int, int]]())
        self.depths = [depth for _, depth in found]
        self.contacts = {pair: counts[pair] / counts.total() for pair in sorted(counts)}


def _depth(labels: Array, values: Array, at: Array, axis: int) -> int:
    """Follow the difference across the boundary outwards, on rays that stay within their two classes."""
    stride = labels.strides[axis]
    place = at // stride % labels.shape[axis]
    reach = np.arange(_DEEPEST)[:, None]
    valid = (place >= reach) & (place + 1 + reach < labels.shape[axis])
    back, on = np.where(valid, at - reach * stride, at), np.where(valid, at + (reach + 1) * stride, at)
    behind, ahead = values_at(labels, np.array([back, on]))
    valid = np.logical_and.accumulate(valid & (behind == behind[0]) & (ahead == ahead[0]))
    differences = channels_at(values, on) - channels_at(values, back)
    deepest = differences[:, valid.sum(axis=0) - 1, np.arange(at.size)]
    direction = deepest / np.maximum(np.linalg.norm(deepest, axis=0), 1e-9)
    profiles = np.sum(differences * direction[:, None], axis=0)
    rays = valid.sum(axis=1)[1:]
    gains = (np.diff(profiles, axis=0) * valid[1:]).sum(axis=1) / np.maximum(rays, 1)
    usual, longest = (
        _to_plateau(np.cumsum([profiles[0].mean(), *gains[rays >= share * at.size]]))
        for share in (_USUAL_RAYS, _LONGEST_RAYS)
    )
    # Noise frays the boundary in a wide ramp and cuts most rays short, so there the longest ones decide.
    profile = longest if longest[: _RAMP_DEPTH + 1].max() < longest.max() / 2 else usual
    return max(int(np.argmax(profile >= _LEVEL * profile.max())), 1)


def _to_plateau(profile: Array) -> Array:
    """Up to where the profile first levels off. Any later rise is another boundary."""
    level = np.flatnonzero(profile[3:] < (1 + _PLATEAU) * profile[1:-2])
    return profile[: level[0] + 2] if level.size else profile


def deep_inside(labels: Array, depths: Sequence[int]) -> Array:
    """The voxels whose class holds for the given number of voxels each way along every axis."""
    deep: Array = labels != OUTSIDE
    for axis, depth in enumerate(depths):
        along, kept = np.moveaxis(labels, axis, 0), np.moveaxis(deep, axis, 0)
        for shift in range(1, depth + 1):
            for side in (kept[shift:], kept[:-shift]):
                in_slabs(_keep_if_same, side, along[shift:], along[:-shift])
    return deep


def clear_of_edge(mask: Array) -> Array:
    """The voxels whose neighbours are all within a mask. At its edge, what lies beyond may be mixed in."""
    depths = [int(size > 2) for size in mask.shape]
    deep = deep_inside(mask.view(np.uint8), depths) & mask
    for axis in np.flatnonzero(depths).tolist():
        faces = np.moveaxis(deep, axis, 0)
        faces[0] = faces[-1] = False
    return deep


def _keep_if_same(kept: Array, one: Array, other: Array) -> None:
    kept &= one == other


def off_ramps(values: Array, tolerances: Array, mask: Array | None) -> Array:
    """The voxels that lie between their two neighbours, by more than the tolerance, along no axis.

    They are the plateaus and the crests of thin structures. A mixed voxel lies on a ramp. `values` is
    (channels, *shape) in C order, with a tolerance for each channel.
    """
    shape = values.shape[1:]
    pure = filled(values[0].size, True, bool, like=values) if mask is None else mask.ravel().copy()
    for channel, tolerance in zip(values, tolerances, strict=True):
        flat = channel.ravel()
        for size, stride in zip(shape, np.array(channel.strides) // channel.itemsize, strict=True):
            if size > 2:
                terms = flat[: -2 * stride], flat[stride:], flat[2 * stride :], np.float32(tolerance)
                run_in_blocks(_drop_ramps, flat.size - 2 * stride, *terms, pure[stride:])
    return pure.reshape(shape)


@kernel
def _drop_ramps(
    first: int, stop: int, before: Array, here: Array, after: Array, tolerance: float, pure: Array
) -> None:
    begin, end = own_range(first, stop)
    for at in range(begin, end):
        margin = min(here[at] - min(before[at], after[at]), max(before[at], after[at]) - here[at])
        pure[at] = pure[at] & (margin <= tolerance)
