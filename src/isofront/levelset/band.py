"""The narrow band on the CPU: runs of 16 voxels that sleep until they or a neighbour change.

Fields are flat, with each row padded to whole runs, so run r starts at offset 16·r. One spare run lies at
each end. A row's ends are copied into the padding beside them; along the other axes, a voxel on the border
stands in for its missing neighbour. Offsets are unsigned, which lets the loops vectorise.
"""

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import Real, formula, kernel
from isofront.backend.scratch import LANES, lanes
from isofront.levelset.formulas import ZERO, bending, propagation, redistanced, transport

# The bits of a run's entry in `borders`.
FIRST_Z, LAST_Z, FIRST_Y, LAST_Y, FIRST_X, LAST_X, PADDING = (1 << bit for bit in range(7))

Offset = np.uint64
NEXT, RUN = Offset(1), Offset(LANES)


@formula
def _reach(border: int, first: int, last: int, stride: int) -> tuple[Real, Real]:
    """How far back and forward the neighbours lie along one axis."""
    return Offset(0 if border & first else stride), Offset(0 if border & last else stride)


@formula
def _with_bit(bits: Real, lane: Real, flag: Real) -> Real:
    return np.uint32(bits | np.uint32(np.uint32(flag) << np.uint32(lane)))


@formula
def _store(field: Array, at: Real, values: Array, border: int, last_lanes: int) -> None:
    if border & LAST_X:
        for lane in range(Offset(last_lanes)):
            field[at + lane] = values[lane]
        field[at + Offset(last_lanes)] = values[Offset(last_lanes - 1)]
    else:
        for lane in range(RUN):
            field[at + lane] = values[lane]
    if border & FIRST_X:
        field[at - NEXT] = values[0]


@kernel
def move(
    first: int, stop: int, runs: Array, borders: Array, grid: tuple[int, int, int], reciprocals: Array,
    phi: Array, moved: Array, speed: Array, curvature: Array, advection: Array | None, dt: Real,
) -> None:  # fmt: skip
    """One Euler step from `phi` into `moved`. A field that is one run long is a constant."""
    plane, row, last_lanes = grid
    rz, ry, rx = reciprocals[0], reciprocals[1], reciprocals[2]
    out = lanes()
    for index in range(first, stop):
        at, border = Offset(runs[index]) * RUN, borders[runs[index]]
        back_z, on_z = _reach(border, FIRST_Z, LAST_Z, plane)
        back_y, on_y = _reach(border, FIRST_Y, LAST_Y, row)
        speed_at = at if speed.size > LANES else Offset(0)
        curvature_at = at if curvature.size > LANES else Offset(0)
        for lane in range(RUN):
            i = at + lane
            up, down, north, south = i - back_z, i + on_z, i - back_y, i + on_y
            here, x0, x1 = phi[i], phi[i - NEXT], phi[i + NEXT]
            z0, z1, y0, y1 = phi[up], phi[down], phi[north], phi[south]
            zy = phi[down + on_y] - phi[down - back_y] - phi[up + on_y] + phi[up - back_y]
            zx = phi[down + NEXT] - phi[down - NEXT] - phi[up + NEXT] + phi[up - NEXT]
            yx = phi[south + NEXT] - phi[south - NEXT] - phi[north + NEXT] + phi[north - NEXT]
            rate = curvature[curvature_at + lane] * bending(
                here, z0, z1, y0, y1, x0, x1, zy, zx, yx, rz, ry, rx
            )
            rate -= propagation(speed[speed_at + lane], here, z0, z1, y0, y1, x0, x1, rz, ry, rx)
            if advection is not None:
                rate -= transport(advection[0, i], z0, here, z1, rz)
                rate -= transport(advection[1, i], y0, here, y1, ry)
                rate -= transport(advection[2, i], x0, here, x1, rx)
            out[lane] = here + dt * rate
        _store(moved, at, out, border, last_lanes)


@kernel
def redistance(
    first: int, stop: int, runs: Array, borders: Array, grid: tuple[int, int, int], reciprocals: Array,
    moved: Array, phi: Array, awake: Array, crossed: Array, advanced: Array,
    least_slope: Real, band: Real, watched: Real, tolerance: Real,
) -> None:  # fmt: skip
    """Redistance `moved` into `phi`, and wake the runs around each change within `watched` of the front.

    `crossed` has a bit for each voxel that has changed side. Setting a new one sets `advanced[0]`.
    """
    plane, row, last_lanes = grid
    rz, ry, rx = reciprocals[0], reciprocals[1], reciprocals[2]
    out = lanes()
    for index in range(first, stop):
        run, border = Offset(runs[index]), borders[runs[index]]
        at = run * RUN
        back_z, on_z = _reach(border, FIRST_Z, LAST_Z, plane)
        back_y, on_y = _reach(border, FIRST_Y, LAST_Y, row)
        changed = flipped = np.uint32(0)
        for lane in range(RUN):
            i = at + lane
            z0, z1, y0, y1 = moved[i - back_z], moved[i + on_z], moved[i - back_y], moved[i + on_y]
            new = redistanced(
                moved[i], z0, z1, y0, y1, moved[i - NEXT], moved[i + NEXT], rz, ry, rx, least_slope, band
            )
            differs = (abs(new - phi[i]) > tolerance) & (min(abs(new), abs(phi[i])) < watched)
            changed = _with_bit(changed, lane, differs)
            flipped = _with_bit(flipped, lane, (new < ZERO) != (phi[i] < ZERO))
            out[lane] = new
        _store(phi, at, out, border, last_lanes)
        real_lanes = (1 << (last_lanes if border & LAST_X else LANES)) - 1
        changed, flipped = np.uint32(changed & real_lanes), np.uint32(flipped & real_lanes)
        if flipped & ~crossed[run]:
            crossed[run] |= flipped
            advanced[0] = True
        if changed:
            left = Offset((changed & 1 != 0) & (border & FIRST_X == 0))
            right = Offset((changed >> (LANES - 1) != 0) & (border & LAST_X == 0))
            for in_z in (run - back_z // RUN, run, run + on_z // RUN):
                for in_y in (in_z - back_y // RUN, in_z, in_z + on_y // RUN):
                    awake[in_y - left] = awake[in_y] = awake[in_y + right] = 1


@kernel
def collect(awake: Array, words: Array, first: int, stop: int, runs: Array) -> int:
    """List the awake runs among `first` to `stop`, and clear them. `words` views `awake` 8 runs at a time."""
    count = 0
    for word in range(Offset(first // 8), Offset((stop + 7) // 8)):
        if words[word]:
            for byte in range(Offset(8)):
                run = word * Offset(8) + byte
                runs[Offset(count)] = run
                count += awake[run]
            words[word] = 0
    return count


@kernel
def wake_near_front(first: int, stop: int, phi: Array, borders: Array, awake: Array, band: Real) -> None:
    for run in range(Offset(first), Offset(stop)):
        nearest = band
        for lane in range(RUN):
            nearest = min(nearest, abs(phi[run * RUN + lane]))
        awake[run] = (nearest < band) & (borders[run] & PADDING == 0)
