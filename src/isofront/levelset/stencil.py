"""The formulas applied to a voxel of a flat field, for the CPU's kernels and the GPU's alike.

Fields are flat, with each row padded to whole runs of 16 voxels, so run r starts at offset 16·r. One spare
run lies at each end. A row's ends are copied into the padding beside them; along the other axes, a voxel on
the border stands in for its missing neighbour. Offsets are unsigned, which lets the CPU's loops vectorise.
"""

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import Real, formula, spliced
from isofront.backend.scratch import LANES
from isofront.levelset.formulas import curvature_flow, propagation, redistanced, transport

# The bits of a run's entry in `borders`.
FIRST_Z, LAST_Z, FIRST_Y, LAST_Y, FIRST_X, LAST_X, PADDING = (1 << bit for bit in range(7))

Offset = np.uint64
NEXT, RUN = Offset(1), Offset(LANES)


@formula
def reaches(border: int, plane: int, row: int) -> tuple[Real, Real, Real, Real]:
    """How far back and forward the neighbours lie along z, then along y."""
    back_z, on_z = Offset(0 if border & FIRST_Z else plane), Offset(0 if border & LAST_Z else plane)
    return back_z, on_z, Offset(0 if border & FIRST_Y else row), Offset(0 if border & LAST_Y else row)


@spliced
def rate_at(
    phi: Array, i: Real, back_z: Real, on_z: Real, back_y: Real, on_y: Real, rz: Real, ry: Real, rx: Real,
    speed: Array, speed_at: Real, curvature: Array, curvature_at: Real,
) -> Real:  # fmt: skip
    """φ_t without the advection."""
    up, down, north, south = i - back_z, i + on_z, i - back_y, i + on_y
    here, x0, x1 = phi[i], phi[i - NEXT], phi[i + NEXT]
    z0, z1, y0, y1 = phi[up], phi[down], phi[north], phi[south]
    zy = phi[down + on_y] - phi[down - back_y] - phi[up + on_y] + phi[up - back_y]
    zx = phi[down + NEXT] - phi[down - NEXT] - phi[up + NEXT] + phi[up - NEXT]
    yx = phi[south + NEXT] - phi[south - NEXT] - phi[north + NEXT] + phi[north - NEXT]
    rate = curvature[curvature_at] * curvature_flow(here, z0, z1, y0, y1, x0, x1, zy, zx, yx, rz, ry, rx)
    return rate - propagation(speed[speed_at], here, z0, z1, y0, y1, x0, x1, rz, ry, rx)


@spliced
def with_advection(
    phi: Array, i: Real, back_z: Real, on_z: Real, back_y: Real, on_y: Real, rz: Real, ry: Real, rx: Real,
    advection: Array, rate: Real,
) -> Real:  # fmt: skip
    rate -= transport(advection[0, i], phi[i - back_z], phi[i], phi[i + on_z], rz)
    rate -= transport(advection[1, i], phi[i - back_y], phi[i], phi[i + on_y], ry)
    return rate - transport(advection[2, i], phi[i - NEXT], phi[i], phi[i + NEXT], rx)


@formula
def redistanced_at(
    phi: Array, i: Real, back_z: Real, on_z: Real, back_y: Real, on_y: Real, rz: Real, ry: Real, rx: Real,
    least_slope: Real, band: Real,
) -> Real:  # fmt: skip
    z0, z1, y0, y1 = phi[i - back_z], phi[i + on_z], phi[i - back_y], phi[i + on_y]
    return redistanced(phi[i], z0, z1, y0, y1, phi[i - NEXT], phi[i + NEXT], rz, ry, rx, least_slope, band)


@formula
def stirred(before: Real, after: Real, watched: Real, tolerance: Real) -> Real:
    """Whether a change of φ is large enough, and near enough to the front, to keep it awake."""
    return (abs(after - before) > tolerance) & (min(abs(after), abs(before)) < watched)


@formula
def wake_around(
    awake: Array, run: Real, border: int, back_z: Real, on_z: Real, back_y: Real, on_y: Real,
    first_lane: Real, last_lane: Real,
) -> None:  # fmt: skip
    """Wake the runs that a change in `run` reaches: along the row, only past an end lane that changed."""
    left = Offset(first_lane & (border & FIRST_X == 0))
    right = Offset(last_lane & (border & LAST_X == 0))
    for z in range(3):
        in_z = _neighbour(run, z, back_z, on_z)
        for y in range(3):
            in_y = _neighbour(in_z, y, back_y, on_y)
            awake[in_y - left] = True
            awake[in_y] = True
            awake[in_y + right] = True


@formula
def _neighbour(run: Real, which: int, back: Real, on: Real) -> Real:
    """For 0, 1 and 2: the run before along an axis, the run itself, and the run after."""
    return run - back // RUN if which == 0 else run if which == 1 else run + on // RUN
