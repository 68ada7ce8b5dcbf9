"""Edits that are drawn: the brush, the eraser and the cutting loop."""

from dataclasses import dataclass

import numpy as np

from isofront.arrays import box_shape, common_box, within_box
from isofront.edits.footprints import Path, as_path, check_fits, loop_voxels, stroke_voxels
from isofront.edits.target import Edit, EditTarget
from isofront.errors import InputError
from isofront.segmentation import Segmentation


@dataclass(frozen=True)
class Paint(Edit):
    """Give every voxel under a brush stroke wholly to one class.

    Parameters
    ----------
    label : int
        The class, from 1. It may be a new one.
    path : (N, ndim) array_like
        The stroke's points, in voxel indices.
    radius : float
        The brush's radius in mm, or in voxels where the image has no spacing.
    axis : int, optional
        Paint a disc on the first point's slice across this axis. By default the brush is a ball.

    Examples
    --------
    >>> Paint(1, [(40, 52, 17), (44, 52, 17)], radius=2, axis=2).radius
    2.0
    """

    label: int
    path: Path
    radius: float
    axis: int | None = None

    def __post_init__(self) -> None:
        self._check_whole("label", 1)
        _check_stroke(self)

    def apply(self, target: EditTarget) -> Segmentation:
        return _brushed(self, self.label, target)


@dataclass(frozen=True)
class Erase(Edit):
    """Give every voxel under a brush stroke wholly to the background.

    Parameters
    ----------
    path, radius, axis
        As for `Paint`.

    Examples
    --------
    >>> Erase([(40, 52)], radius=3).path
    ((40.0, 52.0),)
    """

    path: Path
    radius: float
    axis: int | None = None

    def __post_init__(self) -> None:
        _check_stroke(self)

    def apply(self, target: EditTarget) -> Segmentation:
        return _brushed(self, target.background or 0, target)


@dataclass(frozen=True)
class Cut(Edit):
    """Remove the part of a class that lies within a drawn loop.

    Parameters
    ----------
    label : int
        The class to cut. The others stay as they are.
    loop : (N, ndim) array_like
        Three or more points on one slice, in voxel indices. The last joins the first.
    axis : int, optional
        The axis across which that slice lies. A 3D image needs it.
    all_slices : bool, optional
        Cut straight through every slice. If False, cut the loop's own slice only.

    Examples
    --------
    >>> Cut(1, [(0, 0, 9), (0, 20, 9), (20, 0, 9)], axis=2).all_slices
    True
    """

    label: int
    loop: Path
    axis: int | None = None
    all_slices: bool = True

    def __post_init__(self) -> None:
        self._check_whole("label", 1)
        object.__setattr__(self, "loop", as_path(self.loop, 3))
        object.__setattr__(self, "all_slices", bool(self.all_slices))
        if self.axis is not None:
            self._check_whole("axis", 0)
        elif len(self.loop[0]) == 3:
            raise InputError("A cut in a 3D image needs the axis across which its loop's slice lies.")

    def apply(self, target: EditTarget) -> Segmentation:
        found = target.found
        check_fits(self.loop, self.axis, target.image.shape)
        box, inside = loop_voxels(self.loop, self.axis, target.image.shape)
        if self.label not in found.class_numbers or not inside.any():
            return found
        if self.all_slices and self.axis is not None:
            box = (*box[: self.axis], slice(0, target.image.shape[self.axis]), *box[self.axis + 1 :])
        cut = box if self.label == found.outside else common_box(box, found.box)
        if 0 in box_shape(cut):
            return found
        return target.shrunk(self.label, cut, ~np.broadcast_to(inside, box_shape(box))[within_box(cut, box)])


def _check_stroke(edit: Paint | Erase) -> None:
    object.__setattr__(edit, "path", as_path(edit.path, 1))
    edit._check_number("radius", 0)
    if edit.axis is not None:
        edit._check_whole("axis", 0)


def _brushed(edit: Paint | Erase, label: int, target: EditTarget) -> Segmentation:
    image = target.image
    check_fits(edit.path, edit.axis, image.shape)
    box, covered = stroke_voxels(edit.path, edit.radius, edit.axis, image.shape, image.spacing)
    if label == target.found.outside:  # Beyond the solved box it is that class already.
        part = common_box(box, target.found.box)
        box, covered = part, covered[within_box(part, box)] if 0 not in box_shape(part) else np.zeros(0, bool)
    return target.painted(label, box, covered) if covered.any() else target.found
