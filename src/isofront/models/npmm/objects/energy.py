"""The terms of one object's energy, each as log odds for the object against its surroundings.

    E = ∫ u [−w · log p(I/b) − log π] dx + λ · Area

`prior_term` is log π. The image's part has two factors: `mixture_term` from the densities of the whole object
and its surroundings, and `local_term` from their levels on the two sides of each piece of boundary, which takes
the place of a bias field b. `area_weight` is λ.
"""

import numpy as np

from isofront.arrays import Array, Spacing, boundary_faces
from isofront.mixture.bins import look_up
from isofront.models.npmm.objects import constants
from isofront.models.npmm.objects.appearance import Appearance
from isofront.prior.look import SURE


def prior_term(log_odds: Array, region: Array, spacing: Spacing, side: float) -> Array:
    """The spatial prior, cut off the lower the thinner the object is for a window with this `side` in mm.

    The network cannot see what is thinner than its cells, so it must not stop a front from following a vessel.
    """
    area = sum(faces / step for faces, step in zip(boundary_faces(region), spacing, strict=True))
    thickness = 2 * region.ndim * np.count_nonzero(region) / max(area, 1e-9) / side
    limit = np.float32(SURE * min(thickness / constants.THIN, 1) ** 2)
    return np.asarray(np.clip(log_odds, -limit, SURE))


def mixture_term(appearance: Appearance) -> Array:
    """The log ratio of the mixture's posteriors, where a mixed voxel counts for its main tissue.

    Its weight w falls as the two densities overlap, and as the object varies from place to place.
    """
    posteriors = appearance.mixture.log_posteriors(with_mixed=True)
    ratios = np.clip(
        posteriors[0] - np.logaddexp.reduce(posteriors[1:]),
        -constants.MOST_LOG_RATIO,
        constants.MOST_LOG_RATIO,
    )
    weight = constants.MIXTURE_WEIGHT * (1 - appearance.overlap) ** constants.WP * appearance.evenness
    return look_up((weight * ratios).astype(np.float32), appearance.binned.index)


def local_term(appearance: Appearance) -> Array:
    """Which of the two local levels each voxel lies nearer to, as far as their contrast stands above scatter."""
    return np.asarray(np.float32(constants.LOCAL_WEIGHT) * appearance.trust * (2 * appearance.shares - 1))


def area_weight(smoothness: float, spacing: Spacing) -> float:
    """λ in mm, for speeds that are cut off at ±1."""
    return smoothness * constants.AREA * min(spacing)
