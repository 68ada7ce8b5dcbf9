"""Array types, and boxes within arrays."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Box: TypeAlias = tuple[slice, ...]
Spacing: TypeAlias = tuple[float, ...]


def whole_box(shape: Sequence[int]) -> Box:
    return tuple(slice(0, size) for size in shape)


def box_shape(box: Box) -> tuple[int, ...]:
    return tuple(side.stop - side.start for side in box)


def bounding_box(region: Array) -> Box:
    """The smallest box that holds every non-zero voxel. There must be one."""
    if region.ndim > 1 and region.flags.f_contiguous and not region.flags.c_contiguous:
        return bounding_box(region.T)[::-1]
    box = []
    for axis in range(region.ndim):
        filled = np.flatnonzero(region.any(axis=tuple(a for a in range(region.ndim) if a != axis)))
        box.append(slice(int(filled[0]), int(filled[-1]) + 1))
        region = region[(slice(None),) * axis + (box[-1],)]
    return tuple(box)


def padded_box(box: Box, margins: Sequence[int], shape: Sequence[int]) -> Box:
    """The box grown by a margin in voxels along each axis, as far as the shape allows."""
    return tuple(
        slice(max(side.start - margin, 0), min(side.stop + margin, size))
        for side, margin, size in zip(box, margins, shape, strict=True)
    )
