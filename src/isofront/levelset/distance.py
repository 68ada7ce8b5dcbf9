"""A full signed distance from a front that is a distance only near its zero."""

import math

import numpy as np

from isofront.arrays import Array, Spacing, bounding_box, padded_box
from isofront.backend.compile import kernel
from isofront.backend.threads import copied, in_slabs, run_in_blocks
from isofront.levelset.front import Front, band_width


def signed_distance(front: Array, spacing: Spacing) -> Array:
    """The distance in mm to the zero of `front`, negative where it is negative, to a fraction of a voxel.

    Where there is no front, every voxel gets the length of the image's diagonal.
    """
    inside = front < 0
    beside = np.zeros_like(inside)
    for axis in range(front.ndim):
        crossing = np.moveaxis(np.diff(inside, axis=axis), axis, 0)
        np.moveaxis(beside, axis, 0)[1:] |= crossing
        np.moveaxis(beside, axis, 0)[:-1] |= crossing
    if not beside.any():
        diagonal = np.float32(np.linalg.norm(np.multiply(front.shape, spacing)))
        return np.where(inside, -diagonal, diagonal)

    margin = math.ceil(2 * band_width(spacing) / min(spacing))  # As far as redistancing reaches.
    box = padded_box(bounding_box(beside), [margin] * front.ndim, front.shape)
    near = copied(Front(front[box], spacing).phi)
    squares, values = np.where(copied(beside[box]), 0.0, -1.0), near
    for axis, side in enumerate(box[:-1]):
        squares, values = _spread(squares, values, axis, side.start, front.shape[axis], spacing[axis])

    def fill(out: Array, squares: Array, values: Array, inside: Array) -> None:
        squares, values = _spread(squares, values, out.ndim - 1, box[-1].start, out.shape[-1], spacing[-1])
        # The nearest voxel beside the front lies |φ| short of it on this side, or |φ| past it on the other.
        reach = np.sqrt(squares).astype(np.float32)
        np.add(np.where(inside, -reach, reach), values, out=out)

    def keep_near(far: Array, near: Array, inside: Array) -> None:
        np.copyto(far, near, where=(np.abs(near) < 1.5 * min(spacing)) | ((far < 0) != inside))

    distances = np.empty(front.shape, np.float32)
    in_slabs(fill, distances, squares, values, inside)
    in_slabs(keep_near, distances[box], near, inside[box])
    return distances


def _spread(
    squares: Array, values: Array, axis: int, start: int, length: int, step: float
) -> tuple[Array, Array]:
    """One axis of the distance transform, which widens the arrays to a line that they begin `start` into.

    Each voxel gets its squared distance from the nearest source, or −1 if none is in sight, and its value.
    """
    before, after = squares.shape[:axis], squares.shape[axis + 1 :]
    spread = np.empty((*before, length, *after)), np.empty((*before, length, *after), np.float32)
    lines = [each.reshape(math.prod(before), -1, math.prod(after)) for each in (squares, values, *spread)]
    run_in_blocks(_lower_envelope, math.prod(before + after), start, float(step), *lines, voxels_each=length)
    return spread


@kernel
def _lower_envelope(
    first: int, stop: int, start: int, step: float, squares: Array, values: Array, out: Array, taken: Array
) -> None:
    """Felzenszwalb and Huttenlocher's, of a parabola at each source. Of two as near, the first is taken."""
    places, heights = np.empty(squares.shape[1], np.int64), np.empty(squares.shape[1])
    begins = np.empty(squares.shape[1])  # Where each parabola becomes the lowest.
    for line in range(first, stop):
        i, k, count = line // squares.shape[2], line % squares.shape[2], 0
        for place in range(squares.shape[1]):
            if squares[i, place, k] >= 0:
                height, begin = squares[i, place, k] / step**2 + place**2, 0.0
                while count:
                    begin = (height - heights[count - 1]) / (2 * (place - places[count - 1]))
                    if count == 1 or begin > begins[count - 1]:
                        break
                    count -= 1
                places[count], heights[count], begins[count] = place, height, begin
                count += 1
        lowest = 0
        for at in range(out.shape[1]):
            while lowest + 1 < count and begins[lowest + 1] < at - start - 1e-9:
                lowest += 1
            place = places[lowest] if count else 0
            out[i, at, k] = squares[i, place, k] + (step * (at - start - place)) ** 2 if count else -1.0
            taken[i, at, k] = values[i, place, k]
