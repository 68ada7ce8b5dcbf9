"""A class's region, split into connected objects that share out its volume."""

import numpy as np

from isofront.arrays import Array, Roi, Spacing, bounding_box, neighbour_steps, padded_box, whole_box
from isofront.backend.compile import kernel
from isofront.filters.components import label_runs
from isofront.measure.overlap import edge_of
from isofront.measure.volumes import voxels_beyond_box
from isofront.segmentation import Segmentation

_MOST = 2 / 3
_PLANES_AT_ONCE = 8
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


def connected_parts(region: Array) -> tuple[Array, int]:
    """Int32 numbers from 1, and their count. Voxels that touch at a corner are connected."""
    starts, components = label_runs(region.view(np.uint8))
    inside = np.zeros(components.max() + 1, bool)
    inside[components] = region.ravel()[starts[:-1]]
    numbers = (np.cumsum(inside) * inside).astype(np.int32)
    return np.repeat(numbers[components], np.diff(starts)).reshape(region.shape), int(inside.sum())


def share_out(parts: Array, count: int, fraction: Array, spacing: Spacing) -> tuple[Array, Array]:
    """Each part's volume in voxels, and its centre of mass, where a fraction counts for the nearest part.

    Fractions that are faint, or far from every part, are shared in proportion.
    """
    if not count:
        return np.zeros(0), np.zeros((0, parts.ndim))
    lead = 3 - parts.ndim
    steps = np.pad(neighbour_steps(spacing, REACH), [(0, 0), (lead, 0)])
    sums = np.zeros((count + 1, 4))
    parts, fraction = np.ascontiguousarray(parts)[(None,) * lead], fraction[(None,) * lead]
    for first in range(0, len(parts), _PLANES_AT_ONCE):  # So that a cropped fraction is never copied whole.
        _add_moments(
            parts, np.ascontiguousarray(fraction[first : first + _PLANES_AT_ONCE]), first, steps, sums
        )
    sizes = sums[1:, 0]
    return sizes * (sums[:, 0].sum() / sizes.sum()), sums[1:, 1 + lead :] / sizes[:, None]


@kernel
def _add_moments(parts: Array, fraction: Array, first: int, steps: Array, sums: Array) -> None:
    """Row 0 of `sums` takes what belongs to no part. The steps come shortest first.

    `fraction` holds the planes from `first` on.
    """
    planes, rows, columns = parts.shape
    for i in range(first, first + len(fraction)):
        for j in range(rows):
            for k in range(columns):
                share, owner = fraction[i - first, j, k], parts[i, j, k]
                if share == 0:
                    continue
                step = 0
                while owner == 0 and share >= _FAINT and step < len(steps):
                    u, v, w = i + steps[step, 0], j + steps[step, 1], k + steps[step, 2]
                    if 0 <= u < planes and 0 <= v < rows and 0 <= w < columns:
                        owner = parts[u, v, w]
                    step += 1
                sums[owner, 0] += share
                sums[owner, 1] += share * i
                sums[owner, 2] += share * j
                sums[owner, 3] += share * k
