"""Seeds, starts and masks on the image's grid."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from isofront.arrays import Array, bounding_box, numbers_in
from isofront.errors import InputError
from isofront.image import ClassStyle, Image, Source
from isofront.inputs.placement import resample_labels
from isofront.inputs.points import Point, paint_points
from isofront.inputs.sources import as_source, name_of, several
from isofront.io.annotations import load_annotation
from isofront.io.images import identified
from isofront.io.labels import whole_numbers
from isofront.io.limits import MAX_CLASSES
from isofront.io.memory import as_image


@dataclass(frozen=True, eq=False)
class Marks:
    """Class numbers on the image's grid, and where they came from."""

    labels: Array
    styles: dict[int, ClassStyle] = field(default_factory=dict)
    sources: tuple[Source | None, ...] = ()
    points: tuple[Point, ...] = ()
    warnings: tuple[str, ...] = ()


def read_marks(value: Any, reference: Image, role: str) -> Marks:
    """Gather label images, points and files of points. Later ones paint over earlier ones, points last."""
    items = several(value)
    typed = tuple(item for item in items if isinstance(item, Point))
    layers, lists = [], []
    for item in items:
        source = as_source(item)
        if source is not None and (source := identified(source)).format == "points":
            lists.append(source)
        elif not isinstance(item, Point):
            layers.append(_label_layer(item, reference, role))
    if lists:
        layers.append(_markups_layer(lists, layers, reference))
    if typed:
        layers.append(Marks(paint_points(typed, reference), points=typed))
    if not layers:
        raise InputError(f"The list of {role} is empty. Give a label image or points, or leave it out.")
    return layers[0] if len(layers) == 1 else _merged(layers)


def read_mask(value: Any, reference: Image) -> Marks:
    """Every value above 0 is inside, except that a soft mask in 0..1 is cut at one half."""
    name, image = name_of(value, "mask"), _open(value, reference, "mask")
    inside = image.data
    if inside.dtype != bool:
        soft = inside.dtype.kind == "f" and not np.any(inside > 1.2)  # Interpolation can overshoot.
        inside = inside >= 0.5 if soft else inside > 0
    if not inside.any():
        raise InputError(f"{name} is empty. Mark the region to segment, or leave the mask out.")
    moved, _ = resample_labels(replace(image, data=inside.view(np.uint8)), reference, name, strokes=False)
    return Marks(moved.view(bool), sources=(image.source,), warnings=about("mask", image.warnings))


def within(marks: Marks, mask: Array | None, role: str) -> Marks:
    """Drop the marks that lie outside the mask."""
    labels, box = marks.labels, bounding_box(marks.labels)
    if mask is None or not np.any((labels[box] > 0) & ~mask[box]):
        return marks
    kept = np.zeros_like(labels)
    kept[box] = labels[box] * mask[box]
    if not kept[box].any():
        raise InputError(
            f"The {role} image marks only voxels outside the mask, or voxels with no finite value. "
            "Draw inside the mask, or widen it."
        )
    lost = sorted(set(numbers_in(labels[box])) - set(numbers_in(kept[box])))
    warnings = [f"Class {number} is marked only outside the mask, so it was left out." for number in lost]
    return replace(marks, labels=kept, warnings=(*marks.warnings, *warnings))


def about(role: str, warnings: Sequence[str]) -> tuple[str, ...]:
    """A reader's warnings, with the input that they are about."""
    return tuple(f"{role.capitalize()}: {warning[0].lower()}{warning[1:]}" for warning in warnings)


def _open(value: Any, reference: Image, role: str) -> Image:
    source, name = as_source(value), name_of(value, f"{role} image")
    image = (
        as_image(value, name)
        if source is None
        else load_annotation(source, reference, as_mask=role == "mask")
    )
    if image.has_channels:
        raise InputError(f"{name} has {len(image.channels)} channels. Give one image of class numbers.")
    return image


def _label_layer(value: Any, reference: Image, role: str) -> Marks:
    name, image = name_of(value, f"{role} image"), _open(value, reference, role)
    image = replace(image, data=whole_numbers(image.data, name))
    numbers = numbers_in(image.data)
    if not numbers:
        raise InputError(f"{name} is empty: every voxel is 0. Mark each class with its number, from 1.")
    if len(numbers) > MAX_CLASSES:
        raise InputError(
            f"{name} holds {len(numbers)} different values, and the limit is {MAX_CLASSES} classes. "
            "Check that it is a label image, and that it was not smoothed or saved with loss."
        )
    labels, beyond = resample_labels(image, reference, name, strokes=role == "seeds")
    warnings = list(image.warnings)
    if beyond:
        lost = sorted(set(numbers) - set(numbers_in(labels)))
        classes = f" That is all of class {' and '.join(map(str, lost))}." if lost else ""
        warnings.append(f"Some marks ({beyond:.1%}) lie outside the image and were left out.{classes}")
    return Marks(labels, dict(image.styles), (image.source,), warnings=about(role, warnings))


def _markups_layer(sources: Sequence[Source], others: Sequence[Marks], reference: Image) -> Marks:
    """Points that share a name are a class: the class of that name, else the next free number."""
    from isofront.io.markups import read_markups

    numbers = {style.name: number for each in others for number, style in each.styles.items()}
    taken = {number for each in others for number in numbers_in(each.labels)} | set(numbers.values())
    named = [point for source in sources for point in read_markups(source.path)]
    numbers |= {each.name: int(each.name) for each, _ in named if each.name.isdecimal() and int(each.name)}
    styles, points = {}, []
    for style, position in named:
        if style.name not in numbers:
            numbers[style.name] = max(taken | set(numbers.values()), default=0) + 1
        if numbers[style.name] not in taken:
            styles[numbers[style.name]] = style
        points.append(Point(numbers[style.name], position, "mm"))
    if not (reference.placed or reference.is_picture):
        raise InputError(
            f"The points in {sources[0].path} are in mm, and an array has no position. Give the scan's file."
        )
    return Marks(paint_points(points, reference), styles, tuple(sources))


def _merged(layers: Sequence[Marks]) -> Marks:
    labels = np.zeros(layers[0].labels.shape, np.result_type(*(each.labels for each in layers)))
    styles: dict[int, ClassStyle] = {}
    for layer in layers:
        box = bounding_box(layer.labels)
        np.copyto(labels[box], layer.labels[box], where=layer.labels[box] > 0)
        for number in layer.styles.keys() & set(numbers_in(layer.labels)):
            if (earlier := styles.setdefault(number, layer.styles[number])) != layer.styles[number]:
                first, second = (
                    each.name or f"the colour {each.colour}" for each in (earlier, layer.styles[number])
                )
                if first != second:
                    raise InputError(
                        f"Class {number} is {first} in one file and {second} in another. "
                        "Put them in one file."
                    )
    return Marks(
        labels,
        styles,
        tuple(source for each in layers for source in each.sources),
        tuple(point for each in layers for point in each.points),
        tuple(warning for each in layers for warning in each.warnings),
    )
