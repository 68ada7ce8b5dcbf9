"""The narrow band on a GPU: a thread for each voxel, which leaves at once if its run is asleep.

The runs wake and sleep as on the CPU, so the two devices differ only by rounding.
"""

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import Real, formula
from isofront.backend.portable import own_range
from isofront.backend.scratch import LANES
from isofront.backend.threads import run_in_blocks
from isofront.levelset.formulas import ZERO
from isofront.levelset.front import Front
from isofront.levelset.stencil import (
    FIRST_X,
    LAST_X,
    NEXT,
    PADDING,
    RUN,
    Offset,
    near_front,
    rate_at,
    reaches,
    redistanced_at,
    stirred,
    wake_around,
    with_advection,
)


class CudaFront(Front):
    """A `Front` of CuPy arrays."""

    # Each look makes the host wait for the GPU, and a step of a sleeping front changes nothing.
    _STEPS_A_LOOK = 16

    def _allocate(self) -> None:
        borders = self._borders
        self._due, self._awake = np.zeros((2, borders.size), np.bool_, like=borders)
        self._crossed = np.zeros(borders.size * LANES, np.bool_, like=borders)
        self._no_advection = np.zeros((3, 1), np.float32, like=borders)
        self._last_advance = np.zeros(1, np.int64, like=borders)
        self._step = 0
        self._layout = (self._borders, *self._grid, *self._reciprocals)

    def _wake_all(self) -> None:
        self._due = self._borders & PADDING == 0

    def _wake_near_front(self) -> None:
        run_in_blocks(_wake_near_front, self._borders.size, self._phi, self._borders, self._due, self._band)
        self._last_advance[0] = self._step
        self._look()

    def _move(self, time_step: float) -> None:
        advection = self._no_advection if self._advection is None else self._advection
        run_in_blocks(
            _move, self._phi.size, *self._layout, self._due, self._awake,
            self._phi, self._moved, self._speed, self._curvature, advection, np.float32(time_step),
        )  # fmt: skip

    def _redistance(self, limits: tuple[Real, ...]) -> None:
        self._step += 1
        run_in_blocks(
            _redistance, self._phi.size, *self._layout, self._due, self._awake,
            self._moved, self._phi, self._crossed, self._last_advance, self._step, *limits,
        )  # fmt: skip
        self._due, self._awake = self._awake, self._due

    def _look(self) -> None:
        self._count = int(np.count_nonzero(self._due))
        self._idle_steps = self._step - int(self._last_advance[0])


@formula
def _is_due(i: Real, due: Array, border: int, last_lanes: int) -> Real:
    """Whether a voxel is in the image, and its run awake."""
    return due[i // RUN] & ((border & LAST_X == 0) | (i % RUN < Offset(last_lanes)))


@formula
def _store(field: Array, i: Real, value: Real, border: int, last_lanes: int) -> None:
    field[i] = value
    if (border & FIRST_X != 0) & (i % RUN < NEXT):
        field[i - NEXT] = value
    if (border & LAST_X != 0) & (i % RUN + NEXT == Offset(last_lanes)):
        field[i + NEXT] = value


def _move(
    first: int, stop: int, borders: Array, plane: int, row: int, last_lanes: int,
    rz: Real, ry: Real, rx: Real,
    due: Array, awake: Array, phi: Array, moved: Array, speed: Array, curvature: Array, advection: Array,
    dt: Real,
) -> None:  # fmt: skip
    """One Euler step from `phi` into `moved`. It also clears `awake`, which holds the last step's runs."""
    i, end = own_range(first, stop)
    if i >= end:
        return
    border = borders[i // RUN]
    awake[i // RUN] = False
    if _is_due(i, due, border, last_lanes):
        back_z, on_z, back_y, on_y = reaches(border, plane, row)
        speed_at = i if speed.size > LANES else Offset(0)
        curvature_at = i if curvature.size > LANES else Offset(0)
        rate = rate_at(
            phi, i, back_z, on_z, back_y, on_y, rz, ry, rx, speed, speed_at, curvature, curvature_at
        )
        if advection.size > LANES:
            rate = with_advection(phi, i, back_z, on_z, back_y, on_y, rz, ry, rx, advection, rate)
        _store(moved, i, phi[i] + dt * rate, border, last_lanes)


def _redistance(
    first: int, stop: int, borders: Array, plane: int, row: int, last_lanes: int,
    rz: Real, ry: Real, rx: Real,
    due: Array, awake: Array, moved: Array, phi: Array, crossed: Array, last_advance: Array, step: int,
    least_slope: Real, band: Real, watched: Real, tolerance: Real,
) -> None:  # fmt: skip
    """Redistance `moved` into `phi`. Threads that write to one flag all write the same value."""
    i, end = own_range(first, stop)
    if i >= end:
        return
    border = borders[i // RUN]
    if _is_due(i, due, border, last_lanes):
        back_z, on_z, back_y, on_y = reaches(border, plane, row)
        old = phi[i]
        value = redistanced_at(moved, i, back_z, on_z, back_y, on_y, rz, ry, rx, least_slope, band)
        _store(phi, i, value, border, last_lanes)
        if ((value < ZERO) != (old < ZERO)) and not crossed[i]:
            crossed[i] = True
            last_advance[0] = step
        if stirred(old, value, watched, tolerance):
            lane = i % RUN
            wake_around(awake, i // RUN, border, back_z, on_z, back_y, on_y, lane < NEXT, lane + NEXT == RUN)


def _wake_near_front(first: int, stop: int, phi: Array, borders: Array, due: Array, band: Real) -> None:
    run, end = own_range(first, stop)
    if run < end:
        due[run] = near_front(phi, run, int(borders[run]), band)
