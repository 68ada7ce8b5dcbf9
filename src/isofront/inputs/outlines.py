"""Slices that are outlined in full, and finding the axes that they lie along."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from isofront.arrays import Array, Spacing, boundary_faces, bounding_box, slice_axis
from isofront.errors import InputError
from isofront.inputs.prompts import Prompts
from isofront.problem import OutlinedSlice

# A stack of slices shows its axis when it is this many times wider than it is deep.
_FLATNESS = 1.5
_FEW_SLICES = 3


@dataclass(frozen=True, eq=False)
class Outlines:
    """A few slices of a 3D image that are outlined in full. The other slices are found from the image.

    On a slice that holds any label, what is not labelled belongs to none of these classes. For objects that
    were outlined on different slices, give one `Outlines` each.

    Parameters
    ----------
    labels : path, array or image
        A label image, in any form that seeds take, or an RTSTRUCT file. Each outline is filled.
    axis : {0, 1, 2}, optional
        The axis of the image's data that the slices are stacked along. By default it is found from the
        labels, and slices along several axes may be mixed.

    Examples
    --------
    >>> import numpy as np
    >>> labels = np.zeros((64, 64, 30), np.uint8)
    >>> labels[20:40, 22:44, [8, 15, 22]] = 1
    >>> prompt = Outlines(labels)
    """

    labels: Any
    axis: int | None = None

    def __post_init__(self) -> None:
        if self.axis is not None and not (isinstance(self.axis, Integral) and -3 <= self.axis < 3):
            raise InputError(f"The axis of outlines must be 0, 1 or 2, not {self.axis!r}.")


def outlined_prompts(labels: Array, axis: int | None, spacing: Spacing, name: str) -> Prompts:
    """The labels as seeds, with the slices that they outline."""
    if labels.ndim == 2:
        raise InputError(
            f"{name} outlines the only slice of a 2D image, which leaves nothing to fill in. "
            "Give it as the start to have it refined, or as seeds."
        )
    box = bounding_box(labels)
    region = np.pad(labels[box] > 0, 1)
    found = _slices_of(region, spacing, name) if axis is None else {int(axis) % 3: _held(region, axis % 3)}
    prompts = Prompts.of(labels)
    outlined = tuple(
        OutlinedSlice(axis, box[axis].start + index - 1, prompts.labels)
        for axis in sorted(found)
        for index in np.flatnonzero(found[axis]).tolist()
    )
    return replace(prompts, outlined=outlined)


def _slices_of(region: Array, spacing: Spacing, name: str) -> dict[int, Array]:
    """By axis, whether each slice is outlined. `region` has an empty rim.

    A slice that stands alone shows its axis, because its voxels have labelled neighbours only within it.
    Slices that touch each other lie along the axis of the lone ones, or else along their flattest.
    """
    thin = [region & ~np.roll(region, 1, axis) & ~np.roll(region, -1, axis) for axis in range(3)]
    found, rest = {}, region.copy()
    for axis in range(3):
        flat = thin[axis] & ~thin[axis - 1] & ~thin[axis - 2]
        if (lone := _areas(flat, axis) > _areas(region, axis) / 2).any():
            found[axis] = lone
            np.moveaxis(rest, axis, 0)[lone] = False
    if rest.any():
        axis = next(iter(found)) if len(found) == 1 else _flattest_axis(rest, spacing, name)
        found[axis] = found.get(axis, False) | _held(rest, axis)
    return found


def _flattest_axis(region: Array, spacing: Spacing, name: str) -> int:
    depths = 2 * np.count_nonzero(region) / np.array(boundary_faces(region))
    possible, acquired = np.flatnonzero(depths < _FLATNESS * depths.min()), slice_axis(spacing)
    if len(possible) == 1:
        return int(possible[0])
    # An object of a few voxels is flat along no axis, and is all but always outlined on the scan's slices.
    if acquired in possible and depths[acquired] <= _FEW_SLICES:
        return acquired
    raise InputError(
        f"{name} is solid, so it does not show which slices were outlined. Leave unlabelled slices between "
        "the outlined ones, or pass Outlines(labels, axis=2). To refine a whole mask, give it as the start."
    )


def _areas(region: Array, axis: int) -> Array:
    return np.asarray(np.count_nonzero(region, axis=tuple(each for each in range(3) if each != axis)))


def _held(region: Array, axis: int) -> Array:
    return _areas(region, axis) > 0
