"""Volumes of a segmentation's classes, without an array of the image's size."""

import math

import numpy as np

from isofront.arrays import Array, box_shape
from isofront.image import Image
from isofront.segmentation import Segmentation

# How each unit is spelt in a column's name.
COLUMN_NAMES = {"mL": "volume_ml", "mm²": "area_mm2", "voxels": "volume_voxels", "pixels": "area_pixels"}


def volume_unit(image: Image) -> str:
    if len(image.shape) == 3:
        return "mL" if image.calibrated else "voxels"
    return "mm²" if image.calibrated else "pixels"


def voxel_volume(image: Image) -> float:
    """One voxel in the image's `volume_unit`."""
    if not image.calibrated:
        return 1.0
    return image.voxel_size / (1000 if len(image.shape) == 3 else 1)


def labels_in_box(segmentation: Segmentation) -> Array:
    """The class with the largest fraction, the lowest number in a tie, and 0 outside the mask."""
    from isofront.backend.threads import in_slabs

    def label(labels: Array, *fractions: Array) -> None:
        largest = np.zeros_like(fractions[0])
        for number, fraction in zip(segmentation.class_numbers, fractions, strict=True):
            np.maximum(labels, (fraction > largest) * labels.dtype.type(number), out=labels)
            np.maximum(largest, fraction, out=largest)

    labels = np.zeros_like(segmentation.fractions[0], np.min_scalar_type(max(segmentation.class_numbers)))
    in_slabs(label, labels, *segmentation.fractions)
    return labels


def volumes_from_fractions(segmentation: Segmentation, image: Image, mask: Array | None) -> dict[int, float]:
    counts = [float(fraction.sum(dtype=np.float64)) for fraction in segmentation.fractions]
    return _with_the_rest(counts, segmentation, image, mask)


def volumes_from_labels(segmentation: Segmentation, image: Image, mask: Array | None) -> dict[int, float]:
    labels = labels_in_box(segmentation)
    if mask is not None:
        labels = labels[mask[segmentation.box]]
    counts = [float(np.count_nonzero(labels == number)) for number in segmentation.class_numbers]
    return _with_the_rest(counts, segmentation, image, mask)


def class_means(segmentation: Segmentation, channel: Array) -> dict[int, float]:
    """Each class's mean value within the solved box, weighted by its fractions."""
    values = np.nan_to_num(channel[segmentation.box], posinf=0, neginf=0)
    return {
        number: float(np.sum(fraction * values, dtype=float) / max(fraction.sum(dtype=float), 1e-9))
        for number, fraction in zip(segmentation.class_numbers, segmentation.fractions, strict=True)
    }


def voxels_beyond_box(segmentation: Segmentation, shape: tuple[int, ...], mask: Array | None) -> int:
    if mask is None:
        return math.prod(shape) - math.prod(box_shape(segmentation.box))
    return int(np.count_nonzero(mask) - np.count_nonzero(mask[segmentation.box]))


def _with_the_rest(
    counts: list[float], segmentation: Segmentation, image: Image, mask: Array | None
) -> dict[int, float]:
    beyond = voxels_beyond_box(segmentation, image.shape, mask)
    return {
        number: (count + beyond * (number == segmentation.outside)) * voxel_volume(image)
        for number, count in zip(segmentation.class_numbers, counts, strict=True)
    }
