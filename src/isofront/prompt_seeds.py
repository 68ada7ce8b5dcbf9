"""Boxes, diameters and outlines as plain seeds, for the methods that know nothing else."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from functools import partial, wraps
from typing import TypeAlias, TypeVar

import numpy as np

from isofront.arrays import Array, Roi, bounding_box, box_shape, padded_box
from isofront.problem import Problem, Span
from isofront.segmentation import Segmentation, Step

Solver: TypeAlias = Callable[[Problem], Generator[Step, None, Segmentation]]
Owner = TypeVar("Owner")

_BOX_CORE = 1 / 6  # The share of a box's sides that is seeded, at its centre.
_DIAMETER_CORE = (0.15, 0.85)  # The part of a diameter that is seeded.
_DIAMETER_RING = 0.7  # The background ring's radius, in diameters. No more of the object is expected there.
_OUTLINE_MARGIN = 0.25  # How far the background is seeded round an outline, as a share of its size.


def as_seeds(problem: Problem) -> Problem:
    """The nearest problem that has only seeds. The user's own seeds stay as they are.

    The middle of a box or a diameter becomes seeds of its class. The voxels just outside a box, a ring round
    a diameter, and the rest of an outlined slice become seeds of the background. Where the user named no
    background, it gets a new number above all others, which is the returned problem's `background`.
    """
    if not (problem.spans or problem.outlined):
        return problem
    background = problem.background or problem.class_numbers[-1] + 1
    seeds = np.zeros(problem.shape, np.min_scalar_type(max(background, problem.class_numbers[-1])))
    for span in problem.spans:
        seeds[_surroundings(span, problem)] = background
    for each in problem.outlined:
        assert problem.seeds is not None
        cut = (slice(None),) * each.axis + (each.index,)
        if problem.seeds[cut].any():
            box = bounding_box(problem.seeds[cut])
            margins = [2 + int(_OUTLINE_MARGIN * size) for size in box_shape(box)]
            seeds[cut][padded_box(box, margins, seeds[cut].shape)] = background
    for span in problem.spans:  # One object's surroundings may run through another.
        seeds[_extent(span, problem)] = 0
    for span in problem.spans:
        seeds[_core(span)] = span.label
    if problem.seeds is not None:
        box = bounding_box(problem.seeds)
        np.copyto(seeds[box], problem.seeds[box], where=problem.seeds[box] > 0)
    if problem.mask is not None:
        box = bounding_box(seeds)
        seeds[box] *= problem.mask[box]
    return replace(problem, seeds=seeds, spans=(), outlined=(), background=background)


def on_seeds(
    run: Callable[[Owner, Problem], Generator[Step, None, Segmentation]],
) -> Callable[[Owner, Problem], Generator[Step, None, Segmentation]]:
    """Let a model's `run` take every kind of prompt, though it reads only seeds, a start or a class count."""

    @wraps(run)
    def prompted(model: Owner, problem: Problem) -> Generator[Step, None, Segmentation]:
        solver = partial(run, model)
        if problem.classes and (problem.seeds is not None or problem.spans):
            return _count_then_correct(solver, problem)
        plain = as_seeds(problem)
        if plain.background in (None, problem.background) or plain.background not in plain.class_numbers:
            return solver(plain)
        return _with_last_class_as_zero(solver, plain)

    return prompted


def _count_then_correct(solver: Solver, problem: Problem) -> Generator[Step, None, Segmentation]:
    """The classes that the count gives are the start, and the seeds then hold their voxels."""
    counted = yield from solver(replace(problem, seeds=None, spans=(), outlined=()))
    start = np.full(problem.shape, counted.outside, np.uint8)
    start[counted.box] = np.take(counted.class_numbers, counted.fractions.argmax(axis=0))
    if problem.mask is not None:
        start *= problem.mask
    plain = as_seeds(replace(problem, background=problem.background or counted.outside))
    return (yield from solver(replace(plain, start=start, classes=None)))


