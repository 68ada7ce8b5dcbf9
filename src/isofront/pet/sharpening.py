"""The true fractions of blurred objects: which objects qualify, and what they learn from each other."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import tee

import numpy as np
from scipy import ndimage

from isofront.arrays import Array, Spacing, bounding_box
from isofront.backend.threads import serial_blas
from isofront.filters.smoothing import FWHM_PER_SIGMA
from isofront.pet.fit import BlurFit, BlurPrior
from isofront.pet.patch import UNLABELLED, LesionPatch, Scan, cut_out, is_compact
from isofront.pet.shared import known_blur, shared_contrasts, vague_blur
from isofront.pet.sharpened import Sharpened, placed
from isofront.pet.uneven import uneven_shape

_LEAST_SIGMA = 1.1 / FWHM_PER_SIGMA  # Voxels.
_MOST_SIGMA = 12 / FWHM_PER_SIGMA  # In mm. A softer edge than any PET scanner's is uptake that fades.
_WARMEST_CORE = 0.25
# Of the volume, in an object that shows the blur and in one that has no seeds.
_MOST_UNCERTAINTY, _MOST_UNSEEDED_UNCERTAINTY = 0.7, 0.35
# An object under so many voxels wide looks too faint, which hides up to this much more blur.
_SMALL_SIDE, _HIDDEN_BLUR = 6, 0.8
_BLUR_VARIATION = 0.03  # Between the objects of one scan.
_TRIES = 3  # Objects that fail to prove a blur before the search ends, unless more are painted.
_LEAST_BACKGROUND = 0.6


def sharpen(
    values: Array,
    labels: Array,
    background: int,
    spacing: Spacing,
    mask: Array | None,
    seeds: Array | None,
    fwhm: float | None = None,
) -> Sharpened | None:
    """Find the unblurred shape of each compact object, or return None where none qualifies.

    Parameters
    ----------
    values : Array
        2D or 3D float32 intensities, unsmoothed, on any scale and offset.
    labels : Array
        Rough uint8 class indices.
    background : int
        The class that surrounds the others.
    spacing : Spacing
        In mm.
    mask : Array | None
        The voxels that count. None means all.
    seeds : Array | None
        Class indices where painted, and 255 elsewhere.
    fwhm : float | None
        The blur in mm. None estimates it, and treats only objects that prove even and blurred.
    """
    labels = labels if mask is None else np.where(mask, labels, np.uint8(UNLABELLED))
    if seeds is None:
        if np.count_nonzero(labels == background) < _LEAST_BACKGROUND * np.count_nonzero(
            labels != UNLABELLED
        ):
            return None  # Tissues side by side, as in a brain.
        seeds = np.broadcast_to(np.uint8(UNLABELLED), labels.shape)
    scan = Scan(values, labels, seeds, _connected_objects(labels, background), spacing)
    with serial_blas():
        return _sharpened(scan, fwhm)


def _sharpened(scan: Scan, fwhm: float | None) -> Sharpened | None:
    voxel = np.array(scan.spacing)
    ahead, patches = tee(_patches(scan))
    first = None
    if fwhm is not None:
        blur = known_blur(fwhm / FWHM_PER_SIGMA, len(voxel))
    elif (first := _first_blurred(ahead, voxel)) is not None:
        blur = first.blur
    else:
        return None
    fits, shapes = [], []
    for patch in filter(None, (patch for patch, _ in patches)):
        fit = first if first is not None and patch is first.patch else _fitted(patch, voxel, blur)
        # A whole organ shows the blur, whatever part of it the seeds mean.
        blur = blur if fit is None else fit.blur
        if fit is not None and _agrees(scan, fit):
            fits.append(fit)
        elif fwhm is not None and (shape := uneven_shape(scan, patch, blur.sigmas / voxel)) is not None:
            shapes.append((patch, shape))
    if len(fits) > 1:
        _pool(fits, blur)
    shapes += [(fit.patch, fit.fractions()) for fit in fits]
    fwhms = tuple((blur.sigmas * FWHM_PER_SIGMA).tolist())
    return Sharpened(fwhms, placed(scan, shapes, blur.sigmas / voxel)) if shapes else None


def _connected_objects(labels: Array, background: int) -> Array:
    objects, total = np.zeros(labels.shape, np.int32), 0
    last = int((labels + np.uint8(1)).max())  # The unmarked wrap round to 0.
    for label in range(last):
        if label != background and (region := labels == label).any():
            box = bounding_box(region)
            numbers, count = ndimage.label(region[box], np.ones((3,) * labels.ndim))
            np.add(numbers, total, out=objects[box], where=region[box])
            total += count
    return objects


def _patches(scan: Scan) -> Iterator[tuple[LesionPatch | None, bool]]:
    """Each object's patch, if it has one, and whether it is painted.

    The painted come first, and large ones before small, because they say most about the blur.
    """
    filled = scan.objects > 0
    if not filled.any():
        return
    box, numbers = bounding_box(filled), scan.objects[filled]
    extents, sizes = ndimage.find_objects(scan.objects[box]), np.bincount(numbers)
    painted = np.bincount(numbers, scan.seeds[filled] != UNLABELLED) > 0
    done: set[int] = set()
    for number in np.lexsort((-sizes, ~painted)).tolist():
        if number not in done and (painted[number] or sizes[number] >= 2**filled.ndim):
            sides = zip(box, extents[number - 1], strict=True)
            patch = cut_out(scan, number, tuple(slice(a.start + b.start, a.start + b.stop) for a, b in sides))
            members = [] if patch is None else patch.members.tolist()
            if done.isdisjoint(members):
                done.update(members)
                yield patch, painted[number]


def _first_blurred(patches: Iterable[tuple[LesionPatch | None, bool]], voxel: Array) -> BlurFit | None:
    for tried, (patch, painted) in enumerate(patches):
        if tried >= _TRIES and not painted:
            break
        if patch is not None and not _looks_sharp(patch):
            wider = 1 + _HIDDEN_BLUR / max(patch.outline.sum() / _SMALL_SIDE**patch.outline.ndim, 1)
            fit = _fitted(patch, voxel, vague_blur(wider * patch.sigmas * patch.bins * voxel, voxel))
            if fit is not None and fit.misfit().is_clean() and _proves_blur(fit):
                return fit
    return None


def _fitted(patch: LesionPatch, voxel: Array, blur: BlurPrior) -> BlurFit | None:
    """None unless a blurred, even shape explains the patch."""
    if not is_compact(patch.outline):
        return None
    fit = BlurFit(patch, voxel, blur)
    return fit if fit.settle(blur) else None


def _looks_sharp(patch: LesionPatch) -> bool:
    """A quick test, to spare the fit. It would misjudge a small object, whose contrast is not yet known."""
    return bool(
        patch.outline.sum() > _SMALL_SIDE**patch.outline.ndim
        and np.sort(patch.sigmas)[-2] < 0.7 * _LEAST_SIGMA
    )


def _proves_blur(fit: BlurFit) -> bool:
    """Whether the blur is wider than a voxel along two axes, by an SD, and could be a scanner's."""
    least = fit.sigmas * np.exp(-np.sqrt(np.diag(fit.blur.covariance)[:-2]))
    plausible = np.median(fit.blur.sigmas) < _MOST_SIGMA
    return bool(np.sort(least)[-2] > _LEAST_SIGMA and plausible and fit.uncertainty < _MOST_UNCERTAINTY)


