"""A starting mask as the spatial prior: kept if it is good, and replaced by the network's if it is rough."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import ndimage

from isofront.arrays import Array, Roi, bounding_box, enclosing_box, in_image, lie_in, recut
from isofront.filters.intensity import scale
from isofront.filters.smoothing import gaussian
from isofront.models.npmm import constants
from isofront.models.npmm.objects.outline import with_room
from isofront.prior.look import SURE, Target
from isofront.prior.search import SpatialPrior, spatial_prior
from isofront.problem import Problem

_MOST_PARTS = (
    24  # A mask in more parts than this, such as one of cells or of a whole tissue, is taken as it is.
)


def start_priors(problem: Problem, blank: Target, seeds: Array) -> Iterator[tuple[Target, SpatialPrior]]:
    """The parts of one class's starting mask, each with the seeds that lie in it."""
    assert problem.start is not None
    region = problem.start == blank.label
    if problem.mask is not None:
        region &= problem.mask
    if not region.any():
        return
    roi = bounding_box(region)
    parts, count = ndimage.label(region[roi], np.ones((3,) * region.ndim))
    if count > _MOST_PARTS:
        np.minimum(parts, 1, out=parts)
    for number, box in enumerate(ndimage.find_objects(parts), 1):
        own_roi, own = in_image(box, roi), parts[box] == number
        target = replace(blank, inside=seeds[lie_in(seeds, own_roi, own)], previous=(own_roi, own))
        side = 1.4 * float(np.max(np.multiply(own.shape, problem.spacing)))
        given = SpatialPrior(partial(_mask_log_odds, problem, own_roi, own), own_roi, side)
        yield target, given if count > _MOST_PARTS else _better_of(problem, target, given)


def _better_of(problem: Problem, target: Target, given: SpatialPrior) -> SpatialPrior:
    """The network's outline, if it follows the image's edges far better than the mask does."""
    assert target.previous is not None
    roi, region = target.previous
    depth = (
        gaussian(np.pad(region, 1), given.side / 10, problem.spacing)[(slice(1, -1),) * region.ndim] * region
    )
    core = np.argwhere(depth >= 0.9 * depth.max()) + [side.start for side in roi]
    # The network mends a mask of about the right size. One that is far too small is only a seed.
    as_seeds = replace(target, inside=np.concatenate([target.inside, core]), previous=None)
    found = [spatial_prior(problem, each) for each in (target, as_seeds)]
    priors = [given, *found]
    roi = with_room(problem, enclosing_box(*(each.roi for each in priors)), 0)
    strengths = _edge_strengths(problem.crop(roi), [each.log_odds(roi) > 0 for each in priors])
    return priors[int(np.argmax(strengths / constants.ROUGH_START ** np.array([0, 1, 3])))]


def _edge_strengths(part: Problem, regions: list[Array]) -> Array:
    """The mean change of intensity across each region's boundary."""
    known = np.ones(part.shape, bool) if part.mask is None else part.mask
    totals, counts = np.zeros((2, len(regions)))
    for channel in scale(part).values:
        smooth = gaussian(channel, min(part.spacing), part.spacing)
        for axis in range(smooth.ndim):
            steps, within = np.abs(np.diff(smooth, axis=axis)), ~np.diff(known, axis=axis)
            for k, region in enumerate(regions):
                crossing = steps[np.diff(region, axis=axis) & within]
                totals[k] += crossing.sum()
                counts[k] += crossing.size
    return np.asarray(totals / np.maximum(counts, 1))


def _mask_log_odds(problem: Problem, own_roi: Roi, own: Array, roi: Roi) -> Array:
    """Log odds that are 0 on the mask's boundary, and sure a few voxels from it."""
    region = recut(own, own_roi, roi)
    smooth = gaussian(region, 2 * min(problem.spacing), problem.spacing)
    graded = np.float32(2 * SURE) * smooth - np.float32(SURE)
    return np.asarray(np.where(region, np.maximum(graded, 1), np.minimum(graded, -1)))
