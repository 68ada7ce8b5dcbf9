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
from isofront.inputs.channels import Channels, read_channels
from isofront.inputs.label_images import read_mask, start_within
from isofront.inputs.outlines import Outlines
from isofront.inputs.padding import unpadded
from isofront.inputs.priors import read_prior
from isofront.inputs.prompts import Prompts
from isofront.inputs.seeds import SeedInput, read_seeds, read_start, seeds_within
from isofront.inputs.sources import as_source, several
from isofront.inputs.values import check_varies, known_part, with_known_values
from isofront.io.limits import MAX_CLASSES, check_memory
from isofront.io.memory import is_simpleitk
from isofront.measure.uptake import PET_UNITS
from isofront.problem import Problem

# The least that any method takes: a fraction for each class, and the intensities and labels that it works on.
_BYTES_PER_CLASS, _BYTES_PER_VOXEL = 4, 12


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
        prompts: Those of `problem`, in the form that is kept and saved.
        seed_warnings: Those of `warnings` that go when the seeds are replaced.
    """

    problem: Problem
    image: Image
    shape: tuple[int, ...]
    channel_units: tuple[str, ...] = ()
    styles: Mapping[int, ClassStyle] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    sources: Mapping[str, tuple[Source | None, ...]] = field(default_factory=dict, repr=False)
    prompts: Prompts = field(default_factory=Prompts)
    seed_warnings: tuple[str, ...] = field(default=(), repr=False)


def prepare(
    image: Any,
    seeds: Any = None,
    *,
    start: Any = None,
    classes: int | None = None,
    background: int | None = None,
    mask: Any = None,
    prior: Any = None,
    names: Any = None,
    unit: str | None = None,
    spacing: float | Sequence[float] | None = None,
    channel_axis: int | None = None,
) -> Prepared:
    """Read and check the input, and bring it all onto the grid of the first image.

    The arguments are those of `segment`. The image may also be the `Channels` that were read from it.
    """
    check_class_count(classes)
    given = image if isinstance(image, Channels) else read_channels(image, spacing, channel_axis)
    (reference, known), warnings = with_known_values(given.image), list(given.warnings)
    if is_simpleitk(several(image)[0]):
        _refuse_arrays_of_unclear_order(reference, seeds=seeds, start=start, mask=mask)
    regions = {} if mask is None else {"mask": read_mask(mask, reference)}
    inside = known_part(reference, known, regions["mask"].labels if regions else None, warnings)
    check_varies(reference.channels, inside)
    if start is not None:
        regions["start"] = start_within(read_start(start, reference), inside)
    started = regions.get("start")
    seeded = SeedInput() if seeds is None else seeds_within(read_seeds(seeds, reference), inside)
    sources = {"image": given.sources} | {role: each.sources for role, each in regions.items()}
    maps = None
    if prior is not None:
        numbers = {*seeded.prompts.labels, *(numbers_in(started.labels) if started else ())}
        maps, sources["prior"] = read_prior(prior, reference, sorted(numbers))
    problem = Problem(
        reference.channels, reference.spacing, inside, start=started.labels if started else None, prior=maps
    )
    count = class_count(problem, seeded.prompts, classes)
    if not regions and (seeds is None or count):
        inside = _without_padding(reference, inside, classes if maps is None else max(len(maps), 2), warnings)
        problem, seeded = replace(problem, mask=inside), seeds_within(seeded, inside)
    warnings += [warning for each in regions.values() for warning in each.warnings]
    styles = started.styles if started else {}
    prepared = Prepared(problem, reference, given.shape, given.units, styles, tuple(warnings), sources)
    prepared = with_unit(with_names(with_seeds(prepared, seeded, count, background), names), unit)
    numbers = set(prepared.problem.class_numbers or prepared.styles) - {0}
    return replace(prepared, styles={k: style for k, style in prepared.styles.items() if k in numbers})


def with_seeds(prepared: Prepared, seeded: SeedInput, count: int | None, background: Any) -> Prepared:
    """The same input with other prompts. Nothing else is read or checked again, and the mask stays."""
    if background is not None and not isinstance(background, Integral):
        raise InputError(f"The background must be a class number, not {background!r}.")
    prompts = replace(
        seeded.prompts, classes=count, background=None if background is None else int(background)
    )
    problem = prompts.posed(prepared.problem)
    _check_problem(problem, prompts)
    kept = [warning for warning in prepared.warnings if warning not in prepared.seed_warnings]
    sources = {role: each for role, each in prepared.sources.items() if role != "seeds"}
    return replace(
        prepared,
        problem=problem,
        styles={**prepared.styles, **seeded.styles},
        warnings=(*kept, *seeded.warnings),
        sources=sources | ({"seeds": seeded.sources} if prompts.labels else {}),
        prompts=prompts,
        seed_warnings=seeded.warnings,
    )


def with_names(prepared: Prepared, names: Any) -> Prepared:
    """With the user's names. A class keeps its colour, unless the name comes with one."""
    if names is None:
        return prepared
    styles = dict(prepared.styles)
    for number, style in _named(names).items():
        styles[number] = replace(style, colour=style.colour or styles.get(number, style).colour)
    return replace(prepared, styles=styles, sources={**prepared.sources, "names": (as_source(names),)})


