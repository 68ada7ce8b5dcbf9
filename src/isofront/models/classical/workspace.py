"""What the classical methods work on: one scaled channel, and regions to start from."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import cast

import numpy as np
from scipy import ndimage

from isofront.arrays import Array, bounding_box, box_shape, whole_box
from isofront.backend.device import problem_to_device, to_device_of
from isofront.errors import InputError
from isofront.filters.clusters import find_clusters
from isofront.filters.intensity import noise_level, scale
from isofront.problem import Problem

_MOST_CLASSES = 255
# A thinner start would collapse under its own curvature.
_SEED_REACH_VOXELS = 2


@dataclass(frozen=True, eq=False)
class Labelling:
    """Each voxel's class.

    Attributes
    ----------
    regions : Array
        Uint8 indices into `numbers`, and `len(numbers)` outside the mask.
    numbers : tuple[int, ...]
        The class numbers, rising.
    background : int
        The index of the class that has no front of its own, and holds what the others leave.
    """

    regions: Array
    numbers: tuple[int, ...]
    background: int

    @property
    def movers(self) -> list[int]:
        return [k for k in range(len(self.numbers)) if k != self.background]


class Workspace:
    """A problem cropped to its mask, with its channels as one, in 0..1.

    `problem` is on the host. `values`, `mask`, `strokes` and every labelling are on its device.
    """

    def __init__(self, problem: Problem) -> None:
        if problem.prior is not None:
            raise InputError(
                "Only the method npmm takes a prior. Use that, or give seeds or a start instead."
            )
        if len(problem.class_numbers) > _MOST_CLASSES:
            raise InputError(f"This method takes at most {_MOST_CLASSES} classes. Merge some of them.")
        self.box = whole_box(problem.shape) if problem.mask is None else bounding_box(problem.mask)
        self.problem = problem.crop(self.box)
        image = problem_to_device(replace(self.problem, seeds=None, start=None))
        self.mask, self.spacing, self.values = image.mask, problem.spacing, scale(image).grey

    @property
    def unsupervised(self) -> bool:
        return self.problem.seeds is None and self.problem.start is None

    @cached_property
    def noise(self) -> float:
        return noise_level(self.values, self.mask)

    @cached_property
    def strokes(self) -> tuple[tuple[Array, ...], Array]:
        """Where the strokes lie, and the index of the class at each such voxel."""
        seeds = np.zeros((0,) * self.values.ndim, int) if self.problem.seeds is None else self.problem.seeds
        painted = np.nonzero(seeds)
        classes = np.searchsorted(self.problem.class_numbers, seeds[painted])
        return tuple(to_device_of(self.values, each) for each in painted), to_device_of(self.values, classes)

    def hold_strokes(self, speed: Array, inside: list[int], push: float = 1.0) -> Array:
        """Make `speed` carry a front over the strokes of the classes `inside` it, and off the others."""
        painted, classes = self.strokes
        speed[painted] = np.where(among(classes, inside), push, -push)
        return speed if self.mask is None else np.multiply(speed, self.mask, out=speed)

    def first_labelling(self, *, shaded: bool = False) -> Labelling:
        """The user's start, or else the strokes on the background, or else mean shift's clusters."""
        if self.unsupervised:
            return self.clustered(self.problem.classes, shaded=shaded)
        numbers, start, seeds = self.problem.class_numbers, self.problem.start, self.problem.seeds
        drawn = [labels for labels in (seeds, start) if labels is not None]
        background = 0 if 0 in numbers else int(np.argmax([_extent(drawn, number) for number in numbers]))
        if 0 not in numbers and self.problem.background in numbers:
            background = numbers.index(self.problem.background)
        regions = np.full(self.values.shape, background, np.uint8)
        for k, number in enumerate(numbers):
            if start is not None:
                regions[start == number if number else False] = k
            if seeds is not None and k != background:
                regions[self._thickened(seeds == number)] = k
        (painted, classes), regions = self.strokes, to_device_of(self.values, regions)
        regions[painted] = classes
        return Labelling(self.masked(regions, len(numbers)), numbers, background)

    def clustered(self, count: int | None, *, shaded: bool = False, of: Array | None = None) -> Labelling:
        """Mean shift's clusters of the image, or of a feature of it in 0..1."""
        values, noise = (self.values, self.noise) if of is None else (of, noise_level(of, self.mask))
        found = find_clusters(values, self.spacing, noise, self.mask, count=count, shaded=shaded)
        return self.numbered(found.labels, len(found.levels))

    def numbered(self, regions: Array, count: int) -> Labelling:
        """Regions that are in order of intensity, as classes from 1 on the darkest as the background."""
        return Labelling(self.masked(regions, count), tuple(range(1, count + 1)), 0)

    def masked(self, regions: Array, count: int) -> Array:
        if self.mask is not None:
            np.copyto(regions, count, where=~self.mask)
        return regions

    def _thickened(self, stroke: Array) -> Array:
        reach = [int(_SEED_REACH_VOXELS * min(self.spacing) / step) for step in self.spacing]
        offsets = np.ix_(*(np.arange(-r, r + 1) / (r + 0.5) for r in reach))
        ball = sum(offset**2 for offset in offsets) <= 1
        return np.asarray(ndimage.binary_dilation(stroke, ball))


def among(regions: Array, classes: list[int]) -> Array:
    return cast(Array, reduce(np.logical_or, (regions == k for k in classes)))


def _extent(drawn: list[Array], number: int) -> int:
    """The sum of the sides of the box around a class's labels. Those of the background reach furthest."""
    seeded = np.any([labels == number for labels in drawn], axis=0)
    return sum(box_shape(bounding_box(seeded))) if seeded.any() else 0
