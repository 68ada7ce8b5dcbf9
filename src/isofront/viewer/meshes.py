"""A result's surfaces, made light enough to turn smoothly. No Qt here."""

from dataclasses import dataclass

import numpy as np
from nibabel.affines import apply_affine

from isofront.api.result import Result
from isofront.arrays import Array

MOST_FACES = 40_000


@dataclass(frozen=True, eq=False)
class ShownSurface:
    """Vertices as stored voxel indices. One that `encloses` another class is drawn translucent."""

    vertices: Array
    faces: Array
    encloses: bool


def shown_surfaces(result: Result) -> dict[int, ShownSurface]:
    meshes = {number: mesh for number, mesh in result.surfaces.items() if mesh.faces.size}
    bounds = {
        number: (mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)) for number, mesh in meshes.items()
    }
    to_voxels, shown = np.linalg.inv(result.image.affine), {}
    for number, mesh in meshes.items():
        low, high = bounds[number]
        others = [each for other, each in bounds.items() if other != number]
        encloses = any(
            np.all((low < (a + b) / 2) & ((a + b) / 2 < high)) and np.prod(b - a) < np.prod(high - low)
            for a, b in others
        )
        vertices, faces = simplified(mesh.vertices, mesh.faces, MOST_FACES)
        shown[number] = ShownSurface(apply_affine(to_voxels, vertices), faces, encloses)
    return shown


def simplified(vertices: Array, faces: Array, most: int) -> tuple[Array, Array]:
    """About `most` faces at most, by joining the vertices in each cell of a grid at their mean."""
    if len(faces) <= most:
        return vertices, faces
    first, second, third = vertices[faces.T]
    area = np.linalg.norm(np.cross(second - first, third - first), axis=1).sum() / 2
    # A surface crosses about 1.5 cells for each cell's area, and has two faces a vertex.
    cells = ((vertices - vertices.min(axis=0)) / np.sqrt(3 * area / most)).astype(int)
    joined = np.unique(np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1), return_inverse=True)[1]
    means = (
        np.stack([np.bincount(joined, each) for each in vertices.T], axis=1) / np.bincount(joined)[:, None]
    )
    faces = joined[faces]
    return means, faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
