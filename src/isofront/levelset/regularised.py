"""A level set that keeps its own shape, and so needs no redistancing (Li et al. 2008 and 2010).

    φ_t = μ·div(d(|∇φ|)∇φ) + δ(φ)·(div(tension·∇φ/|∇φ|) − speed)

The first term serves the numerics alone and is taken in voxels. The second is the model and is taken in mm.
"""

import math

import numpy as np

from isofront.arrays import Array, Spacing
from isofront.backend.compile import Real, formula, kernel
from isofront.backend.device import is_cupy
from isofront.backend.portable import own_range
from isofront.backend.scratch import LANES, lanes
from isofront.backend.threads import run_in_blocks
from isofront.levelset.band import collect
from isofront.levelset.formulas import HALF, ONE, ZERO
from isofront.levelset.front import front_from

STEP_HEIGHT = 2.0

_FLAT = np.float32(1e-2)
_PI = np.float32(np.pi)
_HALF_WIDTH = np.float32(1.5)
_IDLE_BEYOND = np.float32(1.4)
_QUARTER, _FOUR = np.float32(0.25), np.float32(4)
# Polynomials that stand in for a sine and a cosine to within 0.001, because they vectorise.
_SINC = tuple(np.float32(c) for c in (1, -1.5724, 1.0233, -0.2885))
_COSINE = tuple(np.float32(c) for c in (1, -0.2335, 0.0190))


