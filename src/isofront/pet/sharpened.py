"""The answer: each object's true fractions, and where they replace the mixture's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from isofront.arrays import Array, Roi
from isofront.pet.patch import UNLABELLED, LesionPatch, Scan, grown

_HELD = 0.51  # The least share of a painted voxel that its class keeps.
_SPILL = 0.003  # Of the contrast.


@dataclass(frozen=True, eq=False)
class SharpObject:
    """Within `box`, wherever `region` is true, class `label` has `fractions` and `surround` has the rest."""

    label: int
    surround: int
    box: Roi
    fractions: Array
    region: Array


@dataclass(frozen=True, eq=False)
class Sharpened:
    """`fwhms` are in mm along each axis, without the voxel's own width."""

    fwhms: tuple[float, ...]
    objects: tuple[SharpObject, ...]

    @property
    def fwhm(self) -> float:
        """The median over the axes, which in 3D is the blur within a slice."""
        return float(np.median(self.fwhms))

    def apply(self, fractions: Array) -> None:
        """Write the objects into the mixture's (classes, *shape) fractions. Regions may overlap."""
        for each in self.objects:
            part = fractions[(slice(None), *each.box)]
            part[:, each.region] = 0
            part[each.surround][each.region] = 1
        for each in self.objects:
            part = fractions[(slice(None), *each.box)]
            moved = np.minimum(each.fractions, part[each.surround])
            part[each.surround] -= moved
            part[each.label] += moved


def placed(scan: Scan, shapes: Sequence[tuple[LesionPatch, Array]], sigmas: Array) -> tuple[SharpObject, ...]:
    """Give each shape the region that its blur reached, short of the objects that stay as they are."""
    objects = []
    for patch, shape in shapes:
        labels, seeds, numbers = scan.labels[patch.box], scan.seeds[patch.box], scan.objects[patch.box]
        own = np.isin(numbers, patch.members)
        treated = np.concatenate([each.members for each, _ in shapes if each.surround == patch.surround])
        rewritten = own | (np.isin(numbers, treated) & (seeds == UNLABELLED))
        others = (labels != patch.surround) & ~rewritten
        fractions = np.where(own & (seeds == patch.label), np.maximum(shape, _HELD), shape)
        fractions = np.where(seeds == patch.surround, np.minimum(fractions, 1 - _HELD), fractions)
        spill = ndimage.gaussian_filter(np.maximum(fractions, own), sigmas + 1) > _SPILL
        kept = others | (grown(others & (labels != UNLABELLED), 1) & ~own & (fractions == 0))
        region = (spill | own | (fractions > 0)) & ~kept
        fractions = (fractions * region).astype(np.float32)
        objects.append(SharpObject(patch.label, patch.surround, patch.box, fractions, region))
    return tuple(objects)
