"""A full signed distance from a front that is a distance only near its zero."""

import numpy as np
from scipy import ndimage

from isofront.arrays import Array, Spacing
from isofront.levelset.front import Front


def signed_distance(front: Array, spacing: Spacing) -> Array:
    """The distance in mm to the zero of `front`, negative where it is negative, to a fraction of a voxel.

    Where there is no front, every voxel gets the length of the image's diagonal.
    """
    inside = front < 0
    sign = np.where(inside, np.float32(-1), np.float32(1))
    beside = np.zeros(front.shape, bool)
    for axis in range(front.ndim):
        crossing = np.moveaxis(np.diff(inside, axis=axis), axis, 0)
        np.moveaxis(beside, axis, 0)[1:] |= crossing
        np.moveaxis(beside, axis, 0)[:-1] |= crossing
    if not beside.any():
        return np.asarray(sign * np.float32(np.linalg.norm(np.multiply(front.shape, spacing))))

    near = Front(front, spacing).phi
    # The nearest voxel beside the front lies |φ| short of it on this side, or |φ| past it on the other.
    reach, nearest = ndimage.distance_transform_edt(~beside, spacing, return_indices=True)
    far = sign * reach.astype(np.float32) + near[tuple(nearest)]
    use_near = (np.abs(near) < 1.5 * min(spacing)) | ((far < 0) != inside)
    return np.where(use_near, near, far)
