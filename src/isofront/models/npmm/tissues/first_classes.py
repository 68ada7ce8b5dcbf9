"""The first classes where nothing is seeded: each voxel takes the nearest of the tissues' levels."""

import numpy as np

from isofront.arrays import Array
from isofront.backend.device import channels_at
from isofront.filters.intensity import even_sample
from isofront.filters.modes import Histogram
from isofront.mixture.bins import Binned, look_up
from isofront.mixture.levels import class_levels, joint_levels
from isofront.mixture.purity import clear_of_edge
from isofront.mixture.spots import find_spots
from isofront.models.npmm.tissues.intensities import Intensities


def first_classes(image: Intensities, count: int | None) -> tuple[Array, list[bool]]:
    """Uint8 class indices, which rise with the first channel, and whether the image supports each class."""
    values, pure = image.denoised, image.pure
    if image.mask is not None:
        inner = pure & clear_of_edge(image.mask)
        pure = inner if 2 * int(np.count_nonzero(inner)) > int(np.count_nonzero(pure)) else pure
    binned = image.binned if image.binned.values is values else Binned.of(values)
    single = len(binned.shape) == 1

    def spot_values(modes: Array) -> tuple[Array, Array]:
        return find_spots(image.evened(image.corrected_raw()[0]), image.evened(values[0]), image.mask, modes)

    found = [
        class_levels(_histogram(channel, pure, image.mask), spread, count if single else None, spot_values)
        for channel, spread in zip(image.evened(values), image.spreads, strict=True)
    ]
    scales = 1 / np.maximum(image.spreads, 1 / binned.shape[0])
    if single:
        centres, supported = image.restored(found[0][0])[:, None], found[0][1].tolist()
    else:
        points = channels_at(values, even_sample(pure)).T
        centres = joint_levels(points, scales, [levels for levels, _ in found], count)
        supported = [True] * len(centres)
    bins = (np.indices(binned.shape).reshape(len(scales), -1).T + 0.5) / binned.shape[0]
    nearest = np.square((bins[:, None] - centres) * scales).sum(axis=-1).argmin(axis=1)
    return look_up(nearest.astype(np.uint8), binned.index), supported


def _histogram(values: Array, pure: Array, mask: Array | None) -> Histogram:
    """Of the pure voxels. The others count a little, for a tissue that is too thin to be pure anywhere."""
    clear, whole = (Histogram.of(values, each, 0, 1) for each in (pure, mask))
    return Histogram(clear.centres, clear.counts + 0.01 * whole.counts)
