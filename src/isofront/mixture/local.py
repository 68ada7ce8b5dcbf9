"""Two classes whose levels vary in space, in ways that no shared field explains, as cell nuclei's do."""

from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array, Spacing
from isofront.backend.device import values_at
from isofront.filters.blocks import Blocks
from isofront.filters.intensity import even_sample
from isofront.mixture.purity import deep_inside

# Where a class fills less of the window than this, its level leans on its usual one.
_SCARCE, _FAINT = 1e-3, 0.2
# Levels are taken this close to the boundary, in voxels, so that a small, dim object has one of its own.
_DEPTH = 2
# A level's own uncertainty as a share of the contrast. It keeps the cut between even classes at one half.
_LEVEL_SD = 0.2
_LOG_ODDS_A_CONTRAST = 16
# The larger class's window is wider, or the dark part of an object would pass for a patch of it.
_BACKGROUND_WINDOW = 2
_LEAD = 0.501


@dataclass(frozen=True, eq=False)
class LocalLevels:
    """Where each voxel's value lies between the two classes' levels around it.

    Attributes
    ----------
    places : ndarray of float32
        0 at the level of class 0, and 1 at that of class 1.
    cut : float
        The place that is equally many SDs from both. It lies nearer to the class that is more even.
    """

    places: Array
    cut: float

    @classmethod
    def of(
        cls, values: Array, labels: Array, depths: list[int], spacing: Spacing, sigma: float
    ) -> "LocalLevels":
        """From (channels, *shape) values and class indices, within a Gaussian window of `sigma` mm."""
        deep = deep_inside(labels, np.minimum(depths, _DEPTH).tolist())
        regions = [labels == k for k in (0, 1)]
        cores = [core if (core := region & deep).any() else region for region in regions]
        samples = [even_sample(core, 2000) for core in cores]
        sizes = [int(np.count_nonzero(region)) for region in regions]
        widths = [sigma * (_BACKGROUND_WINDOW if size == max(sizes) else 1) for size in sizes]
        windows = [Blocks(labels.shape, spacing, width, blocks_a_sigma=0.9) for width in widths]
        places, squares = np.zeros_like(values[0]), np.float32(1e-9)
        for channel in values:
            usual = _usual_levels([values_at(channel, each) for each in samples], int(np.argmin(sizes)))
            low, contrast = (_local_mean(channel, *each) for each in zip(cores, usual, windows, strict=True))
            contrast -= low
            places += (channel - low) * contrast
            squares = squares + np.square(contrast, out=contrast)
        places /= squares
        first, second = (
            np.std(values_at(places, each).clip(-1, 2)) if each.size else 0.0 for each in samples
        )
        return cls(places, float((first + _LEVEL_SD) / (first + second + 2 * _LEVEL_SD)))

    def log_posteriors(self) -> Array:
        """(2, *shape), up to a constant."""
        odds = (self.places - np.float32(self.cut)) * np.float32(_LOG_ODDS_A_CONTRAST)
        return np.stack([np.zeros_like(odds), odds])

    def fractions(self, labels: Array, depths: list[int]) -> Array:
        """(2, *shape) float32: pure deep inside each class, and one half at the cut. `labels` lead."""
        offsets = self.places - np.float32(self.cut)
        share = 0.5 + offsets / np.where(offsets > 0, np.float32(2 - 2 * self.cut), np.float32(2 * self.cut))
        share = np.where(labels == 1, share.clip(_LEAD, 1), share.clip(0, 1 - _LEAD))
        np.copyto(share, labels == 1, where=deep_inside(labels, depths))
        return np.stack([1 - share, share]) * (labels <= 1)


def _usual_levels(samples: list[Array], objects: int) -> list[float]:
    """The background's median, and the level of the fainter objects, so that one more of those is found."""
    samples = [each if each.size else np.zeros(1) for each in samples]
    levels = [float(np.median(each)) for each in samples]
    is_bright = levels[objects] > levels[1 - objects]
    levels[objects] = float(np.quantile(samples[objects], _FAINT if is_bright else 1 - _FAINT))
    return levels


def _local_mean(channel: Array, core: Array, usual: float, blocks: Blocks) -> Array:
    scarce = _SCARCE * np.prod(blocks.sides)
    totals, sizes = (blocks.smoothed(blocks.sums(each)) for each in (channel * core, core))
    return blocks.expanded(((totals + scarce * usual) / (sizes + scarce)).astype(np.float32))
