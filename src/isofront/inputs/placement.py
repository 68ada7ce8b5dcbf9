"""Bringing an image or labels onto another image's grid."""

from dataclasses import replace
from itertools import product

import numpy as np

from isofront.arrays import Array, Roi, bounding_box, box_shape, numbers_in
from isofront.errors import InputError
from isofront.image import Image
from isofront.inputs.sampling import linear, nearest
from isofront.io.formats import module_for
from isofront.io.limits import describe_shape

_SAME_PLACE = 0.01  # In voxels: more than the rounding in any header, and less than any real shift.
_MOST_MISFIT = np.log(8)  # Slicer's segmentations may be several times finer or coarser than their image.
_MOSTLY = 0.75


def resample_values(image: Image, reference: Image, name: str) -> list[Array]:
    """Each channel of `image` on the grid of `reference`: linear, and NaN beyond the image's field."""
    image, to_image = _aligned(image, reference, name)
    if to_image is None:
        return list(image.channels)
    shape = _shape_3d(reference.shape)
    covered = nearest(np.ones(_shape_3d(image.shape), np.uint8), to_image, shape).view(bool)
    if not covered.any():
        raise _elsewhere(image, reference, name)
    channels = [linear(_in_3d(channel), to_image, shape) for channel in image.channels]
    if not covered.all():
        for channel in channels:
            np.copyto(channel, np.nan, where=~covered)
    return [channel.reshape(reference.shape) for channel in channels]


def resample_labels(labels: Image, reference: Image, name: str, *, strokes: bool) -> tuple[Array, float]:
    """The labels on the grid of `reference`, and the share of them that lay beyond its field.

    Each voxel takes the label at its centre. Thin strokes can slip between the centres of coarser voxels,
    so `strokes`, and any label that would be lost, also mark the voxels that they pass through.
    """
    labels, to_labels = _aligned(labels, reference, name)
    if to_labels is None:
        return labels.data, 0.0
    moved = np.zeros(
        _shape_3d(reference.shape), labels.data.dtype, "F" if np.isfortran(reference.data) else "C"
    )
    if not labels.data.any():
        return moved.reshape(reference.shape), 0.0
    box = bounding_box(_in_3d(labels.data))
    cropped = _in_3d(labels.data)[box]
    to_cropped = _shift([-side.start for side in box]) @ to_labels
    to_reference = np.linalg.inv(to_cropped)
    target = _footprint(cropped.shape, to_reference, moved.shape)
    if min(box_shape(target)) > 0:
        moved[target] = nearest(
            cropped, to_cropped @ _shift([side.start for side in target]), box_shape(target)
        )
    if np.array_equal(to_cropped, np.rint(to_cropped)) and np.abs(to_cropped[:3, :3]).sum() == 3:
        beyond = int(
            np.count_nonzero(cropped) - np.count_nonzero(moved[target])
        )  # The same voxels, reordered.
    else:
        beyond = _push(cropped, to_reference, moved, [] if strokes else numbers_in(moved[target]))
    if not moved[target].any():
        raise _elsewhere(labels, reference, name)
    return moved.reshape(reference.shape), beyond / int(np.count_nonzero(cropped))


def from_itk_points(positions: Array, reference: Image) -> Array:
    """Points that were placed in an ITK-based tool, as (n, 3) RAS mm in the world of `reference`.

    ITK may have read the image at another scale. If the points lie in the image at both scales, the one at
    which they fill more of it is taken.
    """
    options = [np.asarray(positions, float), np.divide(positions, reference.itk_scale)]
    to_index = np.linalg.inv(reference.affine)[: len(reference.shape)]
    shares = [(each @ to_index[:, :3].T + to_index[:, 3] + 0.5) / reference.shape for each in options]
    reach = [each.sum() if np.all((each >= 0) & (each <= 1)) else -1 for each in shares]
    return options[int(np.argmax(reach))]


