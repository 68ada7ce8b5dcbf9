"""NP windows: the exact intensity distribution of an interpolated image (Joshi and Brady, section 3).

A region is made of the cells whose corners all lie in it: cubes, split into six tetrahedra about the
diagonal from corner (0, 0, 0), or bilinear squares. Where it is too thin for those, as a stroke is, it is
made of the squares, segments or single voxels that it does have. Every cell weighs the same.
"""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from isofront.arrays import Array
from isofront.backend.compile import formula, kernel
from isofront.backend.threads import run_in_blocks
from isofront.errors import InputError
from isofront.mixture.cells import bilinear_below, segment_below, tetrahedron_below

# The share of white noise's variance that is left inside a cell of 0, 1, 2 and 3 dimensions.
_VARIANCE_KEPT = np.array([1, 2 / 3, 4 / 9, 2 / 5])
_MOST_BINS = 1 << 16
_PARTS = 16  # Fixed, so that sums do not depend on the thread count.


def np_windows(
    image: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    bins: int = 256,
    range: tuple[float, float] | None = None,
) -> tuple[Array, Array]:
    """Estimate an intensity distribution from the interpolated image rather than from its samples.

    Args:
        image: 1D, 2D or 3D. Values that are not finite are left out.
        mask: The region, of the image's shape. It may be a stroke one voxel wide.
        bins: The number of equal bins.
        range: The lowest and highest edge; by default the region's extremes. Mass beyond them is left out.

    Returns:
        The `bins` masses, which sum to 1, and the `bins + 1` edges.
    """
    values = np.asarray(image)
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
    shape = (1, 1, *values.shape)[-3:]
    masses, cells = np.zeros((_PARTS, bins)), np.zeros((_PARTS, 4))
    work = 50 * len(voxels) // _PARTS
    run_in_blocks(
        _bin_cells, _PARTS, values.ravel(), region.ravel(), shape, voxels, masses, cells, voxels_each=work
    )
    by_dimension = cells.sum(axis=0)
    return masses.sum(axis=0), float(by_dimension @ _VARIANCE_KEPT / max(by_dimension.sum(), 1))


@kernel
def _bin_cells(
    first: int, stop: int, values: Array, region: Array, shape: tuple[int, int, int], voxels: Array,
    masses: Array, cells: Array,
) -> None:  # fmt: skip
    strides = (shape[1] * shape[2], shape[2], 1)
    for part in range(first, stop):
        for index in range(voxels.size * part // _PARTS, voxels.size * (part + 1) // _PARTS):
            at = voxels[index]
            place = (at // strides[0], at // strides[1] % shape[1], at % shape[2])
            # A cell is named by the set of axes that it spans from its first corner, as three bits.
            for axes in (7, 6, 5, 3, 4, 2, 1, 0):
                if _holds(region, shape, strides, place, axes, 0) and not _is_face(
                    region, shape, strides, place, axes
                ):
                    cells[part, _add_cell(masses[part], values, at, strides, axes)] += 1
                    if axes == 7:
                        break


@formula
def _holds(
    region: Array, shape: tuple[int, int, int], strides: tuple[int, int, int], place: tuple[int, int, int],
    axes: int, back: int,
) -> bool:  # fmt: skip
    """Whether the region has every corner of the cell that starts one voxel back along the axes in `back`."""
    at = 0
    for axis in range(3):
        start = place[axis] - (back >> axis & 1)
        if start < 0 or start + (axes >> axis & 1) >= shape[axis]:
            return False
        at += start * strides[axis]
    for corner in range(8):
        offset = (corner & 1) * strides[0] + (corner >> 1 & 1) * strides[1] + (corner >> 2)
        if corner & axes == corner and not region[at + offset]:
            return False
    return True


@formula
def _is_face(
    region: Array, shape: tuple[int, int, int], strides: tuple[int, int, int], place: tuple[int, int, int],
    axes: int,
) -> bool:  # fmt: skip
    """Whether the cell bounds a cell of the region that has one more dimension."""
    for side in range(6):
        axis = 1 << side // 2
        if not axes & axis and _holds(region, shape, strides, place, axes | axis, axis * (side & 1)):
            return True
    return False


@formula
def _add_cell(masses: Array, values: Array, at: int, strides: tuple[int, int, int], axes: int) -> int:
    """Add a cell's unit mass, and return its dimension."""
    dimension = (axes & 1) + (axes >> 1 & 1) + (axes >> 2)
    first = (strides[0] if axes & 1 else strides[1] if axes & 2 else 1) if axes else 0
    far = (axes & 1) * strides[0] + (axes >> 1 & 1) * strides[1] + (axes >> 2)
    for piece in range(6 if dimension == 3 else 1):
        second, third = first, far - first
        if dimension == 3:  # Each order of the three axes is a path along the edges of one tetrahedron.
            second = strides[piece // 2]
            third = second + strides[(piece // 2 + 1 + piece % 2) % 3]
        _add_piece(masses, dimension, values[at], values[at + second], values[at + third], values[at + far])
    return dimension


@formula
def _add_piece(masses: Array, dimension: int, c0: float, c1: float, c2: float, c3: float) -> None:
    bins = masses.size
    a, b, c, d = np.float64(c0) * bins, np.float64(c1) * bins, np.float64(c2) * bins, np.float64(c3) * bins
    v0, v3 = min(min(a, b), min(c, d)), max(max(a, b), max(c, d))
    inner = max(min(a, b), min(c, d)), min(max(a, b), max(c, d))
    v1, v2 = min(inner), max(inner)
    weight = 1 / 6 if dimension == 3 else 1.0
    if v3 < 0 or v0 > bins:
        return
    if v0 == v3:
        masses[min(int(v0), bins - 1)] += weight
        return
    first, before = int(max(v0, 0.0)), 0.0
    for edge in range(first, int(min(v3 + 1, bins)) + 1):
        if edge <= v0 or edge >= v3:
            below = 1.0 if edge >= v3 else 0.0
        elif dimension == 3:
            below = tetrahedron_below(edge, v0, v1, v2, v3)
        else:
            below = bilinear_below(edge, a, b, c, d) if dimension == 2 else segment_below(edge, v0, v3)
        if edge > first:
            masses[edge - 1] += weight * max(below - before, 0.0)
        before = below
