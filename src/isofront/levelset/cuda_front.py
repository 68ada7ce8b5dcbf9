"""The narrow band on a GPU, whose threads share out the voxels of the awake runs.

The runs wake and sleep as on the CPU, so the two devices differ only by rounding. Their list stays on the
GPU, so the host can queue steps without waiting for any.
"""

from collections.abc import Callable

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import Real, formula
from isofront.backend.cuda import launcher
from isofront.backend.portable import count_one, own_range
from isofront.backend.scratch import LANES
from isofront.levelset.cpu_front import Front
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

_MOST_THREADS = 1 << 19  # About twice what an H100 runs at once.


class CudaFront(Front):
    """A `Front` of CuPy arrays."""

    # Each look makes the host wait for the GPU, and a step of a sleeping front changes nothing.
    _STEPS_A_LOOK = 16

    def _allocate(self) -> None:
        borders = self._borders
        self._awake = np.zeros(borders.size, np.bool_, like=borders)
        self._runs = np.empty(borders.size, np.uint32, like=borders)
        self._crossed = np.zeros(borders.size * LANES, np.bool_, like=borders)
        self._listed = np.zeros((1, 1), np.uint32, like=borders)
        self._idle = np.zeros(1, np.int64, like=borders)
        self._no_advection = np.zeros((3, 1), np.float32, like=borders)
        self._list_awake = launcher(
            _list_awake, borders.size, self._awake, self._runs, self._listed, self._idle
        )

    def _take(self, steps: int, time_step: float | None, limits: tuple[Real, ...]) -> None:
        advection = self._no_advection if self._advection is None else self._advection
        terms = self._speed, self._curvature, advection, np.float32(time_step or 0)
        move = self._on_band(_move, self._phi, self._moved, *terms)
        redistance = self._on_band(
            _redistance, self._moved, self._phi, self._awake, self._crossed, self._idle, *limits
        )
        self._idle.fill(self._idle_steps)
        for _ in range(steps):
            if time_step is not None:
                move()
            redistance()
            self._relist()
        self._count, self._idle_steps = int(self._listed[0, 0]), int(self._idle[0])

    def _collect(self, first: int, stop: int) -> None:
        self._relist()
        self._count = int(self._listed[0, 0])

    def _relist(self) -> None:
        self._listed.fill(0)
        self._list_awake()

    def _on_band(self, kernel: Callable[..., None], *args: object) -> Callable[[], None]:
        layout = self._listed, self._runs, self._borders, *self._grid, *self._reciprocals
        return launcher(kernel, min(self._phi.size, _MOST_THREADS), *layout, *args)


@formula
def _own_voxels(first: int, stop: int, listed: Array) -> tuple[Real, Real, Real]:
    """The range of places among the listed runs' voxels that this thread takes."""
    thread, end = own_range(first, stop)
    return thread, Offset(listed[0, 0]) * RUN if thread < end else thread, Offset(stop)


@formula
def _voxel_at(place: Real, runs: Array, borders: Array, last_lanes: int) -> tuple[Real, Real, Real]:
    """Its offset, its run's borders, and whether it is in the image rather than a row's padding."""
    run, lane = Offset(runs[place // RUN]), place % RUN
    return run * RUN + lane, borders[run], (borders[run] & LAST_X == 0) | (lane < Offset(last_lanes))


@formula
def _store(field: Array, i: Real, value: Real, border: int, last_lanes: int) -> None:
    field[i] = value
    if (border & FIRST_X != 0) & (i % RUN < NEXT):
        field[i - NEXT] = value
    if (border & LAST_X != 0) & (i % RUN + NEXT == Offset(last_lanes)):
        field[i + NEXT] = value


def _move(
    first: int, stop: int, listed: Array, runs: Array, borders: Array, plane: int, row: int, last_lanes: int,
    rz: Real, ry: Real, rx: Real,
    phi: Array, moved: Array, speed: Array, curvature: Array, advection: Array, dt: Real,
) -> None:  # fmt: skip
    """One Euler step from `phi` into `moved`."""
    begin, end, stride = _own_voxels(first, stop, listed)
    for place in range(begin, end, stride):
        i, border, in_image = _voxel_at(place, runs, borders, last_lanes)
        if in_image:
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
    first: int, stop: int, listed: Array, runs: Array, borders: Array, plane: int, row: int, last_lanes: int,
    rz: Real, ry: Real, rx: Real, moved: Array, phi: Array, awake: Array, crossed: Array, idle: Array,
    least_slope: Real, band: Real, watched: Real, tolerance: Real,
) -> None:  # fmt: skip
    """Redistance `moved` into `phi`. Threads that write to one flag all write the same value."""
    begin, end, stride = _own_voxels(first, stop, listed)
    for place in range(begin, end, stride):
        i, border, in_image = _voxel_at(place, runs, borders, last_lanes)
        if in_image:
            back_z, on_z, back_y, on_y = reaches(border, plane, row)
            old = phi[i]
            value = redistanced_at(moved, i, back_z, on_z, back_y, on_y, rz, ry, rx, least_slope, band)
            _store(phi, i, value, border, last_lanes)
            if ((value < ZERO) != (old < ZERO)) and not crossed[i]:
                crossed[i] = True
                idle[0] = -1  # The listing that ends this step adds 1.
            if stirred(old, value, watched, tolerance):
                run, lane = i // RUN, i % RUN
                wake_around(awake, run, border, back_z, on_z, back_y, on_y, lane < NEXT, lane + NEXT == RUN)


def _list_awake(first: int, stop: int, awake: Array, runs: Array, listed: Array, idle: Array) -> None:
    """List the awake runs, in any order, and clear them."""
    begin, end = own_range(first, stop)
    for run in range(begin, end):
        if awake[run]:
            awake[run] = False
            runs[count_one(listed, 0)] = run
        if run < NEXT:
            idle[0] += 1
