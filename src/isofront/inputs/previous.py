"""Preparing a run that follows an earlier one, without reading or checking again what has not changed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Number
from os import PathLike
from typing import Any

import numpy as np

from isofront.arrays import Array, numbers_in
from isofront.image import Image, Source
from isofront.inputs.channels import read_channels
from isofront.inputs.prepare import (
    Prepared,
    check_class_count,
    class_count,
    prepare,
    with_names,
    with_seeds,
    with_unit,
)
from isofront.inputs.seeds import SeedInput, read_seeds, seeds_within
from isofront.inputs.values import with_known_values
from isofront.problem import Problem

_READING = ("image", "spacing", "channel_axis")
_REGIONS = ("mask", "start", "prior")
_OF_THE_CLASSES = ("classes", "background")


@dataclass(frozen=True)
class Earlier:
    """An earlier run: its input, the arguments that this was read from, and the classes that it found."""

    prepared: Prepared
    arguments: Mapping[str, Any]
    classes: tuple[int, ...]


def prepare_after(
    earlier: Earlier, seeds: Any, given: Mapping[str, Any]
) -> tuple[Prepared, dict[str, Any], bool]:
    """The input, the arguments that it now stands for, and whether only its prompts differ from before.

    `given` holds the arguments of `prepare` that are not None. On the same image, those that it lacks are the
    earlier run's.
    """
    if unknown := given.keys() - {*_READING, *_REGIONS, *_OF_THE_CLASSES, "names", "unit"}:
        raise TypeError(f"segment() got an unexpected keyword argument {unknown.pop()!r}")
    kept = {name: value for name, value in earlier.arguments.items() if name not in _OF_THE_CLASSES}
    arguments = kept | dict(given)
    changed = {name for name, value in given.items() if not _is_unchanged(earlier, name, value)}
    image = arguments["image"]
    if changed.intersection(_READING):
        image = read_channels(image, given.get("spacing"), given.get("channel_axis"))
        if not same_image(image.image, earlier.prepared.image):
            return prepare(seeds=seeds, **{**given, "image": image}), dict(given), False
    if changed.intersection(_REGIONS):
        fresh = prepare(seeds=seeds, **arguments | {"image": image})
        if not _same_regions(fresh.problem, earlier.prepared.problem):
            return fresh, arguments, False
    prepared = _reseeded(earlier, seeds, given.get("classes"), given.get("background"))
    prompts = prepared.prompts
    has_other_classes = prompts.classes != _count_of(earlier) or not prepared.problem.class_numbers
    if has_other_classes and not prompts.same_as(earlier.prepared.prompts):
        return prepare(seeds=seeds, **arguments | {"image": image}), arguments, False
    names = given.get("names") if "names" in changed else None
    return with_unit(with_names(prepared, names), given.get("unit")), arguments, True


def _reseeded(earlier: Earlier, seeds: Any, classes: int | None, background: int | None) -> Prepared:
    before, problem = earlier.prepared, earlier.prepared.problem
    check_class_count(classes)
    seeded = SeedInput()
    if seeds is not None:
        seeded = seeds_within(read_seeds(seeds, before.image, before.styles), problem.mask)
    # Classes that were found by intensity stay, and the seeds correct them.
    counted = _count_of(earlier)
    if counted and classes in (None, counted):
        count = counted if seeds is not None else classes or problem.classes
    else:
        count = class_count(problem, seeded.prompts, classes)
    if background is None and problem.background in (0, *_classes_of(problem, seeded, count)):
        background = problem.background
    prepared = with_seeds(before, seeded, count, background)
    return (
        replace(prepared, styles={**prepared.styles, **before.styles})
        if "names" in before.sources
        else prepared
    )


def _classes_of(problem: Problem, seeded: SeedInput, count: int | None) -> set[int]:
    if problem.background is None:
        return set()
    started = [] if problem.start is None else numbers_in(problem.start)
    return {*seeded.prompts.labels, *started, *(problem.prior or ()), *range(1, (count or 0) + 1)}


def _count_of(earlier: Earlier) -> int | None:
    """How many classes were found by intensity. None where seeds, a start or a prior made them."""
    problem = earlier.prepared.problem
    return problem.classes or (None if problem.class_numbers else len(earlier.classes))


def _is_unchanged(earlier: Earlier, name: str, value: Any) -> bool:
    """Whether that is plain without reading it. A mask or a start in memory may have been painted on."""
    prepared, before = earlier.prepared, earlier.arguments.get(name)
    if name == "image":
        return value is before or value is prepared.image or _same_constant(value, before)
    if name == "spacing" and prepared.image.calibrated and np.array_equal(value, prepared.image.spacing):
        return True
    if name in _REGIONS and name in prepared.sources:
        own = getattr(prepared.problem, name)
        if value is own or (isinstance(value, np.ndarray) and name != "prior" and _same_array(value, own)):
            return True
    return _same_constant(value, before)


def _same_constant(value: Any, other: Any) -> bool:
    if isinstance(value, list | tuple) and isinstance(other, list | tuple):
        return len(value) == len(other) and all(map(_same_constant, value, other))
    constants = (str, PathLike, Source, Number)
    return isinstance(value, constants) and isinstance(other, constants) and value == other


def same_image(image: Image, earlier: Image) -> bool:
    """An array that says nothing of its spacing or position is the earlier image if it has its values."""
    if image.calibrated and not (
        earlier.calibrated and np.allclose(image.spacing, earlier.spacing, rtol=1e-5)
    ):
        return False
    if image.placed and not np.allclose(image.affine, earlier.affine, atol=1e-3):
        return False
    return _same_array(image.data, earlier.data) or _same_array(
        with_known_values(image)[0].data, earlier.data
    )


def _same_regions(problem: Problem, earlier: Problem) -> bool:
    arrays = [(each.mask, each.start, *(each.prior or {}).values()) for each in (problem, earlier)]
    return list(problem.prior or ()) == list(earlier.prior or ()) and all(map(_same_array, *arrays))


def _same_array(array: Array | None, other: Array | None) -> bool:
    if array is None or other is None:
        return array is other
    if array.__array_interface__ == other.__array_interface__:
        return True
    return np.array_equal(array, other) or (
        array.dtype.kind == "f" and np.array_equal(array, other, equal_nan=True)
    )