def _aligned(image: Image, reference: Image, name: str) -> tuple[Image, Array | None]:
    """The image, and the matrix from an index of `reference` to one of it: None where the grids are one."""
    if not (image.placed and reference.placed) and (matched := _by_index(image, reference, name)):
        return matched, None
    matrix = _to_index(image, reference)
    corners = _corners(_shape_3d(reference.shape))
    if len(reference.shape) == 2:
        corners[2] = 0
    if image.shape == reference.shape and np.abs(matrix @ corners - corners).max() < _SAME_PLACE:
        return image, None
    if np.abs((matrix - np.rint(matrix)) @ corners).max() < _SAME_PLACE and np.linalg.det(np.rint(matrix)):
        matrix = np.rint(matrix)
    if image.shape == reference.shape and _is_blank(image.affine):
        covered = box_shape(_footprint(_shape_3d(reference.shape), matrix, _shape_3d(image.shape)))
        if abs(abs(np.linalg.det(matrix)) - 1) > 1e-3 or covered != _shape_3d(image.shape):
            raise InputError(
                f"{name} has the image's shape but a blank geometry (1 mm voxels at the origin), which puts "
                "it somewhere else. Save it with the image's affine, or pass it as an array."
            )
    return image, matrix


def _to_index(image: Image, reference: Image) -> Array:
    """Labels that were drawn in an ITK-based tool lie on the grid that ITK gave the scan."""
    matrix = _by_sform_or_qform(image, reference)
    by_itk = np.linalg.solve(_itk_affine(image), _itk_affine(reference))
    misfit = _size_misfit(by_itk, reference)
    if misfit < min(_size_misfit(matrix, reference) - 1e-6, _MOST_MISFIT) and _lies_in(
        image, by_itk, reference
    ):
        matrix = by_itk
    if _runs_down(reference) and not reference.calibrated and _size_misfit(matrix, reference) > 1e-3:
        # A picture has no pixel size, so its labels may have any, such as one that was typed into Slicer.
        as_pixels = matrix.copy()
        as_pixels[:3, :3] /= np.linalg.norm(matrix[:3, :3], axis=0)
        if np.allclose(as_pixels, np.rint(as_pixels), atol=_SAME_PLACE) and _lies_in(
            image, as_pixels, reference
        ):
            return as_pixels
    return matrix


def _itk_affine(image: Image) -> Array:
    return np.asarray(np.diag([*image.itk_scale, 1.0]) @ image.affine)


def _size_misfit(matrix: Array, reference: Image) -> float:
    """The log of the ratio between the two grids' voxel sizes, along the axis where they differ most."""
    return float(np.abs(np.log(np.linalg.norm(matrix[:3, : len(reference.shape)], axis=0))).max())


def _lies_in(image: Image, matrix: Array, reference: Image) -> bool:
    """Whether most of the image's field, along each axis, is within that of `reference`."""
    shape = _shape_3d(image.shape)
    covered = box_shape(_footprint(_shape_3d(reference.shape), matrix, shape))
    return bool(np.all(np.divide(covered, shape) > _MOSTLY))


def _by_sform_or_qform(image: Image, reference: Image) -> Array:
    """Where a scan's qform and sform differ, ITK may follow the qform: so follow the grid that fits."""
    matrix = np.linalg.solve(image.affine, reference.affine)
    if (
        reference.nifti_header is None
        or (move := module_for("nifti").to_qform_space(reference.nifti_header)) is None
    ):
        return matrix
    by_qform = np.linalg.solve(image.affine, move @ reference.affine)
    if image.shape == reference.shape and np.allclose(by_qform, np.eye(4), atol=1e-3):
        return by_qform
    on_grid = [np.allclose(each, np.rint(each), atol=1e-3) for each in (matrix, by_qform)]
    return by_qform if on_grid == [False, True] else matrix


