"""Array types, and boxes within arrays."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Roi: TypeAlias = tuple[slice, ...]
Spacing: TypeAlias = tuple[float, ...]


def whole_box(shape: Sequence[int]) -> Roi:
    return tuple(slice(0, size) for size in shape)


def box_shape(box: Roi) -> tuple[int, ...]:
    return tuple(side.stop - side.start for side in box)


def bounding_box(region: Array) -> Roi:
    """The smallest box that holds every non-zero voxel. There must be one."""
    if region.ndim > 1 and region.flags.f_contiguous and not region.flags.c_contiguous:
        return bounding_box(region.T)[::-1]
    box = []
    for axis in range(region.ndim):
        filled = np.flatnonzero(_filled(region, tuple(a for a in range(region.ndim) if a != axis)))
        box.append(slice(int(filled[0]), int(filled[-1]) + 1))
        region = region[(slice(None),) * axis + (box[-1],)]
    return tuple(box)


def _filled(region: Array, axes: tuple[int, ...]) -> Array:
    """Non-zero where any voxel is. `any` would first cast labels to booleans, at ten times the cost."""
    return np.asarray(region.max(axis=axes) if region.dtype.kind == "u" else region.any(axis=axes))


def slice_axis(spacing: Spacing) -> int:
    """The axis that a scan's slices were acquired along: the thickest, or the last of equals."""
    return len(spacing) - 1 - int(np.round(np.divide(spacing, max(spacing)), 3)[::-1].argmax())


def overlapping_slabs(planes: int, least: int, reach: int) -> Iterator[tuple[slice, slice]]:
    """For each slab of at least so many planes: the slab widened by `reach`, and its place in that."""
    count = max(planes // max(least, 1), 1)
    for slab in range(count):
        first, stop = planes * slab // count, planes * (slab + 1) // count
        start = max(first - reach, 0)
        yield slice(start, stop + reach), slice(first - start, stop - start)


def padded_box(box: Roi, margins: Sequence[int], shape: Sequence[int]) -> Roi:
    """The box grown by a margin in voxels along each axis, as far as the shape allows."""
    return tuple(
        slice(max(side.start - margin, 0), min(side.stop + margin, size))
        for side, margin, size in zip(box, margins, shape, strict=True)
    )


def numbers_in(labels: Array) -> list[int]:
    """The class numbers that are present, rising, without 0."""
    if labels.flags.f_contiguous:
        labels = labels.T
    if not labels.size or not (planes := np.flatnonzero(_filled(labels, tuple(range(1, labels.ndim))))).size:
        return []
    labels = labels[planes[0] : planes[-1] + 1]
    marked = labels[bounding_box(labels)].ravel(order="K")
    # Labels come in long runs, so only the first of each is looked at.
    firsts = np.append(marked[1:][marked[1:] != marked[:-1]], marked[0])
    return [int(number) for number in np.unique(firsts) if number]


def places_of(region: Array) -> tuple[Array, ...]:
    """`np.nonzero`, several times quicker."""
    return np.unravel_index(np.flatnonzero(region), region.shape)


def common_box(box: Roi, other: Roi) -> Roi:
    """Where two boxes overlap. A side is empty where they do not."""
    starts = [max(a.start, b.start) for a, b in zip(box, other, strict=True)]
    return tuple(slice(at, max(min(a.stop, b.stop), at)) for at, a, b in zip(starts, box, other, strict=True))


def within_box(box: Roi, outer: Roi) -> Roi:
    """A box's place in the array that `outer` cuts out."""
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(box, outer, strict=True))


def boundary_faces(regions: Array) -> list[int]:
    """Along each axis, the number of neighbouring pairs that differ."""
    turned = (regions.swapaxes(0, axis) for axis in range(regions.ndim))
    return [int(np.count_nonzero(planes[1:] != planes[:-1])) for planes in turned]


def neighbour_steps(spacing: Sequence[float], reach: int) -> Array:
    """(N, ndim) steps to the other voxels within so many along every axis, the shortest first."""
    steps = np.indices((2 * reach + 1,) * len(spacing)).reshape(len(spacing), -1).T - reach
    return np.asarray(steps[np.argsort(np.square(steps * spacing).sum(axis=1), kind="stable")[1:]])


def enclosing_box(*boxes: Roi) -> Roi:
    return tuple(
        slice(min(side.start for side in sides), max(side.stop for side in sides))
        for sides in zip(*boxes, strict=True)
    )


def in_image(box: Roi, outer: Roi) -> Roi:
    """The place in the image of a box within the array that `outer` cuts out."""
    return tuple(slice(a.start + b.start, a.stop + b.start) for a, b in zip(box, outer, strict=True))


def recut(array: Array, box: Roi, other: Roi, fill: float = 0) -> Array:
    """An array that covers `box`, as a new one that covers `other`, with `fill` where it does not reach."""
    out, shared = np.full(box_shape(other), fill, array.dtype), common_box(box, other)
    if all(box_shape(shared)):
        out[within_box(shared, other)] = array[within_box(shared, box)]
    return out


def box_around(voxels: Array) -> Roi:
    """The smallest box that holds these (n, ndim) indices."""
    low, high = voxels.min(axis=0).tolist(), voxels.max(axis=0).tolist()
    return tuple(slice(round(first), round(last) + 1) for first, last in zip(low, high, strict=True))


def indices_in(voxels: Array, box: Roi) -> tuple[Array, ...]:
    """Those of these (n, ndim) voxels that lie in a box, as an index into the array that it cuts out."""
    places = voxels - [side.start for side in box]
    return tuple(places[((places >= 0) & (places < box_shape(box))).all(axis=1)].T)


def lie_in(voxels: Array, box: Roi, region: Array) -> Array:
    """Whether each of (n, ndim) voxels lies in a boolean region that covers `box`."""
    places = voxels - [side.start for side in box]
    found = ((places >= 0) & (places < region.shape)).all(axis=1)
    found[found] = region[tuple(places[found].T)]
    return np.asarray(found)


def boxes_meet(box: Roi, other: Roi) -> bool:
    return all(box_shape(common_box(box, other)))


def widened(region: Array, voxels: int | Sequence[int]) -> Array:
    """A boolean region, grown by so many voxels each way along each axis."""
    wide = region.copy()
    for axis, reach in enumerate(np.broadcast_to(voxels, region.ndim)):
        planes = wide.swapaxes(0, axis)
        for _ in range(reach):
            planes[1:] |= planes[:-1]
            planes[:-1] |= planes[1:]
    return wide
