"""NP windows: the exact intensity distribution of an interpolated image (Joshi and Brady, section 3).

A region is made of the cells whose corners all lie in it: cubes, split into six tetrahedra about the
diagonal from corner (0, 0, 0), or bilinear squares. Where it is too thin for those, as a stroke is, it is
made of the squares, segments or single voxels that it does have. Every cell weighs the same.
"""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from isofront.arrays import Array
from isofront.backend.compile import Real, formula, kernel
from isofront.backend.device import is_cupy, to_host
from isofront.backend.portable import own_range
from isofront.backend.threads import run_in_blocks
from isofront.errors import InputError
from isofront.mixture.cells import ALL, NONE, bilinear_below, corner_logs, segment_below, tetrahedron_below

# The share of white noise's variance that is left inside a cell of 0, 1, 2 and 3 dimensions.
_VARIANCE_KEPT = np.array([1, 2 / 3, 4 / 9, 2 / 5])
_MOST_BINS = 1 << 16
# Each part has sums of its own. Their number is fixed, so that the total does not depend on the threads.
_PARTS, _PARTS_ON_GPU = 16, 8192


def np_windows(
    image: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    bins: int = 256,
    range: tuple[float, float] | None = None,
) -> tuple[Array, Array]:
    """Estimate the distribution of an image's intensities with non-parametric (NP) windows.

    A histogram counts the samples. NP windows interpolate between them, and give the distribution of that
    continuous image. The estimate is smooth from few voxels, and has no bandwidth to choose.

    Parameters
    ----------
    image : array_like, shape (I[, J[, K]])
        The intensities. Values that are not finite are left out.
    mask : array_like of bool, optional
        The region to describe, of the image's shape. It may be a stroke one voxel wide.
    bins : int, default 256
        The number of equal bins. Raise it for finer detail along the intensity axis.
    range : tuple of 2 float, optional
        The lowest and the highest edge. By default these are the region's extremes. Mass beyond them is left
        out.

    Returns
    -------
    masses : ndarray, shape (bins,)
        The probability of each bin. They sum to 1.
    edges : ndarray, shape (bins + 1,)
        The edges of the bins, in the image's unit.

    References
    ----------
    N. Joshi and M. Brady, "Non-parametric mixture model based evolution of level sets and application to
    medical images", International Journal of Computer Vision 88 (2010), 52–68.

    Examples
    --------
    A ramp takes every value equally often, although it has only two samples.

    >>> import isofront
    >>> masses, edges = isofront.np_windows([0.0, 1.0], bins=4)
    >>> masses.round(2).tolist()
    [0.25, 0.25, 0.25, 0.25]
    """
    values, mask = np.asarray(to_host(image)), to_host(mask)
    if values.dtype.kind not in "biuf" or not 1 <= values.ndim <= 3:
        raise InputError(f"The image must be 1D, 2D or 3D and real, not {values.ndim}D and {values.dtype}.")
    if mask is not None and np.shape(mask) != values.shape:
        raise InputError(f"The mask has shape {np.shape(mask)}, and the image {values.shape}.")
    if not (isinstance(bins, Integral) and 1 <= bins <= _MOST_BINS):
        raise InputError(f"bins must be a whole number from 1 to {_MOST_BINS}, not {bins!r}.")
    region = np.isfinite(values) if mask is None else np.isfinite(values) & np.asarray(mask, bool)
    if not region.any():
        raise InputError("The region is empty: no voxel is both finite and inside the mask.")
    if range is not None and not -np.inf < range[0] < range[1] < np.inf:
        raise InputError(f"range must be two finite, rising numbers, not {range}.")
    values = values.astype(np.float64)
    edges = np.histogram_bin_edges(values[region], bins, range)
    unit = np.where(region, (values - edges[0]) / (edges[-1] - edges[0]), 0).astype(np.float32, order="C")
    masses, _ = region_masses(unit, np.ascontiguousarray(region), np.flatnonzero(region), bins)
    if not masses.any():
        raise InputError(f"No value lies in the range {range}.")
    return masses / masses.sum(), edges


