"""Whether what a fit leaves over is noise, or a sign that the object or its surroundings are uneven."""

import math
from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array
from isofront.pet.blurring import blurring, filtered
from isofront.pet.noise import detail, spread

# Each is a share of the contrast.
_MOST_UNEVENNESS = 0.035
_MOST_CLUTTER = 0.015
_MOST_NOISE = 0.08
_MOST_NOISE_IN_A_PROOF = 0.045
_FAINT_PART = 0.15
# Over the fine noise. Resolution modelling leaves noise that is about as smooth as the blur.
_MOST_BROAD_NOISE = 3.0


@dataclass(frozen=True)
class Misfit:
    """Sizes of the residual over the contrast: broad at the blur's scale, and fine below it.

    `samples` is about how many independent broad values the object holds.
    """

    broad_within: float
    fine_within: float
    broad_around: float
    fine_around: float
    samples: float

    @classmethod
    def of(cls, residual: Array, profile: Array, usable: Array, own: Array, sigmas: Array) -> "Misfit":
        """`profile` is the blurred shape, and `own` the voxels that have the object's label."""
        within, around = usable & (profile > 0.25 * profile.max()), usable & (profile < 0.1)
        if not (within.any() and around.any()):
            return cls(math.inf, 1, 1, 1, 1)
        residual, widths = residual * usable, np.maximum(sigmas, 1)
        broad, fine = filtered(residual, blurring(residual.shape, widths)), detail(residual, widths / 2)
        broad_around = spread(broad[around])
        # A fainter part that the shape left out counts too, if it is labelled and more than a sliver.
        left_out = own & ~within & (broad > max(4 * broad_around, _FAINT_PART))
        within |= left_out & (left_out.sum() > 0.05 * own.sum())
        broad_within, samples = math.sqrt(np.mean(broad[within] ** 2)), within.sum() / np.prod(2.5 * widths)
        return cls(broad_within, spread(fine[within]), broad_around, spread(fine[around]), samples)

    def is_noise(self, leeway: float = 1.0) -> bool:
        """Whether noise like that of the surroundings explains it."""
        return self._unevenness(self.broad_around, _MOST_NOISE) < leeway * _MOST_UNEVENNESS

    def is_clean(self) -> bool:
        """A stricter test, in which whatever is smoother than most noise counts as anatomy."""
        noise = min(self.broad_around, _MOST_BROAD_NOISE * self.fine_around)
        clutter = math.sqrt(self.broad_around**2 - noise**2)
        return clutter < _MOST_CLUTTER and self._unevenness(noise, _MOST_NOISE_IN_A_PROOF) < _MOST_UNEVENNESS

    def _unevenness(self, noise_around: float, most: float) -> float:
        # Noise grows with the uptake, but texture in the object must not pass for that.
        noise = min(noise_around * min(self.fine_within / self.fine_around, 2.0), most)
        return math.sqrt(max(self.broad_within**2 - noise**2 * (1 + 2 * math.sqrt(2 / self.samples)), 0))
