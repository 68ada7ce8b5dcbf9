"""Triangle meshes as STL, PLY or OBJ.

None of them has a field for the coordinate system. They are written in LPS mm, which ITK-based tools assume,
and say so in the comment that 3D Slicer looks for.
"""

from pathlib import Path

import numpy as np

from isofront.arrays import Array
from isofront.image import LPS_TO_RAS
from isofront.palette import Colour

_COMMENT = "isofront output. SPACE=LPS"


def write_mesh(path: Path, vertices: Array, faces: Array, colour: Colour) -> None:
    """`vertices` are in RAS mm. The suffix chooses the format."""
    lps = (vertices @ LPS_TO_RAS[:3, :3]).astype("<f4")
    writer = {".stl": _stl, ".ply": _ply, ".obj": _obj}[path.suffix]
    path.write_bytes(writer(lps, faces, colour))


def _stl(vertices: Array, faces: Array, _: Colour) -> bytes:
    records = np.zeros(len(faces), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
    records["corners"] = corners = vertices[faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    records["normal"] = normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
    return _COMMENT.encode().ljust(80) + len(faces).to_bytes(4, "little") + records.tobytes()


def _ply(vertices: Array, faces: Array, colour: Colour) -> bytes:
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
    points = np.zeros(len(vertices), [("place", "<f4", 3), ("colour", "u1", 3)])
    points["place"], points["colour"] = vertices, colour
    triangles = np.zeros(len(faces), [("count", "u1"), ("corners", "<i4", 3)])
    triangles["count"], triangles["corners"] = 3, faces
    return "\n".join(header).encode() + points.tobytes() + triangles.tobytes()


def _obj(vertices: Array, faces: Array, _: Colour) -> bytes:
    points = "v %.8g %.8g %.8g\n" * len(vertices) % tuple(vertices.ravel().tolist())
    triangles = "f %d %d %d\n" * len(faces) % tuple((faces + 1).ravel().tolist())
    return f"# {_COMMENT}\n{points}{triangles}".encode()
