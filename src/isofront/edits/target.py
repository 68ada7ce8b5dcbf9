"""What all edits share: moving fractions from one class to another, so that they still sum to 1."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from isofront.arrays import Array, Roi, bounding_box, padded_box, within_box
from isofront.errors import InputError
from isofront.image import Image
from isofront.measure.volumes import labels_in_box
from isofront.segmentation import Segmentation


@dataclass(frozen=True, eq=False)
class EditTarget:
    """A segmentation, with what an edit needs to know about its image.

    Attributes
    ----------
    background : int | None
        The class that surrounds the objects. Where none does, what is removed becomes class 0.
    """

    found: Segmentation
    image: Image
    mask: Array | None
    background: int | None

    def box_around(self, label: int, reach: float = 0) -> Roi | None:
        """The box of a class's voxels, with room for `reach` mm and for its partial-volume rim."""
        if label not in self.found.class_numbers:
            return None
        if not (region := labels_in_box(self.found) == label).any():
            return None
        tight = tuple(
            slice(side.start + outer.start, side.stop + outer.start)
            for side, outer in zip(bounding_box(region), self.found.box, strict=True)
        )
        return padded_box(
            tight, [math.ceil(reach / step) + 3 for step in self.image.spacing], self.image.shape
        )

    def holding(self, box: Roi, *labels: int) -> "EditTarget":
        """The same answer, with arrays that also cover `box` and that have rows for the labels."""
        found = self.found
        numbers = tuple(sorted({*found.class_numbers, *labels}))
        wide = tuple(
            slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in zip(found.box, box, strict=True)
        )
        if (numbers, wide) == (found.class_numbers, found.box):
            return self
        old: Any = ([numbers.index(number) for number in found.class_numbers], *within_box(found.box, wide))
        beyond = np.zeros((len(numbers), *(side.stop - side.start for side in wide)), np.float32)
        beyond[numbers.index(found.outside)] = 1 if self.mask is None else self.mask[wide]
        fractions = beyond.copy()
        fractions[old] = found.fractions

        def fronts() -> Array:
            made: Array = (1 - 2 * beyond) * np.float32(max(np.abs(found.fronts).max(), *self.image.spacing))
            made[old] = found.fronts
            return made

        margins = [(a.start - b.start, b.stop - a.stop) for a, b in zip(found.box, wide, strict=True)]
        grown = replace(
            found,
            class_numbers=numbers,
            box=wide,
            fractions=fractions,
            fronts=fronts,
            uncertainty=None if found.uncertainty is None else np.pad(found.uncertainty, margins),
            bias=None if found.bias is None else np.pad(found.bias, [(0, 0), *margins], mode="edge"),
            mixture=found.mixture if numbers == found.class_numbers else None,
        )
        return replace(self, found=grown)

    def fraction(self, label: int, box: Roi) -> Array:
        found = self.holding(box, label).found
        return np.asarray(found.fractions[found.class_numbers.index(label)][within_box(box, found.box)])

    def region(self, label: int, box: Roi) -> Array:
        """True within `box` where the class is the voxel's label."""
        found = self.holding(box, label).found
        return np.asarray(labels_in_box(found)[within_box(box, found.box)] == label)

    def painted(self, label: int, box: Roi, region: Array) -> Segmentation:
        """The voxels of `region` become wholly one class, whatever they were."""
        target = self.holding(box, label)
        shares = target._shares(box)
        region = region if self.mask is None else region & self.mask[box]
        for number, share in zip(target.found.class_numbers, shares, strict=True):
            share[region] = number == label
        return target._with_shares(box, shares)

    def shrunk(self, label: int, box: Roi, most: Array) -> Segmentation:
        """A class has no more than `most` of each voxel. The background gets the rest."""
        background = self.background or 0
        target = self.holding(box, label, background)
        shares, row = target._shares(box), target.found.class_numbers.index
        lost = np.maximum(shares[row(label)] - most, 0)
        shares[row(label)] -= lost
        shares[row(background)] += lost
        return target._with_shares(box, shares)

    def grown(self, label: int, box: Roi, least: Array) -> Segmentation:
        """A class gets at least `least` of each voxel, from the background, or any class if none is."""
        target = self.holding(box, label)
        shares, numbers = target._shares(box), target.found.class_numbers
        givers = [
            row
            for row, number in enumerate(numbers)
            if number != label and (self.background is None or number in (0, self.background))
        ]
        free = shares[givers].sum(axis=0)
        gained = np.clip(least - shares[numbers.index(label)], 0, free)
        shares[givers] *= 1 - gained / np.maximum(free, np.finfo(np.float32).tiny)
        shares[numbers.index(label)] += gained
        return target._with_shares(box, shares)

    def _shares(self, box: Roi) -> Array:
        return np.array(self.found.fractions[(slice(None), *within_box(box, self.found.box))])

    def _with_shares(self, box: Roi, shares: Array) -> Segmentation:
        found, part = self.found, within_box(box, self.found.box)
        every = (slice(None), *part)
        changed = (shares != found.fractions[every]).any(axis=0)
        fractions = found.fractions.copy()
        fractions[every] = np.clip(shares, 0, 1)

        def fronts() -> Array:
            made = found.fronts.copy()
            np.copyto(made[every], (0.5 - fractions[every]) * min(self.image.spacing), where=changed)
            return made

        uncertainty = None if found.uncertainty is None else found.uncertainty.copy()
        if uncertainty is not None:
            uncertainty[part][changed] = 0
        return replace(found, fractions=fractions, fronts=fronts, uncertainty=uncertainty)


@dataclass(frozen=True)
class Edit(ABC):
    """An exact change to a finished segmentation."""

    @abstractmethod
    def apply(self, target: EditTarget) -> Segmentation:
        """The changed segmentation. That of `target` stays as it is."""

    def _check_whole(self, name: str, least: int) -> None:
        value = getattr(self, name)
        if not isinstance(value, Integral) or not least <= int(value) < 2**32:
            raise InputError(
                f"{type(self).__name__}'s {name} must be a whole number from {least}, not {value!r}."
            )
        object.__setattr__(self, name, int(value))

    def _check_number(self, name: str, least: float = -math.inf) -> None:
        value = getattr(self, name)
        if not isinstance(value, Real) or not math.isfinite(value) or value < least:
            bound = f" from {least}" if math.isfinite(least) else ""
            raise InputError(f"{type(self).__name__}'s {name} must be a number{bound}, not {value!r}.")
        object.__setattr__(self, name, float(value))
