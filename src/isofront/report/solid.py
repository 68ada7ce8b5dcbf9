"""The data of the page's 3D view: coarse fractions, which its script casts rays through."""

import base64
import zlib
from typing import Any

import numpy as np

from isofront.arrays import Array
from isofront.report.overview import Overview, thinned
from isofront.report.planes import SIDES

MOST_VOXELS = 2_500_000
MOST_A_SIDE = 100
LEVELS = 15  # Few levels compress well, and still place a surface to a small part of a voxel.


def solid_data(overview: Overview) -> dict[str, Any]:
    """Each object's fractions on one grid with an empty rim, and the step in mm along each of its axes."""
    image = overview.result.image
    box = thinned(
        overview.extent_in_box, min(MOST_A_SIDE, round((MOST_VOXELS / len(overview.outlined)) ** (1 / 3)))
    )
    # The mixed voxels just beyond the extent decide where the surface lies.
    box = tuple(slice(max(side.start - side.step, 0), side.stop + side.step, side.step) for side in box)
    grids = {
        number: np.pad((overview.result.segmentation.fractions[row][box] * LEVELS + 0.5).astype(np.uint8), 2)
        for number, row in overview.outlined.items()
    }
    steps = image.affine[:3, :3] * [side.step for side in box]
    # Tissues that fill their mask hide one another, so the innermost is shown first.
    first = list(grids) if overview.background is not None else [min(grids, key=lambda n: _spread(grids[n]))]
    return {
        "shape": next(iter(grids.values())).shape,
        "toGrid": np.linalg.inv(steps).tolist(),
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
    }


def _radius(grid: Array, steps: Array) -> float:
    """The radius in mm of a sphere about the grid's centre that holds all that is in it, and a margin."""
    offsets = 2 * np.argwhere(grid[::2, ::2, ::2]) - (np.array(grid.shape) - 1) / 2
    return float(np.linalg.norm(offsets @ steps.T, axis=1).max(initial=0) + 2 * np.linalg.norm(steps))


def _spread(grid: Array) -> float:
    """The mean squared distance of a class from the grid's centre."""
    total, spread = int(grid.sum()), 0.0
    for axis, size in enumerate(grid.shape):
        profile = grid.sum(axis=tuple(a for a in range(grid.ndim) if a != axis))
        spread += float(profile @ np.linspace(-1, 1, size) ** 2)
    return spread / total if total else np.inf