def _by_index(image: Image, reference: Image, name: str) -> Image | None:
    """Match an image of unknown position voxel for voxel. None where it has to go through world space."""
    # A scan's first axis runs along a row, and a picture's down a column.
    crosswise = (_runs_down(image) and reference.placed) or (_runs_down(reference) and image.placed)
    if crosswise and image.shape[::-1] == reference.shape:
        spatial = range(len(image.shape))
        return replace(image, data=np.moveaxis(image.data, spatial, spatial[::-1]))
    if image.shape == reference.shape:
        return image
    if _runs_down(reference) and image.placed:
        return None
    remedy = "It has no position of its own, or the image has none, so their shapes must be equal."
    if image.shape[::-1] == reference.shape:
        remedy = "Its axes are in the opposite order: transpose it."
    elif image.shape == reference.shape[:-1]:
        remedy = "If the image's last axis holds colours, pass channel_axis=-1."
    raise InputError(
        f"{name} has shape {describe_shape(image.shape)}, and the image {describe_shape(reference.shape)}. "
        f"{remedy}"
    )


def _runs_down(image: Image) -> bool:
    """Whether the axes are those of a picture, as they are in DICOM that has no position."""
    return image.is_picture or (
        not image.placed and image.source is not None and image.source.format == "dicom"
    )


def _push(cropped: Array, matrix: Array, onto: Array, skip: list[int]) -> int:
    """Label each free voxel that holds a labelled voxel's centre. Count those that fall beyond the field."""
    beyond, kept, places = 0, set(), {}
    for plane, labels in enumerate(cropped):
        at = np.nonzero(labels)
        index = np.floor(matrix[:3, 1:3] @ at + (matrix[:3, [0, 3]] @ [plane, 1])[:, None] + 0.5).astype(
            np.intp
        )
        inside = np.all((index >= 0) & (index < np.array(onto.shape)[:, None]), axis=0)
        beyond += int(np.count_nonzero(~inside))
        values = labels[at]
        wanted = inside & ~np.isin(values, skip)
        index, values = index[:, wanted], values[wanted]
        voxels = tuple(index)
        onto[voxels] = np.where(onto[voxels] == 0, values, onto[voxels])
        kept |= set(np.unique(values[onto[voxels] == values]).tolist())
        for value, first in zip(*np.unique(values, return_index=True), strict=True):
            places[int(value)] = tuple(index[:, first])
    for value in places.keys() - kept:
        onto[places[value]] = value
    return beyond


def _footprint(shape: tuple[int, ...], matrix: Array, within: tuple[int, ...]) -> Roi:
    """The voxels of another grid that a field touches. The box may be empty."""
    corners = (matrix @ _corners(shape))[:3]
    low = np.clip(np.floor(corners.min(axis=1) + 0.5 + _SAME_PLACE), 0, within).astype(int)
    high = np.clip(np.ceil(corners.max(axis=1) + 0.5 - _SAME_PLACE), low, within).astype(int)
    return tuple(slice(int(start), int(stop)) for start, stop in zip(low, high, strict=True))


def _elsewhere(image: Image, reference: Image, name: str) -> InputError:
    centres = [(each.affine @ _corners(_shape_3d(each.shape))).mean(axis=1) for each in (image, reference)]
    return InputError(
        f"{name} lies outside the image: the centres of their fields are "
        f"{np.linalg.norm(np.subtract(*centres)):.0f} "
        "mm apart. Check that it belongs to this scan, or register it to the scan first."
    )


def _is_blank(affine: Array) -> bool:
    return np.array_equal(np.abs(affine), np.eye(4))


def _corners(shape: tuple[int, ...]) -> Array:
    return np.array([(*corner, 1) for corner in product(*((-0.5, size - 0.5) for size in shape))]).T


def _shift(offset: list[int]) -> Array:
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


def _shape_3d(shape: tuple[int, ...]) -> tuple[int, ...]:
    return (*shape, 1)[:3]


def _in_3d(array: Array) -> Array:
    return array.reshape(_shape_3d(array.shape))
