"""The measures of PET lesions: the peak uptake, and the volumes above the usual thresholds."""

import math
from collections.abc import Sequence

import numpy as np

from isofront.arrays import Array, Roi, bounding_box, padded_box
from isofront.image import Image

PET_UNITS = ("SUV", "Bq/mL")
# Of a sphere of 1 mL, as PERCIST and the IBSI have it.
PEAK_RADIUS_MM = (3 * 1000 / (4 * math.pi)) ** (1 / 3)
# A threshold below the background would take in the whole body, so the search ends this far from the lesion.
THRESHOLD_REACH_MM = 15.0

_SAMPLES_ACROSS = 64


def pet_channel(image: Image, units: Sequence[str]) -> int | None:
    """The first channel that is known to be PET, if the image is a volume with a spacing."""
    if len(image.shape) < 3 or not image.calibrated:
        return None
    by_unit = (index for index, unit in enumerate(units) if unit in PET_UNITS)
    return next(by_unit, 0 if image.modality == "PT" else None)


def voxels_above(channel: Array, image: Image, box: Roi, ids: Array, classes: Array, levels: Array) -> Array:
    """For each object and each of its (objects, thresholds) `levels`, the voxels at or above that level.

    They count if they are connected to such a voxel of the object, lie within reach of it, and are no nearer
    to another object of its class. `ids` covers `box`, and `classes` has each object's class.
    """
    from scipy import ndimage

    margins = np.ceil(THRESHOLD_REACH_MM / np.array(image.spacing)).astype(int).tolist()
    wide = padded_box(box, margins, image.shape)
    ids = np.pad(ids, [(a.start - b.start, b.stop - a.stop) for a, b in zip(box, wide, strict=True)])
    counts, touching = np.zeros(levels.shape), np.ones((3, 3, 3))
    for row, extent in enumerate(ndimage.find_objects(ids)):
        around = padded_box(extent, margins, ids.shape)
        near, values = ids[around], channel[wide][around]
        alike = np.append(False, classes == classes[row])[near]
        distance, nearest = ndimage.distance_transform_edt(~alike, image.spacing, return_indices=True)
        zone = (near[tuple(nearest)] == row + 1) & (distance <= THRESHOLD_REACH_MM)
        for column, level in enumerate(levels[row]):
            parts = ndimage.label(zone & (values >= level), touching)[0]
            held = np.unique(parts[near == row + 1])
            counts[row, column] = np.bincount(parts.ravel())[held[held > 0]].sum()
    return counts


def sphere_means(channel: Array, image: Image, box: Roi, region: Array) -> Array:
    """For each voxel of the region, the mean over the part of a 1 mL sphere around it that has values."""
    sphere, extent = _sphere(image.affine[:3, :3], image.shape), bounding_box(region)
    tight = tuple(slice(a.start + b.start, a.stop + b.start) for a, b in zip(extent, box, strict=True))
    wide = padded_box(tight, [size // 2 for size in sphere.shape], image.shape)
    known = np.isfinite(channel[wide])
    # The convolution is full, so it is shifted by half the sphere's width.
    shifts = [a.start - b.start + size // 2 for a, b, size in zip(tight, wide, sphere.shape, strict=True)]
    at = tuple(index + shift for index, shift in zip(np.nonzero(region[extent]), shifts, strict=True))
    return np.asarray(
        _convolved(np.where(known, channel[wide], 0), sphere)[at] / _convolved(known, sphere)[at]
    )


def _convolved(values: Array, kernel: Array) -> Array:
    shape, axes = np.add(values.shape, kernel.shape).tolist(), (0, 1, 2)
    spectrum = np.fft.rfftn(values.astype(np.float64), shape, axes) * np.fft.rfftn(kernel, shape, axes)
    return np.fft.irfftn(spectrum, shape, axes)


def _sphere(axes: Array, shape: tuple[int, ...]) -> Array:
    """The share of each voxel that lies within the sphere, as far as an image of this shape can meet it."""
    reach = np.ceil(PEAK_RADIUS_MM * np.linalg.norm(np.linalg.inv(axes), axis=1) - 0.5).astype(int)
    reach = np.minimum(reach, np.subtract(shape, 1))
    samples = np.maximum(_SAMPLES_ACROSS // (2 * reach + 1), 1)
    steps = [(np.arange((2 * r + 1) * n) + 0.5) / n - r - 0.5 for r, n in zip(reach, samples, strict=True)]
    grid = np.meshgrid(*steps, indexing="ij", sparse=True)
    squares = sum((row[0] * grid[0] + row[1] * grid[1] + row[2] * grid[2]) ** 2 for row in axes)
    inside = np.reshape(squares <= PEAK_RADIUS_MM**2, np.stack([2 * reach + 1, samples], axis=1).ravel())
    return np.asarray(inside.mean(axis=(1, 3, 5)))
