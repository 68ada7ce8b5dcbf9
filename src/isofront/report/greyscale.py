"""Grey windows: which values a picture shows as black and as white."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from isofront.arrays import Array, Roi, box_shape, padded_box
from isofront.image import Image
from isofront.report.places import ObjectPlace

_SAMPLE_SIZE = 100_000
_OBJECT_SAMPLE_SIZE = 10_000
_MOST_SAMPLED_OBJECTS = 50
# The window is widened by this share at each end, so that neighbouring tissues keep some detail.
_CONTEXT = 0.5
# The faintest object of a class is shown at least this bright, though the brightest then turn white.
_FAINTEST_GREY = 1 / 3


def is_colour(image: Image) -> bool:
    return image.has_channels and image.data.shape[-1] == 3 and image.data.dtype == np.uint8


def thinned(box: Roi, most: int) -> Roi:
    """The box with steps that leave at most `most` voxels along each axis."""
    return tuple(slice(side.start, side.stop, math.ceil((side.stop - side.start) / most)) for side in box)


def sampled(box: Roi, size: int = _SAMPLE_SIZE) -> Roi:
    """An even sample of the box, large enough for a histogram."""
    return thinned(box, round(size ** (1 / len(box))))


def value_range(values: Array, tail: float) -> tuple[float, float]:
    """The range of the finite values less `tail` per cent at each end. It is never empty."""
    values = values[np.isfinite(values)].astype(float)
    if values.size == 0:
        return 0.0, 1.0
    low, high = np.percentile(values, [tail, 100 - tail]).tolist()
    if low == high:
        low, high = values.min(), values.max()
    return low, high if high > low else low + (abs(low) or 1.0)


def grey_windows(image: Image, box: Roi, mask: Array | None = None) -> Array:
    """(channels, 2): a range for each channel that a few extreme values do not stretch."""
    sample = sampled(box)
    kept = ... if mask is None or not mask[sample].any() else mask[sample]
    return np.array([value_range(channel[sample][kept], 0.5) for channel in image.channels])


def object_window(
    channel: Array, objects: Sequence[ObjectPlace], whole: Sequence[float]
) -> tuple[float, float]:
    """A window that shows these objects against the tissue around them.

    The range of the `whole` image would not: on CT it is set by air and bone, and on PET by the bladder.
    """
    ranges = defaultdict(list)
    for each in objects[:: math.ceil(len(objects) / _MOST_SAMPLED_OBJECTS)]:
        ranges[each.label].append(_local_range(channel, each))
    by_class = [np.array(each) for each in ranges.values()]
    low, high = min(each[:, 0].min() for each in by_class), max(each[:, 1].max() for each in by_class)
    lowest, highest = whole
    margin = _CONTEXT * (high - low)
    low, high = np.clip(lowest, low - margin, low), np.clip(highest, high, high + margin)
    faintest = max(each[:, 1].min() for each in by_class)
    high = min(high, low + (faintest - low) / _FAINTEST_GREY)
    return (float(low), float(high)) if high > low else (lowest, highest)


def rounded(low: float, high: float) -> tuple[float, float]:
    """The window in steps of a hundredth to a tenth of its width, so that the page can state it exactly."""
    decimals = 1 - math.floor(math.log10(high - low))
    return round(low, decimals), round(high, decimals)


def _local_range(channel: Array, place: ObjectPlace) -> tuple[float, float]:
    """Nearly all of an object's own values, and the middle half of those in and around its box."""
    margins = [max(size // 3, 2) for size in box_shape(place.box)]
    near = channel[sampled(padded_box(place.box, margins, channel.shape), _OBJECT_SAMPLE_SIZE)]
    steps = tuple(slice(None, None, side.step) for side in sampled(place.box, _OBJECT_SAMPLE_SIZE))
    own = channel[place.box][steps][place.labels[steps] == place.number]
    samples = ((own, [5, 99]), (near, [25, 75]))
    finite = ((values[np.isfinite(values)].astype(float), levels) for values, levels in samples)
    ends = [end for values, levels in finite if values.size for end in np.percentile(values, levels)]
    return min(ends, default=0.0), max(ends, default=0.0)
