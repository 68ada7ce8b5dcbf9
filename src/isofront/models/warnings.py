"""Warnings about a finished segmentation, whichever method made it."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from isofront.arrays import Array, bounding_box, box_shape, padded_box, widened
from isofront.backend.threads import copied
from isofront.filters.intensity import noise_level
from isofront.problem import Problem
from isofront.segmentation import MixtureFit, Segmentation

# A class has leaked when it covers this share of its own largest section on a side of the image.
_LEAK_SHARE = 0.2
# An object is uncertain when the uncertainty in it, with a share of that round it, exceeds this a voxel.
_UNCERTAIN, _SHARE_ROUND_IT = 0.34, 0.4
# The uncertainty round it, as a multiple of that within it, says which way it errs: too large below the first
# ratio, and too small above the second.
_TOO_LARGE, _TOO_SMALL = 1.2, 2.5
# The overlap of two densities (Bhattacharyya's coefficient) at which their means are about 1.3 SDs apart.
_ALIKE = 0.8
# The same for a prompted object, whose shape and edges can make up for much.
_ALIKE_IF_PROMPTED = 0.97
_MOST_PAIRS = 4
_POOR_FIT = 0.15
_COARSE_BINS = 32


def warnings_about(problem: Problem, found: Segmentation, names: Mapping[int, str]) -> tuple[str, ...]:
    """Sentences that say what may be wrong and what to try. `names` are the classes' display names."""
    warnings = [] if found.converged else [found.stop_reason]
    has_objects = not problem.classes and (
        problem.seeds is not None or problem.start is not None or bool(problem.spans)
    )
    for number, fraction in zip(found.class_numbers, found.fractions, strict=True):
        if number == found.outside and (
            has_objects or (fraction.shape != problem.shape and problem.mask is None)
        ):
            continue
        if fraction.max() < 1 / len(found.class_numbers):
            warnings.append(f"{names[number]} emptied. Add seeds to it, or ask for fewer classes.")
        elif has_objects and np.count_nonzero(fraction > 0.5) <= 3**fraction.ndim:
            warnings.append(f"{names[number]} is hardly larger than a click. If it was missed, give a box.")
        elif has_objects and _has_leaked(problem, found, number, fraction):
            warnings.append(
                f"{names[number]} runs past the background's seeds to the border, so it may have leaked. "
                "If so, add a background stroke across the leak."
            )
        elif has_objects:
            warnings += _outline_warnings(names[number], fraction, found)
    if found.mixture is not None:
        warnings += _mixture_warnings(problem, found, found.mixture, names, has_objects)
    return tuple(warnings)


def _outline_warnings(name: str, fraction: Array, found: Segmentation) -> Iterator[str]:
    if found.uncertainty is None or not (region := fraction > 0.5).any():
        return
    box = bounding_box(region)
    box = padded_box(box, [size // 3 + 2 for size in box_shape(box)], region.shape)
    region, uncertainty, beyond = region[box], found.uncertainty[box], ~region[box]
    for number, other in zip(found.class_numbers, found.fractions, strict=True):
        if number != found.outside and (neighbour := beyond & (other[box] > 0.5)).any():
            beyond &= ~widened(neighbour, [size // 10 + 1 for size in region.shape])  # That is their own.
    within, around = (float(uncertainty[each].sum(dtype=float)) for each in (region, beyond))
    if within + _SHARE_ROUND_IT * around <= _UNCERTAIN * np.count_nonzero(region):
        return
    if around < _TOO_LARGE * within:
        yield f"{name} has an uncertain outline, and may be too large. Add a background stroke in any leak."
    elif around > _TOO_SMALL * within:
        yield f"{name} has an uncertain outline, and may be too small. Add a stroke in any missed part."
    else:
        yield f"{name} has an uncertain outline. Check it on all three planes, and add a stroke in any error."


def _has_leaked(problem: Problem, found: Segmentation, number: int, fraction: Array) -> bool:
    """Whether an object runs off a side of the image, past background seeds on that side."""
    sides = [
        (axis, end)
        for axis, (side, size) in enumerate(zip(found.box, problem.shape, strict=True))
        for end, reached in ((0, side.start == 0), (-1, side.stop == size))
        if reached and size > 2 and fraction.take(end, axis).max() > 0.5
    ]
    given = [labels for labels in (problem.seeds, problem.start) if labels is not None]
    if not sides or not given or not found.outside:
        return False
    own, background = (
        np.any([labels == each for labels in given], axis=0) for each in (number, found.outside)
    )
    if not own.any() or not background.any():
        return False
    seeded, around, region = bounding_box(own), bounding_box(background), fraction > 0.5
    for axis, end in sides:
        sections = np.count_nonzero(region, axis=tuple(a for a in range(region.ndim) if a != axis))
        # Loops that end at the image's border show that the user saw the object reach it.
        fence, inner = around[axis], seeded[axis]
        is_fenced = (
            1 < fence.start < inner.start - 1 and inner.stop + 1 < fence.stop < problem.shape[axis] - 1
        )
        if is_fenced and sections[end] > _LEAK_SHARE * sections.max():
            return True
    return False


def _mixture_warnings(
    problem: Problem, found: Segmentation, mixture: MixtureFit, names: Mapping[int, str], has_objects: bool
) -> Iterator[str]:
    numbers, noise = found.class_numbers, 0.0
    means = mixture.densities @ (mixture.edges[1:] + mixture.edges[:-1]) / 2
    if not has_objects and problem.prior is None:
        # A threshold through one class's noise leaves two densities that seem distinct.
        part = problem.crop(found.box)
        noise = noise_level(copied(part.channels[0], np.float32), part.mask)
    # With several channels, the first one's densities are not the whole story.
    alike = [
        f"{names[numbers[a]]} and {names[numbers[b]]}"
        for a, b in combinations(range(len(numbers) if len(problem.channels) == 1 else 0), 2)
        if not has_objects or found.outside in (numbers[a], numbers[b])
        if np.sqrt(mixture.densities[a] * mixture.densities[b]).sum()
        > (_ALIKE_IF_PROMPTED if has_objects else _ALIKE)
        or abs(means[a] - means[b]) < noise
    ]
    if alike:
        pairs = ", ".join(alike[:_MOST_PAIRS]) + " (among others)" * (len(alike) > _MOST_PAIRS)
        advice = "Check it." if has_objects else "Check it, or merge them."
        yield f"{pairs} cannot be told apart by intensity, so their boundary is uncertain. {advice}"
    starts = np.arange(0, len(mixture.observed), max(len(mixture.observed) // _COARSE_BINS, 1))
    unexplained = np.abs(np.add.reduceat(mixture.fitted - mixture.observed, starts)).sum() / 2
    if unexplained > _POOR_FIT and not has_objects:
        yield (
            f"The mixture fits poorly: {unexplained:.0%} of the histogram is unexplained. "
            "A tissue may be missing; add a class for it, or leave it out with a mask."
        )
