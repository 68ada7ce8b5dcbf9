"""`segment`: from the user's input, through a model, to a result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeAlias, Union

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
from isofront.arrays import Array
from isofront.backend.device import chosen_device
from isofront.errors import InputError
from isofront.image import ClassStyle, Image, Source
from isofront.inputs.coordinates import Box, Diameter, Point
from isofront.inputs.outlines import Outlines
from isofront.inputs.prepare import prepare
from isofront.inputs.previous import prepare_after, same_image
from isofront.inputs.prompts import Prompts
from isofront.models import METHODS
from isofront.models.base import Model

if TYPE_CHECKING:
    from nibabel.spatialimages import SpatialImage

# CuPy arrays and SimpleITK images are taken too. Those packages are optional, so they are not named here.
ImageLike: TypeAlias = Union[str, PathLike[str], Source, Image, Array, "SpatialImage"]
Prompt: TypeAlias = Point | Box | Diameter | Outlines | Prompts | ImageLike


def segment(
    image: ImageLike | Sequence[ImageLike],
    seeds: Prompt | Sequence[Prompt] | None = None,
    *,
    start: ImageLike | None = None,
    classes: int | None = None,
    background: int | None = None,
    mask: ImageLike | None = None,
    prior: Mapping[int, ImageLike] | Sequence[ImageLike] | ImageLike | None = None,
    names: Mapping[int, str | ClassStyle] | str | PathLike[str] | None = None,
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
    """Segment a 2D or 3D image, from prompts or from its intensities alone.

    Each image may be a path, a NumPy or CuPy array, or an isofront, nibabel or SimpleITK image. Those that
    know their position may lie on other grids than the first.

    Parameters
    ----------
    image : image, or list of images
        The image to segment, in 2D or 3D. Several images are channels of one image.
    seeds : Point, Box, Diameter, Outlines, label image, or list of these, optional
        The prompts and seeds that say which objects are meant. In a label image of strokes, every value but 0
        is a class. Classes keep their numbers, and what belongs to none is class 0. Where items overlap, the
        later one wins.
    start : label image, optional
        A rough segmentation to refine, or a signed distance that is negative inside. Unlike seeds, its
        voxels may change class.
    classes : int, optional
        How many classes to find by intensity. They are numbered from 1, dark to bright, and any seeds correct
        them, unless the seeds alone make that many classes. With no seeds, start or prior, mean shift finds
        the count.
    background : int, optional
        The seeded class that is the surroundings, and not an object. With 0, every seeded class is an object.
    mask : image, optional
        The region to segment. Nothing outside it enters the statistics.
    prior : mapping of int to image, optional
        Probability maps, such as an atlas, by class number.
    names : mapping of int to str or ClassStyle, or path, optional
        The classes' names and colours, or an ITK-SNAP label file.
    contrast : {"T1", "T2", "FLAIR"}, optional
        The MR contrast of a brain scan. With it, three classes get the names CSF, GM and WM.
    unit : str, optional
        The first channel's unit, where its file gives none. "SUV" adds the PET measures to `Result.objects`.
    split : bool, default False
        Whether to separate objects that touch, by their shape and intensity.
    min_volume : float, default 0
        The size of the smallest object to list: in mL, in mm² for a 2D image, or in voxels with no spacing.
    method : str or Model, default "npmm"
        A method's name, or a model that holds its settings, such as ``NPMM(smoothness=2.0)``.
    spacing : float or sequence of float, optional
        The voxel size in mm of a bare array, in the order of its axes.
    channel_axis : int, optional
        The axis of an array that holds channels, such as -1 for RGB.
    device : {"auto", "cpu", "cuda"}
        "cuda" solves on an NVIDIA GPU. "auto" is the CPU.
    progress : callable, optional
        It is called after each round with a `Step`, which has `stage`, `done`, `box` and `labels()`.
    previous : Result, optional
        An earlier result on the same image. Options that are left out are taken from it, but `seeds` is the
        whole set of prompts. If only the prompts differ it is corrected, which is quicker than a new run.

    Returns
    -------
    Result
        The labels, fractions, volumes and objects.

    Raises
    ------
    InputError
        The input cannot be used. The message names the cause and the remedy.

    Examples
    --------
    >>> import isofront
    >>> from isofront.phantoms import ball
    >>> image = ball((1, 1), (64, 64)).image
    >>> box = isofront.Box(1, (19, 19), (44, 44))
    >>> result = isofront.segment(image, [box])
    >>> int(result.labels[32, 32]), int(result.labels[2, 2])
    (1, 0)
    >>> corrected = isofront.segment(image, [box, isofront.Point(2, (32, 32))], previous=result)
    >>> int(corrected.labels[32, 32])
    2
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
    image: ImageLike | Sequence[ImageLike],
    seeds: Prompt | Sequence[Prompt] | None = None,
    *,
    contrast: str | None = None,
    split: bool | None = None,
    min_volume: float | None = None,
    method: str | Model | None = None,
    device: str = "auto",
    previous: Result | None = None,
    **inputs: Any,
) -> Steps:
    """Segment an image step by step, for a caller that shows or stops the run itself.

    This generator takes the arguments of `segment` except `progress`. Close it to stop the run.

    Yields
    ------
    Step
        One after each round.

    Returns
    -------
    Result
        The generator's return value.

    Examples
    --------
    >>> import isofront
    >>> from isofront.phantoms import ball
    >>> steps = isofront.segment_steps(ball((1, 1)).image, classes=2)
    >>> 0 <= next(steps).done <= 1
    True
    >>> steps.close()
    """
    model, device = None if method is None else as_model(method), chosen_device(device)
    if previous is not None and not isinstance(previous, Result):
        raise InputError(
            f"previous must be a result of isofront.segment or load_result, not {type(previous).__name__}."
        )
    check_object_options(split, min_volume)
    arguments: dict[str, Any] = {"image": image}
    arguments |= {name: value for name, value in inputs.items() if value is not None}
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
