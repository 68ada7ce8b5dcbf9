"""Label images: whole class numbers with their names and colours, from whichever tool drew them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from isofront.arrays import Array, Roi, bounding_box, numbers_in
from isofront.errors import InputError
from isofront.image import ClassStyle, Image, Source

_ROUNDING = 0.05


@dataclass(frozen=True)
class Segment:
    """One named region of a file that holds several. `region` makes its box and its boolean array."""

    number: int
    style: ClassStyle
    region: Callable[[], tuple[Roi, Array]]


def whole_numbers(values: Array, name: object) -> Array:
    """The values as unsigned class numbers. NaN counts as unmarked."""
    if values.dtype.kind in "bu" and values.dtype.itemsize <= 4:
        return values.view(np.uint8) if values.dtype == bool else values
    if not values.any():
        return np.zeros(values.shape, np.uint8)
    box = bounding_box(values)
    part = values[box]
    if values.dtype.kind == "f":
        exact = np.nan_to_num(part, nan=0, posinf=-1, neginf=-1)
        part = np.rint(exact)
        if (error := np.abs(part - exact)).max() > _ROUNDING:
            raise InputError(
                f"{name} holds values that are not whole numbers, such as {exact.flat[error.argmax()]:.3g}. "
                "Give class numbers; resample labels by nearest neighbour; give probabilities as the prior."
            )
    low, high = int(part.min()), int(part.max())
    if low < 0 or high >= 2**32:
        raise InputError(
            f"{name} holds the value {low if low < 0 else high}. "
            "Use 0 for no label, and numbers from 1 for classes."
        )
    labels = np.zeros(values.shape, np.min_scalar_type(high), order="F" if np.isfortran(values) else "C")
    labels[box] = part
    return labels


def flatten(segments: Sequence[Segment], grid: Image, source: Source) -> Image:
    """One label image of the segments that `source` asks for. Where they overlap, the smaller one wins."""
    names = [segment.style.name for segment in segments]
    if unknown := [name for name in source.segments if name not in names]:
        raise InputError(
            f"{source.path} has no segment {unknown[0]!r}. It has: {', '.join(map(repr, names))}."
        )
    chosen = [each for each in segments if not source.segments or each.style.name in source.segments]
    largest = max((each.number for each in chosen), default=0)
    labels = np.zeros(grid.shape, np.min_scalar_type(largest), order="F")
    overlap = 0
    regions = [(each.number, *each.region()) for each in chosen]
    for number, box, region in sorted(regions, key=lambda each: -np.count_nonzero(each[2])):
        overlap += int(np.count_nonzero(labels[box][region]))
        labels[box][region] = number
    overlapped = {
        number: (box, region)
        for number, box, region in (regions if overlap else ())
        if np.any(labels[box][region] != number)
    }
    warnings = (
        [f"Its segments overlap in {overlap:,} voxels, which went to the smaller one."] if overlap else []
    )
    return replace(
        grid,
        data=labels,
        has_channels=False,
        modality="",
        unit="",
        styles={each.number: each.style for each in chosen},
        source=source,
        warnings=tuple(warnings),
        overlapped=overlapped,
    )


def cropped(region: Array) -> tuple[Roi, Array]:
    """A boolean array as a `Segment` gives it."""
    box = bounding_box(region) if region.any() else (slice(0, 0),) * region.ndim
    return box, region[box].copy()


def palette_styles(palette: Array, indices: Array) -> dict[int, ClassStyle]:
    """The colours, from rows of RGB, of index 0 and the others in use."""
    used = [index for index in (0, *numbers_in(indices)) if index < len(palette)]
    return {index: ClassStyle("", tuple(palette[index].tolist())) for index in used}


def colour_from_fractions(rgb: Sequence[float | str]) -> tuple[int, int, int] | None:
    """From R, G and B in 0..1, as Slicer stores them."""
    if len(rgb) < 3:
        return None
    red, green, blue = (min(max(round(255 * float(each)), 0), 255) for each in rgb[:3])
    return red, green, blue
