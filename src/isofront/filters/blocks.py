"""Smooth fields held on a coarse grid, where wide convolutions are cheap."""

from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array, Spacing
from isofront.backend.device import to_device_of
from isofront.backend.threads import in_slabs
from isofront.filters.smoothing import gaussian


def rises(field: Array, axis: int) -> Array:
    """From each value to the next along an axis, and 0 from the last."""
    return np.diff(field, axis=axis, append=field.take([-1], axis))


@dataclass(frozen=True)
class Blocks:
    """A Gaussian window of `sigma` mm over an image, applied to blocks that are a little smaller."""

    shape: tuple[int, ...]
    spacing: Spacing
    sigma: float
    blocks_a_sigma: float = 1.5

    @property
    def sides(self) -> list[int]:
        """A block's size in voxels."""
        return [max(int(self.sigma / (self.blocks_a_sigma * step)), 1) for step in self.spacing]

    def sums(self, field: Array) -> Array:
        """The sum over each block."""
        for axis, side in enumerate(self.sides):
            planes = np.moveaxis(field, axis, 0)
            total = planes[::side].astype(np.float32)
            for offset in range(1, side):
                more = planes[offset::side]
                total[: len(more)] += more
            field = np.moveaxis(total, 0, axis)
        return field

    def smoothed(self, coarse: Array) -> Array:
        """The convolution with the window, taking the field as 0 beyond the image."""
        widths = [self.sigma / (side * step) for side, step in zip(self.sides, self.spacing, strict=True)]
        return gaussian(np.pad(coarse, 1), widths, (1.0,) * coarse.ndim)[(slice(1, -1),) * coarse.ndim]

    def expanded(self, coarse: Array) -> Array:
        """Linear interpolation back to the image's grid."""
        for axis, side in reversed(list(enumerate(self.sides))):
            places = np.clip((np.arange(self.shape[axis]) + 0.5) / side - 0.5, 0, coarse.shape[axis] - 1)
            coarse = _interpolated(coarse, places, axis)
        return coarse


def _interpolated(coarse: Array, places: Array, axis: int) -> Array:
    def blend(out: Array, before: Array, share: Array) -> None:
        np.multiply(rise.take(before, axis), share.reshape(-1, *[1] * (out.ndim - axis - 1)), out=out)
        out += coarse.take(before, axis)

    rise, shape = rises(coarse, axis), (*coarse.shape[:axis], len(places), *coarse.shape[axis + 1 :])
    out = np.empty(shape, coarse.dtype, like=coarse)
    terms = out, to_device_of(out, places.astype(int)), to_device_of(out, (places % 1).astype(np.float32))
    if axis:
        blend(*terms)
    else:  # This pass comes last, and alone has the image's size.
        in_slabs(blend, *terms)
    return out
