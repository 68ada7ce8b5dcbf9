"""Correcting the bias field on its own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from isofront.arrays import Array, Spacing, bounding_box, whole_box
from isofront.backend.threads import map_on_threads, serial_blas
from isofront.filters.intensity import scale
from isofront.image import Image
from isofront.inputs.prepare import prepare
from isofront.io import save_image
from isofront.mixture.bias_search import find_bias
from isofront.problem import Problem


@dataclass(frozen=True, eq=False, repr=False)
class BiasCorrection:
    """An image without its bias field.

    Attributes
    ----------
    corrected : ndarray of float32
        Of the image's shape, any channels last. Where no field was found, it has the image's own values.
    bias : ndarray of float32
        The gain, of the same shape, with a geometric mean of about 1 over the tissues.
    found : bool
        Whether any channel has a field.
    image : Image
        The input, which gives both arrays their place in the world.
    warnings : tuple of str
        Sentences that say what may be wrong with the input.
    """

    corrected: Array
    bias: Array
    found: bool
    image: Image
    warnings: tuple[str, ...]

    def save(self, corrected: str | PathLike[str], bias: str | PathLike[str] | None = None) -> None:
        """Write the corrected image, and the field if asked, in the formats that the suffixes name."""

        def write(job: tuple[Array, str | PathLike[str] | None]) -> None:
            if (path := job[1]) is not None:
                image = replace(self.image, data=job[0].reshape(self.image.data.shape))
                save_image(image, Path(path).expanduser())

        map_on_threads(write, [(self.corrected, corrected), (self.bias, bias)])


def correct_bias(
    image: Any,
    mask: Any = None,
    *,
    spacing: float | Sequence[float] | None = None,
    channel_axis: int | None = None,
) -> BiasCorrection:
    """Find the smooth gain that an image's tissues share, and divide it out.

    It needs no classes. `segment` does the same by itself, so use this where other tools need the image.

    Parameters
    ----------
    image : path, array or image
        A 2D or 3D image, in any form that `segment` takes. Each channel gets a field of its own.
    mask : path, array or image, optional
        The voxels to fit the field to, such as the brain. The whole image is corrected.
    spacing : float or sequence of float, optional
        The voxel's size in mm, for an array or a picture.
    channel_axis : int, optional
        The axis of an array that holds its channels.

    Returns
    -------
    BiasCorrection
        The corrected image and the field.

    Examples
    --------
    >>> from isofront import phantoms
    >>> head = phantoms.brain(3.0, shading=0.4)
    >>> result = correct_bias(head.image, head.mask)
    >>> white = result.corrected[head.fractions[3] == 1]
    >>> bool(result.found and white.std() < 0.035 * white.mean())
    True
    """
    prepared = prepare(image, mask=mask, spacing=spacing, channel_axis=channel_axis)
    image, problem = prepared.image, prepared.problem
    with serial_blas():
        parts = [_corrected(channel, problem.mask, problem.spacing) for channel in image.channels]
    correcteds, gains, found = zip(*parts, strict=True)
    shape = (*prepared.shape, *image.data.shape[len(image.shape) :])
    corrected, bias = (
        np.stack(each, axis=-1) if image.has_channels else each[0] for each in (correcteds, gains)
    )
    return BiasCorrection(corrected.reshape(shape), bias.reshape(shape), any(found), image, prepared.warnings)


def _corrected(channel: Array, mask: Array | None, spacing: Spacing) -> tuple[Array, Array, bool]:
    """The corrected channel, its gain, and whether there is a field."""
    if np.isfortran(channel):  # Every step is several times quicker along the memory.
        corrected, gain, found = _corrected(channel.T, None if mask is None else mask.T, spacing[::-1])
        return corrected.T, gain.T, found
    box = whole_box(channel.shape) if mask is None else bounding_box(mask)
    inside = None if mask is None else np.ascontiguousarray(mask[box])
    scaled = scale(Problem((channel[box],), spacing, inside))
    (values,), (low,), (high,) = scaled.values, scaled.lows, scaled.highs
    bias = find_bias(values, inside, spacing, -low / (high - low))
    if bias is None:
        return channel.astype(np.float32), np.ones(channel.shape, np.float32), False
    # Beyond the box the field keeps its value at the box's side, so that no step shows.
    margins = [
        ((side.start, size - side.stop), (0, 0)) for side, size in zip(box, channel.shape, strict=True)
    ]
    bases = tuple(np.pad(basis, margin, "edge") for basis, margin in zip(bias.bases, margins, strict=True))
    gain, zero = replace(bias, bases=bases).gain(values), np.float32(bias.zero_in(low, high))
    corrected = np.subtract(channel, zero, dtype=np.float32)
    corrected /= gain
    corrected += zero
    return corrected, gain, True
