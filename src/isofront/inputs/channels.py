"""The image to segment: one or several inputs as the channels of one grid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from isofront.arrays import Array
from isofront.errors import InputError
from isofront.image import Image, Source
from isofront.inputs.label_images import about
from isofront.inputs.placement import resample_values
from isofront.inputs.sources import as_source, name_of, open_image, several
from isofront.io.limits import check_memory, describe_shape
from isofront.io.memory import is_nibabel, is_simpleitk, with_spacing

MAX_CHANNELS = 16


@dataclass(frozen=True, eq=False)
class Channels:
    """All the channels on the first input's grid. `shape` is that input's own spatial shape."""

    image: Image
    shape: tuple[int, ...]
    units: tuple[str, ...]
    sources: tuple[Source | None, ...]
    warnings: tuple[str, ...]


def read_channels(value: Any, spacing: float | Sequence[float] | None, channel_axis: int | None) -> Channels:
    values = several(value)
    if not values:
        raise InputError("The list of images is empty. Give at least one.")
    roles = ["image", *(f"image {number}" for number in range(2, len(values) + 1))]
    images = [
        open_image(each, name_of(each, role), channel_axis) for each, role in zip(values, roles, strict=True)
    ]
    if channel_axis is not None and not any(image.has_channels for image in images):
        images[0] = _slices_as_channels(images[0], channel_axis)
    first = images[0] if spacing is None else with_spacing(images[0], spacing)
    if min(first.shape) < 2:
        raise InputError(
            f"{name_of(values[0], 'image')} is a single line of voxels ({describe_shape(first.shape)}). "
            "Give a 2D or a 3D image."
        )
    units = tuple(image.unit for image in images for _ in image.channels)
    if len(units) > MAX_CHANNELS:
        raise InputError(
            f"There are {len(units)} channels, and the limit is {MAX_CHANNELS}. "
            "Check channel_axis, or choose fewer."
        )
    warnings = [
        each for image, role in zip(images, roles, strict=True) for each in about(role, image.warnings)
    ]
    if _looks_like_colour(first):
        warnings.append(
            "The array was taken as a 3D image. If its last axis holds colours, pass channel_axis=-1."
        )
    if len(images) > 1:
        check_memory(8 * len(units) * first.channels[0].size, "Joining the channels", "Crop the first image")
        channels = list(first.channels)
        for each, image, role in list(zip(values, images, roles, strict=True))[1:]:
            channels += resample_values(image, first, name_of(each, role))
        first = replace(first, data=_joined(channels), has_channels=True)
    return Channels(
        replace(first, data=_computable(first.data)),
        _own_shape(values[0], first, channel_axis),
        units,
        tuple(image.source for image in images),
        tuple(warnings),
    )


def _slices_as_channels(image: Image, axis: int) -> Image:
    """A colour picture that was saved as a volume of a few slices."""
    if len(image.shape) != 3 or not -3 <= axis < 3 or image.shape[axis] > 4:
        return image
    columns = [*(each for each in range(3) if each != axis % 3), axis % 3, 3]
    return replace(
        image, data=np.moveaxis(image.data, axis, -1), affine=image.affine[:, columns], has_channels=True
    )


def _joined(channels: Sequence[Array]) -> Array:
    """Each channel stays contiguous, in the layout of the first."""
    shape, dtype = channels[0].shape, np.result_type(*channels)
    if np.isfortran(channels[0]):
        joined = np.empty((*shape, len(channels)), dtype, order="F")
    else:
        joined = np.moveaxis(np.empty((len(channels), *shape), dtype), 0, -1)
    return np.stack(channels, axis=-1, out=joined)


def _looks_like_colour(image: Image) -> bool:
    bare = not (image.calibrated or image.has_channels or image.source)
    return bare and len(image.shape) == 3 and image.shape[-1] in (3, 4) and min(image.shape[:2]) > 16


def _computable(data: Array) -> Array:
    """Numba has no half or extended precision, and booleans cannot be subtracted."""
    if data.dtype == bool:
        return data.view(np.uint8)
    if data.dtype.kind == "f" and data.dtype not in (np.float32, np.float64):
        with np.errstate(over="ignore"):  # What overflows is infinite, and is left out as such.
            return data.astype(np.float32 if data.dtype.itemsize < 4 else np.float64)
    return data


def _own_shape(value: Any, image: Image, channel_axis: int | None) -> tuple[int, ...]:
    """The spatial shape as it was handed in, axes of length 1 included."""
    if as_source(value) is not None:
        return image.shape
    shape = value.GetSize() if is_simpleitk(value) else np.shape(value)
    if channel_axis is not None and not (
        is_simpleitk(value) or is_nibabel(value) or isinstance(value, Image)
    ):
        shape = tuple(np.delete(shape, channel_axis))
    elif np.prod(shape) != np.prod(image.shape):
        shape = shape[:3] if len(shape) > 3 else image.shape
    return tuple(int(size) for size in shape)
