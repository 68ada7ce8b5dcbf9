"""Scoring labels against a truth."""

from dataclasses import replace
from typing import Any

from isofront.api.result import Result
from isofront.arrays import numbers_in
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
    """Dice, surface distances and volumes, for each class other than 0 that either input has.

    Args:
        labels: A `Result`, or a label image in any form that `segment` takes.
        truth: Likewise. It is brought onto the grid of `labels`.
    """
    return compare_images(label_image(labels, "labels", None), truth)


def compare_images(found: Image, truth: Any) -> dict[int, Agreement]:
    true = label_image(truth, "truth", found)
    moved, beyond = resample_labels(true, found, name_of(truth, "truth"), strokes=False)
    if beyond:
        raise InputError(
            f"{name_of(truth, 'truth')} has {beyond:.1%} of its voxels outside the field of the labels, "
            "where they cannot be compared. Pad the labels, or crop the truth."
        )
    numbers = sorted({*numbers_in(found.data), *numbers_in(moved)})
    if not numbers:
        raise InputError("Both the labels and the truth are empty: every voxel is 0. Check the files.")
    return {number: agreement(found.data == number, moved == number, found) for number in numbers}


def label_image(value: Any, role: str, reference: Image | None) -> Image:
    if isinstance(value, Result):
        return replace(value.image, data=value.labels.reshape(value.image.shape), has_channels=False)
    source, name = as_source(value), name_of(value, f"{role} image")
    image = as_image(value, name) if source is None else load_annotation(source, reference or load(source))
    data = whole_numbers(image.data, name)
    if image.has_channels or len(numbers_in(data)) > MAX_CLASSES:
        raise InputError(f"{name} is not a label image of at most {MAX_CLASSES} classes. Check the path.")
    return replace(image, data=data)
