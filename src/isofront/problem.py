"""What a model is given: checked arrays on one grid."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from isofront.arrays import Array, Roi, Spacing, bounding_box, numbers_in, places_of


@dataclass(frozen=True)
class Span:
    """A box or a diameter, as two places in voxel indices, which lie within the image.

    A box's `ends` are its lowest and its highest voxel, both inside it. A diameter's lie on the edge.
    """

    kind: Literal["box", "diameter"]
    label: int
    ends: tuple[tuple[float, ...], tuple[float, ...]]


@dataclass(frozen=True)
class OutlinedSlice:
    """A slice on which the seeds of these classes are whole, so that the rest of it is none of them."""

    axis: int
    index: int
    labels: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Problem:
    """Checked input. Every array has the same 2D or 3D shape, and may be a view of the user's: never write.

    Attributes:
        channels: One array a channel, of any real dtype in native byte order, finite inside the mask.
            At least one of them varies inside the mask.
        spacing: In mm, or 1 where unknown.
        mask: Boolean and not empty. None means the whole image.
        seeds: Unsigned class numbers, 0 where unmarked and outside the mask. Not empty.
        start: Unsigned class numbers whose regions are free to move. Not empty.
        classes: The number of classes to find by intensity. Seeds beside it correct those classes.
        prior: By class number, a float32 probability map in 0..1, such as an atlas.
        device: Where to solve: "cpu" or "cuda". The arrays are on the host, until a model sends them there.
        spans: The boxes and diameters. There may be no seeds beside them.
        outlined: The slices that `seeds` outlines in full.
        background: The seeded class that the user named as the surroundings.
    """

    channels: tuple[Array, ...]
    spacing: Spacing
    mask: Array | None = None
    seeds: Array | None = None
    start: Array | None = None
    classes: int | None = None
    prior: Mapping[int, Array] | None = None
    device: str = "cpu"
    spans: tuple[Span, ...] = ()
    outlined: tuple[OutlinedSlice, ...] = ()
    background: int | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.channels[0].shape

    @cached_property
    def class_numbers(self) -> tuple[int, ...]:
        """The classes of the answer, rising; empty where the method has to find their count.

        Class 0 stands for the surroundings: of a lone class, or of a start that leaves voxels unlabelled.
        """
        painted, started = (
            set(() if each is None else numbers_in(each)) for each in (self.seeds, self.start)
        )
        numbers = painted | started | set(self.prior or ()) | {span.label for span in self.spans}
        if self.classes or not numbers:
            return tuple(sorted(numbers.union(range(1, (self.classes or 0) + 1))))
        if len(numbers) == 1:
            numbers.add(0)
        elif self.start is not None and numbers == started:
            unlabelled = self.start == 0 if self.mask is None else (self.start == 0) & self.mask
            numbers |= {0} if unlabelled.any() else set()
        return tuple(sorted(numbers))

    @cached_property
    def seeded(self) -> dict[int, Array]:
        """Each class's seeds as (n, ndim) indices, so that later work follows the seeds and not the image."""
        if self.seeds is None or not self.seeds.any():
            return {}
        roi = bounding_box(self.seeds)
        places = places_of(self.seeds[roi] > 0)
        numbers, voxels = self.seeds[roi][places], np.transpose(places) + [side.start for side in roi]
        return {int(number): voxels[numbers == number] for number in np.unique(numbers)}

    def crop(self, box: Roi) -> "Problem":
        """The same problem within a box, as views. It keeps the classes of the whole."""
        return self.viewed(lambda array: array[box], self.spacing)

    def viewed(self, view: Callable[[Array], Array], spacing: Spacing) -> "Problem":
        """The same problem with one view taken of every array. It has no spans or outlined slices."""
        viewed = replace(
            self,
            channels=tuple(map(view, self.channels)),
            spacing=spacing,
            spans=(),
            outlined=(),
            mask=None if self.mask is None else view(self.mask),
            seeds=None if self.seeds is None else view(self.seeds),
            start=None if self.start is None else view(self.start),
            prior=None if self.prior is None else {k: view(chance) for k, chance in self.prior.items()},
        )
        vars(viewed)["class_numbers"] = self.class_numbers
        return viewed
