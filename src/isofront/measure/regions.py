"""A class's region, split into connected objects that share out its volume."""

import numpy as np

from isofront.arrays import Array, Spacing, neighbour_steps
from isofront.backend.compile import kernel
from isofront.filters.components import label_runs
from isofront.measure.overlap import edge_of
from isofront.measure.volumes import voxels_beyond_box
from isofront.segmentation import Segmentation

_MOST = 2 / 3
_FAINT = 0.01  # Fractions below this lie almost everywhere, so the objects share them in proportion.
_REACH = 3  # Voxels.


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
    steps = np.pad(neighbour_steps(spacing, _REACH), [(0, 0), (lead, 0)])
    sums = np.zeros((count + 1, 4))
    parts, fraction = (np.ascontiguousarray(each)[(None,) * lead] for each in (parts, fraction))
    _add_moments(parts, fraction, steps, sums)
    sizes = sums[1:, 0]
    return sizes * (sums[:, 0].sum() / sizes.sum()), sums[1:, 1 + lead :] / sizes[:, None]


@kernel
def _add_moments(parts: Array, fraction: Array, steps: Array, sums: Array) -> None:
    """Row 0 of `sums` takes what belongs to no part. The steps come shortest first."""
    planes, rows, columns = parts.shape
    for i in range(planes):
        for j in range(rows):
            for k in range(columns):
                share, owner = fraction[i, j, k], parts[i, j, k]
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
