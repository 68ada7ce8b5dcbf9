"""The connected components of every class at once, by joining runs of voxels along the rows."""

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import formula, kernel


def label_runs(labels: Array) -> tuple[Array, Array]:
    """Divide a 2D or 3D uint8 array on the host into runs of one value, and number their components.

    Voxels that touch at a corner are connected.

    Returns
    -------
    starts : ndarray, shape (runs + 1,)
        The flat index in C order at which each run starts, and then the array's size.
    components : ndarray, shape (runs,)
        Numbers from 0, in the order of the components' first voxels.
    """
    flat, width = np.ascontiguousarray(labels).ravel(), labels.shape[-1]
    begins = np.ones(flat.size + 1, bool)
    np.not_equal(flat[1:], flat[:-1], out=begins[1:-1])
    begins[::width] = True
    starts = np.flatnonzero(begins)
    firsts = np.searchsorted(starts, np.arange(0, flat.size + 1, width))
    return starts, _join(
        starts, flat[starts[:-1]], firsts, width, labels.shape[-2], np.arange(starts.size - 1)
    )


def run_voxels(starts: Array, chosen: Array) -> tuple[Array, Array]:
    """The flat indices of the voxels in the chosen runs, and each one's run."""
    lengths = starts[chosen + 1] - starts[chosen]
    runs = np.repeat(chosen, lengths)
    return starts[runs] + np.arange(runs.size) - np.repeat(np.cumsum(lengths) - lengths, lengths), runs


@formula
def root_of(parents: Array, item: int) -> int:
    """The root of an item in a union-find forest, whose paths it shortens."""
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def _join(starts: Array, values: Array, firsts: Array, width: int, height: int, parents: Array) -> Array:
    """`firsts` has each row's first run. A row meets the one before it, and three in the plane before.

    `parents` starts with each run as its own.
    """
    for row in range(len(firsts) - 1):
        for back, sideways in ((0, -1), (1, -1), (1, 0), (1, 1)):
            earlier = row - back * height + sideways
            if earlier < 0 or not 0 <= row % height + sideways < height:
                continue
            shift, first = (row - earlier) * width, firsts[earlier]
            for run in range(firsts[row], firsts[row + 1]):
                while starts[first + 1] + shift < starts[run]:
                    first += 1
                other = first
                while other < firsts[earlier + 1] and starts[other] + shift <= starts[run + 1]:
                    if values[other] == values[run] and parents[other] != parents[run]:
                        one, two = root_of(parents, run), root_of(parents, other)
                        parents[max(one, two)] = min(one, two)
                    other += 1
    count = 0
    for run in range(len(values)):  # A parent comes before its children, so it has its number already.
        if parents[run] == run:
            parents[run] = count
            count += 1
        else:
            parents[run] = parents[parents[run]]
    return parents
