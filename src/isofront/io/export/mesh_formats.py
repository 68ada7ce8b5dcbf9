"""Triangle meshes as STL, PLY or OBJ.

None of them has a field for the coordinate system. They are written in LPS mm, which ITK-based tools assume,
and say so in the comment that 3D Slicer looks for.
"""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import kernel
from isofront.image import LPS_TO_RAS
from isofront.io.decimals import decimal_rows
from isofront.palette import Colour

_COMMENT = "isofront output. SPACE=LPS"
_FACES_AT_ONCE = 1 << 14
_OBJ_FIGURES = 8


def write_mesh(path: Path, vertices: Array, faces: Array, colour: Colour) -> None:
    """`vertices` are in RAS mm. The suffix chooses the format."""
    lps = vertices.astype("<f4")
    for axis in range(3):
        lps[:, axis] *= np.float32(LPS_TO_RAS[axis, axis])
    with path.open("wb") as file:
        file.writelines({".stl": _stl, ".ply": _ply, ".obj": _obj}[path.suffix](lps, faces, colour))


def _stl(vertices: Array, faces: Array, _: Colour) -> Iterator[bytes]:
    yield _COMMENT.encode().ljust(80) + len(faces).to_bytes(4, "little")
    facets = np.empty((_FACES_AT_ONCE, 4, 3), "<f4")
    records = np.zeros(_FACES_AT_ONCE, [("facet", "V48"), ("spare", "<u2")])
    for first in range(0, len(faces), _FACES_AT_ONCE):
        some = faces[first : first + _FACES_AT_ONCE]
        _fill_facets(vertices, some, facets)
        records["facet"] = facets.reshape(-1).view("V48")
        yield records[: len(some)].tobytes()


@kernel
def _fill_facets(vertices: Array, faces: Array, facets: Array) -> None:
    """A facet is a unit normal and three corners."""
    for face in range(len(faces)):
        for corner in range(3):
            for axis in range(3):
                facets[face, 1 + corner, axis] = vertices[np.uint32(faces[face, corner]), axis]
        facet, square = facets[face], 1e-60
        for axis in range(3):
            u, v = (axis + 1) % 3, (axis + 2) % 3
            ahead = (facet[2, u] - facet[1, u]) * (facet[3, v] - facet[1, v])
            facet[0, axis] = ahead - (facet[2, v] - facet[1, v]) * (facet[3, u] - facet[1, u])
            square += np.float64(facet[0, axis]) ** 2
        for axis in range(3):
            facet[0, axis] *= 1 / np.sqrt(square)


def _ply(vertices: Array, faces: Array, colour: Colour) -> Iterator[bytes]:
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"comment {_COMMENT}",
        f"element vertex {len(vertices)}",
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {part}" for part in ("red", "green", "blue")),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    yield "\n".join(header).encode()
    points = np.empty(len(vertices), [("place", "V12"), ("colour", "V3")])
    points["place"], points["colour"] = vertices.ravel().view("V12"), bytes(colour)
    yield points.tobytes()
    triangles = np.empty(len(faces), [("count", "u1"), ("corners", "V12")])
    triangles["count"], triangles["corners"] = 3, faces.astype("<i4", copy=False).ravel().view("V12")
    yield triangles.tobytes()


def _obj(vertices: Array, faces: Array, _: Colour) -> Iterator[bytes]:
    yield f"# {_COMMENT}\n".encode()
    decimals = _OBJ_FIGURES - math.ceil(math.log10(np.abs(vertices).max()))
    yield from decimal_rows(vertices, max(decimals, 0), " ", start="v ")
    yield from decimal_rows(faces + 1, 0, " ", start="f ")
