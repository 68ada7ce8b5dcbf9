"""Awkward grids, and where things lie on them."""

from itertools import permutations, product

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from nibabel.orientations import apply_orientation, inv_ornt_aff
from scipy.spatial.transform import Rotation

from isofront import Image

TURN = Rotation.from_euler("xyz", (20, -35, 10), degrees=True).as_matrix()
OBLIQUE = from_matvec(TURN @ np.diag([0.8, -1.1, 3.0]), (12.5, -40.0, 7.25))
ORIENTATIONS = [np.column_stack(each) for each in product(permutations(range(3)), product((1, -1), repeat=3))]


def noise(shape, dtype=np.int16):
    low = 0 if np.dtype(dtype).kind == "u" else -100
    return np.random.default_rng(1).uniform(low, 127, shape).astype(dtype)


def reoriented(image, orientation):
    """The same image in the world, stored with its axes in another order or direction."""
    affine = image.affine @ inv_ornt_aff(orientation, image.shape)
    return Image(apply_orientation(image.data, orientation), affine)


def world(image):
    """The RAS position of every voxel."""
    return apply_affine(image.affine, np.moveaxis(np.indices((*image.shape, 1)[:3]), 0, -1))


def shifted(affine, voxels):
    return affine @ from_matvec(np.eye(3), voxels)
