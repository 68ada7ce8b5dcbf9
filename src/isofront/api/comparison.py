"""Scoring labels against a truth."""

from dataclasses import replace
from typing import Any

import numpy as np

from isofront.api.result import Result
from isofront.arrays import Array, numbers_in
from isofront.errors import InputError
from isofront.image import Image
from isofront.inputs.placement import resample_labels
from isofront.inputs.sources import as_source, name_of
from isofront.io import load
from isofront.io.annotations import load_annotation
from isofront.io.labels import whole_numbers
from isofront.io.limits import MAX_CLASSES
from isofront.io.memory import as_image
from isofront.measure.overlap import Agreement, agreement


def compare(labels: Any, truth: Any) -> dict[int, Agreement]:
    """Score labels against a truth, class by class.

    Parameters
    ----------
    labels : Result, path-like, array or image
        A result, or a label image in any form that `segment` takes.
    truth : Result, path-like, array or image
        It is brought onto the grid of `labels`. Where a file's segments overlap, each is scored whole.

    Returns
    -------
    dict of int to Agreement
        Dice, surface distances in mm and volumes, for each class other than 0 that either input has.
        A result's background is left out, unless the other input has a class of that number.

    Examples
    --------
    >>> truth = np.zeros((10, 10), int)
    >>> truth[2:6, 2:6] = 1
    >>> compare(np.roll(truth, 1, axis=0), truth)[1].dice
    0.75
    """
    return compare_on_grid(labels, truth)[0]


def compare_on_grid(labels: Any, truth: Any) -> tuple[dict[int, Agreement], Image]:
    """The scores, and the label image on whose grid they were measured."""
    found = label_image(labels, "labels", None)
    true, name = label_image(truth, "truth", found), name_of(truth, "truth")
    moved, beyond = resample_labels(true, found, name, strokes=False)
    if beyond:
        raise InputError(
            f"{name} has {beyond:.1%} of its voxels outside the field of the labels, "
            "where they cannot be compared. Pad the labels, or crop the truth."
        )
    numbers = _objects(labels, found) | _objects(truth, true)
    if not numbers:
        raise InputError(
            "Both the labels and the truth are empty: no voxel is in an object. Check the files."
        )
    scores = {}
    for number in sorted(numbers):
        ours = _whole_segment(found, number) if number in found.overlapped else found.data == number
        theirs = moved == number
        if number in true.overlapped:
            segment = replace(true, data=_whole_segment(true, number).view(np.uint8))
            theirs = resample_labels(segment, found, name, strokes=False)[0] > 0
        scores[number] = agreement(ours, theirs, found)
    return scores, found


def _objects(value: Any, image: Image) -> set[int]:
    """The numbers of an input's classes, less the background of a result."""
    numbers = {*numbers_in(image.data), *image.overlapped}
    return numbers & set(value.foreground) if isinstance(value, Result) else numbers


def _whole_segment(image: Image, number: int) -> Array:
    box, region = image.overlapped[number]
    whole = np.zeros(image.as_stored()[0].shape if region.ndim > len(image.shape) else image.shape, bool)
    whole[box] = region
    return whole.reshape(image.shape)


def label_image(value: Any, role: str, reference: Image | None) -> Image:
    if isinstance(value, Result):
        return replace(value.image, data=value.labels.reshape(value.image.shape), has_channels=False)
    source, name = as_source(value), name_of(value, f"{role} image")
    image = as_image(value, name) if source is None else load_annotation(source, reference or load(source))
    data = whole_numbers(image.data, name)
    if image.has_channels or len(numbers_in(data)) > MAX_CLASSES:
        raise InputError(f"{name} is not a label image of at most {MAX_CLASSES} classes. Check the path.")
    return replace(image, data=data)
