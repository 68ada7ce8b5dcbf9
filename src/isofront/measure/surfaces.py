"""Smooth, closed surfaces that enclose the volumes found from the fractions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np

from isofront.arrays import Array, Roi
from isofront.backend.compile import Real, formula, kernel
from isofront.backend.threads import side_by_side
from isofront.image import Image
from isofront.measure.marching import Boundary
from isofront.measure.regions import REACH, class_region, sized_parts
from isofront.measure.volumes import labels_in_box
from isofront.segmentation import Segmentation

Vector: TypeAlias = tuple[Real, Real, Real]

_TAUBIN_STEPS, _TAUBIN_ROUNDS = (np.float32(0.5), np.float32(-0.53)), 8
_OFFSET_STEPS = 6
_FURTHEST_OFFSET = 0.5  # In voxels.


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles that run anticlockwise as seen from outside.

    Attributes
    ----------
    vertices : ndarray, shape (V, 3)
        In RAS mm.
    faces : ndarray, shape (F, 3)
        Rows of `vertices`.
    """

    vertices: Array
    faces: Array

    @property
    def volume(self) -> float:
        """The enclosed volume in mm³."""
        first, second, third = (self.vertices - self.vertices[:1])[self.faces.T]
        return float(np.sum(first * np.cross(second, third)) / 6)


def class_surface(found: Segmentation, image: Image, number: int) -> Mesh:
    """Marching cubes on the fractions, smoothed, with each object swollen or shrunk to its own volume."""
    row = found.class_numbers.index(number)
    region, box = class_region(labels_in_box(found), number, REACH)
    if not region.size:
        return Mesh(np.zeros((0, 3)), np.zeros((0, 3), np.int32))
    jobs: tuple[Callable[[], tuple[Array, ...]], ...] = (
        partial(_smooth_mesh, region, box, found.fractions, row),
        partial(sized_parts, region, box, found.fractions[row], image.spacing),
    )
    (points, normals, faces, voxels), (parts, sizes, _) = side_by_side(*jobs)
    owners = parts.ravel()[voxels].astype(np.int32) - 1
    offsets = _offsets_to_sizes(points, normals, faces, owners, sizes)
    affine, vertices = image.affine[:3].astype(float), np.empty((len(points), 3))
    affine[:, 3] += affine[:, :3] @ [side.start for side in found.box]
    _to_world(points, normals, owners, offsets, affine, vertices)
    if np.linalg.det(affine[:, :3]) < 0:  # A mirror turns the triangles inside out.
        faces[:, 0], faces[:, 1] = faces[:, 1], faces[:, 0].copy()
    return Mesh(vertices, faces)


def _smooth_mesh(region: Array, box: Roi, fractions: Array, row: int) -> tuple[Array, ...]:
    """The points, their normals, the triangles, and each point's voxel.

    Taubin's filter takes out the voxels' steps and hardly shrinks the surface.
    """
    boundary = Boundary(region, box, fractions, row, (0, 1, 2))
    points, faces = boundary.points, boundary.triangles()
    neighbours, spare = np.empty((len(points), 4), np.uint32), np.empty_like(points)
    _list_neighbours(boundary.segments(), np.zeros(len(points), np.uint8), neighbours)
    for _ in range(_TAUBIN_ROUNDS):
        _relax(points.ravel(), neighbours, _TAUBIN_STEPS[0], spare.ravel())
        _relax(spare.ravel(), neighbours, _TAUBIN_STEPS[1], points.ravel())
    spare.fill(0)
    _add_normals(points, faces, spare)
    return points, spare, faces, boundary.voxels


