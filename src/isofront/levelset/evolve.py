"""The solver as one call."""

import math
import warnings
from collections.abc import Sequence
from numbers import Real
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from isofront.arrays import Array
from isofront.backend.device import chosen_device, in_c_order, is_cupy, to_device, to_host
from isofront.backend.threads import copied
from isofront.errors import InputError
from isofront.levelset.front import front_from

# The step cap lets the fastest front cross the image's diagonal this many times.
_CROSSINGS = 200
_MOST_TIMED_STEPS = 10_000_000


def evolve(
    phi: ArrayLike,
    speed: ArrayLike,
    *,
    curvature: ArrayLike = 0.0,
    advection: ArrayLike | None = None,
    spacing: Sequence[float] | None = None,
    time: float | None = None,
    device: str = "auto",
) -> Array:
    """Move a front with the level-set solver, under speeds of your own.

    It solves φ_t = −advection·∇φ − speed·|∇φ| + curvature·κ|∇φ|, where κ = div(∇φ/|∇φ|). The front is
    where φ is 0. Any of the arrays may be CuPy's.

    Parameters
    ----------
    phi : array_like, shape (I, J[, K])
        The level set at the start, negative inside the front. It need not be a distance.
    speed : float or array_like of the shape of `phi`
        The outward speed in mm per unit of time. A negative speed shrinks the front.
    curvature : float or array_like of the shape of `phi`, default 0
        The weight of the curvature, in mm² per unit of time. Raise it for a smoother front. It cannot be
        negative. A sphere of radius r has κ = 2/r.
    advection : array_like, shape (ndim, I, J[, K]), optional
        A velocity that carries the front along, in mm per unit of time.
    spacing : sequence of float, optional
        The voxel size in mm, in the order of the array's axes. It is 1 by default.
    time : float, optional
        How long to run. By default, the run lasts until the front is at rest.
    device : {"auto", "cpu", "cuda"}
        "cuda" solves on an NVIDIA GPU. "auto" is the CPU.

    Returns
    -------
    ndarray of float32
        A new φ. It is the signed distance in mm near the front, clamped at 3 times the largest spacing. It is
        a CuPy array if `phi` is one.

    Warns
    -----
    RuntimeWarning
        No `time` was given, and the front was still moving at the limit on the number of steps.

    Examples
    --------
    A circle of radius 10 grows at speed 1 for 5 units of time.

    >>> import numpy as np
    >>> import isofront
    >>> radius = np.hypot(*np.mgrid[-32:32, -32:32])
    >>> phi = isofront.evolve(radius - 10, 1.0, time=5)
    >>> round(float(np.sqrt((phi < 0).sum() / np.pi)))
    15
    """
    device = chosen_device(device)
    start = _finite("phi", phi)
    if start.ndim not in (2, 3) or start.size == 0:
        raise InputError(f"phi must be a 2D or 3D array, not one of shape {start.shape}.")
    steps = _finite("spacing", np.ones(start.ndim) if spacing is None else to_host(spacing), (start.ndim,))
    if steps.min() <= 0:
        raise InputError(f"spacing must be positive, not {spacing}.")
    bend = _finite("curvature", curvature, (), start.shape)
    if bend.min() < 0:
        raise InputError("curvature must not be negative: that flow has no stable solution.")
    if time is not None and not (isinstance(time, Real) and 0 <= time < math.inf):
        raise InputError(f"time must be a finite number from 0 up, not {time!r}.")
    drift = None if advection is None else _finite("advection", advection, (start.ndim, *start.shape))
    push = _finite("speed", speed, (), start.shape)

    front = front_from(to_device(start, device), tuple(steps.astype(float).tolist()))
    front.set_terms(
        to_device(push, device), to_device(bend, device), None if drift is None else to_device(drift, device)
    )
    if time is None:
        cap = math.ceil(_CROSSINGS * np.linalg.norm(steps * start.shape) / steps.min())
        front.advance(cap)
        if not front.at_rest:
            message = f"The front was still moving after {cap} steps. Give `time` to choose when it stops."
            warnings.warn(message, RuntimeWarning, stacklevel=2)
    elif time > _MOST_TIMED_STEPS * front.time_step:
        raise InputError(
            f"time={time:g} needs over {_MOST_TIMED_STEPS:,} steps. Leave it out to run until rest."
        )
    else:
        front.advance_by(time)
    return to_device(copied(front.phi), "cuda" if is_cupy(phi) else "cpu")


def _finite(name: str, value: ArrayLike, *shapes: tuple[int, ...]) -> Any:
    array: Any = in_c_order(cast(Array, value)) if is_cupy(value) else np.asarray(value)
    if array.dtype.kind not in "iuf":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}.")
    if shapes and array.shape not in shapes:
        raise InputError(f"{name} must have shape {' or '.join(map(str, shapes))}, not {array.shape}.")
    # The kernels square float32 differences.
    if array.size and not -1e15 < float(array.min()) <= float(array.max()) < 1e15:
        raise InputError(f"{name} holds NaN, infinity or values beyond 1e15. Replace them first.")
    return array.astype(float) if array.itemsize > 8 else array  # No GPU takes long doubles.
