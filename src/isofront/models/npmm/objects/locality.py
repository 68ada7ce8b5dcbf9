"""How far a correcting stroke may change an earlier outline."""

from dataclasses import replace

import numpy as np

from isofront.arrays import Array, Roi, Spacing, box_around, box_shape, enclosing_box, padded_box, recut
from isofront.filters.components import connected_parts
from isofront.filters.smoothing import gaussian
from isofront.mixture.purity import deep_inside
from isofront.models.npmm import constants
from isofront.prior.search import SpatialPrior
from isofront.problem import Problem


def near_stroke(
    problem: Problem, prior: SpatialPrior, previous: tuple[Roi, Array], stroke: Array, *, grows: bool
) -> SpatialPrior:
    """The prior, with a change made easier near the stroke and harder beyond the error that it shows.

    A stroke along the outline asks for a small change, although the network may read it as a large one.
    """
    places = stroke[:: len(stroke) // 5 + 1] * problem.spacing
    length = float(np.linalg.norm(np.ptp(stroke, axis=0) * problem.spacing))
    reach = (
        constants.REACH_A_DEPTH * _depth(problem, previous, stroke, places)
        + constants.REACH_A_LENGTH * length
    )

    def log_odds(roi: Roi) -> Array:
        beyond = _distances(places, roi, problem.spacing) / np.float32(reach) - 1
        inertia = np.minimum(beyond, 2) * np.float32(constants.INERTIA)
        return np.asarray(
            prior.log_odds(roi) + inertia * (recut(previous[1], previous[0], roi) - np.float32(grows))
        )

    return replace(prior, log_odds=log_odds)


def joined_to(changed: Array, stroke: tuple[Array, ...], layer: float, spacing: Spacing) -> Array:
    """The changed voxels that are connected to a stroke, other than through a layer this thick in mm."""
    changed[stroke] = True
    bulk = changed & (gaussian(changed, layer, spacing) > 0.5)
    bulk[stroke] = True
    parts = connected_parts(bulk)[0]
    bulk = np.isin(parts, np.unique(parts[stroke]))
    return np.asarray(bulk | changed & (gaussian(bulk, 2 * layer, spacing) > 0.002))


def _depth(problem: Problem, previous: tuple[Roi, Array], stroke: Array, places: Array) -> float:
    """The distance in mm from the outline to the furthest of a stroke's places, plus a voxel."""
    roi = padded_box(enclosing_box(previous[0], box_around(stroke)), [1] * stroke.shape[1], problem.shape)
    region = recut(previous[1], previous[0], roi)
    edge = ~deep_inside(region.view(np.uint8), [1] * region.ndim)
    outline = (np.argwhere(edge) + [side.start for side in roi]) * problem.spacing
    longest = float(np.max(np.multiply(region.shape, problem.spacing)))
    gaps = [np.linalg.norm(outline - at, axis=1).min(initial=longest) for at in places]
    return float(max(gaps)) + min(problem.spacing)


def _distances(places: Array, roi: Roi, spacing: Spacing) -> Array:
    """Each voxel's distance in mm from the nearest of a few places."""
    axes = [(along * step).astype(np.float32) for along, step in zip(np.ogrid[roi], spacing, strict=True)]
    least = np.full(box_shape(roi), np.inf, np.float32)
    for place in places.tolist():
        np.minimum(least, sum(np.square(x - at) for x, at in zip(axes, place, strict=True)), out=least)
    return np.sqrt(least)
