"""The terms of one object's energy, each as log odds for the object against its surroundings.

    E = ∫ u [−w · log p(I/b) − log π] dx + λ · Area

`prior_term` is log π, and `area_weight` is λ. The image speaks through `mixture_term`, from the densities of
the whole object and its surroundings, and through `local_term`, from their levels on the two sides of each
piece of boundary. Those levels take the place of a bias field b.
"""

import numpy as np

from isofront.arrays import Array, Spacing, boundary_faces
from isofront.mixture.bins import look_up
from isofront.models.npmm import constants
from isofront.models.npmm.objects.appearance import Appearance
from isofront.prior.look import SURE


def prior_term(log_odds: Array, region: Array, spacing: Spacing, side: float) -> Array:
    """The spatial prior, whose vote against an object is cut off the lower the thinner that object is.

    The network cannot see what is thinner than the cells of its window, which has this `side` in mm. So it
    must not stop a front from following a vessel or a wall.
    """
    area = sum(faces / step for faces, step in zip(boundary_faces(region), spacing, strict=True))
    thickness = 2 * region.ndim * np.count_nonzero(region) / max(area, 1e-9)
    limit = np.float32(SURE * min(thickness / side / constants.THIN, 1) ** 2)
    return np.asarray(np.clip(log_odds, -limit, SURE))


def mixture_term(appearance: Appearance) -> Array:
    """The log ratio of the two sides' densities, each with its partial-volume classes.

    At a sharp edge a mixed voxel counts for its main tissue. At a blurred one it counts for both, which
    leaves it to the prior. The weight w falls as the densities overlap, and where the local levels know
    better.
    """
    mixture, sharpness = appearance.mixture, appearance.sharpness
    own = mixture.compositions[:, 0]
    sides = sharpness * np.array([own >= 0.5, own <= 0.5]) + (1 - sharpness) * np.array(
        [own > 0.1, own < 0.9]
    )
    sides = sides * mixture.weights + 1e-12
    tails = np.array([mixture.tails[0], mixture.tails[1:].mean(axis=0)])
    inside, outside = np.log(sides / sides.sum(axis=1, keepdims=True) @ mixture.densities + 1e-4 * tails)
    ratios = np.clip(inside - outside, -constants.MOST_LOG_RATIO, constants.MOST_LOG_RATIO)
    ratios *= constants.MIXTURE_WEIGHT * appearance.reliability
    yielded = np.float32(constants.LOCAL_PRECEDENCE) * appearance.trust
    return np.asarray(look_up(ratios.astype(np.float32), appearance.binned.index) * (1 - yielded))


def local_term(appearance: Appearance) -> Array:
    """Which of the two local levels each voxel lies nearer to, as far as those levels are trusted.

    An object that shares its intensities with an even neighbour is not bounded by intensity alone, so the
    weight falls as they overlap.
    """
    weight = np.float32(constants.CLEAR_LOG_ODDS * (1 - appearance.overlap))
    return np.asarray(weight * appearance.trust * (2 * appearance.shares - 1))


def area_weight(appearance: Appearance, spacing: Spacing) -> float:
    """λ in mm, for speeds that are cut off at ±1. It grows with the noise in the mixture's term."""
    noisiness = appearance.reliability * appearance.confusion
    return (constants.LEAST_AREA_WEIGHT + constants.AREA_WEIGHT_A_NOISE * noisiness) * min(spacing)
