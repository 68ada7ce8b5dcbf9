"""`segment`: from the user's input, through a model, to a result."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import replace
from numbers import Number
from os import PathLike
from typing import Any, TypeAlias

import numpy as np

from isofront.api.result import Result
from isofront.api.strokes import Strokes
from isofront.arrays import Array
from isofront.backend.device import chosen_device, explaining_gpu_memory
from isofront.errors import InputError
from isofront.image import Source
from isofront.inputs.prepare import Prepared, prepare, with_seeds
from isofront.inputs.tissues import contrast_of, with_doubt_of_a_head, with_tissue_names
from isofront.measure.objects import PET_UNITS
from isofront.models import model_class
from isofront.models.base import Model
from isofront.problem import Problem
from isofront.segmentation import Step

Steps: TypeAlias = Generator[Step, None, Result]
Progress: TypeAlias = Callable[[Step], object]


def segment(
    image: Any,
    seeds: Any = None,
    *,
    start: Any = None,
    classes: int | None = None,
    mask: Any = None,
    prior: Any = None,
    names: Any = None,
    contrast: str | None = None,
    unit: str | None = None,
    method: str | Model = "npmm",
    spacing: float | Sequence[float] | None = None,
    channel_axis: int | None = None,
    device: str = "auto",
    progress: Progress | None = None,
    previous: Result | None = None,
) -> Result:
    """Segment a 2D or 3D image.

    Each image may be a path, a NumPy or CuPy array, or an isofront, nibabel or SimpleITK image. Those that
    know their position may lie on other grids. With no seeds, start or prior, classes run from 1 by rising
    intensity.

    Args:
        image: The image, or a list of images as channels.
        seeds: Strokes: 0 is unmarked, and each other value is a class that keeps its number. With one class
            painted, the surroundings are learned as class 0. Also a `Point`, or a list of images and points.
        start: A label image whose regions are free to grow or shrink.
        classes: How many classes to find. Without it, mean shift finds the count.
        mask: Bounds all statistics and fronts.
        prior: Probability maps, such as an atlas, by class number.
        names: A mapping from class number to name, or an ITK-SNAP label file.
        contrast: "T1", "T2" or "FLAIR", to name a brain's three classes CSF, GM and WM.
        unit: That of the first channel, where its file gives none. "SUV" adds the PET measures to `objects`.
        method: A name, or a model that holds its settings, such as `NPMM(smoothness=2.0)`.
        spacing: The voxel size in mm of a bare array, in its axis order.
        channel_axis: The axis of an array that holds channels, such as -1 for RGB.
        device: "cpu", or "cuda" to solve on an NVIDIA GPU. "auto" is the CPU.
        progress: Called with each `Step`.
        previous: An earlier result. Where only the seeds differ, it is corrected, which is quicker than a
            new run and depends on the order of the strokes. Otherwise the run starts afresh.

    Raises:
        InputError: The input cannot be used. The message names the cause and the remedy.
    """
    steps = segment_steps(
        image,
        seeds,
        start=start,
        classes=classes,
        mask=mask,
        prior=prior,
        names=names,
        contrast=contrast,
        unit=unit,
        method=method,
        spacing=spacing,
        channel_axis=channel_axis,
        device=device,
        previous=previous,
    )
    return finish(steps, progress)


def segment_steps(
    image: Any,
    seeds: Any = None,
    *,
    contrast: str | None = None,
    method: str | Model = "npmm",
    device: str = "auto",
    previous: Result | None = None,
    **inputs: Any,
) -> Steps:
    """`segment` as a generator: it yields a `Step` after each round and returns the `Result`.

    It takes the arguments of `segment` but for `progress`. Close it to stop the run.
    """
    model = as_model(method)
    device = chosen_device(device)
    if previous is not None and not isinstance(previous, Result):
        raise InputError(f"previous must be a result of isofront.segment, not {type(previous).__name__}.")
    arguments = {"image": image} | {name: value for name, value in inputs.items() if value is not None}
    if previous is None or seeds is None or not _can_skip_reading(previous, arguments):
        prepared = read_inputs(seeds=seeds, **arguments)
    else:
        prepared = _reseeded(previous.prepared, seeds, keep_styles="names" in arguments)
    result = yield from solve(on_device(prepared, device), model, previous, contrast)
    return replace(result, arguments=arguments)


def read_inputs(*, unit: str | None = None, **inputs: Any) -> Prepared:
    """`prepare`, with the unit that the user states for the first channel."""
    prepared = prepare(**inputs)
    if not unit:
        return prepared
    unit = next((each for each in PET_UNITS if each.casefold() == str(unit).casefold()), str(unit))
    own, *others = prepared.channel_units
    if own not in ("", unit):
        raise InputError(
            f"The image is in {own}, not {unit}. Leave the unit out; --suv turns DICOM PET into SUV."
        )
    return replace(prepared, image=replace(prepared.image, unit=unit), channel_units=(unit, *others))


def on_device(prepared: Prepared, device: str) -> Prepared:
    return replace(prepared, problem=replace(prepared.problem, device=device))


def solve(
    prepared: Prepared, model: Model, previous: Result | None = None, contrast: str | None = None
) -> Steps:
    """Run a model on checked input, as a correction of `previous` where that is possible."""
    contrast = contrast_of(prepared, contrast)
    problem, strokes = _own_copy(prepared.problem, previous)
    prepared, checksums = replace(prepared, problem=problem), {}
    if previous is None or model != previous.model or not _differs_only_in_seeds(problem, previous.problem):
        with explaining_gpu_memory():
            found = yield from model.run(problem)
    else:
        found, latest, strokes = previous.segmentation, strokes[0], previous.strokes
        checksums = {key: value for key, value in previous.checksums.items() if key[0] != "seeds"}
        if not latest.same_as(strokes[-1]):
            with explaining_gpu_memory():
                found = yield from model.correct(problem, found, strokes[-1].painted(problem.shape))
            strokes += (latest,)
    if contrast is not None:
        prepared = with_tissue_names(prepared, found, contrast)
    prepared = with_doubt_of_a_head(prepared, found)
    return Result(prepared, model, found, strokes, checksums=checksums)


def finish(steps: Steps, progress: Progress | None = None) -> Result:
    """Run a generator of steps to its end."""
    if progress is not None and not callable(progress):
        raise InputError(f"progress must be a function that takes a step, not {progress!r}.")
    while True:
        try:
            step = next(steps)
        except StopIteration as end:
            result: Result = end.value
            return result
        if progress is not None:
            progress(step)


def as_model(method: str | Model) -> Model:
    if isinstance(method, Model):
        return method
    if not isinstance(method, str):
        raise InputError(f"The method must be a name or a model, such as isofront.NPMM(), not {method!r}.")
    return model_class(method)()


def _can_skip_reading(previous: Result, arguments: Mapping[str, Any]) -> bool:
    """Whether all but the seeds is as before. A user's mask in memory may have been painted on."""
    earlier = previous.arguments
    if not previous.strokes or earlier.keys() != arguments.keys() or "classes" in arguments:
        return False
    return all(
        (name == "image" and value is earlier[name])
        or _is_own(previous, name, value)
        or _same_constant(value, earlier[name])
        for name, value in arguments.items()
    )


