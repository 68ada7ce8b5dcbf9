"""Two classes whose levels vary in space, in ways that no shared field explains, as cell nuclei's do."""

from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array, Spacing
from isofront.backend.device import values_at
from isofront.filters.blocks import Blocks
from isofront.filters.intensity import even_sample
from isofront.mixture.purity import deep_inside

# Where a class fills less of the window than this, its level leans on its usual one.
_SCARCE = 1e-3
# The objects' usual contrast is this quantile, so that one more of the fainter ones is found.
_FAINT = 0.2
# Levels are taken this close to the boundary, in voxels, so that a small, dim object has one of its own.
_DEPTH = 2
# The background's window is wider, or the dark part of an object would pass for a patch of it.
_BACKGROUND_WINDOW = 2
# A level's own uncertainty as a share of the contrast. It keeps the cut between even classes at one half.
_LEVEL_SD = 0.2
_LOG_ODDS_A_CONTRAST = 16
_LEAD = 0.501  # The least fraction of the class that has the label.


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
        """From (channels, *shape) values and class indices, within a Gaussian window of `sigma` mm.

        Both classes must have voxels. The larger is the background.
        """
        deep, regions = deep_inside(labels, np.minimum(depths, _DEPTH).tolist()), [labels == 0, labels == 1]
        cores = [core if (core := region & deep).any() else region for region in regions]
        samples = [even_sample(core, 2000) for core in cores]
        objects, background = np.argsort([int(np.count_nonzero(region)) for region in regions]).tolist()
        places, squares = np.zeros_like(values[0]), np.full_like(values[0], 1e-9)
        for channel in values:
            usual = np.median(values_at(channel, samples[background]))
            excess = channel - _local_mean(
                channel, cores[background], usual, spacing, _BACKGROUND_WINDOW * sigma
            )
            contrasts = values_at(excess, samples[objects])
            usual = np.quantile(contrasts, _FAINT if np.median(contrasts) > 0 else 1 - _FAINT)
            contrast = _local_mean(excess, cores[objects], usual, spacing, sigma)
            places += np.multiply(excess, contrast, out=excess)
            squares += np.square(contrast, out=contrast)
        places /= squares
        places = places if objects else 1 - places
        first, second = (np.std(values_at(places, each).clip(-1, 2)) for each in samples)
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


def _local_mean(field: Array, core: Array, usual: float, spacing: Spacing, sigma: float) -> Array:
    blocks = Blocks(field.shape, spacing, sigma, blocks_a_sigma=0.9)
    scarce = _SCARCE * np.prod(blocks.sides)
    totals, sizes = (blocks.smoothed(blocks.sums(each)) for each in (field * core, core))
    return blocks.expanded(((totals + scarce * usual) / (sizes + scarce)).astype(np.float32))