def _offsets_to_sizes(points: Array, normals: Array, faces: Array, owners: Array, sizes: Array) -> Array:
    """Flat triangles cut corners, most of all across thick slices. An offset in voxels puts that back.

    An object's volume is a cubic in its offset along the normals.
    """
    cubics = np.zeros((sizes.size, 4))
    _add_cones(points, normals, faces, owners, cubics)
    # The floor keeps the step short for a speck, whose area grows quickly as it swells.
    areas, offsets = np.maximum(cubics[:, 1], 4.8 * sizes ** (2 / 3)), np.zeros(sizes.size)
    for _ in range(_OFFSET_STEPS):
        missing = sizes - np.polyval(cubics.T[::-1], offsets)
        offsets = np.clip(offsets + missing / areas, -_FURTHEST_OFFSET, _FURTHEST_OFFSET)
    return offsets


@kernel
def _list_neighbours(segments: Array, filled: Array, neighbours: Array) -> None:
    """Four cubes meet at each point, and in each of them one segment leaves it."""
    for segment in range(len(segments)):
        point = np.uint32(segments[segment, 0])
        neighbours[point, filled[point]] = segments[segment, 1]
        filled[point] += 1


@kernel
def _relax(points: Array, neighbours: Array, step: Real, moved: Array) -> None:
    """Move each point by a share of the way to its neighbours' mean. The points are flat."""
    three, kept, given = np.uint64(3), np.float32(1) - step, step * np.float32(0.25)
    for point in range(np.uint64(len(neighbours))):
        at, a, b = three * point, three * neighbours[point, 0], three * neighbours[point, 1]
        c, d = three * neighbours[point, 2], three * neighbours[point, 3]
        for axis in range(three):
            around = points[a + axis] + points[b + axis] + points[c + axis] + points[d + axis]
            moved[at + axis] = kept * points[at + axis] + given * around


@formula
def _vector(array: Array, row: Real) -> Vector:
    at = np.uint32(row)
    return np.float64(array[at, 0]), np.float64(array[at, 1]), np.float64(array[at, 2])


@formula
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@formula
def _dot(a: Vector, b: Vector) -> Real:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@formula
def _minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def _add_normals(points: Array, faces: Array, normals: Array) -> None:
    """Each point's unit normal, from its triangles by their areas."""
    for face in range(len(faces)):
        a = _vector(points, faces[face, 0])
        normal = _cross(
            _minus(_vector(points, faces[face, 1]), a), _minus(_vector(points, faces[face, 2]), a)
        )
        for corner in range(3):
            for axis in range(3):
                normals[np.uint32(faces[face, corner]), axis] += np.float32(normal[axis])
    for point in range(len(normals)):
        normal = _vector(normals, point)
        scale = np.float32(1 / np.sqrt(_dot(normal, normal) + 1e-30))
        for axis in range(3):
            normals[point, axis] *= scale


@kernel
def _add_cones(points: Array, normals: Array, faces: Array, owners: Array, cubics: Array) -> None:
    """The signed volume between the origin and each offset triangle, by rising power of the offset."""
    for face in range(len(faces)):
        i, j, k = faces[face, 0], faces[face, 1], faces[face, 2]
        a, b, c = _vector(points, i), _vector(points, j), _vector(points, k)
        u, v, w = _vector(normals, i), _vector(normals, j), _vector(normals, k)
        fixed, mixed, moving = _cross(b, c), _minus(_cross(b, w), _cross(c, v)), _cross(v, w)
        owner = np.uint32(owners[np.uint32(i)])
        cubics[owner, 0] += _dot(a, fixed) / 6
        cubics[owner, 1] += (_dot(u, fixed) + _dot(a, mixed)) / 6
        cubics[owner, 2] += (_dot(u, mixed) + _dot(a, moving)) / 6
        cubics[owner, 3] += _dot(u, moving) / 6


@kernel
def _to_world(
    points: Array, normals: Array, owners: Array, offsets: Array, affine: Array, vertices: Array
) -> None:
    for point in range(len(points)):
        at, normal, offset = _vector(points, point), _vector(normals, point), offsets[owners[point]]
        for axis in range(3):
            row = _vector(affine, axis)
            vertices[point, axis] = _dot(row, at) + offset * _dot(row, normal) + affine[axis, 3]
