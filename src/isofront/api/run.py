"""`segment`: from the user's input, through a model, to a result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from isofront.api.result import Result
from isofront.api.solving import (
    Progress,
    Steps,
    as_model,
    carried_over,
    check_object_options,
    earlier_run,
    finish,
    on_device,
    solve,
    with_objects,
)
from isofront.backend.device import chosen_device
from isofront.errors import InputError
from isofront.inputs.correction import prepare_after, same_image
from isofront.inputs.prepare import prepare
from isofront.models import METHODS
from isofront.models.base import Model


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
