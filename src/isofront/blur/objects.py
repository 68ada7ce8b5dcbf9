"""The true fractions of blurred objects: which objects qualify, and what they learn from each other."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import ndimage

from isofront.arrays import Array, Box, Spacing, bounding_box
from isofront.blur.fit import Belief, Fit
from isofront.blur.patch import UNMARKED, Patch, Scan, cut_out, grown, is_compact
from isofront.blur.pooling import known_blur, shared_contrasts, vague_blur
from isofront.blur.sharpened import Sharpened, placed
from isofront.blur.uneven import local_fractions
from isofront.features.smoothing import FWHM_PER_SIGMA

_LEAST_SIGMA = 1.1 / FWHM_PER_SIGMA  # Voxels.
_MOST_DOUBT = 0.35
_BLUR_VARIATION = 0.03  # Between the objects of one scan.
_TRIES = 3  # Objects that fail to prove a blur before the search ends, unless more are painted.
_LEAST_GROUND = 0.6


def sharpen(
    values: Array,
    labels: Array,
    ground: int,
    spacing: Spacing,
    mask: Array | None,
    strokes: Array | None,
    fwhm: float | None = None,
) -> Sharpened | None:
    """Find the unblurred shape of each compact object, or return None where none qualifies.

    Args:
        values: 2D or 3D float32 intensities, unsmoothed, on any scale and offset.
        labels: Rough uint8 class indices.
        ground: The class that surrounds the others.
        spacing: In mm.
        mask: The voxels that count. None means all.
        strokes: Class indices where painted, and 255 elsewhere.
        fwhm: The blur in mm. None estimates it, and treats only objects that prove even and blurred.
    """
    labels = labels if mask is None else np.where(mask, labels, np.uint8(UNMARKED))
    if strokes is None:
        if np.count_nonzero(labels == ground) < _LEAST_GROUND * np.count_nonzero(labels != UNMARKED):
            return None  # Tissues side by side, as in a brain.
        strokes = np.broadcast_to(np.uint8(UNMARKED), labels.shape)
    scan, voxel = (
        Scan(values, labels, strokes, _connected_objects(labels, ground), spacing),
        np.array(spacing),
    )
    blur = None if fwhm is None else known_blur(fwhm / FWHM_PER_SIGMA, values.ndim)
    fits: list[Fit] = []
    shapes: list[tuple[Patch, Array]] = []
    done: set[int] = set()
    for tried, (number, extent, painted) in enumerate(_candidates(scan)):
        if blur is None and tried >= _TRIES and not painted:
            break
        patch = None if number in done else cut_out(scan, number, extent)
        if patch is None or not done.isdisjoint(patch.members.tolist()):
            continue
        done.update(patch.members.tolist())
        if (fit := _fitted(scan, patch, blur)) is not None and (painted or fit.doubt < _MOST_DOUBT):
            fits.append(fit)
            blur = fit.blur
        elif fwhm is not None:
            shape = _uneven_shape(scan, patch, fwhm / FWHM_PER_SIGMA / voxel)
            shapes += [] if shape is None else [(patch, shape)]
    if blur is None or not (fits or shapes):
        return None
    if len(fits) > 1:
        _pool(fits, blur)
    shapes += [(fit.patch, fit.fractions()) for fit in fits]
    return Sharpened(
        tuple((blur.sigmas * FWHM_PER_SIGMA).tolist()), placed(scan, shapes, blur.sigmas / voxel)
    )


def _connected_objects(labels: Array, ground: int) -> Array:
    objects, total = np.zeros(labels.shape, np.int32), 0
    last = int((labels + np.uint8(1)).max())  # The unmarked wrap round to 0.
    for label in range(last):
        if label != ground and (region := labels == label).any():
            box = bounding_box(region)
            numbers, count = ndimage.label(region[box], np.ones((3,) * labels.ndim))
            np.add(numbers, total, out=objects[box], where=region[box])
            total += count
    return objects


def _candidates(scan: Scan) -> Iterator[tuple[int, Box, bool]]:
    """Each object's number and extent, and whether it is painted.

    The painted come first, and large ones before small, because they say most about the blur.
    """
    filled = scan.objects > 0
    if not filled.any():
        return
    box, numbers = bounding_box(filled), scan.objects[filled]
    extents, sizes = ndimage.find_objects(scan.objects[box]), np.bincount(numbers)
    painted = np.bincount(numbers, scan.strokes[filled] != UNMARKED) > 0
    for number in np.lexsort((-sizes, ~painted)).tolist():
        if painted[number] or sizes[number] >= 2**filled.ndim:
            sides = zip(box, extents[number - 1], strict=True)
            yield number, tuple(slice(a.start + b.start, a.start + b.stop) for a, b in sides), painted[number]


def _fitted(scan: Scan, patch: Patch, blur: Belief | None) -> Fit | None:
    """None unless a blurred, even shape explains the patch."""
    voxel = np.array(scan.spacing)
    if (blur is None and _looks_sharp(patch)) or not is_compact(patch.outline):
        return None
    prior = blur or vague_blur(patch.sigmas * patch.bins * voxel, voxel)
    fit = Fit(patch, voxel, prior)
    if not fit.settle(prior) or (blur is None and not _proves_blur(fit)):
        return None
    return fit if _agrees(scan, patch, fit.fractions(), fit.sigmas * patch.bins) else None


def _looks_sharp(patch: Patch) -> bool:
    """A quick test, to spare the fit. It would misjudge a small object, whose contrast is not yet known."""
    return bool(
        patch.outline.sum() > 6**patch.outline.ndim and np.sort(patch.sigmas)[-2] < 0.7 * _LEAST_SIGMA
    )


def _proves_blur(fit: Fit) -> bool:
    """Whether the blur is wider than a voxel along two axes, by two SDs."""
    least = fit.sigmas * np.exp(-2 * np.sqrt(np.diag(fit.blur.covariance)[:-1]))
    return bool(np.sort(least)[-2] > _LEAST_SIGMA and fit.doubt < _MOST_DOUBT)


def _agrees(scan: Scan, patch: Patch, fractions: Array, sigmas: Array) -> bool:
    """Whether the shape is the object that the strokes and the labels mean."""
    strokes, own = scan.strokes[patch.box], np.isin(scan.objects[patch.box], patch.members)
    profile = ndimage.gaussian_filter(fractions, sigmas)
    reached = profile > 0.1 * profile.max()
    painted = own & (strokes == patch.label)
    return bool(
        np.mean(ndimage.binary_fill_holes(reached)[own]) > 0.7
        and np.sum(painted & ~reached) <= 0.1 * np.sum(painted)
        and not np.any(profile[strokes == patch.surround] > 0.75)
    )


def _pool(fits: list[Fit], blur: Belief) -> None:
    widths = np.append(np.full(len(blur.sigmas), _BLUR_VARIATION), 0)
    blur = replace(blur, covariance=blur.covariance + np.outer(widths, widths))
    for fit in fits:
        fit.refine(blur)
    contrasts, backgrounds, doubts = np.array([(fit.contrast, fit.background, fit.doubt) for fit in fits]).T
    for fit, contrast in zip(fits, shared_contrasts(contrasts, backgrounds, doubts), strict=True):
        if abs(contrast / fit.contrast - 1) > 0.005:
            fit.refine(blur, contrast)


def _uneven_shape(scan: Scan, patch: Patch, sigmas: Array) -> Array | None:
    """None for thin or branching tissue, and for a speck that the blur would erase."""
    labels, own = scan.labels[patch.box], np.isin(scan.objects[patch.box], patch.members)
    if not is_compact(own):
        return None
    usable = own | ~grown((labels != patch.surround) & ~own, 2)
    excess = np.where(usable, (scan.values[patch.box] - patch.background) / patch.contrast, 0)
    fractions = local_fractions(excess, own, usable, sigmas)
    return fractions if fractions.max() > 0.5 else None
