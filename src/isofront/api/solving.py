"""Running a model on checked input, afresh or as a correction, one step at a time."""

from collections.abc import Callable, Generator
from dataclasses import replace
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from isofront.api.result import Result
from isofront.backend.device import explaining_gpu_memory
from isofront.errors import InputError
from isofront.inputs.prepare import Prepared
from isofront.inputs.previous import Earlier
from isofront.inputs.tissue_names import contrast_of, with_tissue_names, with_whole_head_warning
from isofront.models import model_class
from isofront.models.base import Model
from isofront.problem import Problem
from isofront.segmentation import Step

Steps: TypeAlias = Generator[Step, None, Result]
Progress: TypeAlias = Callable[[Step], object]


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
    prepared = with_whole_head_warning(prepared, found)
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
