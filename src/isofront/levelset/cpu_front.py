"""One moving front, on the CPU. `CudaFront` shares all but its launches."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from isofront.arrays import Array, Spacing
from isofront.backend.compile import Real
from isofront.backend.device import filled, to_device_of
from isofront.backend.scratch import LANES
from isofront.backend.threads import copied, copy_into, in_slabs, run_in_blocks
from isofront.filters.intensity import value_range
from isofront.levelset import band, stencil
from isofront.levelset.formulas import STEEPER

BAND_VOXELS = 3.0
# A part of the front sleeps once a step moves it by less than this many voxels, and only changes within
# `_WATCHED_VOXELS` of the front count.
_REST_TOLERANCE, _WATCHED_VOXELS = 2e-3, 1.5
# A few voxels can flicker for ever, so a front also rests after this many steps with no new voxel.
_PATIENCE = 100
# Beside a corner the slopes on the two sides differ by up to √3, and a tighter bound would erode it.
_LEAST_SLOPE = 0.5


def band_width(spacing: Spacing) -> float:
    """The distance in mm at which φ is clamped."""
    return BAND_VOXELS * max(spacing)


class Front:
    """A level set that solves φ_t = −advection·∇φ − speed·|∇φ| + curvature·κ|∇φ| near its zero.

    φ is negative inside, a signed distance in mm within `band_width(spacing)` of the front, and clamped
    beyond. Fronts meet the image's border at right angles. Every field lies on the device of the start.
    """

    _STEPS_A_LOOK = 1

    def __init__(self, start: Array, spacing: Spacing, *, whole_band: bool = True) -> None:
        """Start from any finite 2D or 3D φ, which is made a distance with its zero kept.

        From a boolean region, the front lies halfway between its voxels and their neighbours outside.
        Without `whole_band`, φ is a distance only beside the front, and the rest follows as the front moves.
        """
        self._shape, self._spacing = start.shape, spacing
        depth, height, width = (1, *start.shape)[-3:]
        row = -(-(width + 2) // LANES) * LANES
        self._padded_shape = (depth, height, row)
        self._grid = (height * row, row, (width - 1) % LANES + 1)
        self._borders = to_device_of(start, _borders(depth, height, width, row // LANES))
        self._reciprocals = np.array([0, *(1 / step for step in spacing)][-3:], np.float32)
        self._band = np.float32(band_width(spacing))
        self._patience = math.floor(_PATIENCE * max(spacing) / min(spacing))
        self._allocate()
        self._count = self._idle_steps = 0
        self._phi = self._laid_out(start, self._band)
        rows = self._phi[LANES:-LANES].reshape(-1, row)
        rows[:, width] = rows[:, width - 1]
        self._phi[LANES - 1 : -LANES - 1 : row] = rows[:, 0]
        self._moved = copied(self._phi)
        self._speed = self._curvature = self._term(0.0)
        self._advection: Array | None = None
        self.time_step = math.inf
        # Distance spreads by half a voxel a step, at worst.
        self._redistance_everywhere(math.ceil(2 * self._band / min(spacing)) if whole_band else 1)

    @property
    def phi(self) -> Array:
        """A live view."""
        return self._view(self._phi)

    @property
    def at_rest(self) -> bool:
        return self._count == 0 or self._idle_steps > self._patience

    def set_terms(
        self,
        speed: Array | float,
        curvature: Array | float = 0.0,
        advection: Sequence[Array] | Array | None = None,
    ) -> None:
        """Set the equation's finite scalars or fields, choose a stable time step, and wake the front."""
        self._speed, self._curvature = self._term(speed), self._term(curvature)
        squares = self._reciprocals[-len(self._shape) :].astype(float) ** 2
        rate = _largest(self._speed) * math.sqrt(squares.sum())
        rate += 2 * _largest(self._curvature) * (squares.sum() - squares.min())
        self._advection = None
        if advection is not None:
            self._advection = np.zeros((3, self._phi.size), np.float32, like=self._phi)
            for flat, along, step in zip(
                self._advection[-len(advection) :], advection, self._spacing, strict=True
            ):
                self._view(flat)[...] = along
                rate += _largest(flat) / step
        self.time_step = 1 / rate if rate else math.inf
        self._crossed[:] = self._idle_steps = 0
        if rate:
            self._wake_near_front()
        else:
            self._count = 0

    def advance(self, steps: int) -> int:
        """Take up to `steps` steps towards rest, and return how many were launched."""
        return self._run(steps, self.time_step, self._limits(), self._patience)

    def advance_by(self, time: float) -> None:
        """Follow the equation closely for a time: with half steps, and with no slow part left asleep."""
        if steps := math.ceil(2 * time / self.time_step):
            self._run(steps, time / steps, self._limits(tolerance=1e-6, watched=BAND_VOXELS))

    def _run(self, steps: int, time_step: float, limits: tuple[Real, ...], patience: float = math.inf) -> int:
        taken = 0
        while taken < steps and self._count and self._idle_steps <= patience:
            # Patience cannot run out within a batch, so the result does not depend on the batch's size.
            batch = int(min(self._STEPS_A_LOOK, steps - taken, patience + 1 - self._idle_steps))
            self._take(batch, time_step, limits)
            taken += batch
        return taken

    def _limits(
        self,
        least_slope: float = _LEAST_SLOPE,
        tolerance: float = _REST_TOLERANCE,
        watched: float = _WATCHED_VOXELS,
    ) -> tuple[Real, ...]:
        """The last four arguments of the redistancing kernel, with lengths in mm."""
        limits = least_slope, self._band, watched * max(self._spacing), tolerance * min(self._spacing)
        return tuple(np.array(limits, np.float32))

    def _redistance_everywhere(self, steps: int) -> None:
        self._awake[: self._borders.size] = self._borders & stencil.PADDING == 0
        self._collect(0, self._borders.size)
        self._take(1, None, self._limits(float(1 - STEEPER), watched=BAND_VOXELS))
        copy_into(self._moved, self._phi)
        if self._count:  # The fields are alike, so this step needs no move to copy one to the other.
            self._take(1, None, self._limits(watched=BAND_VOXELS))
        self._run(steps - 1, 0.0, self._limits(watched=BAND_VOXELS))
        self._count = 0

    def _wake_near_front(self) -> None:
        def wake(phi: Array, borders: Array, awake: Array) -> None:
            halves = (np.abs(phi) < self._band).view(np.uint64)  # Of a run.
            awake[...] = ((halves[:, 0] | halves[:, 1]) != 0) & (borders & stencil.PADDING == 0)

        runs = self._borders.size
        in_slabs(wake, self._phi.reshape(runs, LANES), self._borders, self._awake[:runs])
        self._collect(0, runs)

    def _term(self, term: Any) -> Any:
        if np.ndim(term):
            return self._laid_out(term)
        return filled(LANES, float(term), np.float32, like=self._borders)

    def _laid_out(self, field: Array, padding: float | np.float32 = 0.0) -> Array:
        flat = np.empty(self._borders.size * LANES, np.float32, like=self._borders)
        if field.dtype == bool:
            far = self._band
            in_slabs(lambda phi, inside: np.subtract(far, 2 * far * inside, out=phi), self._view(flat), field)
        else:
            copy_into(self._view(flat), field)
        flat[:LANES] = flat[-LANES:] = padding
        flat[LANES:-LANES].reshape(-1, self._padded_shape[-1])[:, self._shape[-1] :] = padding
        return flat

    def _view(self, flat: Array) -> Array:
        rows = flat[LANES:-LANES].reshape(self._padded_shape[-len(self._shape) :])
        return rows[..., : self._shape[-1]]

    # The CPU's own part, which `CudaFront` replaces.

    def _allocate(self) -> None:
        self._awake: Array = np.zeros(-(-self._borders.size // 8) * 8, np.uint8)
        self._runs = np.empty(self._awake.size + 1, np.uint32)
        self._crossed = np.zeros(self._borders.size, np.uint16)
        self._changes = np.empty_like(self._crossed)
        self._advanced = np.zeros(1, np.bool_)

    def _take(self, steps: int, time_step: float | None, limits: tuple[Real, ...]) -> None:
        """Take steps, which with no `time_step` only redistance. Count the awake runs and the idle steps."""
        for _ in range(steps):
            if time_step is not None:
                self._move(time_step)
            self._redistance(limits)
            self._look()

    def _move(self, time_step: float) -> None:
        run_in_blocks(
            band.move, self._count, self._runs, self._borders, self._grid, self._reciprocals, self._phi,
            self._moved, self._speed, self._curvature, self._advection, np.float32(time_step),
            voxels_each=LANES,
        )  # fmt: skip

    def _redistance(self, limits: tuple[Real, ...]) -> None:
        self._advanced[0] = False
        run_in_blocks(
            band.redistance, self._count, self._runs, self._borders, self._grid, self._reciprocals,
            self._moved, self._phi, self._awake, self._crossed, self._changes, self._advanced, *limits,
            voxels_each=LANES,
        )  # fmt: skip

    def _look(self) -> None:
        self._idle_steps = 0 if self._advanced[0] else self._idle_steps + 1
        reach = (self._grid[0] * (len(self._shape) == 3) + self._grid[1]) // LANES + 2
        first, last = int(self._runs[0]), int(self._runs[self._count - 1])
        self._collect(max(first - reach, 0), min(last + reach, self._borders.size))

    def _collect(self, first: int, stop: int) -> None:
        self._count = band.collect(self._awake, self._awake.view(np.uint64), first, stop, self._runs)


def _largest(flat: Array) -> float:
    low, high = value_range(flat, None)
    return max(high, -low)


def _borders(depth: int, height: int, width: int, runs_a_row: int) -> Array:
    flat = np.full(depth * height * runs_a_row + 2, stencil.PADDING, np.uint8)
    borders = flat[1:-1].reshape(depth, height, runs_a_row)[..., : -(-width // LANES)]
    borders[...] = 0
    borders[0] |= stencil.FIRST_Z
    borders[-1] |= stencil.LAST_Z
    borders[:, 0] |= stencil.FIRST_Y
    borders[:, -1] |= stencil.LAST_Y
    borders[..., 0] |= stencil.FIRST_X
    borders[..., -1] |= stencil.LAST_X
    return flat
