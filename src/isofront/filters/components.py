"""The connected components of every class at once, by joining runs of voxels along the rows."""

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import formula, kernel
from isofront.backend.threads import map_on_threads, run_in_blocks

_VOXELS_AT_ONCE = 1 << 19
Run = np.uint64  # Unsigned, so that an index needs no check of its sign.
_NEXT = Run(1)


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
    flat, (height, width) = np.ascontiguousarray(labels).ravel(), labels.shape[-2:]
    step = max(_VOXELS_AT_ONCE // width, 1) * width

    def starts_from(first: int) -> Array:
        part = flat[first : first + step]
        begins = np.empty(part.size, bool)
        np.not_equal(part[1:], part[:-1], out=begins[1:])
        begins[::width] = True
        return first + np.flatnonzero(begins)

    starts = np.concatenate([*map_on_threads(starts_from, range(0, flat.size, step)), [flat.size]])
    firsts, parents = np.searchsorted(starts, np.arange(0, flat.size + 1, width)), np.arange(starts.size - 1)
    terms, rows, seams = (starts, flat[starts[:-1]], firsts, width, height, parents), len(firsts) - 1, []

    def join_block(first: int, stop: int) -> None:
        _join(first, stop, first, *terms)
        seams.append(first)

    run_in_blocks(join_block, rows, voxels_each=4 * starts.size // rows)
    for first in filter(None, seams):
        _join(first, min(first + 1 + height * (labels.ndim == 3), rows), 0, *terms)
    _number(parents)
    return starts, parents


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
def _join(
    first: int, stop: int, least: int, starts: Array, values: Array, firsts: Array, width: int, height: int,
    parents: Array,
) -> None:  # fmt: skip
    """Join the runs of some rows to those that they touch in earlier rows, from row `least` on.

    `firsts` has each row's first run. A row meets the one before it, and three in the plane before.
    """
    for row in range(first, stop):
        for way in range(4):
            sideways = way - 2 if way else -1
            earlier = row - (way > 0) * height + sideways
            if earlier < least or not 0 <= row % height + sideways < height:
                continue
            shift, begin, end = (row - earlier) * width, Run(firsts[earlier]), Run(firsts[earlier + 1])
            for run in range(Run(firsts[row]), Run(firsts[row + 1])):
                while starts[begin + _NEXT] + shift < starts[run]:
                    begin += _NEXT
                other = begin
                while other < end and starts[other] + shift <= starts[run + _NEXT]:
                    if (values[other] == values[run]) & (parents[other] != parents[run]):
                        one, two = root_of(parents, parents[run]), root_of(parents, parents[other])
                        parents[max(one, two)] = parents[run] = parents[other] = min(one, two)
                    other += _NEXT


@kernel
def _number(parents: Array) -> None:
    """Replace each parent by its tree's number. A parent comes before its children, so it has one already."""
    count = 0
    for run in range(len(parents)):
        if parents[run] == run:
            parents[run] = count
            count += 1
        else:
            parents[run] = parents[parents[run]]


def connected_parts(region: Array) -> tuple[Array, int]:
    """Numbers from 1, and their count. Voxels that touch at a corner are connected."""
    starts, components = label_runs(np.ascontiguousarray(region).view(np.uint8))
    inside = np.zeros(components.max() + 1, bool)
    inside[components] = region.ravel()[starts[:-1]]
    numbers = (np.cumsum(inside) * inside).astype(np.uint16 if inside.sum() < 2**16 else np.int32)
    return np.repeat(numbers[components], np.diff(starts)).reshape(region.shape), int(inside.sum())
