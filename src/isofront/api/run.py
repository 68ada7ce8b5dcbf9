"""`segment`: from the user's input, through a model, to a result."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from isofront.api.result import Result
from isofront.backend.device import chosen_device, explaining_gpu_memory
from isofront.errors import InputError
from isofront.inputs.correction import Earlier, prepare_after, same_image
from isofront.inputs.prepare import Prepared, prepare
from isofront.inputs.tissues import contrast_of, with_doubt_of_a_head, with_tissue_names
from isofront.models import METHODS, model_class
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
    background: int | None = None,
    mask: Any = None,
    prior: Any = None,
    names: Any = None,
    contrast: str | None = None,
    unit: str | None = None,
    split: bool | None = None,
    min_volume: float | None = None,
    method: str | Model | None = None,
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
        background=background,
        mask=mask,
        prior=prior,
        names=names,
        contrast=contrast,
        unit=unit,
        split=split,
        min_volume=min_volume,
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
    split: bool | None = None,
    min_volume: float | None = None,
    method: str | Model | None = None,
    device: str = "auto",
    previous: Result | None = None,
    **inputs: Any,
) -> Steps:
    """`segment` as a generator: it yields a `Step` after each round and returns the `Result`.

    It takes the arguments of `segment` but for `progress`. Close it to stop the run.
    """
    model, device = None if method is None else as_model(method), chosen_device(device)
    if previous is not None and not isinstance(previous, Result):
        raise InputError(
            f"previous must be a result of isofront.segment or load_result, not {type(previous).__name__}."
        )
    check_object_options(split, min_volume)
    arguments = {"image": image} | {name: value for name, value in inputs.items() if value is not None}
    if previous is None:
        prepared, is_correction = prepare(seeds=seeds, **arguments), False
    else:
        prepared, arguments, is_correction = prepare_after(earlier_run(previous), seeds, arguments)
        previous = previous if same_image(prepared.image, previous.image) else None
    model = model or (as_model(METHODS[0]) if previous is None else previous.model)
    result = yield from solve(
        on_device(prepared, device), model, previous if is_correction else None, contrast
    )
    return with_objects(carried_over(replace(result, arguments=arguments), previous), split, min_volume)


def earlier_run(previous: Result) -> Earlier:
    return Earlier(previous.prepared, previous.arguments, previous.solution.class_numbers)


def carried_over(result: Result, previous: Result | None) -> Result:
    """With an earlier result's way of listing objects, and its final edits."""
    if previous is None:
        return result
    return with_objects(result, previous.split, previous.min_volume).edited(*previous.edits)


def with_objects(result: Result, split: bool | None, min_volume: float | None) -> Result:
    """With its objects listed in another way. None leaves an option as it is."""
    return replace(
        result,
        split=result.split if split is None else bool(split),
        min_volume=result.min_volume if min_volume is None else float(min_volume),
    )


def check_object_options(split: Any, min_volume: Any) -> None:
    if split is not None and not isinstance(split, bool | np.bool_):
        raise InputError(f"split must be True or False, not {split!r}.")
    if min_volume is not None and not (isinstance(min_volume, Real) and 0 <= float(min_volume) < np.inf):
        raise InputError(f"The smallest volume must be a number from 0, not {min_volume!r}.")


def on_device(prepared: Prepared, device: str) -> Prepared:
    if device == prepared.problem.device:
        return prepared
    return replace(prepared, problem=replace(prepared.problem, device=device))


def solve(
    prepared: Prepared, model: Model, previous: Result | None = None, contrast: str | None = None
) -> Steps:
    """Run a model on checked input. `previous`, if given, differs from it in nothing but the prompts."""
    contrast, prompts, checksums = contrast_of(prepared, contrast), prepared.prompts, {}
    if previous is None:
        prepared = replace(prepared, problem=_own_copy(prepared.problem))
    else:
        checksums = {key: sha for key, sha in previous.checksums.items() if key[0] not in ("seeds", "names")}
    if previous is not None and model == previous.model and prompts.same_as(previous.prompts):
        found, earlier = previous.solution, previous.earlier_prompts
    elif previous is not None and model == previous.model and prompts.labels:
        with explaining_gpu_memory():
            found = yield from model.correct(prepared.problem, previous.solution, previous.problem)
        earlier = previous.history
    else:
        with explaining_gpu_memory():
            found, earlier = (yield from model.run(prepared.problem)), ()
    if contrast is not None:
        prepared = with_tissue_names(prepared, found, contrast)
    prepared = with_doubt_of_a_head(prepared, found)
    return Result(prepared, model, found, earlier, checksums=checksums)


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


def _own_copy(problem: Problem) -> Problem:
    """A result reads the mask and the start after the run, when the user may have painted over them."""
    if problem.mask is None and problem.start is None:
        return problem
    mask, start = (None if each is None else each.copy(order="K") for each in (problem.mask, problem.start))
    return replace(problem, mask=mask, start=start)
