"""The distribution function F of the intensity over one interpolated cell.

Each takes the level y and the corner values as float64 scalars, and gives the share of the cell below y.
"""

import numpy as np

from isofront.backend.compile import Real, formula

NONE, ALL = np.float64(0), np.float64(1)
_NEARLY_ALL, _TINY = ALL - 1e-12, np.float64(1e-300)
_LEAST_TWIST = 0.02


@formula
def segment_below(y: float, v0: float, v1: float) -> Real:
    """A straight line between two values, in either order."""
    low, high = min(v0, v1), max(v0, v1)
    if y <= low:
        return NONE
    return ALL if y >= high else (y - low) / (high - low)


@formula
def corner_logs(v00: float, v10: float, v01: float, v11: float) -> tuple[Real, Real, Real, Real]:
    """log|d·(v − s)| at each corner of a bilinear square, for `bilinear_below`."""
    near, left = np.log(abs(v10 - v00) + _TINY), np.log(abs(v01 - v00) + _TINY)
    far, right = np.log(abs(v11 - v01) + _TINY), np.log(abs(v11 - v10) + _TINY)
    return near + left, near + right, far + left, far + right


@formula
def bilinear_below(
    y: float, v00: float, v10: float, v01: float, v11: float,
    log00: float, log10: float, log01: float, log11: float,
) -> Real:  # fmt: skip
    """A bilinear square of twist d and saddle value s. A corner v below y adds ±∫ log|(y − s)/(v − s)|/d."""
    along, across, twist = v10 - v00, v01 - v00, v00 - v10 - v01 + v11
    has_level_side = along * across * (v11 - v10) * (v11 - v01) == 0
    if has_level_side or abs(twist) < _LEAST_TWIST * (abs(along) + abs(across)):
        return _by_segments(y, v00, v10, v01, v11)
    w00, w10 = ALL if v00 < y else NONE, -ALL if v10 < y else NONE
    w01, w11 = -ALL if v01 < y else NONE, ALL if v11 < y else NONE
    level, logs = along * across + twist * (y - v00), -(w00 * log00 + w10 * log10 + w01 * log01 + w11 * log11)
    if w00 + w10 + w01 + w11 != 0:
        logs += (w00 + w10 + w01 + w11) * np.log(abs(level) + _TINY)
    rises = w00 * (y - v00) + w10 * (y - v10) + w01 * (y - v01) + w11 * (y - v11)
    return min(max((level * logs - twist * rises) / (twist * twist), NONE), ALL)


@formula
def _by_segments(y: float, v00: float, v10: float, v01: float, v11: float) -> Real:
    """Slower, but as exact on a square that is nearly planar or has a level side.

    At each s the square is a segment from p(s) to q(s), so F integrates (y − p)/(q − p).
    """
    cut_p, cut_q = _crossing(y, v00, v10), _crossing(y, v01, v11)
    first, second = min(cut_p, cut_q), max(cut_p, cut_q)
    share = NONE
    for piece in range(3):
        s0 = NONE if piece == 0 else first if piece == 1 else second
        s1 = first if piece == 0 else second if piece == 1 else ALL
        p0, p1 = v00 + s0 * (v10 - v00), v00 + s1 * (v10 - v00)
        q0, q1 = v01 + s0 * (v11 - v01), v01 + s1 * (v11 - v01)
        p_below, q_below = p0 + p1 < 2 * y, q0 + q1 < 2 * y
        if p_below and q_below:
            share += s1 - s0
        elif s1 > s0 and (p_below or q_below):
            low0, low1 = p0 if p_below else q0, p1 if p_below else q1
            share += (s1 - s0) * _mean_ratio(y - low0, y - low1, abs(q0 - p0), abs(q1 - p1))
    return share


@formula
def _crossing(y: float, v0: float, v1: float) -> Real:
    return NONE if v0 == v1 else min(max((y - v0) / (v1 - v0), 0.0), 1.0)


@formula
def _mean_ratio(top0: float, top1: float, bottom0: float, bottom1: float) -> Real:
    """The mean over 0..1 of a ratio of two straight lines, where 0 ≤ top ≤ bottom."""
    top, top_slope, bottom = 0.5 * (top0 + top1), top1 - top0, 0.5 * (bottom0 + bottom1)
    if bottom <= 0:
        return NONE
    # With e the bottom's relative half-range, the mean is top/bottom + (top − top_slope/2e)·excess/bottom,
    # where excess = atanh(e)/e − 1. Its series avoids the cancellation in a nearly planar cell. At |e| = 1
    # the lines share a root and the bracket is 0, so e is kept just short of it.
    e = min(max(0.5 * (bottom1 - bottom0) / bottom, -_NEARLY_ALL), _NEARLY_ALL)
    excess_over_e = (
        e / 3 + e * e * e / 5 if abs(e) < 1e-2 else (np.log((1 + e) / (1 - e)) - 2 * e) / (2 * e * e)
    )
    return min(max((top + (top * e - 0.5 * top_slope) * excess_over_e) / bottom, 0.0), 1.0)


@formula
def tetrahedron_below(y: float, v0: float, v1: float, v2: float, v3: float) -> Real:
    """A linear tetrahedron with rising corners. Each branch is empty when its denominator is 0."""
    if y <= v0:
        return NONE
    if y >= v3:
        return ALL
    if y <= v1:
        return (y - v0) ** 3 / ((v1 - v0) * (v2 - v0) * (v3 - v0))
    if y >= v2:
        return 1 - (v3 - y) ** 3 / ((v3 - v0) * (v3 - v1) * (v3 - v2))
    u, rise = y - v1, v1 - v0
    cubic = (v2 - v0 + v3 - v1) * u**3 / ((v2 - v1) * (v3 - v1))
    return (rise**2 + 3 * rise * u + 3 * u**2 - cubic) / ((v2 - v0) * (v3 - v0))
