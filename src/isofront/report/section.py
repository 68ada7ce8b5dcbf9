"""All that one picture shows. The page, the Matplotlib figure and the thumbnail only draw this."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from isofront.arrays import Array
from isofront.problem import Span
from isofront.report.cutout import Cutout
from isofront.report.greyscale import is_colour
from isofront.report.loops import Loops, loops_around
from isofront.report.overview import Overview
from isofront.report.tags import Tag, tags_in

_SEED_OPACITY = 110


@dataclass(frozen=True, eq=False)
class Section:
    """A cutout of the scan, in a grey window for each channel, with the result and the prompts over it."""

    overview: Overview
    cutout: Cutout
    windows: Sequence[tuple[float, float]]

    def pixels(self, channel: int = 0) -> Array:
        """The scan as uint8: one channel in grey, or a colour picture as it is."""
        image = self.cutout.image
        if is_colour(image):
            return np.ascontiguousarray(self.cutout.pixels_of(image.data))
        low, high = self.windows[channel]
        return as_bytes((self.cutout.pixels_of(image.channels[channel]) - float(low)) / (high - low))

    def window_text(self, channel: int = 0) -> str:
        """Such as "−160 to 240 HU". It is empty for a colour picture."""
        image = self.cutout.image
        if is_colour(image):
            return ""
        low, high = (f"{end:z,.10g}".replace("-", "−") for end in self.windows[channel])
        return f"{low} to {high} {'' if channel else image.unit}".strip()

    def fraction(self, number: int) -> Array:
        """A class's share of each pixel, 0 outside the mask."""
        found, mask = self.overview.result.segmentation, self.overview.result.mask
        stored = found.fractions[found.class_numbers.index(number)]
        fraction = self.cutout.pixels_of(stored, found.box, number == found.outside)
        return np.ascontiguousarray(fraction if mask is None else fraction * self.cutout.pixels_of(mask))

    @cached_property
    def outlines(self) -> dict[int, Loops]:
        """For each foreground class in the picture, the line within which its fraction is the largest."""
        if self.cutout.index is None:
            loops = {number: loops_around(self.fraction(number) - 0.5) for number in self.overview.outlined}
        else:
            loops = self._slice_outlines()
        return {number: each for number, each in loops.items() if each is not None}

    @cached_property
    def tags(self) -> list[Tag]:
        return tags_in(self.overview, self.cutout)

    @cached_property
    def seeds(self) -> Array | None:
        """The seeds as RGBA, or None where the slice has none. Thinning drops no seed."""
        seeds = self.overview.result.seeds
        if seeds is None or self.cutout.index is None or not (painted := self.cutout.voxels_of(seeds)).any():
            return None
        rows, columns = np.nonzero(painted)
        numbers, kinds = np.unique(painted[rows, columns], return_inverse=True)
        colours = [(*self.overview.colour(number), _SEED_OPACITY) for number in numbers.tolist()]
        picture = np.zeros((*self.cutout.shape, 4), np.uint8)
        picture[rows // self.cutout.stride, columns // self.cutout.stride] = np.array(colours, np.uint8)[
            kinds
        ]
        return picture

    @cached_property
    def spans(self) -> list[tuple[int, Array]]:
        """The class of each box and diameter in the slice, and its line as (N, 2) mm on the screen."""
        lines = ((span.label, _line_of(span, self.cutout)) for span in self.overview.result.problem.spans)
        return [(label, self.cutout.voxels_on_screen(line)) for label, line in lines if line is not None]

    def _slice_outlines(self) -> dict[int, Loops | None]:
        result = self.overview.result
        fractions = {number: self.fraction(number) for number in result.segmentation.class_numbers}
        unsolved = np.subtract(1, sum(fractions.values()))
        objects = None
        if len(self.overview.objects) > 1:
            objects = self.cutout.pixels_of(result.found_objects.ids, result.segmentation.box)
        loops = {}
        for number in self.overview.outlined:
            if fractions[number].any():
                rival = np.max([unsolved, *(each for k, each in fractions.items() if k != number)], axis=0)
                loops[number] = loops_around(fractions[number] - rival, objects)
        return loops


def as_bytes(shares: Array) -> Array:
    """Values in 0..1 as uint8. Others are clipped, and NaN is 0."""
    return np.asarray(np.fmin(np.fmax(shares, 0), 1) * 255 + 0.5).astype(np.uint8)


def _line_of(span: Span, cutout: Cutout) -> Array | None:
    """As voxel indices. A box shows on every slice through it, and a diameter on the one that it lies in."""
    ends, plane = np.array(span.ends, float), cutout.plane
    if cutout.index is None:
        return None
    if plane.through is not None:
        first, last = sorted(np.floor(ends[:, plane.through] + 0.5))
        if not first <= cutout.index <= last or (span.kind == "diameter" and first != last):
            return None
    if span.kind == "diameter":
        return ends
    ends += [[-0.5], [0.5]]
    corners = ends[[0, 0, 1, 1, 0]]
    corners[:, plane.across] = ends[[0, 1, 1, 0, 0], plane.across]
    return corners
