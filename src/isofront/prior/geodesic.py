"""Geodesic distance: the cheapest path from a seed, where a step pays for its change in intensity."""

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import kernel

FAR = np.float32(1e4)


def geodesic_distances(intensities: Array, step: float, sources: tuple[Array, Array], sweeps: int) -> Array:
    """(2, *shape) float32 distances from two boolean regions, and `FAR` from one that is empty.

    Args:
        intensities: (channels, *shape) float32. With no channels, the distance is the city-block one.
        step: What a step to a face neighbour costs, beside the sum of its changes in intensity.
        sources: Two boolean images.
        sweeps: Raster passes, by turns forwards and backwards. Two give straight paths, and more follow
            bends.
    """
    shape = sources[0].shape
    volume = (1, *shape)[-3:]
    # A voxel holds the cost of the step from its predecessor along each axis.
    costs = np.full((3, *volume), step, np.float32)
    for channel in intensities.reshape(len(intensities), *volume):
        # The first voxel of each line has no predecessor, so what wraps round to it is never read.
        flat = channel.ravel()
        for cost, stride in zip(costs.reshape(3, -1), (volume[1] * volume[2], volume[2], 1), strict=True):
            cost[stride:] += np.abs(flat[stride:] - flat[:-stride])
    distances = FAR * ~np.stack(sources).reshape(2, *volume)
    for sweep in range(sweeps):
        _sweep(distances[0], distances[1], costs, sweep % 2)
    return np.asarray(distances.reshape(2, *shape))


@kernel
def _sweep(first: Array, second: Array, costs: Array, back: int) -> None:
    """Relax two distances in one pass, which hides the wait along a row."""
    depth, height, width = first.shape
    ahead = 1 - 2 * back
    for planes in range(depth):
        z = depth - 1 - planes if back else planes
        for rows in range(height):
            y = height - 1 - rows if back else rows
            for field in (first, second):
                here = field[z, y]
                if planes:
                    there, cost = field[z - ahead, y], costs[0, z + back, y]
                    for x in range(width):
                        here[x] = min(here[x], there[x] + cost[x])
                if rows:
                    there, cost = field[z, y - ahead], costs[1, z, y + back]
                    for x in range(width):
                        here[x] = min(here[x], there[x] + cost[x])
            one, other = first[z, y, -back], second[z, y, -back]
            for columns in range(1, width):
                at = np.uint64(width - 1 - columns if back else columns)
                toll = costs[2, z, y, at + np.uint64(back)]
                one = first[z, y, at] = min(first[z, y, at], one + toll)
                other = second[z, y, at] = min(second[z, y, at], other + toll)
