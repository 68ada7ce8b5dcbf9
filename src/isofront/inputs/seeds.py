"""Reading a list of seeds and prompts of any kinds into one `Prompts`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np

from isofront.arrays import Array
from isofront.errors import InputError
from isofront.image import ClassStyle, Image, Source
from isofront.inputs.coordinates import Box, Diameter, Placed, Point, nearest_voxels, seeds_of_points
from isofront.inputs.label_images import LabelInput, about, lost_to_mask, read_labels
from isofront.inputs.outlines import Outlines, outlined_prompts
from isofront.inputs.placement import from_itk_points
from isofront.inputs.prompts import Prompts, merged
from isofront.inputs.sources import as_source, name_of, several
from isofront.io.images import identified
from isofront.io.markups import Markup, read_markups
from isofront.problem import Span


@dataclass(frozen=True, eq=False)
class SeedInput:
    """Prompts on the image's grid, and where they came from."""

    prompts: Prompts = field(default_factory=Prompts)
    styles: dict[int, ClassStyle] = field(default_factory=dict)
    sources: tuple[Source | None, ...] = ()
    warnings: tuple[str, ...] = ()


def read_seeds(
    value: Any, reference: Image, known: Mapping[int, ClassStyle] | None = None, role: str = "seeds"
) -> SeedInput:
    """Gather label images, points, boxes, diameters, outlines and markups. Later ones win over earlier ones.

    A markup joins the class of its name, among the label images' or the `known` ones.
    """
    if not (items := several(value)):
        raise InputError(f"The list of {role} is empty. Give a label image or points, or leave it out.")
    layers = list(_layers(items, reference, role))
    numbers = _MarkupClasses([each for each in layers if isinstance(each, SeedInput)], known or {})
    files = {each: read_markups(each.path) for each in layers if isinstance(each, Source)}
    numbers.reserve([markup for markups, _ in files.values() for markup in markups])
    read = [
        _markups_layer(each, *files[each], numbers, reference) if isinstance(each, Source) else each
        for each in layers
    ]
    return SeedInput(
        merged([each.prompts for each in read], reference.shape),
        _merged_styles(read),
        tuple(source for each in read for source in each.sources),
        tuple(warning for each in read for warning in each.warnings),
    )


def read_start(value: Any, reference: Image) -> LabelInput:
    """One label image, or a list of anything that seeds voxels."""
    first, *others = several(value) or [None, None]
    if not (others or isinstance(first, Placed | Outlines) or _markups_file(first)):
        return read_labels(first, reference, "start")
    read = read_seeds(value, reference, role="start")
    if read.prompts.spans or read.prompts.outlined:
        raise InputError("Boxes, diameters and outlines cannot be a start. Give them among the seeds.")
    return LabelInput(read.prompts.painted(reference.shape), read.styles, read.sources, read.warnings)


def seeds_within(read: SeedInput, mask: Array | None) -> SeedInput:
    """Without the seeds that lie outside the mask."""
    prompts = read.prompts
    if mask is None:
        return read
    for span in prompts.spans:
        low, high = np.sort(nearest_voxels(span.ends).astype(int), axis=0)
        if not mask[tuple(map(slice, low, high + 1))].any():
            raise InputError(
                f"A {span.kind} of class {span.label} lies outside the mask, or on voxels with no finite "
                "value. Move it, or widen the mask."
            )
    if not prompts.numbers.size or (inside := mask[tuple(prompts.voxels)]).all():
        return read
    kept = prompts.only(inside)
    lost = lost_to_mask(prompts.labels, kept.labels, "The seeds cover")
    return replace(read, prompts=kept, warnings=(*read.warnings, *lost))


def _layers(items: Sequence[Any], reference: Image, role: str) -> Iterator[SeedInput | Source]:
    """Markups files are left unread, because their classes' numbers depend on all the other items."""
    for are_points, run in groupby(items, lambda item: isinstance(item, Point)):
        if are_points:
            yield SeedInput(seeds_of_points(list(run), reference))
        else:
            yield from (_markups_file(item) or _layer(item, reference, role) for item in run)


