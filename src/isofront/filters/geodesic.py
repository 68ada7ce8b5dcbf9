"""Geodesic distance: the cheapest path, where a step pays for its length and for the intensity it crosses."""

import itertools

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import kernel
from isofront.backend.scratch import LANES

FAR = np.float32(1e9)


def geodesic_distances(heights: Array, axes: Array, sources: Array, mask: Array | None, sweeps: int) -> Array:
    """(K, *shape) float32 distances from each of K boolean `sources`; about `FAR` where there is no path.

    A step costs √(length² + Σ rises²), and paths stay inside the mask.

    Args:
        heights: (channels, *shape) float32. With no channels, the distance is a straight one.
        axes: Row a is the vector of one step along axis a. Its units against the heights' set the balance.
        sources: (K, *shape).
        mask: Boolean, or None.
        sweeps: Raster passes, by turns forwards and back. Two give straight paths, and more follow bends.
    """
    width = sources.shape[-1]
    # Rows of whole vectors leave the compiled loops no remainder.
    pads = [(0, 0), *[(1, 1)] * (len(axes) - 1), (1, 1 + -width % LANES)]
    inside = np.pad(np.ones(sources.shape[1:], bool) if mask is None else mask, pads[1:])
    walls = np.pad(heights if len(heights) else np.zeros((1, *heights.shape[1:]), np.float32), pads)
    np.copyto(walls[0], FAR, where=~inside)
    strides = np.array(inside.strides)
    steps = [step for step in itertools.product((-1, 0, 1), repeat=len(axes)) if strides[:-1] @ step[:-1] > 0]
    steps.append((0,) * (len(axes) - 1) + (1,))
    offsets = np.array(steps) @ strides
    squares = np.square(np.array(steps) @ axes).sum(axis=1).astype(np.float32)
    rows = np.flatnonzero(inside.any(axis=-1)) * inside.shape[-1] + 1
    distances = FAR * ~np.pad(sources, pads)
    flat, walls = distances.reshape(len(sources), -1), walls.reshape(len(walls), -1)
    for _ in range(sweeps):
        rows = rows[::-1].copy()
        _sweep(flat, walls, rows, inside.shape[-1] - 2, offsets, squares)
        offsets = -offsets
    return np.ascontiguousarray(distances[(..., *[slice(1, -1)] * (len(axes) - 1), slice(1, 1 + width))])


@kernel
def _sweep(distances: Array, heights: Array, rows: Array, width: int, offsets: Array, squares: Array) -> None:
    """Relax each row from the rows at `offsets`, then along itself from the last offset, which is ±1."""
    cost, count, along = np.empty(width, np.float32), np.uint64(width), offsets.size - 1
    least = np.empty((len(distances), width), np.float32)
    for row in rows:
        here = np.uint64(row)
        for k in range(len(distances)):
            for x in range(count):
                least[k, x] = distances[k, here + x]
        for step in range(offsets.size):
            there, square = np.uint64(row + offsets[step]), squares[step]
            if len(heights) == 1:
                for x in range(count):
                    rise = heights[0, here + x] - heights[0, there + x]
                    cost[x] = np.sqrt(square + rise * rise)
            else:
                cost[:] = square
                for channel in range(len(heights)):
                    for x in range(count):
                        rise = heights[channel, here + x] - heights[channel, there + x]
                        cost[x] += rise * rise
                for x in range(count):
                    cost[x] = np.sqrt(cost[x])
            for k in range(len(distances) if step < along else 0):
                for x in range(count):
                    least[k, x] = min(least[k, x], distances[k, there + x] + cost[x])
        for k in range(len(distances)):
            best = FAR
            for done in range(width):
                at = np.uint64(done if offsets[along] < 0 else width - 1 - done)
                best = distances[k, here + at] = min(least[k, at], best + cost[at])
