"""Microscopy's arrays with named axes, as TIFF and OME-Zarr hold them, in the axis order of an `Image`."""

from collections.abc import Mapping

from isofront.arrays import Array
from isofront.image import Image, Source
from isofront.io.grids import picture_affine
from isofront.io.units import mm_per_unit, unknown_unit_warnings

Steps = Mapping[str, tuple[float, str]]  # For an axis, the distance between its samples and the unit.

NO_PAGE_DISTANCE = "It gives no distance between its pages, so volumes are in voxels. Give the spacing."


def stack_image(data: Array, axes: str, steps: Steps, source: Source) -> Image:
    """Order the axes as (page, row, column), then any frames, then the channels.

    `axes` has a letter for each axis: Z, Y, X, T for time, C for channels, S for the samples of a colour.
    An axis with any other letter is taken for the pages, unless there is a Z.
    """
    single = [index for index, axis in enumerate(axes) if data.shape[index] == 1 and axis not in "YX"]
    data = data.squeeze(tuple(single))
    axes = "".join(axis for index, axis in enumerate(axes) if index not in single)
    others = sorted(
        (axis for axis in axes if axis not in "YXCS"), key=lambda axis: (axis == "T", axis != "Z")
    )
    pages = [axis for axis in others[:1] if axis != "T"]
    frames, channels = others[len(pages) :], [axis for axis in "CS" if axis in axes]
    data = data.transpose([axes.index(axis) for axis in (*pages, "Y", "X", *frames, *channels)])
    if len(channels) == 2:
        data = data.reshape(*data.shape[:-2], -1)
    stated = [steps.get(axis, (0.0, "")) for axis in "ZYX"[1 - len(pages) :]]
    spacing = [step * (mm_per_unit(unit) or 0) for step, unit in stated]
    warnings = unknown_unit_warnings(*(unit for _, unit in stated))
    if not warnings and all(spacing[1:]) and pages and not spacing[0]:
        warnings = (NO_PAGE_DISTANCE,)
    calibrated = all(spacing)
    spacing = spacing if calibrated else [1.0] * len(spacing)
    if frames and not pages:  # Frames lie along the fourth axis, as in a 4D scan of one slice.
        data, spacing = data[None], [1.0, *spacing]
    return Image(
        data,
        picture_affine(spacing),
        has_channels=bool(channels),
        calibrated=calibrated,
        placed=False,
        source=source,
        warnings=warnings,
    )
