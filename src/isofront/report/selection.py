"""Which pictures to make of a result, so that no object is missed."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from isofront.arrays import box_shape
from isofront.report.cutout import Cutout
from isofront.report.greyscale import is_colour, rounded, value_range
from isofront.report.overview import Overview
from isofront.report.places import ObjectPlace
from isofront.report.planes import Plane
from isofront.report.section import Section

# The most pixels along a picture's side.
PLANE_PIXELS, IMAGE_2D_PIXELS, SLICE_PIXELS, CLOSE_UP_PIXELS = 768, 2048, 512, 256


def section_at(overview: Overview, plane: Plane, index: int | None, most: int = SLICE_PIXELS) -> Section:
    return Section(
        overview, Cutout(overview.result.image, plane, overview.view, index, most), overview.windows
    )


def central_sections(overview: Overview) -> list[Section]:
    """A slice through the overview's centre in each of its planes."""
    most = IMAGE_2D_PIXELS if len(overview.planes) == 1 else PLANE_PIXELS
    return [
        section_at(overview, plane, overview.centre[plane.through or 0], most) for plane in overview.planes
    ]


def misses_an_object(sections: Sequence[Section]) -> bool:
    return len({tag.number for each in sections for tag in each.tags}) < len(sections[0].overview.objects)


def projection(overview: Overview) -> Section:
    """Every object of a volume at once, seen through the view's thinnest side."""
    lengths = np.multiply(box_shape(overview.view), overview.result.image.spacing)
    plane = min(overview.planes, key=lambda each: lengths[each.through])
    section = section_at(overview, plane, None, PLANE_PIXELS)
    if is_colour(overview.result.image):
        return section
    # A projection is brighter than any slice: on CT, much of it is bone.
    _, bright = value_range(section.cutout.pixels_of(overview.result.image.channels[0]), 10)
    low, high = section.windows[0]
    return replace(section, windows=[rounded(low, max(high, bright))])


def close_up(overview: Overview, place: ObjectPlace) -> Section:
    """An object on its widest slice, in a grey window of its own."""
    plane, view = overview.planes[0], overview.view_around(place.box)
    cutout = Cutout(overview.result.image, plane, view, place.voxel[plane.through or 0], CLOSE_UP_PIXELS)
    return Section(overview, cutout, overview.windows_for([place]))


def occupied_slices(overview: Overview) -> list[int]:
    """The slices of the first plane that hold an object, and one beyond each end of each."""
    axis, result = overview.planes[0].through or 0, overview.result
    boxes = [each.box for each in overview.objects] if overview.lists_all else [overview.extent]
    indices = {index for box in boxes for index in range(box[axis].start - 1, box[axis].stop + 1)}
    return sorted(indices - {-1, result.image.shape[axis]})


def shown_slices(overview: Overview, most: int) -> list[int]:
    """Up to `most` of the occupied slices, evenly spaced, and then any that an object or a prompt needs."""
    axis, occupied = overview.planes[0].through or 0, occupied_slices(overview)
    step = math.ceil(len(occupied) / most)
    shown = set(occupied[occupied.index(overview.centre[axis]) % step :: step])
    shown |= _prompted_slices(overview, axis).intersection(occupied)
    for each in overview.objects:
        if max(each.areas.get(index, 0) for index in shown) < max(each.areas.values()) / 2:
            shown.add(each.voxel[axis])
    return sorted(shown)


def best_slice(place: ObjectPlace, shown: Sequence[int]) -> int:
    """An object's own central slice if that is shown, or else the one that cuts through most of it."""
    own = place.voxel[place.axes[0]]
    return own if own in shown else max(shown, key=lambda index: place.areas.get(index, 0))


def _prompted_slices(overview: Overview, axis: int) -> set[int]:
    problem = overview.result.problem
    measured = {math.floor(span.ends[0][axis] + 0.5) for span in problem.spans if span.kind == "diameter"}
    return measured | {each.index for each in problem.outlined if each.axis == axis}
