"""The solver's arithmetic at one voxel: float32 scalars in, a scalar out, so any launcher can use it.

`z0`, `z1`, `y0`, `y1`, `x0` and `x1` are φ at the neighbours before and after along each axis. `rz`, `ry` and
`rx` are the reciprocal spacings. A 2D image has `rz` = 0, and `z0` = `z1` = φ.
"""

import numpy as np

from isofront.backend.compile import Real, formula

ZERO, HALF, ONE, TWO = (np.float32(value) for value in (0, 0.5, 1, 2))
TINY = np.float32(1e-30)
# How far a slope may stray from 1 before redistancing acts. Within this the equation alone moves φ, so
# redistancing's first-order error stays out of the curvature. Curvature flow itself flattens φ.
STEEPER, FLATTER = np.float32(0.1), np.float32(0.3)
# On a ridge the upwind slope is 0, and the speed could not hold a thin sheet against its curvature.
LEAST_RIDGE_SLOPE = np.float32(0.7)
# Where the central gradient vanishes, curvature flow becomes diffusion, so a one-voxel island shrinks.
FLAT = np.float32(1e-3)
CENTRAL_SHARE, LARGEST_CORRECTION = np.float32(0.7), np.float32(0.1)


@formula
def corrected(upwind: Real, central: Real) -> Real:
    """A slope with most of upwinding's smearing removed where φ is smooth, and kept at kinks."""
    return upwind + min(max(CENTRAL_SHARE * (central - upwind), -LARGEST_CORRECTION), LARGEST_CORRECTION)


@formula
def upwind_slope(
    sign: Real, phi: Real, z0: Real, z1: Real, y0: Real, y1: Real, x0: Real, x1: Real,
    rz: Real, ry: Real, rx: Real,
) -> Real:  # fmt: skip
    """Godunov's |∇φ|, from the neighbours where `sign`·φ is lower."""
    along_z = max(max(sign * (phi - z0), sign * (phi - z1)), ZERO) * rz
    along_y = max(max(sign * (phi - y0), sign * (phi - y1)), ZERO) * ry
    along_x = max(max(sign * (phi - x0), sign * (phi - x1)), ZERO) * rx
    return np.sqrt(along_z * along_z + along_y * along_y + along_x * along_x)


@formula
def propagation(
    speed: Real, phi: Real, z0: Real, z1: Real, y0: Real, y1: Real, x0: Real, x1: Real,
    rz: Real, ry: Real, rx: Real,
) -> Real:  # fmt: skip
    """speed·|∇φ|."""
    upwind = upwind_slope(ONE if speed > ZERO else -ONE, phi, z0, z1, y0, y1, x0, x1, rz, ry, rx)
    gz, gy, gx = rz * (z1 - z0), ry * (y1 - y0), rx * (x1 - x0)
    slope = corrected(upwind, HALF * np.sqrt(gz * gz + gy * gy + gx * gx))
    return speed * (max(slope, LEAST_RIDGE_SLOPE) if speed * phi < ZERO else slope)


@formula
def transport(velocity: Real, before: Real, phi: Real, after: Real, reciprocal: Real) -> Real:
    """One axis's share of advection·∇φ."""
    upwind = phi - before if velocity > ZERO else after - phi
    return velocity * corrected(reciprocal * upwind, HALF * reciprocal * (after - before))


@formula
def curvature_flow(
    phi: Real, z0: Real, z1: Real, y0: Real, y1: Real, x0: Real, x1: Real,
    twist_zy: Real, twist_zx: Real, twist_yx: Real, rz: Real, ry: Real, rx: Real,
) -> Real:  # fmt: skip
    """κ|∇φ|: the Laplacian less the second derivative along the normal.

    A twist is φ(+,+) − φ(+,−) − φ(−,+) + φ(−,−) over the diagonal neighbours in one plane.
    """
    gz, gy, gx = HALF * rz * (z1 - z0), HALF * ry * (y1 - y0), HALF * rx * (x1 - x0)
    zz = (z0 + z1 - TWO * phi) * rz * rz
    yy = (y0 + y1 - TWO * phi) * ry * ry
    xx = (x0 + x1 - TWO * phi) * rx * rx
    mixed = gz * gy * twist_zy * rz * ry + gz * gx * twist_zx * rz * rx + gy * gx * twist_yx * ry * rx
    normal = gz * gz * zz + gy * gy * yy + gx * gx * xx + HALF * mixed
    return zz + yy + xx - normal / (gz * gz + gy * gy + gx * gx + FLAT)


@formula
def arrival(near_z: Real, near_y: Real, near_x: Real, rz: Real, ry: Real, rx: Real) -> Real:
    """The distance at a voxel, given the least distance among its neighbours along each axis.

    One Newton step on the eikonal equation, from the bound that a single axis gives, is right to about 1%.
    """
    bound = min(min(near_z + ONE / max(rz, TINY), near_y + ONE / ry), near_x + ONE / rx)
    along_z = max(bound - near_z, ZERO) * rz
    along_y = max(bound - near_y, ZERO) * ry
    along_x = max(bound - near_x, ZERO) * rx
    square = along_z * along_z + along_y * along_y + along_x * along_x
    return bound - (square - np.sqrt(square)) / max(along_z * rz + along_y * ry + along_x * rx, TINY)


@formula
def redistanced(
    phi: Real, z0: Real, z1: Real, y0: Real, y1: Real, x0: Real, x1: Real,
    rz: Real, ry: Real, rx: Real, least_slope: Real, band: Real,
) -> Real:  # fmt: skip
    """φ brought back towards a signed distance, with its sign kept.

    Beside the front, φ is only scaled. Both sides scale alike, so the front stays where it is, and under
    opposing speeds it comes to rest where their interpolation is zero.
    """
    inside = phi < ZERO
    sign = -ONE if inside else ONE
    size = sign * phi
    lowest = min(min(min(z0, z1), min(y0, y1)), min(x0, x1))
    highest = max(max(max(z0, z1), max(y0, y1)), max(x0, x1))
    beside_front = (inside & (highest >= ZERO)) | ((not inside) & (lowest < ZERO))

    slope = max(upwind_slope(sign, phi, z0, z1, y0, y1, x0, x1, rz, ry, rx), TINY)
    allowed = min(max(slope, least_slope), ONE + STEEPER)
    scaled = size if allowed == slope else size * allowed / slope

    near_z, near_y, near_x = min(sign * z0, sign * z1), min(sign * y0, sign * y1), min(sign * x0, sign * x1)
    distance = arrival(near_z, near_y, near_x, rz, ry, rx)
    rise = distance - min(near_z, min(near_y, near_x))
    bounded = min(max(size, distance - FLATTER * rise), distance + STEEPER * rise)

    size = min(scaled if beside_front else bounded, band)
    return -max(size, TINY) if inside else size