def _agrees(scan: Scan, fit: BlurFit) -> bool:
    """Whether the shape is the object that the seeds and the labels mean."""
    patch = fit.patch
    seeds, own = scan.seeds[patch.box], np.isin(scan.objects[patch.box], patch.members)
    profile = ndimage.gaussian_filter(fit.fractions(), fit.sigmas * patch.bins)
    reached = profile > 0.1 * profile.max()
    painted = own & (seeds == patch.label)
    return bool(
        fit.core_level < _WARMEST_CORE
        and (painted.any() or fit.uncertainty < _MOST_UNSEEDED_UNCERTAINTY)
        and np.mean(ndimage.binary_fill_holes(reached)[own]) > 0.7
        and np.sum(painted & ~reached) <= 0.1 * np.sum(painted)
        and not np.any(profile[seeds == patch.surround] > 0.75)
    )


def _pool(fits: list[BlurFit], blur: BlurPrior) -> None:
    widths = np.pad(np.full(len(blur.sigmas), _BLUR_VARIATION), (0, 2))
    blur = replace(blur, covariance=blur.covariance + np.outer(widths, widths))
    for fit in fits:
        fit.refine(blur)
    contrasts, backgrounds, uncertainties = np.array(
        [(fit.contrast, fit.background, fit.uncertainty) for fit in fits]
    ).T
    for fit, contrast in zip(fits, shared_contrasts(contrasts, backgrounds, uncertainties), strict=True):
        if abs(contrast / fit.contrast - 1) > 0.005:
            fit.refine(blur, contrast)