class RegularisedFront:
    """φ starts as a binary step, negative in `region`.

    Args:
        region: Boolean.
        spacing: In mm.
        tension: The weight of the front's length or area, in mm: a scalar or a field.
        rigidity: μ times the time step. Stable below 1/(2·dimensions).
        banded: Use DRLSE's double-well potential and its narrow δ, which leave φ flat away from the front.
            Otherwise, RSF's single well and a δ that never vanishes, so that new contours can open anywhere.
    """

    def __init__(
        self, region: Array, spacing: Spacing, tension: Array | float, rigidity: float, *, banded: bool
    ) -> None:
        self._spacing = spacing
        self._shape = tuple(size + 2 for size in region.shape)
        strides = np.cumprod([1, *self._shape[:0:-1]])
        self._strides = np.array([*strides, 0][:3], np.uint64, like=region)
        self._reciprocals = np.array([*(1 / step for step in spacing[::-1]), 0][:3], np.float32, like=region)
        self._margin = int(strides.sum())
        self._runs = -(-math.prod(self._shape) // LANES)
        self._rigidity, self._banded = np.float32(rigidity), banded
        self._phi, self._next, self._tension, self._speed = np.zeros(
            (4, self._runs * LANES + 2 * self._margin), np.float32, like=region
        )
        self._inner(self._phi)[...] = np.where(region, np.float32(-STEP_HEIGHT), np.float32(STEP_HEIGHT))
        self._inner(self._tension)[...] = tension
        self._mirror(self._tension)
        # On the CPU only the listed runs are stepped. `_awake` has a margin, and is read 8 runs at a time.
        self._spare_runs = -(-self._margin // LANES) + 1
        self._awake = np.zeros((self._runs + 2 * self._spare_runs + 7) // 8 * 8, np.uint8)
        self._listed = np.empty(self._awake.size + 1, np.uint32)
        steps = np.concatenate([strides, -strides])
        self._neighbours = np.unique([0, *steps // LANES, *-(-steps // LANES)]) + self._spare_runs

    @property
    def phi(self) -> Array:
        """A view of φ, valid until the next step."""
        return self._inner(self._phi)

    def distance(self) -> Array:
        """The signed distance in mm to the front, near it."""
        return front_from(self.phi * max(self._spacing), self._spacing).phi

    def set_speed(self, speed: Array) -> None:
        self._inner(self._speed)[...] = speed

    def advance(self, steps: int) -> None:
        for step in range(steps):
            self._mirror(self._phi)
            terms = (
                self._margin, len(self._shape), self._strides, self._reciprocals,
                self._phi, self._next, self._tension, self._speed, self._rigidity, self._banded,
            )  # fmt: skip
            if is_cupy(self._phi):
                run_in_blocks(_step_voxel, self._runs * LANES, *terms)
            else:
                count = self._list_runs(every=step == 0) if step == 0 or self._banded else self._runs
                waking = self._listed, self._awake, self._neighbours
                run_in_blocks(_step_runs, count, *waking, *terms, voxels_each=LANES)
            self._phi, self._next = self._next, self._phi

    def _list_runs(self, *, every: bool) -> int:
        """An idle run stays so until a neighbour changes. Returns how many runs are listed."""
        if every:
            self._listed[: self._runs] = np.arange(self._runs)
            return self._runs
        spare = self._spare_runs
        self._awake[:spare] = self._awake[spare + self._runs :] = 0
        count = collect(self._awake, self._awake.view(np.uint64), 0, self._awake.size, self._listed)
        self._listed[:count] -= spare
        return count

    def _padded(self, flat: Array) -> Array:
        return flat[self._margin :][: math.prod(self._shape)].reshape(self._shape)

    def _inner(self, flat: Array) -> Array:
        return self._padded(flat)[(slice(1, -1),) * len(self._shape)]

    def _mirror(self, flat: Array) -> None:
        for axis in range(len(self._shape)):
            planes = self._padded(flat).swapaxes(0, axis)
            planes[0], planes[-1] = planes[1], planes[-2]


@formula
def diffusivity(slope_squared: Real, banded: bool) -> Real:
    """d(s) = p′(s)/s: 1 − 1/s, or sin(2πs)/2πs below s = 1 in the double well."""
    u = slope_squared
    sinc = (ONE - _FOUR * u) * (ONE - u) * (_SINC[0] + u * (_SINC[1] + u * (_SINC[2] + u * _SINC[3])))
    return sinc if banded & (u < ONE) else ONE - ONE / np.sqrt(u + _FLAT)


@formula
def delta(phi: Real, banded: bool) -> Real:
    """A raised cosine of half-width 1.5, or the derivative of the arctangent step."""
    u = min(phi * phi / (_HALF_WIDTH * _HALF_WIDTH), ONE)
    cosine = (ONE - u) * (_COSINE[0] + u * (_COSINE[1] + u * _COSINE[2]))
    return cosine * cosine / _HALF_WIDTH if banded else ONE / (_PI * (ONE + phi * phi))


@formula
def _fluxes(
    phi: Array, tension: Array, i: Real, s: Real, t: Real, u: Real, rs: Real, rt: Real, ru: Real, banded: bool
) -> tuple[Real, Real]:
    """The regulariser's and the tension's flux through the face between voxels i and i + s."""
    j = i + s
    across = phi[j] - phi[i]
    beside = _QUARTER * (phi[i + t] + phi[j + t] - phi[i - t] - phi[j - t])
    beyond = _QUARTER * (phi[i + u] + phi[j + u] - phi[i - u] - phi[j - u])
    a, b, c = across * across, beside * beside, beyond * beyond
    normal = across * rs / np.sqrt((a + _FLAT) * rs * rs + b * rt * rt + c * ru * ru)
    return diffusivity(a + b + c, banded) * across, HALF * (tension[i] + tension[j]) * normal * rs


@formula
def _outflows(
    phi: Array, tension: Array, i: Real, s: Real, t: Real, u: Real, rs: Real, rt: Real, ru: Real, banded: bool
) -> tuple[Real, Real]:
    """One axis's share of the two divergences."""
    spread_on, bend_on = _fluxes(phi, tension, i, s, t, u, rs, rt, ru, banded)
    spread_back, bend_back = _fluxes(phi, tension, i - s, s, t, u, rs, rt, ru, banded)
    return spread_on - spread_back, bend_on - bend_back


@formula
def _turned(each: Array, axis: int) -> tuple[Real, Real, Real]:
    """The three axes' values, from this one on."""
    return each[axis], each[(axis + 1) % 3], each[(axis + 2) % 3]


@formula
def _stepped(phi: Real, spread: Real, bend: Real, speed: Real, rigidity: Real, banded: bool) -> Real:
    return phi + rigidity * spread + delta(phi, banded) * (bend - speed)


@formula
def _is_idle(phi: Array, at: Real, strides: Array) -> bool:
    """Whether the run that starts here lies, with its neighbours, on one side and beyond the band."""
    side, busy = ONE if phi[at] > ZERO else -ONE, np.int32(0)
    s, t, u = _turned(strides, 0)
    for lane in range(np.uint64(LANES)):
        i = at + lane
        nearest = min(min(side * phi[i - s], side * phi[i + s]), min(side * phi[i - t], side * phi[i + t]))
        nearest = min(nearest, min(side * phi[i - u], side * phi[i + u]))
        busy = np.int32(busy | np.int32(nearest < _IDLE_BEYOND))
    return not busy


@kernel
def _step_runs(
    first: int, stop: int, listed: Array, awake: Array, neighbours: Array,
    margin: int, ndim: int, strides: Array, reciprocals: Array,
    phi: Array, moved: Array, tension: Array, speed: Array, rigidity: Real, banded: bool,
) -> None:  # fmt: skip
    spread, bend = lanes(), lanes()
    for run in listed[first:stop]:
        at = np.uint64(margin + run * LANES)
        if banded and _is_idle(phi, at, strides):
            for lane in range(np.uint64(LANES)):
                spread[lane] = phi[at + lane]
        else:
            for neighbour in range(neighbours.size * banded):
                awake[np.uint64(run + neighbours[neighbour])] = True
            for lane in range(np.uint64(LANES)):
                spread[lane] = bend[lane] = ZERO
            for axis in range(ndim):
                (s, t, u), (rs, rt, ru) = _turned(strides, axis), _turned(reciprocals, axis)
                for lane in range(np.uint64(LANES)):
                    spreading, curving = _outflows(phi, tension, at + lane, s, t, u, rs, rt, ru, banded)
                    spread[lane] += spreading
                    bend[lane] += curving
            for lane in range(np.uint64(LANES)):
                i = at + lane
                spread[lane] = _stepped(phi[i], spread[lane], bend[lane], speed[i], rigidity, banded)
        for lane in range(np.uint64(LANES)):
            moved[at + lane] = spread[lane]


def _step_voxel(
    first: int, stop: int, margin: int, ndim: int, strides: Array, reciprocals: Array,
    phi: Array, moved: Array, tension: Array, speed: Array, rigidity: Real, banded: bool,
) -> None:  # fmt: skip
    """For a GPU, whose threads take the place of the lanes."""
    voxel, end = own_range(first, stop)
    i = np.uint64(margin) + voxel
    if voxel >= end:
        return
    if banded and _is_idle(phi, i - voxel % np.uint64(LANES), strides):
        moved[i] = phi[i]
        return
    spread, bend = ZERO, ZERO
    for axis in range(ndim):
        s, t, u = _turned(strides, axis)
        rs, rt, ru = _turned(reciprocals, axis)
        spreading, curving = _outflows(phi, tension, i, s, t, u, rs, rt, ru, banded)
        spread += spreading
        bend += curving
    moved[i] = _stepped(phi[i], spread, bend, speed[i], rigidity, banded)
