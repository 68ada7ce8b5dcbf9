"""Cutting out one object: its half-contrast outline, its surroundings, and the voxels that speak of it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from isofront.arrays import Array, Roi, Spacing, bounding_box, box_shape, padded_box
from isofront.pet.surface import ball_radius

UNLABELLED = 255

_SMOOTHING = 0.7  # Voxels.
_LEAST_FILL = 0.6
_DAB_VOXELS = 10
_MOST_VOXELS = 40_000
_LEAST_CONTRAST = 3.0  # In SDs of the smoothed surroundings.


@dataclass(frozen=True, eq=False)
class Scan:
    """`labels` and `seeds` hold class indices, or `UNLABELLED`. `objects` numbers the connected objects."""

    values: Array
    labels: Array
    seeds: Array
    objects: Array
    spacing: Spacing


@dataclass(frozen=True, eq=False)
class LesionPatch:
    """One object within `box`. The arrays are on a grid coarser by `bins`, which are 1 if it is small.

    Attributes
    ----------
    label : int
        The object's class index.
    surround : int
        The class index of its surroundings.
    members : Array
        The numbers of the connected objects that make it up.
    values : Array
        With the surroundings near 0 and the object near 1.
    background : float
        The scan's value at 0.
    contrast : float
        The scan's value at 1, less the background.
    usable : Array
        False on other objects and their spill, and outside the mask.
    own : Array
        The voxels that have the label.
    outline : Array
        The voxels above half of the contrast.
    sigmas : Array
        A first guess at the blur along each axis, in this grid's voxels.
    """

    label: int
    surround: int
    members: Array
    box: Roi
    bins: Array
    values: Array
    background: float
    contrast: float
    usable: Array
    own: Array
    outline: Array
    sigmas: Array


def cut_out(scan: Scan, number: int, extent: Roi) -> LesionPatch | None:
    """None where the object does not stand out from surroundings that enclose it."""
    patch = _grown_patch(scan, number, extent, 5)
    if patch is None and max(box_shape(extent)) < _DAB_VOXELS:
        return _grown_patch(scan, number, extent, 14)  # A dab may lie deep inside its object.
    return patch


def _grown_patch(scan: Scan, number: int, extent: Roi, margin: int) -> LesionPatch | None:
    shape = scan.values.shape
    box = padded_box(extent, [margin + size // 6 for size in box_shape(extent)], shape)
    members, patch = np.array([number]), None
    for _ in range(5):  # The label may be a mere dab, so the box grows until it holds the whole spill.
        if (patch := _patch_in(scan, members, box)) is None:
            return None
        members, outline = patch.members, bounding_box(patch.outline)
        ends = zip(outline, patch.bins, box, strict=True)
        found = tuple(slice(at.start + side.start * n, at.start + side.stop * n) for side, n, at in ends)
        margins = (np.ceil(2.5 * patch.sigmas + 2) * patch.bins).astype(int).tolist()
        wanted = _union(padded_box(found, margins, shape), padded_box(extent, [1] * len(shape), shape))
        if _union(box, wanted) == box:
            return patch if _is_enclosed(patch) else None
        box = _union(box, padded_box(wanted, patch.bins.tolist(), shape))
    return None


def is_compact(region: Array) -> bool:
    """Whether the region, with its holes, fills most of the ellipsoid that has its spread."""
    places = np.argwhere(ndimage.binary_fill_holes(region))
    spread = np.cov(places.T, bias=True) + np.eye(region.ndim) / 12
    radius = np.linalg.det((region.ndim + 2) * spread) ** (0.5 / region.ndim)
    return bool((ball_radius(len(places), region.ndim) / radius) ** region.ndim > _LEAST_FILL)


def grown(region: Array, voxels: int) -> Array:
    return np.asarray(ndimage.binary_dilation(region, iterations=voxels))


def _patch_in(scan: Scan, members: Array, box: Roi) -> LesionPatch | None:
    bins = _bins_for(box_shape(box), scan.spacing)
    coarse = tuple(
        slice(at.start + n // 2, at.stop - (at.stop - at.start) % n, n)
        for at, n in zip(box, bins, strict=True)
    )
    labels, objects = scan.labels[coarse], scan.objects[coarse]
    if not (own := np.isin(objects, members)).any():
        return None
    label = int(labels[own][0])
    near = grown(own, 2)
    adjacent = labels[near & (labels != label)]
    if not adjacent.size or (surround := int(np.bincount(adjacent).argmax())) == UNLABELLED:
        return None
    values = _binned(np.where(scan.labels[box] == UNLABELLED, 0, scan.values[box]), bins)
    smooth = ndimage.gaussian_filter(values, _SMOOTHING)
    around = smooth[(labels == surround) & ~near]
    if not around.size:
        return None
    background = float(np.median(around))
    sign = 1 if smooth[own].mean() > background else -1
    contrast = sign * float(np.quantile(sign * (smooth[own] - background), 0.85))
    far_side = np.quantile(sign * (background - around), 0.84)  # The object's own spill is on the other side.
    if abs(contrast) <= _LEAST_CONTRAST * far_side or contrast == 0:
        return None
    smooth = (smooth - background) / contrast
    parts, _ = ndimage.label((smooth > 0.5) & (labels != UNLABELLED))
    outline = parts == np.bincount(parts[own & (parts > 0)]).argmax()
    joined = np.union1d(members, objects[outline & (labels == label)])
    others = (labels != surround) & ~np.isin(objects, joined)
    usable = ~(grown(others, 2) & ~(outline | own)) & ~others
    values = (values - background) / contrast
    sigmas = _edge_sigmas(smooth, outline)
    return LesionPatch(
        label, surround, joined, box, bins, values, background, contrast, usable, own, outline, sigmas
    )


def _bins_for(shape: tuple[int, ...], spacing: Spacing) -> Array:
    bins = np.ones(len(shape), int)
    while math.prod(shape // bins) > _MOST_VOXELS:
        bins[np.argmin(np.where(shape // (bins + 1) >= 8, bins * spacing, np.inf))] += 1
    return bins


def _binned(values: Array, bins: Array) -> Array:
    for axis, side in enumerate(bins.tolist()):
        planes = np.moveaxis(values, axis, 0)
        whole = planes[: len(planes) // side * side]
        values = np.moveaxis(whole.reshape(-1, side, *planes.shape[1:]).mean(axis=1), 0, axis)
    return np.ascontiguousarray(values)


def _edge_sigmas(smooth: Array, outline: Array) -> Array:
    """From the mean step across the outline, which a round object meets at every angle."""
    mean_cosine = 2 / 3 if smooth.ndim == 3 else math.pi / 4
    sigmas = []
    for axis in range(smooth.ndim):
        steps = np.abs(np.diff(smooth, axis=axis))[np.diff(outline, axis=axis)]
        step = max(steps.mean() if steps.size else 0, 0.02)
        variance = (mean_cosine / step) ** 2 / (2 * math.pi) - _SMOOTHING**2 - 1 / 6
        sigmas.append(math.sqrt(max(variance, 0.01)))
    return np.array(sigmas)


def _is_enclosed(patch: LesionPatch) -> bool:
    """Whether the outline keeps off the border, and mostly off the mask's edge and other objects."""
    sides = zip(bounding_box(patch.outline), patch.outline.shape, strict=True)
    if any(side.start == 0 or side.stop == size for side, size in sides):
        return False
    return bool(patch.usable[grown(patch.outline, 1) & ~patch.outline].mean() > 0.6)


def _union(first: Roi, second: Roi) -> Roi:
    return tuple(
        slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in zip(first, second, strict=True)
    )
