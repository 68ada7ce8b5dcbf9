"""From what a file or an array holds to a well-formed `Image`."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from isofront.arrays import Array
from isofront.errors import InputError
from isofront.image import LPS_TO_RAS, Image
from isofront.io.limits import describe_shape
from isofront.io.units import mm_per_unit, unknown_unit_warnings


def affine_from(axes: Array, origin: Array) -> Array:
    """The 4×4 affine whose columns are the steps along up to three axes, in a space of up to three."""
    affine = np.eye(4)
    affine[:3, : axes.shape[1]] = 0
    affine[: axes.shape[0], : axes.shape[1]] = axes
    affine[: len(origin), 3] = origin
    if axes.shape[1] == 2:
        affine[:3, 2] = _unit_normal(affine)
    return affine


def picture_affine(spacing: Sequence[float]) -> Array:
    """For axes (row, column) or (page, row, column), placed as in ITK, Slicer and ITK-SNAP."""
    return np.asarray(LPS_TO_RAS @ affine_from(np.diag(spacing)[::-1], np.zeros(3)))


def in_units(image: Image, units: Sequence[str]) -> Image:
    """Convert an affine to mm, given the unit of each axis of its world. No unit at all is, by custom, mm.

    ITK takes the numbers of these formats for mm whatever their unit, which `itk_scale` records.
    """
    scales = [mm_per_unit(unit or "mm") or 0.0 for unit in (*units, "", "")[:3]]
    if not all(scales):
        return without_voxel_size(image, unknown_unit_warnings(*units))
    affine = np.diag([*scales, 1.0]) @ image.affine
    return replace(image, affine=affine, itk_scale=tuple(1 / scale for scale in scales))


def without_voxel_size(image: Image, warnings: Sequence[str]) -> Image:
    """For an affine in an unknown unit: its directions are kept, with steps of 1."""
    axes = image.affine[:3, :3]
    affine = affine_from(axes / np.linalg.norm(axes, axis=0), np.zeros(3))
    return replace(
        image, affine=affine, calibrated=False, placed=False, warnings=(*image.warnings, *warnings)
    )


def with_itk_spacing(picture: Image, across: float, down: float) -> Image:
    """Record the pixel size, in mm, that ITK gives a picture. It takes a stack's pages to be 1 mm apart."""
    steps = np.abs(picture.affine[:3, :3]).sum(axis=1)
    return replace(picture, itk_scale=tuple(np.divide((across, down, 1), steps).tolist()))


def lps_geometry(image: Image) -> tuple[Array, Array, Array]:
    """The data, axes and origin as ITK's formats store them. A 2D image outside z = 0 needs a third axis."""
    if len(image.shape) == 2 and image.dropped_axis is None and image.affine[2, [0, 1, 3]].any():
        image = replace(image, dropped_axis=2)
    data, affine = image.as_stored()
    ndim, lps = data.ndim - image.has_channels, LPS_TO_RAS @ affine + 0.0
    return data, lps[:ndim, :ndim], lps[:ndim, 3]


def tidy(image: Image, name: object) -> Image:
    """Check the values and the affine, use native byte order, and turn a volume of one slice into 2D."""
    data, affine = image.data, np.array(image.affine, dtype=float)
    if data.dtype.kind not in "buif":
        remedy = "Take its magnitude" if data.dtype.kind == "c" else "Give an image of numbers"
        raise InputError(f"{name} holds values of type {data.dtype}, not real numbers. {remedy}.")
    if not data.dtype.isnative:
        data = data.astype(data.dtype.newbyteorder("="))
    if affine.shape != (4, 4):
        raise InputError(f"The affine of {name} has shape {affine.shape}. Give a 4 × 4 matrix.")
    image = replace(image, data=data, affine=affine)
    shape = image.shape
    if len(shape) not in (2, 3):
        raise InputError(f"{name} has shape {shape}. Give a 2D or a 3D image.")
    if len(shape) == 3 and 1 in shape:
        flat = 2 - shape[::-1].index(1)
        affine = affine[:, [*(axis for axis in range(3) if axis != flat), flat, 3]]
        image = replace(image, data=data.squeeze(flat), affine=affine, dropped_axis=flat)
    if len(image.shape) == 2 and not _spans_space(affine):
        affine[:3, 2] = _unit_normal(affine)
    if not _spans_space(affine):
        raise InputError(
            f"{name} has no usable geometry: a voxel size is zero or not finite, or two axes are parallel. "
            "Mend its header."
        )
    return image


def resolve_volumes(image: Image, name: object, frame: int | None, channel_axis: int | None) -> Image:
    """Settle what an axis beyond the third means: it is dropped, indexed by `frame`, or holds channels."""
    data, extra = image.data, image.shape[3:]
    if sum(size > 1 for size in extra) > 1:
        raise InputError(f"{name} has shape {describe_shape(data.shape)}. Save one 3D volume of it.")
    count = math.prod(extra)
    if frame is not None and not 0 <= frame < count:
        raise several_volumes(name, (count,), frame)
    if not extra:
        return image
    if count == 1 or frame is not None:
        return replace(image, data=data[(slice(None),) * 3 + tuple((frame or 0) % size for size in extra)])
    if channel_axis is None:
        raise several_volumes(name, (*data.shape[:3], count), None)
    if channel_axis not in (3, -1):
        raise InputError(f"The first three axes of {name} are spatial. Use channel_axis=-1.")
    return replace(image, data=data.reshape(*data.shape[:3], -1), has_channels=True)


def several_volumes(name: object, shape: Sequence[int], frame: int | None) -> InputError:
    """The error for a 4D scan of which no frame, or one that it lacks, was chosen."""
    if frame is not None:
        return InputError(f"{name} has no frame {frame}. Its frames run from 0 to {shape[-1] - 1}.")
    return InputError(
        f"{name} holds {shape[-1]} volumes ({describe_shape(shape)}). Choose one frame with --frame N "
        "(in Python, isofront.load(path, frame=N)), or use them all as channels with --channel-axis -1 "
        "(channel_axis=-1)."
    )


def _spans_space(affine: Array) -> bool:
    axes = affine[:3, :3]
    return bool(
        np.isfinite(affine).all() and abs(np.linalg.det(axes)) > 1e-3 * np.linalg.norm(axes, axis=0).prod()
    )


def _unit_normal(affine: Array) -> Array:
    normal = np.cross(affine[:3, 0], affine[:3, 1])
    return np.asarray(normal / (np.linalg.norm(normal) or 1.0))
