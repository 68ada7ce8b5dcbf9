"""Smooth, closed surfaces that enclose the volumes found from the fractions."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from isofront.arrays import Array
from isofront.image import Image
from isofront.measure.objects import to_world
from isofront.measure.regions import connected_parts, inside_field, share_out
from isofront.segmentation import Segmentation

_TAUBIN_STEPS = (0.5, -0.53) * 8
_FURTHEST_OFFSET = 0.5  # In voxels.


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles that run anticlockwise as seen from outside.

    Attributes:
        vertices: (V, 3) in RAS mm.
        faces: (F, 3) rows of `vertices`.
    """

    vertices: Array
    faces: Array

    @property
    def volume(self) -> float:
        """The enclosed volume in mm³."""
        return float(_cones(self.vertices - self.vertices[:1], self.faces).sum())


def class_surface(found: Segmentation, image: Image, number: int) -> Mesh:
    """Marching cubes on the fractions, smoothed, with each object swollen or shrunk to its own volume."""
    from skimage.measure import marching_cubes

    field = inside_field(found, number)
    if field.max() < 0:
        return Mesh(np.zeros((0, 3)), np.zeros((0, 3), np.int32))
    vertices, faces = marching_cubes(field, 0.0, gradient_direction="ascent")[:2]
    faces = _without_fins(vertices, faces)
    fraction = np.pad(found.fractions[found.class_numbers.index(number)], 1)
    parts, count = connected_parts(field > 0)
    sizes, owners = share_out(parts, count, fraction, image.spacing)[0], _owners(vertices, parts)
    vertices = _offset_to_sizes(_smoothed(vertices.astype(np.float64), faces), faces, owners, sizes)
    corner = np.array([side.start - 1 for side in found.box])
    mirrored = np.linalg.det(image.affine[:3, :3]) < 0
    return Mesh(
        to_world(vertices + corner, image), np.ascontiguousarray(faces[:, ::-1] if mirrored else faces)
    )


def _without_fins(vertices: Array, faces: Array) -> Array:
    """Two cubes can each lay the same triangle in the side that they share, back to back."""
    first, second, third = vertices[faces.T]
    flat = np.flatnonzero(((first == second) & (first == third)).any(axis=1))
    _, which, copies = np.unique(np.sort(faces[flat]), axis=0, return_inverse=True, return_counts=True)
    return np.delete(faces, flat[copies[which] > 1], axis=0)


def _owners(vertices: Array, ids: Array) -> Array:
    """Each vertex's object, from 0. Objects do not touch, so a cube's corners hold only one."""
    cubes = vertices.astype(np.intp)
    return np.asarray(
        np.max([ids[tuple((cubes + step).T)] for step in product((0, 1), repeat=3)], axis=0) - 1
    )


def _smoothed(vertices: Array, faces: Array) -> Array:
    """Taubin's filter, which takes out the voxels' steps and hardly shrinks the surface."""
    from scipy.sparse import csr_array

    starts, ends = faces.ravel(), np.roll(faces, 1, axis=1).ravel()
    mean_of_neighbours = csr_array((1 / np.bincount(starts)[starts], (starts, ends)))
    for step in _TAUBIN_STEPS:
        vertices += step * (mean_of_neighbours @ vertices - vertices)
    return vertices


def _offset_to_sizes(vertices: Array, faces: Array, owners: Array, sizes: Array) -> Array:
    """Flat triangles cut corners, most of all across thick slices. An offset in voxels puts that back."""
    first, second, third = vertices[faces.T]
    areas = np.cross(second - first, third - first) / 2
    normals = np.stack([np.bincount(faces.ravel(), np.repeat(part, 3)) for part in areas.T], axis=1)
    lengths = np.linalg.norm(normals, axis=1)
    normals = normals / np.maximum(lengths, 1e-30)[:, None]
    # The floor keeps the step short for a speck, whose area grows quickly as it swells.
    object_areas = np.maximum(np.bincount(owners, lengths / 3), 4.8 * sizes ** (2 / 3))
    offsets = np.zeros(sizes.size)
    for _ in range(3):
        moved = vertices + offsets[owners, None] * normals
        missing = sizes - np.bincount(owners[faces[:, 0]], _cones(moved, faces))
        offsets = np.clip(offsets + missing / object_areas, -_FURTHEST_OFFSET, _FURTHEST_OFFSET)
    return np.asarray(vertices + offsets[owners, None] * normals)


def _cones(vertices: Array, faces: Array) -> Array:
    """The signed volume between each triangle and the origin."""
    first, second, third = vertices[faces.T]
    return np.asarray(np.einsum("ij,ij->i", first, np.cross(second, third)) / 6)