def region_masses(values: Array, region: Array, voxels: Array, bins: int) -> tuple[Array, float]:
    """Bin over 0..1 the cells that start at `voxels`: flat indices into the C-ordered `region`, or a sample.

    Returns the masses, in cells, and the share of white noise's variance that such cells keep.
    """
    shape, parts = (1, 1, *values.shape)[-3:], _PARTS_ON_GPU if is_cupy(values) else _PARTS
    masses, cells = np.zeros((parts, bins), like=values), np.zeros((parts, 4), like=values)
    terms = values.ravel(), region.ravel(), *shape, voxels, masses, cells
    run_in_blocks(_bin_cells, parts, *terms, voxels_each=50 * len(voxels) // parts)
    by_dimension = to_host(cells.sum(axis=0))
    return to_host(masses.sum(axis=0)), float(by_dimension @ _VARIANCE_KEPT / max(by_dimension.sum(), 1))


@kernel
def _bin_cells(
    first: int, stop: int, values: Array, region: Array, depth: int, height: int, row: int, voxels: Array,
    masses: Array, cells: Array,
) -> None:  # fmt: skip
    """A cell is named by the axes that it spans from its first corner: bits 1, 2 and 4 for z, y and x."""
    plane, parts = height * row, len(masses)
    every_axis = _axes(depth > 1, height > 1, row > 1)
    begin, end = own_range(first, stop)
    for part in range(np.int64(begin), np.int64(end)):
        for index in range(voxels.size * part // parts, voxels.size * (part + 1) // parts):
            at = voxels[index]
            z, y, x = at // plane, at // row % height, at % row
            firsts, lasts = (
                _axes(z == 0, y == 0, x == 0),
                _axes(z == depth - 1, y == height - 1, x == row - 1),
            )
            for axes in range(7, -1, -1):
                whole = axes & lasts == 0 and _holds(region, at, axes, plane, row)
                if whole and not _is_face(region, at, axes, firsts, lasts, plane, row):
                    cells[part, _add_cell(masses[part], values, at, axes, plane, row)] += 1
                    if axes == every_axis:  # The lesser cells from this corner are its faces.
                        break


@formula
def _axes(z: bool, y: bool, x: bool) -> int:
    return int(z) + 2 * int(y) + 4 * int(x)


@formula
def _offset(axes: int, plane: int, row: int) -> int:
    """That of one step along each of the axes."""
    return (axes & 1) * plane + (axes >> 1 & 1) * row + (axes >> 2)


@formula
def _holds(region: Array, at: int, axes: int, plane: int, row: int) -> bool:
    """Whether the region has every corner of a cell that lies within the image."""
    held = True
    for corner in range(8):
        held = held and (corner & axes != corner or region[at + _offset(corner, plane, row)])
    return held


@formula
def _is_face(region: Array, at: int, axes: int, firsts: int, lasts: int, plane: int, row: int) -> bool:
    """Whether the cell bounds a cell of the region that has one more dimension.

    `firsts` and `lasts` are the axes along which its first corner lies on the image's border.
    """
    for side in range(6):
        axis, back = 1 << side // 2, side % 2
        fits = axis & (axes | (firsts if back else lasts)) == 0
        if fits and _holds(region, at - back * _offset(axis, plane, row), axes | axis, plane, row):
            return True
    return False


@formula
def _add_cell(masses: Array, values: Array, at: int, axes: int, plane: int, row: int) -> int:
    """Add a cell's unit mass, and return its dimension."""
    dimension = (axes & 1) + (axes >> 1 & 1) + (axes >> 2)
    first, far = _offset(axes & -axes, plane, row), _offset(axes, plane, row)
    for piece in range(6 if dimension == 3 else 1):
        second, third = first, far - first
        if dimension == 3:  # Each order of the three axes is a path along the edges of one tetrahedron.
            second = _offset(1 << piece // 2, plane, row)
            third = second + _offset(1 << (piece // 2 + 1 + piece % 2) % 3, plane, row)
        _add_piece(masses, dimension, values[at], values[at + second], values[at + third], values[at + far])
    return dimension


@formula
def _add_piece(masses: Array, dimension: int, c0: Real, c1: Real, c2: Real, c3: Real) -> None:
    bins = masses.size
    a, b, c, d = np.float64(c0) * bins, np.float64(c1) * bins, np.float64(c2) * bins, np.float64(c3) * bins
    v0, v3 = min(min(a, b), min(c, d)), max(max(a, b), max(c, d))
    one, other = max(min(a, b), min(c, d)), min(max(a, b), max(c, d))
    v1, v2 = min(one, other), max(one, other)
    weight = ALL / 6 if dimension == 3 else ALL
    if v3 < 0 or v0 > bins:
        return
    if v0 == v3:
        masses[min(int(v0), bins - 1)] += weight
        return
    log_a, log_b, log_c, log_d = NONE, NONE, NONE, NONE
    if dimension == 2:
        log_a, log_b, log_c, log_d = corner_logs(a, b, c, d)
    first, before = int(max(v0, NONE)), NONE
    for edge in range(first, int(min(v3 + 1, bins)) + 1):
        if edge <= v0 or edge >= v3:
            below = ALL if edge >= v3 else NONE
        elif dimension == 3:
            below = tetrahedron_below(edge, v0, v1, v2, v3)
        elif dimension == 2:
            below = bilinear_below(edge, a, b, c, d, log_a, log_b, log_c, log_d)
        else:
            below = segment_below(edge, v0, v3)
        if edge > first:
            masses[edge - 1] += weight * max(below - before, NONE)
        before = below
