"""Probability maps, such as an atlas, on the image's grid."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from isofront.arrays import Array
from isofront.backend.device import to_host
from isofront.errors import InputError
from isofront.image import Image, Source
from isofront.inputs.placement import resample_values
from isofront.inputs.sources import as_source, name_of, open_image, several
from isofront.io.images import load
from isofront.io.limits import MAX_CLASSES, check_memory
from isofront.io.memory import is_simpleitk

_RINGING = 0.1  # How far a resampled map may stray beyond 0..1.


def read_prior(
    prior: Any, reference: Image, seeded: Sequence[int]
) -> tuple[dict[int, Array], tuple[Source | None, ...]]:
    """The maps by class number, and their sources.

    Maps that come without numbers belong, in order, to the `seeded` classes, or else to classes 1, 2, ….
    """
    numbers = None
    if isinstance(prior, Mapping):
        if not all(isinstance(key, Integral) and 0 <= int(key) < 2**32 for key in prior):
            raise InputError(f"The keys of the prior must be class numbers, not {list(prior)!r}.")
        numbers = sorted(int(key) for key in prior)
    values = several(prior) if numbers is None else [prior[number] for number in numbers]
    images = [_open(to_host(value), reference) for value in values]
    count = sum(len(image.channels) for image in images)
    check_memory(8 * count * math.prod(reference.shape), "Resampling the prior", "Crop the image")
    maps = [
        each
        for value, image in zip(values, images, strict=True)
        for each in resample_values(image, reference, name_of(value, "prior"))
    ]
    if not 1 <= len(maps) <= MAX_CLASSES:
        raise InputError(
            f"The prior has {len(maps)} maps. Give one map for each class, from 1 to {MAX_CLASSES} of them."
        )
    numbers = numbers or list(seeded) or list(range(1, len(maps) + 1))
    if len(numbers) != len(maps):
        raise InputError(
            f"The prior has {len(maps)} maps for the classes {numbers}. Give one map for each class, or say "
            "which class each is for: CLASS:FILE on the command line, {class: map} in Python."
        )
    maps = [np.nan_to_num(each.astype(np.float32), copy=False) for each in maps]
    scale = _full_scale(images)
    for each in maps:
        np.clip(each / scale, 0, 1, out=each)
    if not any(each.any() for each in maps):
        raise InputError("The prior is 0 all over the image. Check that it is registered to this scan.")
    return dict(zip(numbers, maps, strict=True)), tuple(image.source for image in images)


def _open(value: Any, reference: Image) -> Image:
    """One map, or several along the last axis. An array may have them along its first."""
    if (source := as_source(value)) is not None:
        return load(source, channel_axis=-1)
    if not isinstance(value, np.ndarray):
        return open_image(value, "The prior", -1 if hasattr(value, "affine") or is_simpleitk(value) else None)
    maps = value.squeeze()
    axis = -1 if maps.shape[:-1] == reference.shape else 0 if maps.shape[1:] == reference.shape else None
    return open_image(maps, "The prior", axis)


def _full_scale(images: Sequence[Image]) -> np.float32:
    """What stands for certainty: 1, or 100 or 255 in atlases that are stored as whole numbers."""
    finite = [each.data if np.isfinite(each.data).all() else np.nan_to_num(each.data) for each in images]
    low, high = min(float(each.min()) for each in finite), max(float(each.max()) for each in finite)
    whole = high > 1 + _RINGING and all(np.array_equal(each, np.rint(each)) for each in finite)
    scale = (100 if high <= 100 else 255) if whole else 1
    if low < -_RINGING or high > scale * (1 + _RINGING) or (whole and high < 50):
        raise InputError(
            f"The prior's values run from {low:.4g} to {high:.4g}. Give probabilities from 0 to 1; "
            "a label image belongs in start."
        )
    return np.float32(scale)
