"""Images that are already in memory: arrays, and isofront, nibabel and SimpleITK images."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from isofront.backend.device import to_host
from isofront.errors import InputError
from isofront.image import LPS_TO_RAS, Image
from isofront.io.formats import module_for
from isofront.io.grids import affine_from, resolve_volumes, tidy
from isofront.io.limits import check_size


def is_simpleitk(value: object) -> bool:
    return hasattr(value, "GetPixelID")


def is_nibabel(value: object) -> bool:
    return hasattr(value, "dataobj") and hasattr(value, "affine")


def as_image(value: Any, name: str, channel_axis: int | None = None) -> Image:
    """Wrap a value as an `Image`, without copying where that can be avoided."""
    if isinstance(value, Image):
        image = replace(value, data=np.asarray(to_host(value.data)))
    elif is_nibabel(value):
        check_size(value.shape, value.get_data_dtype().itemsize, name)
        image = module_for("nifti").from_nibabel(value)
    elif is_simpleitk(value):
        image = _from_simpleitk(value)
    else:
        image = _from_array(to_host(value), name, channel_axis)
    check_size(image.data.shape, 0, name)
    return tidy(resolve_volumes(image, name, None, channel_axis), name)


def with_spacing(image: Image, spacing: float | Sequence[float]) -> Image:
    """Give a voxel size, in the axis order of the data as it was handed in, to an image that has none."""
    axes = len(image.shape) + (image.dropped_axis is not None)
    try:
        steps = np.array(to_host(spacing), dtype=float)
    except (TypeError, ValueError):
        steps = np.array(np.nan)
    if steps.ndim == 0:
        steps = np.full(axes, steps)
    if steps.shape not in {(axes,), (len(image.shape),)} or not np.all(np.isfinite(steps) & (steps > 0)):
        raise InputError(
            f"The spacing must be {axes} positive numbers in mm, one for each axis, not {spacing!r}."
        )
    if image.dropped_axis is not None and len(steps) == 3:
        steps = np.append(np.delete(steps, image.dropped_axis), steps[image.dropped_axis])
    if image.calibrated:
        if np.allclose(steps[: len(image.shape)], image.spacing, rtol=1e-3):
            return image
        raise InputError(
            f"The image has its own spacing, {np.round(image.spacing, 4).tolist()} mm. "
            "Leave spacing out: it is for arrays and pictures that have none."
        )
    scaling = np.diag([*steps, 1.0, 1.0][:4])
    affine = image.affine @ scaling
    stretch = np.abs(affine[:3, :3]).sum(axis=1) / np.abs(image.affine[:3, :3]).sum(axis=1)
    itk_scale = tuple((image.itk_scale / stretch).tolist()) if image.is_picture else image.itk_scale
    return replace(image, affine=affine, calibrated=True, itk_scale=itk_scale)


def _from_simpleitk(image: Any) -> Image:
    """The data is in the order of `GetSize()`, (x, y, z), as it would be if read from a file."""
    import SimpleITK  # Not a dependency, but whoever holds such an image has it.

    ndim = image.GetDimension()
    data = SimpleITK.GetArrayFromImage(image)
    axes = (np.reshape(image.GetDirection(), (ndim, ndim)) * image.GetSpacing())[:3, :3]
    affine = LPS_TO_RAS @ affine_from(axes, np.array(image.GetOrigin()[:3]))
    return Image(np.moveaxis(data, range(ndim), range(ndim)[::-1]), affine, has_channels=data.ndim > ndim)


def _from_array(value: Any, name: str, channel_axis: int | None) -> Image:
    try:
        data = np.asanyarray(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} cannot be read as an array ({error}). Give a path or an array.") from error
    if data.ndim == 0:
        raise InputError(f"{name} is a {type(value).__name__}. Give a path, an array or an image.")
    if np.ma.is_masked(data):
        data = np.ma.filled(data.astype(np.promote_types(data.dtype, np.float32)), np.nan)
    data = np.asarray(data)
    if channel_axis is not None:
        if not isinstance(channel_axis, int | np.integer) or not -data.ndim <= channel_axis < data.ndim:
            raise InputError(f"{name} has {data.ndim} axes, so channel_axis cannot be {channel_axis!r}.")
        data = np.moveaxis(data, channel_axis, -1)
    has_channels = channel_axis is not None
    while data.ndim - has_channels > 3 and 1 in (spatial := data.shape[: data.ndim - has_channels]):
        data = data.squeeze(len(spatial) - 1 - spatial[::-1].index(1))
    return Image(data, has_channels=has_channels, calibrated=False, placed=False)
