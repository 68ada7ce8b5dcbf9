"""The table of connected objects: size, place and intensity, and the PET measures."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from isofront.arrays import Array, Roi, bounding_box, padded_box
from isofront.image import Image
from isofront.measure.regions import split_objects
from isofront.measure.volumes import COLUMN_NAMES, labels_in_box, volume_unit, voxel_volume
from isofront.segmentation import Segmentation

PEAK_RADIUS_MM = (3 * 1000 / (4 * math.pi)) ** (
    1 / 3
)  # Of a sphere of 1 mL, as PERCIST and the IBSI have it.

_SAMPLES_ACROSS = 64
PET_UNITS = ("SUV", "Bq/mL")


def object_columns(image: Image, units: Sequence[str]) -> list[str]:
    """Lengths are in RAS mm, or indices where the image has no spacing."""
    place = [f"centre_{axis}_mm" for axis in "xyz"]
    if not image.calibrated:
        place = [f"centre_{axis}" for axis in "ijk"[: len(image.shape)]]
    suffixes = ["", *(f"_{number}" for number in range(2, len(units) + 1))]
    values = [f"{measure}{suffix}" for suffix in suffixes for measure in ("mean", "max", "unit")]
    pet = _pet_channel(image, units)
    uptake = [] if pet is None else ["suv_peak", "tlg"] if units[pet] == "SUV" else ["peak", "total"]
    return ["object", COLUMN_NAMES[volume_unit(image)], "voxels", *place, *values, *uptake]


def measure_objects(
    found: Segmentation, image: Image, units: Sequence[str], number: int
) -> list[dict[str, Any]]:
    """A row of `object_columns` for each object of one class, the largest first."""
    region = labels_in_box(found) == number
    objects = split_objects(region, found.fractions[found.class_numbers.index(number)], image.spacing)
    if not objects.sizes.size:
        return []
    owners = objects.ids[region] - 1
    counts, volumes = np.bincount(owners), objects.sizes * voxel_volume(image)
    centres = objects.centres + np.array([side.start for side in found.box])
    columns = [volumes, counts, *(to_world(centres, image) if image.calibrated else centres).T]
    means = []
    for channel, unit in zip(image.channels, units, strict=True):
        values = channel[found.box][region].astype(np.float64)
        means.append(np.bincount(owners, values) / counts)
        columns += [means[-1], _largest(owners, values), np.full(counts.size, unit)]
    if (pet := _pet_channel(image, units)) is not None:
        peaks = _sphere_means(image.channels[pet], image, found.box, region)
        columns += [_largest(owners, peaks), means[pet] * volumes]
    order = np.argsort(-volumes, kind="stable")
    rows = zip(range(1, order.size + 1), *(column[order].tolist() for column in columns), strict=True)
    names = object_columns(image, units)
    return [dict(zip(names, row, strict=True)) for row in rows]


def to_world(indices: Array, image: Image) -> Array:
    """(N, 2 or 3) voxel indices as (N, 3) RAS mm."""
    return np.asarray(indices @ image.affine[:3, : indices.shape[1]].T + image.affine[:3, 3])


def _pet_channel(image: Image, units: Sequence[str]) -> int | None:
    if len(image.shape) < 3 or not image.calibrated:
        return None
    by_unit = (index for index, unit in enumerate(units) if unit in PET_UNITS)
    return next(by_unit, 0 if image.modality == "PT" else None)


def _largest(owners: Array, values: Array) -> Array:
    largest = np.full(owners.max() + 1, -np.inf)
    np.maximum.at(largest, owners, values)
    return largest


def _sphere_means(channel: Array, image: Image, box: Roi, region: Array) -> Array:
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
