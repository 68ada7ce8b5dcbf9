"""What a scanner does to anatomy: gain, blur, coarse voxels, noise and a limited field of view."""

import numpy as np

from isofront.arrays import Array, bounding_box, widened
from isofront.filters.smoothing import gaussian
from training import shapes
from training.chance import Chance, smooth_step


def voxel_sizes(chance: Chance, size: float, modality: str) -> Array:
    """The scan's voxel along each axis, in cells. Thick slices mostly lie across the first."""
    across = chance.log_between(9, 40) if modality == "pet" else chance.log_between(16, 130)
    sizes = np.full(chance.ndim, 2 * size / (across * (2 if chance.ndim == 2 else 1)) / chance.cell)
    sizes = np.minimum(sizes, 3.5)  # No window is so narrow that its cells are finer than this.
    if chance.ndim == 3 and modality != "pet" and chance.happens(0.55):
        sizes[0 if chance.happens(0.9) else chance.count(1, 2)] *= chance.log_between(1.5, 7)
    return np.minimum(sizes, min(0.5 * size, 12) / chance.cell)


def scan(chance: Chance, image: Array, voxels: Array, modality: str, noise: float) -> Array:
    """The image as it looks after it was scanned on those voxels, and interpolated back onto the cells."""
    blur = voxels.min() * (chance.between(0.6, 1.3) if modality == "pet" else chance.between(0, 0.9))
    image = np.stack([gaussian(channel, blur, (1.0,) * chance.ndim) for channel in image])
    if chance.happens(0.5):
        image += chance.log_between(0.01, 0.12) * chance.field(7, 9) * (image - image.min()).clip(0, 1.5)
    coarse = [axis for axis in range(chance.ndim) if voxels[axis] > 1.15]
    ways_back = []
    for axis in coarse:
        cells, step = np.arange(chance.shape[0]), voxels[axis]
        offsets = np.abs(np.arange(-step * chance.between(0, 1), cells.size + step, step)[:, None] - cells)
        average = np.clip(step / 2 + 0.5 - offsets, 0, 1) + 1e-4 * np.exp(-offsets.clip(0, 30))
        image = _along(image, axis, average / average.sum(axis=1, keepdims=True))
        ways_back.append(np.clip(1 - offsets.T / step, 0, 1))
    part = tuple(slice(size) for size in image.shape[1:])
    for channel in image:
        grain = chance.field(0.2, 0.2 if chance.happens(0.4) else 1.0 * chance.cell**0.5)[part]
        if modality in ("pet", "ultrasound"):
            grain = grain * np.sqrt(np.maximum(channel - channel.min(), 0) + 0.02)
        channel += noise * grain
    for axis, back in zip(coarse, ways_back, strict=True):
        image = _along(image, axis, back)
    if modality != "pet" and chance.happens(0.12):
        low, high = np.quantile(image.ravel()[::37], (chance.between(0, 0.25), chance.between(0.85, 1)))
        image = np.clip(image, float(low), float(high) + 1e-3)
    return np.ascontiguousarray(image)


def add_echo_artefacts(chance: Chance, image: Array, truth: Array) -> Array:
    """Ultrasound's fading with depth, the shadow or brightening behind a mass, and speckle."""
    axis, way = chance.count(0, chance.ndim - 1), chance.sign()
    behind = np.flip(np.cumsum(np.flip(truth, axis), axis), axis) if way < 0 else np.cumsum(truth, axis)
    behind = gaussian((behind / behind.max()).astype(np.float32), 1.0, (chance.cell,) * chance.ndim)
    fading = np.clip(way * chance.grid[axis] + chance.between(-10, 10), 0, None) * chance.between(0, 0.06)
    image = np.maximum(image, 0.02) * np.exp(chance.between(-1, 0.6) * behind - fading)
    return image * np.exp(chance.between(0.05, 0.25) * chance.field(0.2, 0.6, stretched=True))


def add_superimposed(chance: Chance, image: Array, grid: Array, size: float) -> Array:
    """Structures in front and behind, which add to a radiograph rather than hide it."""
    for _ in range(chance.count(1, 4)):
        if chance.happens(0.4):
            period = size * chance.between(0.04, 0.12)
            layer = smooth_step(np.sin(shapes.height(chance, grid, np.zeros(chance.ndim)) / period), 0.8)
        else:
            other = shapes.mass(chance, grid, 15 * chance.direction(), size * chance.between(0.6, 2))
            layer = smooth_step(other, size * chance.log_between(0.03, 0.6))
        image = image + chance.sign() * chance.between(0.03, 0.2) * layer
    return image


def field_of_view(chance: Chance, truth: Array) -> Array:
    """Where the image is known. It may end near the object, or cut through it."""
    known, cuts = np.ones(chance.shape, bool), chance.pick({0.0: 0.45, 0.25: 0.3, 0.85: 0.25})
    for axis, side in enumerate(bounding_box(truth)):
        length, planes = side.stop - side.start, known.swapaxes(0, axis)
        if chance.happens(cuts):
            planes[: max(round(side.start - length * chance.between(-0.25, 0.6)), 0)] = False
        if chance.happens(cuts):
            planes[round(side.stop + length * chance.between(-0.25, 0.6)) :] = False
    if chance.happens(0.04):  # The user's mask may follow the object closely.
        known &= widened(truth, chance.count(1, 4) * chance.happens(0.6))
    return known


def _along(image: Array, axis: int, matrix: Array) -> Array:
    return np.moveaxis(np.tensordot(matrix.astype(np.float32), image, (1, axis + 1)), 0, axis + 1)
