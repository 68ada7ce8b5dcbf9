"""What the models use of the solver: a front on either device."""

import numpy as np

from isofront.arrays import Array, Spacing
from isofront.backend.device import is_cupy
from isofront.levelset.cpu_front import Front, band_width

__all__ = ["Front", "band_width", "front_from", "keep_sides"]


def front_from(start: Array, spacing: Spacing, *, whole_band: bool = True) -> Front:
    """A `Front` for the device that the start is on."""
    if is_cupy(start):
        from isofront.levelset.cuda_front import CudaFront

        return CudaFront(start, spacing, whole_band=whole_band)
    return Front(start, spacing, whole_band=whole_band)


def keep_sides(phi: Array, at: tuple[Array, ...], inside: Array, spacing: Spacing) -> None:
    """Put these voxels clearly inside the front where `inside` says so, and the rest clearly outside."""
    sign = np.where(inside, -1, 1)
    phi[at] = sign * np.maximum(sign * phi[at], min(spacing) / 4)
