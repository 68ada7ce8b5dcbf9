"""Marching cubes, and marching squares in every slice at once, on a class's sub-voxel boundary.

A cell is a cube or a square of voxels. Bit b of a corner's number is its step along the cell's axis b. The
bits of a cell's code tell which corners lie inside. The edge from a corner along axis b is 4·corner + b.
Corners that meet diagonally across a side are joined, so neighbouring cells always agree and leave no crack.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from isofront.arrays import Array, Roi
from isofront.backend.compile import Real, formula, kernel

# A boundary through a voxel's very centre would give triangles and edges of no size.
_LEAST_LEAD = np.float32(1e-3)
_ZERO, _ONE = np.float32(0), np.float32(1)


class Boundary:
    """The points at which a class's boundary cuts the lines between voxels, and the cells that join them.

    Between two classes, the boundary lies where each has half of the voxel.

    Parameters
    ----------
    region : ndarray of bool
        Where the class is the label, within `box`.
    box : tuple of 3 slice
        It holds the whole region.
    fractions : ndarray of float32, shape (classes, I, J, K)
        Those of every class.
    row : int
        The class's place in `fractions`.
    axes : sequence of int
        All three for a surface, or two for the outlines in each slice.

    Attributes
    ----------
    points : ndarray of float32, shape (N, 3)
        Indices into a class's fractions, in the order of the array.
    voxels : ndarray, shape (N,)
        The flat index into `region` of the voxel next to each point.
    """

    def __init__(self, region: Array, box: Roi, fractions: Array, row: int, axes: Sequence[int]) -> None:
        rimmed = np.zeros([size + 2 for size in region.shape], np.uint8)
        rimmed[1:-1, 1:-1, 1:-1] = region
        codes, self._strides = rimmed.ravel(), [rimmed.strides[axis] for axis in axes]
        for bit, stride in enumerate(self._strides):
            codes[:-stride] |= codes[stride:] * np.uint8(1 << (1 << bit))
        self._cells = np.flatnonzero(codes - np.uint8(1) < 2**2 ** len(axes) - 2)
        self._codes = codes[self._cells]
        self._frequencies = np.bincount(self._codes, minlength=256)
        count = sum(self._frequencies @ _is_cut(np.arange(256), bit) for bit in range(len(axes)))
        self.points, self.voxels = np.empty((count, 3), np.float32), np.empty(count, np.int32)
        fractions, ends = np.ascontiguousarray(fractions), np.array([(each.start, each.stop) for each in box])
        _place(self._cells, self._codes, np.array(axes), ends, fractions, row, self.points, self.voxels)

    def triangles(self) -> Array:
        """(F, 3) rows of `points`, anticlockwise as seen from outside."""
        return self._joined(_triangles).reshape(-1, 3)

    def segments(self) -> Array:
        """(S, 2) rows of `points`: the boundary's course across the squares, or across the cubes' sides."""
        return self._joined(_cube_segments if len(self._strides) == 3 else _square_segments).reshape(-1, 2)

    def _joined(self, edges_of: Callable[[int], list[int]]) -> Array:
        table, lengths = _table(edges_of)
        bits = np.arange(8)[:, None] >> np.arange(len(self._strides)) & 1
        offsets = (4 * (bits @ self._strides)[:, None] + np.arange(4)).ravel()
        rows = np.empty(self._frequencies @ lengths, np.int32)
        recent = np.empty(1 << int(offsets.max()).bit_length(), np.int32)
        terms = len(self._strides), len(self.points), offsets[table], lengths, recent
        _join(self._cells, self._codes, *terms, rows)
        return rows


def _is_cut(codes: Array, bit: int) -> Array:
    """Whether the boundary cuts the edge from the first corner along this axis."""
    return np.asarray((codes ^ codes >> (1 << bit)) & 1)


def _segments_on(side: Sequence[int], code: int) -> list[int]:
    """Pairs of edges. `side` has four corners in turn, and each run of outside corners is cut off."""
    cuts = [
        (code >> corner & 1, 4 * min(corner, after) + (corner ^ after).bit_length() - 1)
        for corner, after in zip(side, [*side[1:], side[0]], strict=True)
        if (code >> corner ^ code >> after) & 1
    ]
    edges = [edge for _, edge in cuts]
    return edges if not cuts or cuts[0][0] else [*edges[1:], edges[0]]


def _square_segments(code: int) -> list[int]:
    return _segments_on((0, 1, 3, 2), code)


def _cube_segments(code: int) -> list[int]:
    edges = []
    for normal, u, v in ((1, 2, 4), (2, 4, 1), (4, 1, 2)):
        edges += _segments_on((0, u, u + v, v), code)
        edges += _segments_on((normal, normal + v, 7, normal + u), code)
    return edges


def _triangles(code: int) -> list[int]:
    """A fan in each polygon, from a point that lays no triangle's edge in a side that two cubes share."""
    segments, corners = _cube_segments(code), []
    following = dict(zip(segments[::2], segments[1::2], strict=True))
    while following:
        polygon = [next(iter(following))]
        while (edge := following.pop(polygon[-1])) != polygon[0]:
            polygon.append(edge)
        while any(_share_a_side(polygon[0], other) for other in polygon[2:-1]):
            polygon = [*polygon[1:], polygon[0]]
        for at in range(1, len(polygon) - 1):
            corners += [polygon[0], *polygon[at : at + 2]]
    return corners


