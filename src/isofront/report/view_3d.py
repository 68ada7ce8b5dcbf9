"""The data of the page's 3D view: coarse fractions, which its script casts rays through."""

import base64
import zlib
from typing import Any

import numpy as np

from isofront.arrays import Array, box_shape, within_box
from isofront.report.greyscale import thinned
from isofront.report.overview import Overview
from isofront.report.planes import SIDES

MOST_VOXELS = 2_500_000
MOST_A_SIDE = 100
RIM = 3
LEVELS = 15  # Few levels compress well, and still place a surface to a small part of a voxel.


def view_3d_data(overview: Overview) -> dict[str, Any]:
    """Each class's fractions on one grid with an empty rim, and where the objects lie on that grid."""
    image, found = overview.result.image, overview.result.segmentation
    most = min(MOST_A_SIDE, round((MOST_VOXELS / len(overview.outlined)) ** (1 / 3)))
    box = thinned(within_box(overview.extent, found.box), most)
    # The mixed voxels just beyond the extent decide where the surface lies.
    box = tuple(slice(max(side.start - side.step, 0), side.stop + side.step, side.step) for side in box)
    grids = {
        number: np.pad((found.fractions[row][box] * LEVELS + 0.5).astype(np.uint8), RIM)
        for number, row in overview.outlined.items()
    }
    corner = [side.start + solved.start for side, solved in zip(box, found.box, strict=True)]
    strides = [side.step for side in box]
    cells = {
        each: np.rint(np.subtract(each.voxel, corner) / strides).astype(int) + RIM
        for each in overview.objects
    }
    for each, cell in cells.items():
        grids[each.label][tuple(cell)] = LEVELS  # Or a small object could fall between the samples.
    steps = image.affine[:3, :3] * strides
    # Tissues that fill their mask hide one another, so the innermost is shown first.
    first = list(grids) if overview.background is not None else [min(grids, key=lambda n: _spread(grids[n]))]
    return {
        "shape": next(iter(grids.values())).shape,
        "toGrid": np.linalg.inv(steps).tolist(),
        "toWorld": steps.tolist(),
        "radius": _radius(np.maximum.reduce(list(grids.values())), steps),
        "level": LEVELS / 2,
        "sides": SIDES if image.placed else [],
        "classes": [
            {
                "number": number,
                "colour": overview.colour(number),
                "shown": number in first,
                "fractions": base64.b64encode(zlib.compress(grid.tobytes(), 1)).decode(),
            }
            for number, grid in grids.items()
        ],
        "objects": [
            {
                "number": each.number,
                "owner": list(grids).index(each.label),
                "cell": cell.tolist(),
                "reach": float(np.median(np.multiply(box_shape(each.box), image.spacing))) / 2,
            }
            for each, cell in cells.items()
        ],
    }


def _radius(grid: Array, steps: Array) -> float:
    """The radius in mm of a sphere about the grid's centre that holds all that is in it, and a margin."""
    offsets = np.argwhere(grid) - (np.array(grid.shape) - 1) / 2
    return float(np.linalg.norm(offsets @ steps.T, axis=1).max(initial=0) + 2 * np.linalg.norm(steps))


def _spread(grid: Array) -> float:
    """The mean squared distance of a class from the grid's centre."""
    total, spread = int(grid.sum()), 0.0
    for axis, size in enumerate(grid.shape):
        profile = grid.sum(axis=tuple(a for a in range(grid.ndim) if a != axis))
        spread += float(profile @ np.linspace(-1, 1, size) ** 2)
    return spread / total if total else np.inf
