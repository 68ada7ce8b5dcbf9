"""Label images and masks, brought onto the image's grid."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from isofront.arrays import Array, Spacing, bounding_box, numbers_in
from isofront.errors import InputError
from isofront.image import ClassStyle, Image, Source
from isofront.inputs.placement import resample_labels
from isofront.inputs.sources import as_source, name_of
from isofront.io.annotations import load_annotation
from isofront.io.labels import whole_numbers
from isofront.io.limits import MAX_CLASSES
from isofront.io.memory import as_image

_STEEPEST = 2.5  # How much steeper a distance may be than across most of its zero level.
_MOST_CROSSINGS = 0.2  # The share of neighbours that may differ in sign. In noise it is a half.
_PARALLEL = 1e-3  # In slices a voxel: over 500 voxels, half a slice.


@dataclass(frozen=True, eq=False)
class LabelInput:
    """Class numbers on the image's grid, and where they came from."""

    labels: Array
    styles: dict[int, ClassStyle] = field(default_factory=dict)
    sources: tuple[Source | None, ...] = ()
    warnings: tuple[str, ...] = ()


def read_labels(value: Any, reference: Image, role: str) -> LabelInput:
    """One label image that is not empty. `role` is "seeds", "outlines" or "start"."""
    name, image = name_of(value, f"{role} image"), _open(value, reference, role)
    if role == "start" and _is_signed_distance(
        image.data, (image if image.calibrated else reference).spacing
    ):
        image = replace(image, data=image.data < 0)
    image = replace(image, data=whole_numbers(image.data, name))
    numbers = numbers_in(image.data)
    if not numbers:
        raise InputError(f"{name} is empty: every voxel is 0. Label each class with its number, from 1.")
    if len(numbers) > MAX_CLASSES:
        raise InputError(
            f"{name} holds {len(numbers)} different values, and the limit is {MAX_CLASSES} classes. "
            "Check that it is a label image, and that it was not smoothed or saved with loss."
        )
    if role == "outlines" and _is_tilted(image, reference):
        raise InputError(
            f"{name} was drawn on slices that are tilted against the image's, so it outlines none of them in "
            "full. Give it as seeds, or segment the scan that it was drawn on."
        )
    labels, beyond = resample_labels(image, reference, name, strokes=role != "start")
    warnings = list(image.warnings)
    if beyond:
        lost = sorted(set(numbers) - set(numbers_in(labels)))
        classes = f" That is all of class {' and '.join(map(str, lost))}." if lost else ""
        warnings.append(f"Some labels ({beyond:.1%}) lie outside the image and were left out.{classes}")
    return LabelInput(labels, dict(image.styles), (image.source,), about(role, warnings))


def read_mask(value: Any, reference: Image) -> LabelInput:
    """Every value above 0 is inside, except that a soft mask in 0..1 is cut at one half."""
    name, image = name_of(value, "mask"), _open(value, reference, "mask")
    inside = image.data
    if inside.dtype != bool:
        soft = inside.dtype.kind == "f" and not np.any(inside > 1.2)  # Interpolation can overshoot.
        inside = inside >= 0.5 if soft else inside > 0
    if not inside.any():
        raise InputError(f"{name} is empty. Fill the region to segment, or leave the mask out.")
    moved, _ = resample_labels(replace(image, data=inside.view(np.uint8)), reference, name, strokes=False)
    return LabelInput(moved.view(bool), sources=(image.source,), warnings=about("mask", image.warnings))


def start_within(start: LabelInput, mask: Array | None) -> LabelInput:
    """Without the labels that lie outside the mask."""
    labels, box = start.labels, bounding_box(start.labels)
    if mask is None or not np.any((labels[box] > 0) & ~mask[box]):
        return start
    kept = np.zeros_like(labels)
    kept[box] = labels[box] * mask[box]
    lost = lost_to_mask(numbers_in(labels[box]), numbers_in(kept[box]), "The start image labels")
    return replace(start, labels=kept, warnings=(*start.warnings, *lost))


def lost_to_mask(given: Sequence[int], kept: Sequence[int], subject: str) -> list[str]:
    """A warning for each class that lay wholly outside the mask, or an error if they all did."""
    if not kept:
        raise InputError(
            f"{subject} only voxels outside the mask, or voxels with no finite value. "
            "Draw inside the mask, or widen it."
        )
    return [f"Class {k} lies wholly outside the mask, so it was left out." for k in given if k not in kept]


def about(role: str, warnings: Sequence[str]) -> tuple[str, ...]:
    """A reader's warnings, with the input that they are about."""
    return tuple(f"{role.capitalize()}: {warning[0].lower()}{warning[1:]}" for warning in warnings)


def _open(value: Any, reference: Image, role: str) -> Image:
    source, name = as_source(value), name_of(value, f"{role} image")
    if source is None:
        image = as_image(value, name)
    else:
        image = load_annotation(source, reference, as_mask=role == "mask", sparse=role == "outlines")
    if image.has_channels:
        raise InputError(f"{name} has {len(image.channels)} channels. Give a label image with one channel.")
    return image


def _is_signed_distance(values: Array, spacing: Spacing) -> bool:
    """Whether it has both signs, and changes sign on a surface across which it is as steep as anywhere.

    Noise changes sign all over. A CT, or labels that ring from interpolation, are far steeper elsewhere.
    """
    if values.dtype.kind not in "fi" or not np.isfinite(values).all() or not values.min() < 0 < values.max():
        return False
    if np.count_nonzero(values) < values.size / 2:  # Labels, of which one is negative.
        return False
    largest_step, slope = 0.0, 0.0
    for axis, length in zip(range(values.ndim), spacing, strict=False):
        steps = np.abs(np.diff(values.astype(np.float32, copy=False), axis=axis))
        crossings, largest_step = steps[np.diff(values < 0, axis=axis)], max(largest_step, steps.max())
        if length == min(spacing) and crossings.size > _MOST_CROSSINGS * steps.size:
            return False
        slope = max(slope, np.percentile(crossings, 75) / length if crossings.size else 0)
    return bool(largest_step <= _STEEPEST * slope * max(spacing))


def _is_tilted(labels: Image, reference: Image) -> bool:
    """Whether no axis of the labels' grid counts slices of the image's grid."""
    if not (labels.placed and reference.placed):
        return False
    to_labels = np.abs(np.linalg.solve(labels.affine, reference.affine)[:3, :3])
    return bool(np.all(np.count_nonzero(to_labels > _PARALLEL, axis=1) > 1))