def _with_last_class_as_zero(solver: Solver, problem: Problem) -> Generator[Step, None, Segmentation]:
    spare = problem.class_numbers[-1]

    def renumbered(step: Step) -> Array:
        labels = step.labels()
        return np.where(labels == spare, 0, labels)

    with closing(solver(problem)) as steps:
        while True:
            try:
                step = next(steps)
            except StopIteration as end:
                found: Segmentation = end.value
                break
            yield replace(step, labels=partial(renumbered, step))
    count, mixture = len(found.class_numbers), found.mixture
    if mixture is not None:
        rows = [count - 1, *range(count - 1), *range(count, len(mixture.weights))]
        mixture = replace(
            mixture,
            densities=mixture.densities[rows],
            weights=mixture.weights[rows],
            tissue_fractions=np.roll(mixture.tissue_fractions[rows], 1, axis=1),
        )
    fractions, fronts = np.roll(found.fractions, 1, axis=0), np.roll(found.fronts, 1, axis=0)
    if has_zero := found.class_numbers[0] == 0:  # A start that left voxels unlabelled.
        fractions[1] += fractions[0]
        fronts[1] = np.minimum(fronts[0], fronts[1])
    return replace(
        found,
        class_numbers=(0, *found.class_numbers[has_zero:-1]),
        outside=0 if found.outside == spare else found.outside,
        fractions=fractions[int(has_zero) :],
        fronts=fronts[int(has_zero) :],
        mixture=None if has_zero else mixture,
    )


def _core(span: Span) -> Roi | tuple[Array, ...]:
    first, second = np.array(span.ends)
    if span.kind == "box":
        centre, reach = (first + second) / 2, (second - first) * _BOX_CORE / 2
        return _box_between(centre - reach, centre + reach)
    shares = np.linspace(*_DIAMETER_CORE, 2 * int(np.abs(second - first).max()) + 2)
    return tuple(np.rint(first + shares[:, None] * (second - first)).astype(int).T)


def _extent(span: Span, problem: Problem) -> tuple[Array, ...] | Roi:
    """The voxels that the object may well hold."""
    return _box_between(*np.array(span.ends)) if span.kind == "box" else _ball(span, problem, 0.5)


def _surroundings(span: Span, problem: Problem) -> tuple[Array, ...] | Roi:
    """Voxels whose part beyond the `_extent` is background."""
    if span.kind == "box":
        return padded_box(_box_between(*np.array(span.ends)), [1] * len(problem.shape), problem.shape)
    return _ball(span, problem, _DIAMETER_RING, rim_only=True)


def _ball(span: Span, problem: Problem, diameters: float, *, rim_only: bool = False) -> tuple[Array, ...]:
    """The voxels near a diameter's middle, or only the ring just beyond them on the diameter's own slice."""
    ends, spacing = np.array(span.ends), np.array(problem.spacing)
    centre, radius = ends.mean(axis=0), diameters * np.linalg.norm((ends[1] - ends[0]) * spacing)
    reach = np.ceil(radius / spacing).astype(int) + 2
    if rim_only and len(spacing) == 3:
        # Of the axes that it does not cross, the thickest or the last.
        reach[max(range(3), key=lambda k: (-round(abs(ends[1, k] - ends[0, k])), spacing[k], k))] = 0
    box = padded_box(_box_between(centre, centre), reach.tolist(), problem.shape)
    away = np.sqrt(
        sum(((x - c) * step) ** 2 for x, c, step in zip(np.ogrid[box], centre, spacing, strict=True))
    )
    chosen = (
        (away > radius) & (away <= radius + 1.5 * spacing[reach > 0].max()) if rim_only else away <= radius
    )
    return tuple(index + side.start for index, side in zip(np.nonzero(chosen), box, strict=True))


def _box_between(low: Array, high: Array) -> Roi:
    return tuple(slice(round(a), round(b) + 1) for a, b in zip(low.tolist(), high.tolist(), strict=True))