def with_unit(prepared: Prepared, unit: str | None) -> Prepared:
    """With the unit that the user states for the first channel."""
    if not unit:
        return prepared
    unit = next((each for each in PET_UNITS if each.casefold() == str(unit).casefold()), str(unit))
    own, *others = prepared.channel_units
    if own not in ("", unit):
        raise InputError(
            f"The image is in {own}, not {unit}. Leave the unit out; --suv turns DICOM PET into SUV."
        )
    return replace(prepared, image=replace(prepared.image, unit=unit), channel_units=(unit, *others))


def check_class_count(classes: Any) -> None:
    if classes is not None and not (isinstance(classes, Integral) and 2 <= int(classes) <= MAX_CLASSES):
        raise InputError(
            f"The number of classes must be a whole number from 2 to {MAX_CLASSES}, not {classes!r}."
        )


def class_count(problem: Problem, prompts: Prompts, classes: int | None) -> int | None:
    """How many classes to find by intensity. None where the seeds, the start or the prior make them all."""
    if classes is None:
        return None
    numbers = prompts.classes_in(problem)
    if classes == len(numbers):
        return None
    if problem.start is not None or problem.prior is not None or max(numbers, default=0) > classes:
        raise InputError(
            f"{classes} classes were asked for, and the seeds, start or prior make {len(numbers)}: "
            f"{list(numbers)}. Leave the number of classes out."
        )
    return int(classes)


def _refuse_arrays_of_unclear_order(reference: Image, **inputs: Any) -> None:
    for role, value in inputs.items():
        items = [each.labels if isinstance(each, Outlines) else each for each in several(value)]
        if reference.shape == reference.shape[::-1] and any(
            isinstance(each, np.ndarray) or is_cupy(each) for each in items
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


def _check_problem(problem: Problem, prompts: Prompts) -> None:
    numbers, background, mask = problem.class_numbers, problem.background, problem.mask
    if len(numbers) > MAX_CLASSES:
        raise InputError(f"There are {len(numbers)} classes, and the limit is {MAX_CLASSES}. Merge some.")
    if background and background not in numbers:
        raise InputError(
            f"The background is to be class {background}, which has no seeds. Seed it, or name none: "
            "what belongs to no seeded class is the background anyway."
        )
    if background and set(numbers) <= {0, background}:
        raise InputError(f"Only the background, class {background}, is seeded. Seed an object too.")
    if len(numbers) == 2 and 0 in numbers:
        labelled = max(prompts.numbers.size, 0 if problem.start is None else np.count_nonzero(problem.start))
        if labelled == (math.prod(problem.shape) if mask is None else np.count_nonzero(mask)):
            raise InputError("The labels of one class cover every voxel. Leave its surroundings at 0.")
    shapes = [] if problem.start is None else [box_shape(bounding_box(problem.start))]
    if prompts.labels and not prompts.classes:
        places = [end for span in prompts.spans for end in span.ends]
        places += [prompts.voxels.min(axis=1), prompts.voxels.max(axis=1)] if prompts.numbers.size else []
        shapes.append(tuple(int(size) + 1 for size in np.ptp(places, axis=0)))
    remedy = (
        "Keep the seeds close to the object" if shapes else "Give seeds or a tighter mask, or crop the image"
    )
    voxels = max(map(math.prod, shapes or [problem.shape if mask is None else box_shape(bounding_box(mask))]))
    each = _BYTES_PER_VOXEL + _BYTES_PER_CLASS * (prompts.classes or len(numbers) or 2)
    check_memory(voxels * each, f"Segmenting {voxels:,} voxels", remedy)


def _named(names: Any) -> dict[int, ClassStyle]:
    if (source := as_source(names)) is not None:
        from isofront.io.label_descriptions import read_label_file

        return read_label_file(source.path)
    if not isinstance(names, Mapping) or not all(isinstance(key, Integral) for key in names):
        raise InputError("The names must be an ITK-SNAP label file, or a mapping from class number to name.")
    return {
        int(k): name if isinstance(name, ClassStyle) else ClassStyle(str(name)) for k, name in names.items()
    }