def _layer(item: Any, reference: Image, role: str) -> SeedInput:
    if isinstance(item, Prompts):
        places = [*(end for span in item.spans for end in span.ends)]
        places += [item.voxels.max(axis=1)] if item.numbers.size else []
        if any(
            len(at) != len(reference.shape) or np.any(np.less_equal(reference.shape, at)) for at in places
        ):
            raise InputError("These prompts belong to an image of another shape. Draw them on this one.")
        return SeedInput(item)
    if isinstance(item, Box | Diameter):
        return SeedInput(Prompts(spans=(item.span(reference),)))
    if isinstance(item, Outlines):
        read = read_labels(item.labels, reference, "outlines")
        name = name_of(item.labels, "outlines image")
        prompts = outlined_prompts(read.labels, item.axis, reference.spacing, name)
    else:
        read = read_labels(item, reference, role)
        prompts = Prompts.of(read.labels)
    return SeedInput(prompts, read.styles, read.sources, read.warnings)


def _markups_file(item: Any) -> Source | None:
    source = as_source(item)
    return source if source is not None and (source := identified(source)).format == "points" else None


class _MarkupClasses:
    """Markups that share a name, in any case, are a class: the one of that name, else a new one."""

    def __init__(self, layers: Sequence[SeedInput], known: Mapping[int, ClassStyle]) -> None:
        styles = [*known.items(), *(pair for each in layers for pair in each.styles.items())]
        self._numbers = {style.name.casefold(): number for number, style in styles}
        self._taken = {*self._numbers.values(), *(k for each in layers for k in each.prompts.labels)}

    def reserve(self, markups: Sequence[Markup]) -> None:
        """A name that is a number stands for that class."""
        names = [markup.style.name for markup in markups]
        self._numbers |= {name: int(name) for name in names if name.isdecimal() and int(name)}

    def number(self, style: ClassStyle, styles: dict[int, ClassStyle]) -> int:
        """The class of a markup. Where it is the first of a new class, its style is added to `styles`."""
        free = max(self._taken | set(self._numbers.values()), default=0) + 1
        number = self._numbers.setdefault(style.name.casefold(), free)
        if number not in self._taken:
            self._taken.add(number)
            styles[number] = style
        return number


def _markups_layer(
    source: Source,
    markups: Sequence[Markup],
    warnings: Sequence[str],
    numbers: _MarkupClasses,
    reference: Image,
) -> SeedInput:
    if not (reference.placed or reference.is_picture):
        raise InputError(
            f"The points in {source.path} are in mm, and an array has no position. Give the scan's file."
        )
    styles: dict[int, ClassStyle] = {}
    points, spans = [], []
    placed = iter(from_itk_points(np.concatenate([each.positions for each in markups]), reference).tolist())
    for given in markups:
        markup = replace(given, positions=tuple(tuple(next(placed)) for _ in given.positions))
        label = numbers.number(markup.style, styles)
        if markup.kind == "point":
            points.append(Point(label, markup.positions[0], "mm"))
        elif markup.kind == "line":
            spans.append(Diameter(label, markup.positions[0], markup.positions[1], "mm").span(reference))
        else:
            spans.append(_box_round(markup, label, reference, source))
    seeds = seeds_of_points(points, reference) if points else Prompts()
    return SeedInput(
        replace(seeds, spans=tuple(spans), points=()), styles, (source,), about("seeds", warnings)
    )


def _box_round(roi: Markup, label: int, reference: Image, source: Source) -> Span:
    """The voxels whose centres a Slicer ROI spans. It may be turned against the image, or stick out of it."""
    corners = np.linalg.solve(reference.affine, np.c_[roi.positions, np.ones(8)].T)[:3].round(6)
    low = np.maximum(np.ceil(corners.min(axis=1)), 0)
    high = np.minimum(np.floor(corners.max(axis=1)), np.subtract((*reference.shape, 1)[:3], 1))
    ndim = len(reference.shape)
    if np.any(low > high):
        raise InputError(
            f"The ROI in {source.path} holds no voxel of the image: it lies outside, or has no size. "
            "Check that it was drawn on this scan."
        )
    return Box(label, tuple(low[:ndim]), tuple(high[:ndim])).span(reference)


def _merged_styles(layers: Sequence[SeedInput]) -> dict[int, ClassStyle]:
    styles: dict[int, ClassStyle] = {}
    for layer in layers:
        for number in layer.styles.keys() & set(layer.prompts.labels):
            earlier = styles.setdefault(number, layer.styles[number])
            first, second = (
                each.name or f"the colour {each.colour}" for each in (earlier, layer.styles[number])
            )
            if first.casefold() != second.casefold():
                raise InputError(
                    f"Class {number} is {first} in one file and {second} in another. Put them in one file."
                )
    return {number: style for layer in layers for number, style in layer.styles.items()} | styles
