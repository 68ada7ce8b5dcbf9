"""The narrow band on the CPU: runs of 16 voxels that sleep until they or a neighbour change."""

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import Real, formula, kernel
from isofront.backend.scratch import LANES, lanes, prefetch, store_lanes
from isofront.levelset.formulas import ZERO
from isofront.levelset.stencil import (
    FIRST_X,
    LAST_X,
    NEXT,
    RUN,
    Offset,
    rate_at,
    reaches,
    redistanced_at,
    stirred,
    wake_around,
    with_advection,
)

_AHEAD = 8  # In runs. They lie too unevenly for the CPU to foresee them.


@formula
def _with_bit(bits: Real, lane: Real, flag: Real) -> Real:
    return np.uint32(bits | np.uint32(np.uint32(flag) << np.uint32(lane)))


@formula
def _store(field: Array, at: Real, values: Array, border: int, last_lanes: int) -> None:
    store_lanes(field, at, values, last_lanes if border & LAST_X else LANES)
    if border & LAST_X:
        field[at + Offset(last_lanes)] = values[Offset(last_lanes - 1)]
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
        back_z, on_z, back_y, on_y = reaches(border, plane, row)
        speed_at = at if speed.size > LANES else Offset(0)
        curvature_at = at if curvature.size > LANES else Offset(0)
        coming = Offset(runs[min(index + _AHEAD, stop - 1)]) * RUN
        prefetch(phi, coming + on_z + Offset(row))
        prefetch(speed, coming if speed.size > LANES else Offset(0))
        prefetch(moved, coming)
        for lane in range(RUN):
            i = at + lane
            rate = rate_at(
                phi, i, back_z, on_z, back_y, on_y, rz, ry, rx,
                speed, speed_at + lane, curvature, curvature_at + lane,
            )  # fmt: skip
            if advection is not None:
                rate = with_advection(phi, i, back_z, on_z, back_y, on_y, rz, ry, rx, advection, rate)
            out[lane] = phi[i] + dt * rate
        _store(moved, at, out, border, last_lanes)


@kernel
def redistance(
    first: int, stop: int, runs: Array, borders: Array, grid: tuple[int, int, int], reciprocals: Array,
    moved: Array, phi: Array, awake: Array, crossed: Array, changes: Array, advanced: Array,
    least_slope: Real, band: Real, watched: Real, tolerance: Real,
) -> None:  # fmt: skip
    """Redistance `moved` into `phi`, and wake the runs around each change within `watched` of the front.

    `crossed` has a bit for each voxel that has changed side. Setting a new one sets `advanced[0]`.
    `changes` is scratch.
    """
    plane, row, last_lanes = grid
    rz, ry, rx = reciprocals[0], reciprocals[1], reciprocals[2]
    out, firsts = lanes(), np.uint32(0)
    for index in range(first, stop):
        run, border = Offset(runs[index]), borders[runs[index]]
        at = run * RUN
        back_z, on_z, back_y, on_y = reaches(border, plane, row)
        coming = Offset(runs[min(index + _AHEAD, stop - 1)]) * RUN
        prefetch(moved, coming + on_z)
        prefetch(phi, coming)
        changed = flipped = np.uint32(0)
        for lane in range(RUN):
            i = at + lane
            new = redistanced_at(moved, i, back_z, on_z, back_y, on_y, rz, ry, rx, least_slope, band)
            changed = _with_bit(changed, lane, stirred(phi[i], new, watched, tolerance))
            flipped = _with_bit(flipped, lane, (new < ZERO) != (phi[i] < ZERO))
            out[lane] = new
        _store(phi, at, out, border, last_lanes)
        real_lanes = (1 << (last_lanes if border & LAST_X else LANES)) - 1
        firsts = np.uint32(firsts | flipped & real_lanes & ~crossed[run])
        crossed[run] |= flipped & real_lanes
        changes[Offset(index)] = changed & real_lanes
    if firsts:
        advanced[0] = True
    # In a loop of its own, because a branch on the result would keep the runs above from overlapping.
    for index in range(Offset(first), Offset(stop)):
        if changes[index]:
            run, border = Offset(runs[index]), borders[runs[index]]
            back_z, on_z, back_y, on_y = reaches(border, plane, row)
            first_lane, last_lane = changes[index] & 1 != 0, changes[index] >> (LANES - 1) != 0
            wake_around(awake, run, border, back_z, on_z, back_y, on_y, first_lane, last_lane)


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
