"""Telling the PET from the CT or MR that is given beside it."""

from collections.abc import Sequence

import numpy as np

from isofront.arrays import Array
from isofront.filters.smoothing import gaussian

_SMOOTHING = 1.0  # Voxels. White noise would otherwise make every channel look sharp.


def blurred_channel(channels: Sequence[Array]) -> int:
    """The index of the channel whose edges are widest, whatever the channels' order, scale and offset.

    Pass the channels cropped to the objects and their surroundings, with finite values.
    """
    return int(np.argmin([_sharpness(channel) for channel in channels])) if len(channels) > 1 else 0


def _sharpness(channel: Array) -> float:
    """The energy of second differences over that of first ones, which falls as the square of the blur."""
    smooth = gaussian(channel - channel.mean(), _SMOOTHING, (1.0,) * channel.ndim)
    slopes, bends = (
        sum(np.square(np.diff(smooth, order, axis), dtype=float).sum() for axis in range(smooth.ndim))
        for order in (1, 2)
    )
    return float(bends / slopes) if slopes else np.inf
