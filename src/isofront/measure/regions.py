"""A class's region, split into connected objects that share out its volume."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from isofront.arrays import Array, Spacing
from isofront.measure.overlap import edge_of
from isofront.measure.volumes import voxels_beyond_box
from isofront.segmentation import Segmentation

_MOST = 2 / 3
_FAINT = 0.01  # Fractions below this lie almost everywhere, so the objects share them in proportion.


@dataclass(frozen=True, eq=False)
class Objects:
    """The connected parts of one class. Voxels that touch at a corner are connected.

    Attributes:
        ids: Over the solved box: 0, or the object's number from 1 where the class is the voxel's label.
        sizes: For each object, its volume in voxels. Each fraction counts for the nearest object.
        centres: (objects, ndim) centres of mass of those fractions, as indices into the box.
    """

    ids: Array
    sizes: Array
    centres: Array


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
    rim = edge_of(np.ones(shape, bool) if mask is None else mask[found.box])
    return found.class_numbers[largest] if found.fractions[largest][rim].mean() > _MOST else None


def split_objects(region: Array, fraction: Array, spacing: Spacing) -> Objects:
    from scipy import ndimage

    if np.isfortran(region):  # Every step below is several times quicker along the memory.
        turned = split_objects(region.T, fraction.T, spacing[::-1])
        return Objects(turned.ids.T, turned.sizes, turned.centres[:, ::-1])
    ids, count = ndimage.label(region, np.ones((3,) * region.ndim))
    if not count:
        return Objects(ids, np.zeros(0), np.zeros((0, region.ndim)))
    voxels = np.nonzero(fraction >= _FAINT)
    weights = fraction[voxels]
    owners = _nearest_objects(ids, voxels, spacing) if count > 1 else np.ones(weights.size, np.intp)
    sizes = np.bincount(owners, weights)[1:]
    moments = [np.bincount(owners, weights * index)[1:] for index in voxels]
    centres = np.stack(moments, axis=1) / sizes[:, None]
    return Objects(ids, sizes * (fraction.sum(dtype=np.float64) / sizes.sum()), centres)


def inside_field(found: Segmentation, number: int) -> Array:
    """Positive where the class is the label, and 0 on its sub-voxel boundary. It has a rim of one voxel.

    Between two classes, 0 is where each has half of the voxel.
    """
    row = found.class_numbers.index(number)
    rival = 1 - found.fractions.sum(axis=0)  # Outside the mask.
    for other, fraction in enumerate(found.fractions):
        if other != row:
            # In a tie the lower class is the label.
            np.maximum(rival, np.nextafter(fraction, np.float32(-1)) if other > row else fraction, out=rival)
    lead = found.fractions[row] - rival
    # A boundary through a voxel's very centre would give triangles and edges of no size.
    lead = np.where(lead > 0, np.maximum(lead, 1e-3), np.minimum(lead, -1e-3))
    return np.pad(lead, 1, constant_values=-1)


def _nearest_objects(ids: Array, voxels: tuple[Array, ...], spacing: Spacing) -> Array:
    """Nearly every mixed voxel touches its object, so only the few others need a search."""
    owners = ids[voxels].astype(np.intp)
    strays = np.flatnonzero(owners == 0)
    padded = np.pad(ids, 1).ravel()
    strides = np.cumprod([1, *np.add(ids.shape[:0:-1], 2)])[::-1]
    places = sum((index[strays] + 1) * stride for index, stride in zip(voxels, strides, strict=True))
    steps = sorted(
        product((-1, 0, 1), repeat=ids.ndim), key=lambda step: np.sum(np.multiply(step, spacing) ** 2)
    )
    for step in steps[1:]:
        owners[strays] = beside = padded[np.add(places, strides @ step)]
        strays, places = strays[beside == 0], np.compress(beside == 0, places)
    if strays.size:
        from scipy.spatial import KDTree

        edge = np.nonzero(edge_of(ids > 0))
        tree = KDTree(np.stack(edge, axis=1) * spacing, balanced_tree=False, compact_nodes=False)
        owners[strays] = ids[edge][
            tree.query(np.stack([index[strays] for index in voxels], axis=1) * spacing)[1]
        ]
    return owners
