"""The one form that every kind of prompt takes once it is on the image's grid."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from isofront.arrays import Array, bounding_box, places_of
from isofront.problem import OutlinedSlice, Problem, Span


@dataclass(frozen=True, eq=False, repr=False)
class Prompts:
    """What the user said about the classes in one run.

    Seeds are listed voxel by voxel, so that a result can keep the prompts of every correction, and the user
    can go on painting in the array that they came from.

    Attributes
    ----------
    voxels : (ndim, N) ndarray of uint32
        The seeded voxels' indices, in C order.
    numbers : (N,) ndarray
        Their classes.
    spans : tuple of Span
        The boxes and diameters.
    outlined : tuple of OutlinedSlice
        The slices on which the seeds are whole.
    background : int or None
        The class that was named as the background.
    classes : int or None
        The number of classes to find by intensity, which any seeds then correct.
    points : tuple of str
        The points among the seeds, as they were given. They serve only the record.
    """

    voxels: Array = field(default_factory=lambda: np.zeros((0, 0), np.uint32))
    numbers: Array = field(default_factory=lambda: np.zeros(0, np.uint8))
    spans: tuple[Span, ...] = ()
    outlined: tuple[OutlinedSlice, ...] = ()
    background: int | None = None
    classes: int | None = None
    points: tuple[str, ...] = ()

    @classmethod
    def of(cls, seeds: Array) -> "Prompts":
        """The seeds in a label array that is not empty."""
        box = bounding_box(seeds)
        part = seeds[box]
        places = places_of(part != 0)
        voxels = np.empty((seeds.ndim, len(places[0])), np.uint32)
        for row, index, side in zip(voxels, places, box, strict=True):
            row[:] = index + side.start
        return cls(voxels, part[places])

    @cached_property
    def labels(self) -> tuple[int, ...]:
        """The classes that have a seed, a box or a diameter, rising."""
        return tuple(sorted({*np.unique(self.numbers).tolist(), *(span.label for span in self.spans)}))

    def painted(self, shape: tuple[int, ...]) -> Array:
        """The seeds as a label array."""
        seeds = np.zeros(shape, self.numbers.dtype)
        if self.numbers.size:
            seeds[tuple(self.voxels)] = self.numbers
        return seeds

    def classes_in(self, problem: Problem) -> tuple[int, ...]:
        """The `class_numbers` of the problem that these prompts pose. Where the seeds lie does not matter."""
        return self._in(problem, self.numbers).class_numbers

    def posed(self, problem: Problem) -> Problem:
        """The problem with these prompts in place of its own."""
        posed = self._in(problem, self.painted(problem.shape))
        seeded = {
            k: self.voxels[:, self.numbers == k].T.astype(int) for k in np.unique(self.numbers).tolist()
        }
        # Or it would search that array for them.
        vars(posed).update(class_numbers=self.classes_in(problem), seeded=seeded)
        return posed

    def _in(self, problem: Problem, seeds: Array) -> Problem:
        return replace(
            problem,
            seeds=seeds if self.numbers.size else None,
            spans=self.spans,
            outlined=self.outlined,
            background=self.background,
            classes=self.classes,
        )

    def only(self, kept: Array) -> "Prompts":
        """With some of the seeds, chosen by a boolean array or by indices."""
        return replace(self, voxels=self.voxels[:, kept], numbers=self.numbers[kept])

    def renumbered(self, moves: Mapping[int, int]) -> "Prompts":
        """With each class in `moves` under its new number."""
        present, ranks = np.unique(self.numbers, return_inverse=True)
        new = [moves.get(number, number) for number in present.tolist()]
        return replace(
            self,
            numbers=np.array(new, np.min_scalar_type(max(new, default=0)))[ranks],
            spans=tuple(replace(span, label=moves.get(span.label, span.label)) for span in self.spans),
            outlined=tuple(
                replace(each, labels=tuple(sorted(moves.get(label, label) for label in each.labels)))
                for each in self.outlined
            ),
            background=self.background and moves.get(self.background, self.background),
        )

    def same_as(self, other: "Prompts") -> bool:
        facts = [(each.spans, each.outlined, each.background, each.classes) for each in (self, other)]
        return (
            facts[0] == facts[1]
            and np.array_equal(self.numbers, other.numbers)
            and np.array_equal(self.voxels.ravel(), other.voxels.ravel())
        )

    def __repr__(self) -> str:
        return (
            f"Prompts(classes {list(self.labels)}: {self.numbers.size} seeded voxels, "
            f"{len(self.spans)} boxes and diameters, {len(self.outlined)} outlined slices)"
        )


def merged(layers: Sequence[Prompts], shape: tuple[int, ...]) -> Prompts:
    """All the prompts together. Where they overlap, the later layer wins."""
    seeded: list[Prompts] = []
    for layer in layers:
        for each in layer.outlined:
            seeded = [_cleared(earlier, each) for earlier in seeded]
        if layer.numbers.size:
            seeded.append(layer)
    seeds = seeded[0] if seeded else Prompts()
    if len(seeded) > 1:
        seeded.reverse()  # `unique` finds each voxel's first mention.
        seeds = Prompts(
            np.concatenate([each.voxels for each in seeded], axis=1),
            np.concatenate([each.numbers for each in seeded]),
        )
        seeds = seeds.only(np.unique(np.ravel_multi_index(tuple(seeds.voxels), shape), return_index=True)[1])
    return Prompts(
        seeds.voxels,
        seeds.numbers,
        spans=tuple(dict.fromkeys(span for layer in layers for span in layer.spans)),
        outlined=tuple(dict.fromkeys(each for layer in layers for each in layer.outlined)),
        points=tuple(dict.fromkeys(point for layer in layers for point in layer.points)),
    )


def _cleared(prompts: Prompts, outlined: OutlinedSlice) -> Prompts:
    """An outlined slice says where its classes are not, too."""
    on_slice = prompts.voxels[outlined.axis] == outlined.index
    return prompts.only(~(on_slice & np.isin(prompts.numbers, outlined.labels)))
