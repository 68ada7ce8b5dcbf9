"""Surface area, sphericity and longest diameter, as the Image Biomarker Standardisation Initiative has them.

All are measures of the marching-cubes mesh of an object's voxels. That mesh is never built: the corners of a
cube of eight voxels can be filled in 256 ways, and a table holds each way's part of the area and the volume.
A 2D image is taken as a prism, whose side is then the perimeter.
"""

import math
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import kernel
from isofront.backend.threads import copy_into, side_by_side

_VOXELS_AT_ONCE = 1 << 18


@dataclass(frozen=True, eq=False)
class Shapes:
    """For each object: its mesh's `surface` (in 2D, the perimeter), `sphericity` and longest `diameter`."""

    surface: Array
    sphericity: Array
    diameter: Array


def measure_shapes(ids: Array, count: int, axes: Array) -> Shapes:
    """Measure objects 1 to `count`. The columns of `axes`, (3, ndim), are one voxel's steps in mm."""
    padded = np.zeros(np.add(ids.shape, 2), ids.dtype)
    copy_into(padded[(slice(1, -1),) * ids.ndim], ids)
    jobs = (partial(each, padded, count, axes) for each in (_diameters, _surfaces))
    diameter, (surface, sphericity) = side_by_side(*jobs)
    return Shapes(surface, sphericity, diameter)


def _surfaces(padded: Array, count: int, axes: Array) -> Array:
    """(2, count): the areas and the sphericities."""
    ndim, sums = padded.ndim, np.zeros((count + 1, 2))
    steps = axes if ndim == 3 else np.column_stack([_unit_normal(axes), axes])
    _march(padded.reshape(-1, *padded.shape[-2:]), _cube_table(steps), sums, np.zeros(8, padded.dtype))
    surface, volume = sums[1:, 0], np.abs(sums[1:, 1] * np.linalg.det(steps))
    ball = math.pi ** (ndim / 2) / math.gamma(ndim / 2 + 1)
    return np.array([surface, ndim * ball ** (1 / ndim) * volume ** (1 - 1 / ndim) / surface])


def _diameters(padded: Array, count: int, axes: Array) -> Array:
    corners = _corners(padded.ravel(), [stride // padded.itemsize for stride in padded.strides])
    corners = corners[np.argsort(padded.ravel()[corners], kind="stable")]
    owners = padded.ravel()[corners]
    # Of a row of voxels, only the two ends can be ends of the diameter.
    same_row = (np.diff(corners // padded.shape[-1]) == 0) & (np.diff(owners) == 0)
    ends = np.append(True, ~same_row) | np.append(~same_row, True)
    points, owners = np.column_stack(np.unravel_index(corners[ends], padded.shape)) @ axes.T, owners[ends]
    starts = np.searchsorted(owners, np.arange(1, count + 2))
    middles = (np.minimum.reduceat(points, starts[:-1]) + np.maximum.reduceat(points, starts[:-1])) / 2
    radii = np.linalg.norm(points - np.repeat(middles, np.diff(starts), axis=0), axis=1)
    order, squares = np.lexsort((-radii, owners)), np.zeros(count)
    reaches = np.ascontiguousarray(axes.T, float), np.linalg.norm(axes, axis=0).max()
    _longest(points[order], radii[order], starts, *reaches, squares)
    return np.sqrt(squares)


def _corners(ids: Array, strides: list[int]) -> Array:
    """The flat indices of the voxels that lie between two of their own object's along no axis."""
    found = []
    for first in range(strides[0], ids.size - strides[0], _VOXELS_AT_ONCE):
        stop = min(first + _VOXELS_AT_ONCE, ids.size - strides[0])
        is_corner = (own := ids[first:stop]) != 0
        for stride in strides:
            before, after = ids[first - stride : stop - stride], ids[first + stride : stop + stride]
            is_corner &= (before != own) | (after != own)
        found.append(first + np.flatnonzero(is_corner))
    return np.concatenate(found)


def _unit_normal(axes: Array) -> Array:
    normal = np.cross(*axes.T)
    return np.asarray(normal / np.linalg.norm(normal))


@cache
def _cube_triangles() -> tuple[Array, Array]:
    """Every triangle of every way to fill a cube, (T, 3, 3), and the way's code, whose bits are corners."""
    from skimage.measure import marching_cubes

    triangles = []
    for code in range(1, 255):
        vertices, faces = marching_cubes((code >> np.arange(8) & 1).reshape(2, 2, 2), 0.5)[:2]
        triangles.append(vertices[faces].astype(float))
    return np.concatenate(triangles), np.repeat(np.arange(1, 255), list(map(len, triangles)))


def _cube_table(steps: Array) -> Array:
    """(256, 3): the area in mm², and the volume in voxels under the triangles, as slope × index + offset."""
    triangles, codes = _cube_triangles()
    first, second = triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]
    areas = np.linalg.norm(np.cross(first @ steps.T, second @ steps.T), axis=1) / 2
    shadows = np.cross(first, second)[:, 2] / 2
    parts = areas, shadows, shadows * triangles[:, :, 2].mean(axis=1)
    return np.column_stack([np.bincount(codes, part, 256) for part in parts])


@kernel
def _march(ids: Array, table: Array, sums: Array, cube: Array) -> None:
    """Add up each object's area and volume. `cube` is scratch."""
    rise = min(len(ids) - 1, 1)
    for i in range(len(ids) - rise):
        for j in range(ids.shape[1] - 1):
            a, b, c, d = ids[i, j], ids[i, j + 1], ids[i + rise, j], ids[i + rise, j + 1]
            for k in range(len(a) - 1):
                own = a[k]
                if (own ^ a[k + 1]) | (own ^ b[k]) | (own ^ b[k + 1]) == 0 and (
                    (own ^ c[k]) | (own ^ c[k + 1]) | (own ^ d[k]) | (own ^ d[k + 1]) == 0
                ):
                    continue
                for side in range(2):
                    cube[side], cube[2 + side] = a[k + side], b[k + side]
                    cube[4 + side], cube[6 + side] = c[k + side], d[k + side]
                done = 0
                for corner in range(8):
                    if cube[corner] and not done >> corner & 1:
                        code = 0
                        for other in range(8):
                            code |= (cube[other] == cube[corner]) << other
                        done |= code
                        sums[cube[corner], 0] += table[code, 0]
                        sums[cube[corner], 1] += table[code, 1] * k + table[code, 2]


@kernel
def _longest(
    points: Array, radii: Array, starts: Array, reaches: Array, widest: float, squares: Array
) -> None:
    """Each object's squared diameter, from its points, whose `radii` about any middle fall.

    The mesh's vertices lie half a step from the voxels' centres, so two of them add one of the `reaches`.
    A pair is no further apart than the sum of its radii, which rules out most.
    """
    for row in range(len(squares)):
        least = -widest  # What a pair's own distance must exceed.
        for one in range(starts[row], starts[row + 1]):
            for other in range(one, starts[row + 1]):
                if radii[one] + radii[other] <= least:
                    break
                x, y = points[one, 0] - points[other, 0], points[one, 1] - points[other, 1]
                z = points[one, 2] - points[other, 2]
                apart = x * x + y * y + z * z
                for axis in range(len(reaches) if apart >= least * abs(least) else 0):
                    u, v, w = reaches[axis, 0], reaches[axis, 1], reaches[axis, 2]
                    square = apart + 2 * abs(x * u + y * v + z * w) + u * u + v * v + w * w
                    if square > squares[row]:
                        squares[row], least = square, math.sqrt(square) - widest
