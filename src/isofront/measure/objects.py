"""The objects of a segmentation, and the table of their sizes, places, intensities and shapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from isofront.arrays import Array, Roi
from isofront.backend.compile import kernel
from isofront.backend.threads import copied, in_slabs
from isofront.image import Image
from isofront.measure.regions import REACH, class_region, sized_parts
from isofront.measure.shape import measure_shapes
from isofront.measure.splitting import split_touching
from isofront.measure.uptake import pet_channel, sphere_means, voxels_above
from isofront.measure.volumes import COLUMN_NAMES, labels_in_box, volume_unit, voxel_volume
from isofront.segmentation import Segmentation

_SHARES_OF_MAXIMUM = {"volume_ml_41pct": 0.41, "volume_ml_50pct": 0.5}
_SUVS = {"volume_ml_suv2.5": 2.5, "volume_ml_suv4": 4.0}
_SLAB_PLANES = 32  # Enough to read whole cache lines from an image that is stored the other way round.


@dataclass(frozen=True, eq=False)
class Objects:
    """The objects in the order of the table: by class, and the largest first.

    Attributes
    ----------
    box : tuple of slice
        The part of the image that `ids` covers.
    ids : ndarray of uint16, or of uint32 for more objects
        0, or the row of the voxel's object, from 1.
    classes : ndarray
        Each object's class number.
    sizes : ndarray
        Each object's volume in voxels, from the fractions.
    centres : ndarray, shape (objects, ndim)
        The centres of mass of those fractions, as indices into the image.
    """

    box: Roi
    ids: Array
    classes: Array
    sizes: Array
    centres: Array


def find_objects(
    found: Segmentation, image: Image, numbers: Sequence[int], *, split: bool = False, min_volume: float = 0.0
) -> Objects:
    """Divide classes into objects.

    Parameters
    ----------
    found : Segmentation
        The labels and fractions.
    image : Image
        Its first channel helps to part touching objects.
    numbers : sequence of int
        The classes that have objects.
    split : bool
        Part objects that touch, by their shape and intensity. Otherwise an object is a connected region.
    min_volume : float
        Leave out smaller objects. It is in the unit of the volumes: mL, mm², voxels or pixels.
    """
    labels = labels_in_box(found)
    ids: Array = np.zeros(labels.shape, np.uint16)
    classes, sizes, centres = [np.zeros(0, int)], [np.zeros(0)], [np.zeros((0, ids.ndim))]
    for number in numbers:
        # Splitting looks at the intensities round the objects too.
        region, box = class_region(labels, number, max(labels.shape) if split else REACH)
        if not region.size:
            continue
        apart = split_touching(region, image.channels[0][found.box], image.spacing) if split else None
        fraction = found.fractions[found.class_numbers.index(number)]
        parts, size, centre = sized_parts(region, box, fraction, image.spacing, apart)
        order = np.argsort(-size, kind="stable")
        order = order[size[order] * voxel_volume(image) >= min_volume]
        earlier = sum(map(len, sizes))
        ids = ids.astype(np.uint32) if earlier + order.size > np.iinfo(ids.dtype).max else ids
        rows = np.zeros(size.size + 1, ids.dtype)
        rows[order + 1] = earlier + 1 + np.arange(order.size)
        in_slabs(lambda ids, parts, rows=rows: np.add(ids, rows.take(parts), out=ids), ids[box], parts)
        del region, apart, parts
        classes.append(np.full(order.size, number))
        sizes.append(size[order])
        centres.append(centre[order] + [side.start for side in found.box])
    return Objects(found.box, ids, np.concatenate(classes), np.concatenate(sizes), np.concatenate(centres))


def object_columns(image: Image, units: Sequence[str]) -> list[str]:
    """The table's columns after the class's. Places are in RAS mm, or indices where there is no spacing."""
    ndim, length = len(image.shape), "mm" if image.calibrated else volume_unit(image)
    place = (
        [f"centre_{axis}_mm" for axis in "xyz"] if image.calibrated else [f"centre_{a}" for a in "ijk"[:ndim]]
    )
    suffixes = ["", *(f"_{number}" for number in range(2, len(units) + 1))]
    values = [f"{measure}{suffix}" for suffix in suffixes for measure in ("mean", "max", "unit")]
    uptake = []
    if (pet := pet_channel(image, units)) is not None:
        in_suv = units[pet] == "SUV"
        uptake = ["suv_peak", "tlg"] if in_suv else ["peak", "total"]
        uptake += [*_SHARES_OF_MAXIMUM, *(_SUVS if in_suv else ())]
    surface = (
        f"perimeter_{length}" if ndim == 2 else f"surface_area_{length}" + ("2" if image.calibrated else "")
    )
    shape = [f"longest_diameter_{length}", surface, "sphericity"]
    return ["object", COLUMN_NAMES[volume_unit(image)], "voxels", *place, *values, *uptake, *shape]


def object_table(objects: Objects, image: Image, units: Sequence[str]) -> list[dict[str, Any]]:
    """A row for each object: its class as "label", then `object_columns`. `units` has each channel's."""
    count, volumes = len(objects.classes), objects.sizes * voxel_volume(image)
    if not count:
        return []
    firsts = np.flatnonzero(np.diff(objects.classes, prepend=-1))
    ranks = np.arange(1, count + 1) - np.repeat(firsts, np.diff(firsts, append=count))
    intensities = [_intensities(objects.ids, count, channel[objects.box]) for channel in image.channels]
    centres = to_world(objects.centres, image) if image.calibrated else objects.centres
    columns = [objects.classes, ranks, volumes, intensities[0][0], *centres.T]
    for (_, means, maxima), unit in zip(intensities, units, strict=True):
        columns += [means, maxima, np.full(count, unit)]
    if (pet := pet_channel(image, units)) is not None:
        _, means, maxima = intensities[pet]
        channel, filled, peaks = image.channels[pet], objects.ids > 0, np.full(count, -np.inf)
        np.maximum.at(peaks, objects.ids[filled] - 1, sphere_means(channel, image, objects.box, filled))
        levels = [share * maxima for share in _SHARES_OF_MAXIMUM.values()]
        levels += [np.full(count, suv) for suv in _SUVS.values() if units[pet] == "SUV"]
        above = voxels_above(channel, image, objects.box, objects.ids, objects.classes, np.transpose(levels))
        columns += [peaks, means * volumes, *above.T * voxel_volume(image)]
    ndim = objects.ids.ndim
    shapes = measure_shapes(objects.ids, count, (image.affine if image.calibrated else np.eye(4))[:3, :ndim])
    columns += [shapes.diameter, shapes.surface, shapes.sphericity]
    names = ["label", *object_columns(image, units)]
    return [dict(zip(names, row, strict=True)) for row in zip(*(c.tolist() for c in columns), strict=True)]


def to_world(indices: Array, image: Image) -> Array:
    """(N, 2 or 3) voxel indices as (N, 3) RAS mm."""
    return np.asarray(indices @ image.affine[:3, : indices.shape[1]].T + image.affine[:3, 3])


def _intensities(ids: Array, count: int, channel: Array) -> tuple[Array, Array, Array]:
    """Each object's number of voxels, and their mean and largest value."""
    sums = np.tile([0, 0, np.finfo(float).min], (count + 1, 1))
    for at in range(0, len(ids), _SLAB_PLANES):
        slab = slice(at, at + _SLAB_PLANES)
        _add_values(ids[slab].ravel(), copied(channel[slab], float).ravel(), sums)
    return sums[1:, 0].astype(int), sums[1:, 1] / sums[1:, 0], sums[1:, 2]


@kernel
def _add_values(ids: Array, values: Array, sums: Array) -> None:
    for at in range(ids.size):
        row = ids[at]
        if row > 0:
            sums[row, 0] += 1
            sums[row, 1] += values[at]
            sums[row, 2] = max(sums[row, 2], values[at])
