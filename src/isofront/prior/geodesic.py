"""Geodesic distance: the cheapest path from a seed, where a step pays for its change in intensity."""

import itertools

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import kernel

FAR = np.float32(1e4)


def geodesic_distances(
    intensities: Array, step: float, sources: tuple[Array, Array], sweeps: int, *, diagonals: bool = False
) -> Array:
    """(2, *shape) float32 distances from two boolean regions, and `FAR` from one that is empty.

    Args:
        intensities: (channels, *shape) float32. With no channels, the distance is a straight one.
        step: What a step costs for each cell of its length, beside the sum of its changes in intensity.
        sources: Two boolean images.
        sweeps: Raster passes, by turns forwards and backwards. Two give straight paths; more follow bends.
        diagonals: Also step across edges and corners, which follows thin, oblique structures but is slower.
    """
    shape = sources[0].shape
    # A border that is never relaxed lets every neighbour lie at a fixed offset in the flat arrays.
    padded, inner = tuple(size + 2 for size in shape), (slice(None), *[slice(1, -1)] * len(shape))
    values = np.zeros((len(intensities), *padded), np.float32)
    distances = np.full((2, *padded), FAR)
    values[inner], distances[inner] = intensities, FAR * ~np.stack(sources)
    strides = np.array(distances.strides[1:]) // distances.itemsize
    moves = [move for move in itertools.product((-1, 0, 1), repeat=len(shape)) if strides @ move > 0]
    moves = [move for move in moves if diagonals or np.count_nonzero(move) == 1]
    offsets, costs = np.array(moves) @ strides, np.empty((len(moves), distances[0].size), np.float32)
    for cost, move, offset in zip(costs, moves, offsets, strict=True):
        cost[:] = step * np.linalg.norm(move)
        for channel in values.reshape(len(values), cost.size):
            cost[offset:] += np.abs(channel[offset:] - channel[:-offset])
    rows = strides[:-1] @ (np.indices(shape[:-1]).reshape(len(shape) - 1, -1) + 1) + 1
    first, second = distances.reshape(2, -1)
    for back in (sweep % 2 for sweep in range(sweeps)):
        _sweep(first, second, costs, offsets, rows[:: 1 - 2 * back].copy(), shape[-1], back)
    return np.ascontiguousarray(distances[inner])


@kernel
def _sweep(
    first: Array, second: Array, costs: Array, offsets: Array, rows: Array, width: int, back: int
) -> None:
    """Relax each row from the rows before it, then along itself. Two distances at once hide the wait there.

    A cell holds the cost of the step from its predecessor at each offset, of which the first is 1.
    """
    for row in rows:
        for k in range(1, len(offsets)):
            source = row + offsets[k] * (2 * back - 1)
            cost = costs[k, max(row, source) :]
            for field in (first, second):
                here, there = field[row:], field[source:]
                for x in range(width):
                    here[x] = min(here[x], there[x] + cost[x])
        one = other = FAR
        for done in range(width):
            at = np.uint64(row + (width - 1 - done if back else done))
            toll = costs[0, at + np.uint64(back)]
            one = first[at] = min(first[at], one + toll)
            other = second[at] = min(second[at], other + toll)