def _same_constant(value: Any, other: Any) -> bool:
    if isinstance(value, list | tuple) and isinstance(other, list | tuple):
        return len(value) == len(other) and all(map(_same_constant, value, other))
    constants = (str, PathLike, Source, Number)
    return isinstance(value, constants) and isinstance(other, constants) and value == other


def _reseeded(prepared: Prepared, seeds: Any, *, keep_styles: bool) -> Prepared:
    if keep_styles:
        return with_seeds(prepared, seeds)
    reseeded = with_seeds(replace(prepared, styles={}), seeds)
    return replace(reseeded, styles={**prepared.styles, **reseeded.styles})


def _differs_only_in_seeds(problem: Problem, earlier: Problem) -> bool:
    if problem.seeds is None or earlier.seeds is None:
        return False
    facts = [
        (each.spacing, each.class_numbers, len(each.channels), list(each.prior or ()))
        for each in (problem, earlier)
    ]
    arrays = [
        (*each.channels, each.mask, each.start, *(each.prior or {}).values()) for each in (problem, earlier)
    ]
    return facts[0] == facts[1] and all(map(_same_array, *arrays))


def _same_array(array: Array | None, other: Array | None) -> bool:
    if array is None or other is None:
        return array is other
    if array.__array_interface__ == other.__array_interface__:
        return True
    return np.array_equal(array, other, equal_nan=array.dtype.kind == "f")


def _own_copy(problem: Problem, previous: Result | None) -> tuple[Problem, tuple[Strokes, ...]]:
    """A result reads the drawn arrays after the run, when the user may have painted over the originals."""
    drawn = {
        role: array if array is None or _is_own(previous, role, array) else array.copy(order="K")
        for role, array in (("mask", problem.mask), ("start", problem.start))
    }
    problem = replace(problem, mask=drawn["mask"], start=drawn["start"])
    if problem.seeds is None:
        return problem, ()
    strokes = Strokes.of(problem.seeds)
    return replace(problem, seeds=strokes.painted(problem.shape)), (strokes,)


def _is_own(result: Result | None, role: str, value: Any) -> bool:
    return (
        result is not None and role in ("mask", "start", "prior") and value is getattr(result.problem, role)
    )
