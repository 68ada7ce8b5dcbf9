"""A class's region, split into connected objects that share out its volume."""

from functools import reduce

import numpy as np

from isofront.arrays import Array, Roi, Spacing, bounding_box, neighbour_steps, padded_box, whole_box
from isofront.backend.compile import kernel
from isofront.backend.threads import map_on_threads
from isofront.filters.components import connected_parts
from isofront.measure.overlap import edge_of
from isofront.measure.volumes import voxels_beyond_box
from isofront.segmentation import Segmentation

_MOST = 2 / 3
_SLAB_VOXELS = 1 << 17
# Each share of the slabs has its own sums. Their number is fixed, so that no total depends on the threads.
_SHARES = 8
_FAINT = 0.01  # Fractions below this lie almost everywhere, so the objects share them in proportion.
REACH = 3  # How many voxels from its object a fraction may lie.


def background_class(found: Segmentation, shape: tuple[int, ...], mask: Array | None) -> int | None:
    """The class that surrounds the others, if one does. The tissues of a brain have none."""
    if 0 in found.class_numbers:
        return 0
    if voxels_beyond_box(found, shape, mask):
        return found.outside
    sizes = found.fractions.sum(axis=tuple(range(1, len(shape) + 1)))
    largest = int(sizes.argmax())
    if sizes[largest] <= sizes.sum() / 2:
        return None
    fraction = found.fractions[largest]
    if mask is None:  # Each face, without the voxels of the faces before it.
        inner = (fraction[(slice(1, -1),) * axis] for axis in range(len(shape)))
        rim = np.concatenate([part.swapaxes(0, axis)[[0, -1]].ravel() for axis, part in enumerate(inner)])
    else:
        rim = fraction[edge_of(mask[found.box])]
    return found.class_numbers[largest] if rim.mean() > _MOST else None


def class_region(labels: Array, number: int, margin: int = 0) -> tuple[Array, Roi]:
    """Where a class is the label, within its own box and a margin. The box is empty if the class is."""
    region, box = labels == number, whole_box((0,) * labels.ndim)
    if region.any():
        box = padded_box(bounding_box(region), [margin] * region.ndim, region.shape)
    return np.ascontiguousarray(region[box]), box


def sized_parts(
    region: Array, box: Roi, fraction: Array, spacing: Spacing, parts: tuple[Array, int] | None = None
) -> tuple[Array, Array, Array]:
    """A `class_region`'s parts, which are the connected ones unless given, with their `share_out`.

    `fraction` is whole, and what lies beyond the box is shared in proportion. The centres index it.
    """
    numbered, count = parts or connected_parts(region)
    sizes, centres = share_out(numbered, count, fraction[box], spacing)
    sizes *= fraction.sum(dtype=np.float64) / sizes.sum()
    return numbered, sizes, centres + [side.start for side in box]


def share_out(parts: Array, count: int, fraction: Array, spacing: Spacing) -> tuple[Array, Array]:
    """Each part's volume in voxels, and its centre of mass, where a fraction counts for the nearest part.

    Fractions that are faint, or far from every part, are shared in proportion.
    """
    if not count:
        return np.zeros(0), np.zeros((0, parts.ndim))
    # A picture's rows stand for planes.
    shape, flat = (len(parts), -1, parts.shape[-1]), np.ascontiguousarray(parts).ravel()
    axes, volume = [0, 2] if parts.ndim == 2 else [0, 1, 2], flat.reshape(shape).shape
    steps = np.zeros(((2 * REACH + 1) ** parts.ndim - 1, 3), int)
    steps[:, axes] = neighbour_steps(spacing, REACH)
    offsets, depth = steps @ [volume[1] * volume[2], volume[2], 1], max(_SLAB_VOXELS // parts[0].size, 1)

    def moments(share: int) -> Array:
        sums = np.zeros((count + 1, 4))
        for first in range(share * depth, len(parts), _SHARES * depth):
            slab = np.ascontiguousarray(fraction[first : first + depth])  # A crop is never copied whole.
            _add_moments(flat, volume, slab.ravel(), first, steps, offsets, sums)
        return sums

    sums = reduce(np.add, map_on_threads(moments, range(min(_SHARES, -(-len(parts) // depth)))))
    sizes = sums[1:, 0]
    return sizes * (sums[:, 0].sum() / sizes.sum()), sums[1:, 1:][:, axes] / sizes[:, None]


@kernel
def _add_moments(
    parts: Array, shape: tuple[int, int, int], fraction: Array, first: int, steps: Array, offsets: Array,
    sums: Array,
) -> None:  # fmt: skip
    """Row 0 of `sums` takes what belongs to no part. The steps, and their flat offsets, come shortest first.

    `parts` and `fraction` are flat, and the second holds the planes from `first` on.
    """
    planes, rows, columns = shape
    for row in range(fraction.size // columns):
        i, j, start = first + row // rows, row % rows, (first * rows + row) * columns
        last, size, moment = 0, 0.0, 0.0
        for k in range(columns + 1):
            owner, share = -1, 0.0
            if k < columns:
                owner, share = parts[np.uint64(start + k)], fraction[np.uint64(row * columns + k)]
            if owner == 0 and share >= _FAINT:
                for step in range(np.uint64(offsets.size)):
                    there = np.uint64(start + k + offsets[step])
                    if there < np.uint64(parts.size) and parts[there]:
                        u, v, w = i + steps[step, 0], j + steps[step, 1], k + steps[step, 2]
                        if (u >= 0) & (u < planes) & (v >= 0) & (v < rows) & (w >= 0) & (w < columns):
                            owner = parts[there]
                            break
            if owner != last:
                sums[last, 0] += size
                sums[last, 1] += size * i
                sums[last, 2] += size * j
                sums[last, 3] += moment
                last, size, moment = owner, 0.0, 0.0
            size, moment = size + share, moment + share * k