def _share_a_side(edge: int, other: int) -> bool:
    return (edge ^ other) >> 2 | 1 << edge % 4 | 1 << other % 4 != 7


@cache
def _table(edges_of: Callable[[int], list[int]]) -> tuple[Array, Array]:
    lists = [edges_of(code) for code in range(256)]
    lengths = [len(edges) for edges in lists]
    return np.array([edges + [0] * (max(lengths) - len(edges)) for edges in lists]), np.array(lengths)


@formula
def _lead(fractions: Array, row: int, i: Real, j: Real, k: Real) -> Real:
    """How far the class is ahead of, or behind, its largest rival. Beyond the mask that rival has it all."""
    classes, planes, rows, columns = fractions.shape
    if min(i, j, k) < 0 or i == planes or j == rows or k == columns:
        return _ONE
    rival, rest = _ZERO, _ONE
    for other in range(classes):
        share = fractions[other, np.uint64(i), np.uint64(j), np.uint64(k)]
        rival, rest = max(rival, _ZERO if other == row else share), rest - share
    return max(abs(fractions[row, i, j, k] - max(rival, rest)), _LEAST_LEAD)


@kernel
def _place(
    cells: Array, codes: Array, axes: Array, box: Array, fractions: Array, row: int, points: Array,
    voxels: Array,
) -> None:  # fmt: skip
    """Each cell places the points on the edges from its first corner."""
    height, width, point = box[1, 1] - box[1, 0], box[2, 1] - box[2, 0], 0
    origin = (box[0, 0] * height + box[1, 0]) * width + box[2, 0]
    for index in range(cells.size):
        code = codes[index]
        line, column = divmod(np.uint32(cells[index]), np.uint32(width + 2))
        plane, line = divmod(line, np.uint32(height + 2))
        i, j, k = box[0, 0] + plane - 1, box[1, 0] + line - 1, box[2, 0] + column - 1
        for bit in range(axes.size):
            if (code ^ code >> (1 << bit)) & 1:
                u, v, w = i + (axes[bit] == 0), j + (axes[bit] == 1), k + (axes[bit] == 2)
                near = _lead(fractions, row, i, j, k)
                points[point, 0], points[point, 1], points[point, 2] = i, j, k
                points[point, axes[bit]] += near / (near + _lead(fractions, row, u, v, w))
                inner = (i * height + j) * width + k if code & 1 else (u * height + v) * width + w
                voxels[point] = inner - origin
                point += 1


@kernel
def _join(
    cells: Array, codes: Array, ndim: int, count: int, table: Array, lengths: Array, recent: Array,
    rows: Array,
) -> None:  # fmt: skip
    """Backwards, so that a cell's other points have their numbers. `recent` is a ring of those, by edge."""
    wrap, end = recent.size - 1, rows.size
    for index in range(cells.size - 1, -1, -1):
        code, first = codes[index], 4 * cells[index]
        for bit in range(ndim - 1, -1, -1):
            count -= (code ^ code >> (1 << bit)) & 1
            recent[np.uint64(first + bit & wrap)] = count
        end -= lengths[code]
        for at in range(np.uint64(lengths[code])):
            rows[np.uint64(end) + at] = recent[np.uint64(first + table[code, at] & wrap)]
