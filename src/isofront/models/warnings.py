"""Warnings about a finished segmentation, whichever method made it."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from isofront.arrays import Array, bounding_box
from isofront.filters.intensity import noise_level
from isofront.problem import Problem
from isofront.segmentation import MixtureFit, Segmentation

# A class has leaked when it covers this share of its own largest section on a side of the image.
_LEAK_SHARE = 0.2
# The overlap of two densities (Bhattacharyya's coefficient) at which their means are about 1.3 SDs apart.
_ALIKE = 0.8
_MOST_PAIRS = 4
_POOR_FIT = 0.15
_COARSE_BINS = 32


def warnings_about(problem: Problem, found: Segmentation, names: Mapping[int, str]) -> tuple[str, ...]:
    """Sentences that say what is in doubt and what to try. `names` are the classes' display names."""
    warnings = [] if found.converged else [found.stop_reason]
    for number, fraction in zip(found.class_numbers, found.fractions, strict=True):
        if number == found.outside and fraction.shape != problem.shape and problem.mask is None:
            continue
        if fraction.max() < 1 / len(found.class_numbers):
            warnings.append(f"{names[number]} emptied. Mark more of it, or ask for fewer classes.")
        elif number != found.outside and _has_leaked(problem, found, number, fraction):
            warnings.append(
                f"{names[number]} reaches the image's border, far from its marks, so it may have leaked. "
                "If so, add a stroke of the surrounding class across the leak."
            )
    if found.mixture is not None:
        warnings += _mixture_doubts(problem, found, found.mixture, names)
    return tuple(warnings)


def _has_leaked(problem: Problem, found: Segmentation, number: int, fraction: Array) -> bool:
    """Whether an object, marked within its surroundings, runs off a side that its marks are clear of."""
    sides = [
        (axis, end)
        for axis, (side, size) in enumerate(zip(found.box, problem.shape, strict=True))
        for end, reached in ((0, side.start == 0), (-1, side.stop == size))
        if reached and size > 2 and fraction.take(end, axis).max() > 0.5
    ]
    marks = [labels[found.box] for labels in (problem.seeds, problem.start) if labels is not None]
    if not sides or not marks:
        return False
    own, ground = (np.any([labels == each for labels in marks], axis=0) for each in (number, found.outside))
    if not own.any() or not ground.any():
        return False
    marked, around = bounding_box(own), bounding_box(ground)
    within = sum(a.start <= (m.start + m.stop) / 2 <= a.stop for m, a in zip(marked, around, strict=True))
    if within < fraction.ndim:
        return False
    region = fraction > 0.5
    for axis, end in sides:
        sections = np.count_nonzero(region, axis=tuple(a for a in range(region.ndim) if a != axis))
        clear = marked[axis].start > 1 if end == 0 else marked[axis].stop < len(sections) - 1
        if clear and sections[end] > _LEAK_SHARE * sections.max():
            return True
    return False


def _mixture_doubts(
    problem: Problem, found: Segmentation, mixture: MixtureFit, names: Mapping[int, str]
) -> Iterator[str]:
    numbers, noise = found.class_numbers, 0.0
    means = mixture.densities @ (mixture.edges[1:] + mixture.edges[:-1]) / 2
    if problem.seeds is None and problem.start is None and problem.prior is None:
        # A threshold through one class's noise leaves two densities that seem distinct.
        part = problem.crop(found.box)
        noise = noise_level(np.ascontiguousarray(part.channels[0], np.float32), part.mask)
    # With several channels, the first one's densities are not the whole story.
    alike = [
        f"{names[numbers[a]]} and {names[numbers[b]]}"
        for a, b in combinations(range(len(numbers) if len(problem.channels) == 1 else 0), 2)
        if np.sqrt(mixture.densities[a] * mixture.densities[b]).sum() > _ALIKE
        or abs(means[a] - means[b]) < noise
    ]
    if alike:
        pairs = ", ".join(alike[:_MOST_PAIRS]) + " (among others)" * (len(alike) > _MOST_PAIRS)
        yield (
            f"{pairs} cannot be told apart by intensity, so any boundary between them is in doubt. "
            "Check it, or merge them."
        )
    starts = np.arange(0, len(mixture.observed), max(len(mixture.observed) // _COARSE_BINS, 1))
    unexplained = np.abs(np.add.reduceat(mixture.fitted - mixture.observed, starts)).sum() / 2
    if unexplained > _POOR_FIT:
        yield (
            f"The mixture fits poorly: {unexplained:.0%} of the histogram is unexplained. "
            "A tissue may be missing; add a class for it, or leave it out with a mask."
        )
