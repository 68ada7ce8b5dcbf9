"""The first classes where nothing is seeded: each voxel takes the nearest of the tissues' levels."""

from functools import partial

import numpy as np

from isofront.arrays import Array
from isofront.backend.device import channels_at
from isofront.filters.intensity import even_sample
from isofront.filters.modes import Histogram
from isofront.filters.smoothing import gaussian
from isofront.mixture.bins import Binned, look_up
from isofront.mixture.levels import class_levels, joint_levels
from isofront.mixture.purity import deep_inside, off_ramps
from isofront.models.npmm.constants import RAMP_SDS
from isofront.models.npmm.tissues.intensities import Intensities


def first_classes(image: Intensities, count: int | None, *, local: bool) -> tuple[Array, list[bool]]:
    """Uint8 class indices, which rise with the first channel, and whether the image supports each class.

    Where two classes may have `local` levels, an uneven background must not pass for both of them.
    """
    values = image.without_trend() if local and count == 2 else image.denoised
    binned = image.binned if image.binned.values is values else Binned.of(values)
    single = len(binned.shape) == 1
    found = [
        class_levels(
            Histogram.of(channel, image.pure, 0, 1),
            spread,
            count if single else None,
            partial(_smoothed, channel, spread, image.mask),
        )
        for channel, spread in zip(image.evened(values), image.spreads, strict=True)
    ]
    scales = 1 / np.maximum(image.spreads, 1 / binned.shape[0])
    if single:
        centres, supported = image.restored(found[0][0])[:, None], found[0][1].tolist()
    else:
        points = channels_at(values, even_sample(image.pure)).T
        centres = joint_levels(points, scales, [levels for levels, _ in found], count)
        supported = [True] * len(centres)
    bins = (np.indices(binned.shape).reshape(len(scales), -1).T + 0.5) / binned.shape[0]
    nearest = np.square((bins[:, None] - centres) * scales).sum(axis=-1).argmin(axis=1)
    return look_up(nearest.astype(np.uint8), binned.index), supported


def _smoothed(channel: Array, spread: float, mask: Array | None) -> Histogram:
    """Of the voxels that are off ramps after smoothing by one voxel, away from the mask's edge."""
    smooth = gaussian(channel, 1.0, (1.0,) * channel.ndim)
    inside = None if mask is None else mask & deep_inside(mask.view(np.uint8), [3] * mask.ndim)
    return Histogram.of(smooth, off_ramps(smooth[None], np.array([RAMP_SDS * spread]), inside), 0, 1)
