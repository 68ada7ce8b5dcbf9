"""From what the user hands in to a checked `Problem`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np

from isofront.arrays import Array, bounding_box, box_shape, numbers_in
from isofront.backend.device import is_cupy
from isofront.errors import InputError
from isofront.image import ClassStyle, Image, Source
from isofront.inputs.channels import read_channels
from isofront.inputs.padding import unpadded
from isofront.inputs.points import Point
from isofront.inputs.priors import read_prior
from isofront.inputs.seeds import Marks, read_marks, read_mask, within
from isofront.inputs.sources import as_source, several
from isofront.inputs.values import check_varies, known_part, with_known_values
from isofront.io.limits import MAX_CLASSES, check_memory
from isofront.io.memory import is_simpleitk
from isofront.problem import Problem

_BYTES_PER_VOXEL_AND_CLASS = 16


@dataclass(frozen=True, eq=False)
class Prepared:
    """Checked input, with what the outputs need to know about it.

    Attributes:
        problem: What the model is given.
        image: The reference grid, with every channel on it. Its shape is the problem's.
        shape: The spatial shape as the user has it, which may have further axes of length 1.
        channel_units: The unit of each channel, or "".
        styles: The names and colours that came with the input, by class number.
        warnings: Sentences that name no file.
        sources: For each of "image", "seeds", "start", "mask", "prior" and "names" that was given, one entry
            an input: its file, or None if it came from memory. The prior's are by rising class number.
            Passing these back to `prepare`, with `points` added to the seeds, repeats the reading.
        points: The seeds that were given as points.
    """

    problem: Problem
    image: Image
    shape: tuple[int, ...]
    channel_units: tuple[str, ...] = ()
    styles: Mapping[int, ClassStyle] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    sources: Mapping[str, tuple[Source | None, ...]] = field(default_factory=dict, repr=False)
    points: tuple[Point, ...] = ()
    seed_warnings: tuple[str, ...] = field(default=(), repr=False)


def prepare(
    image: Any,
    seeds: Any = None,
    *,
    start: Any = None,
    classes: int | None = None,
    mask: Any = None,
    prior: Any = None,
    names: Any = None,
    spacing: float | Sequence[float] | None = None,
    channel_axis: int | None = None,
) -> Prepared:
    """Read and check the input, and bring it all onto the grid of the first image.

    Each input is a path, a `Source`, an array, or an isofront, nibabel or SimpleITK image.

    Args:
        image: One input, or a list of them as channels.
        seeds: A label image, a `Point`, a file of points, or a list of any of these.
        start: A label image whose regions are free to move.
        classes: The number of classes. With seeds, a start or a prior, it has to agree with them.
        mask: Where to segment.
        prior: Probability maps: a mapping from class number to map, a list, or one input with a map a class.
        names: An ITK-SNAP label file, or a mapping from class number to name or `ClassStyle`.
        spacing: The voxel size in mm, for an array or a picture that has none.
        channel_axis: The axis of an array that holds channels; -1 for the volumes of a 4D scan.
    """
    if classes is not None and not (isinstance(classes, Integral) and 2 <= classes <= MAX_CLASSES):
        raise InputError(
            f"The number of classes must be a whole number from 2 to {MAX_CLASSES}, not {classes!r}."
        )
    given = read_channels(image, spacing, channel_axis)
    (reference, known), warnings = with_known_values(given.image), list(given.warnings)
    if is_simpleitk(several(image)[0]):
        _refuse_arrays_of_unclear_order(reference, seeds=seeds, start=start, mask=mask)
    marks = {} if mask is None else {"mask": read_mask(mask, reference)}
    inside = known_part(reference, known, marks["mask"].labels if marks else None, warnings)
    check_varies(reference.channels, inside)
    for role, value in (("start", start), ("seeds", seeds)):
        if value is not None:
            marks[role] = within(read_marks(value, reference, role), inside, role)
    sources = {"image": given.sources} | {role: each.sources for role, each in marks.items()}
    drawn = {role: marks[role].labels for role in ("start", "seeds") if role in marks}
    maps = None
    if prior is not None:
        marked = sorted({number for labels in drawn.values() for number in numbers_in(labels)})
        maps, sources["prior"] = read_prior(prior, reference, marked)
    if not marks:
        inside = _without_padding(reference, inside, classes if maps is None else max(len(maps), 2), warnings)
    count = int(classes) if classes and not drawn and maps is None else None
    problem = Problem(
        reference.channels, reference.spacing, inside, drawn.get("seeds"), drawn.get("start"), count, maps
    )
    _check_problem(problem, classes)
    styles = {k: style for role in drawn for k, style in marks[role].styles.items()}
    if names is not None:
        for number, style in _named(names).items():
            styles[number] = replace(style, colour=style.colour or styles.get(number, style).colour)
        sources["names"] = (as_source(names),)
    seeded = marks.get("seeds", Marks(np.zeros(0)))
    return Prepared(
        problem,
        reference,
        given.shape,
        given.units,
        {
            k: style
            for k, style in styles.items()
            if k and (k in problem.class_numbers or not problem.class_numbers)
        },
        (*warnings, *(warning for each in marks.values() for warning in each.warnings)),
        sources,
        seeded.points,
        seeded.warnings,
    )


def with_seeds(prepared: Prepared, seeds: Any) -> Prepared:
    """The same input with other seeds. Nothing else is read or checked again, and the mask stays."""
    marks = within(read_marks(seeds, prepared.image, "seeds"), prepared.problem.mask, "seeds")
    problem = replace(prepared.problem, seeds=marks.labels, classes=None)
    _check_problem(problem, None)
    kept = [warning for warning in prepared.warnings if warning not in prepared.seed_warnings]
    return replace(
        prepared,
        problem=problem,
        styles={**marks.styles, **prepared.styles},
        warnings=(*kept, *marks.warnings),
        sources={**prepared.sources, "seeds": marks.sources},
        points=marks.points,
        seed_warnings=marks.warnings,
    )


def _refuse_arrays_of_unclear_order(reference: Image, **inputs: Any) -> None:
    for role, value in inputs.items():
        if reference.shape == reference.shape[::-1] and any(
            isinstance(x, np.ndarray) or is_cupy(x) for x in several(value)
        ):
            raise InputError(
                f"The {role} array could be in (x, y, z) order, as isofront reads a SimpleITK image, or in "
                "(z, y, x), as GetArrayFromImage gives it. Pass it as a SimpleITK image too."
            )


def _without_padding(
    image: Image, finite: Array | None, classes: int | None, warnings: list[str]
) -> Array | None:
    contents = unpadded(image.channels, finite, classes)
    if contents is None:
        return finite
    if finite is not None:
        contents &= finite
    share = (
        (contents.size if finite is None else np.count_nonzero(finite)) - np.count_nonzero(contents)
    ) / contents.size
    if share == 0:
        return finite
    warnings.append(
        f"Constant padding ({share:.0%} of the image) was left out, as if masked. "
        "To make it a class, give a mask that includes it."
    )
    return contents


def _check_problem(problem: Problem, classes: int | None) -> None:
    numbers = problem.class_numbers
    if classes is not None and classes != len(numbers):
        raise InputError(
            f"{classes} classes were asked for, and the seeds, start or prior make {len(numbers)}: "
            f"{list(numbers)}. Leave the number of classes out."
        )
    if len(numbers) > MAX_CLASSES:
        raise InputError(f"There are {len(numbers)} classes, and the limit is {MAX_CLASSES}. Merge some.")
    seeds, mask = problem.seeds, problem.mask
    drawn = [each for each in (seeds, problem.start) if each is not None]
    if len(numbers) == 2 and 0 in numbers:
        voxels = math.prod(problem.shape) if mask is None else np.count_nonzero(mask)
        if any(np.count_nonzero(each) == voxels for each in drawn):
            raise InputError("The marks of one class cover every voxel. Leave its surroundings unmarked.")
    bounds = drawn or ([] if mask is None else [mask])
    voxels = max(
        (math.prod(box_shape(bounding_box(each))) for each in bounds), default=math.prod(problem.shape)
    )
    check_memory(
        voxels * _BYTES_PER_VOXEL_AND_CLASS * (len(numbers) or 3),
        f"Segmenting {voxels:,} voxels",
        "Keep the strokes close to the object"
        if drawn
        else "Give seeds or a tighter mask, or crop the image",
    )


def _named(names: Any) -> dict[int, ClassStyle]:
    if (source := as_source(names)) is not None:
        from isofront.io.label_descriptions import read_label_file

        return read_label_file(source.path)
    if not isinstance(names, Mapping) or not all(isinstance(key, Integral) for key in names):
        raise InputError("The names must be an ITK-SNAP label file, or a mapping from class number to name.")
    return {
        int(k): name if isinstance(name, ClassStyle) else ClassStyle(str(name)) for k, name in names.items()
    }
