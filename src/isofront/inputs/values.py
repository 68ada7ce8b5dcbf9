"""Which of an image's values can be worked with."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from isofront.arrays import Array
from isofront.errors import InputError
from isofront.image import Image

_TINY, _HUGE = 1e-24, 1e30  # Within these, sums and ratios of the values fit in float32.


def with_known_values(image: Image) -> tuple[Image, Array | None]:
    """The image with NaN for each missing value, and the voxels that have none. None means all of them.

    Infinities and huge values count as missing: some tools mark a gap with the largest float.
    """
    if image.data.dtype.kind != "f":
        return image, None
    # The extremes settle it for nearly every image, and finding them takes no memory.
    sizes, known = [_size(channel) for channel in image.channels], None
    if not all(size <= _HUGE for size in sizes):
        if (huge := (image.data > _HUGE) | (image.data < -_HUGE)).any():
            image = replace(image, data=image.data.copy(order="K"))
            image.data[huge] = np.nan
        known = ~reduce(np.logical_or, map(np.isnan, image.channels))
        sizes = [_size(channel, known) for channel in image.channels]
    if any(0 < size < _TINY for size in sizes):
        raise InputError(
            f"The image's values are all under {_TINY:g}, too small to work with. Scale them up."
        )
    return image, known


def known_part(image: Image, known: Array | None, mask: Array | None, warnings: list[str]) -> Array | None:
    """The voxels of the mask that have values. A warning counts the others."""
    if known is None:
        return mask
    inside = known if mask is None else known & mask
    if not (kept := np.count_nonzero(inside)):
        where = "" if mask is None else " inside the mask"
        raise InputError(
            f"The image has no finite values{where}: all are NaN, infinite or beyond ±{_HUGE:g}. "
            "Check how it was made."
        )
    if lost := (inside.size if mask is None else np.count_nonzero(mask)) - kept:
        beyond = ", or beyond the field of a later image," if image.has_channels else ""
        warnings.append(f"Voxels that are NaN or infinite{beyond} were left out: {lost:,} in all.")
    return inside


def check_varies(channels: Sequence[Array], mask: Array | None) -> None:
    # A sparse sample settles it for nearly every image.
    for stride in (5, 1):
        sample = (slice(None, None, stride),) * channels[0].ndim
        for channel in channels:
            values = channel[sample] if mask is None else channel[sample][mask[sample]]
            if values.size and values.min() != values.max():
                return
    where = "" if mask is None else " inside the mask"
    raise InputError(
        f"The image is constant{where}: every voxel is {values.flat[0]:g}, so there is nothing to segment. "
        "Check that it is the right image."
    )


def _size(channel: Array, where: Array | bool = True) -> float:
    return max(-float(channel.min(where=where, initial=0)), float(channel.max(where=where, initial=0)))
