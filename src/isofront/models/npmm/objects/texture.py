"""Objects that differ from their surroundings in roughness alone."""

import numpy as np

from isofront.arrays import Array
from isofront.filters.intensity import even_sample, noise_level
from isofront.filters.smoothing import gaussian
from isofront.models.npmm import constants
from isofront.models.npmm.objects.appearance import Neighbourhood
from isofront.prior.look import SURE
from isofront.problem import Problem


def by_texture(image: Neighbourhood, log_odds: Array) -> tuple[Neighbourhood, Array]:
    """The image and the prior to solve with: as given, unless only the grain sets the object apart.

    Local roughness then takes the place of intensity. The network hardly sees texture, so its region keeps
    only what is as rough as most of it.
    """
    known, unit = np.ones(log_odds.shape, bool) if image.mask is None else image.mask, (1.0,) * log_odds.ndim
    sides = known & (log_odds > 0), known & (log_odds <= 0)
    if not (sides[0].any() and sides[1].any()):
        return image, log_odds
    samples = [even_sample(side, 1500) for side in sides]
    contrast = max(abs(np.diff([np.median(each.ravel()[at]) for at in samples])[0]) for each in image.raw)
    smoother, rougher = sorted(sum(noise_level(each, side) for each in image.raw) for side in sides)
    if rougher <= max(constants.ROUGHER * smoother, contrast / 2):
        return image, log_odds
    detail = sum(np.abs(channel - gaussian(channel, 1.0, unit)) for channel in image.raw) * known
    roughness = gaussian(detail, 1.5, unit) / np.maximum(gaussian(known, 1.5, unit), np.float32(1e-3))
    own, other = (np.median(roughness.ravel()[at]) for at in samples)
    # Edges make parts of any surroundings rough. A texture is rough all over.
    if np.mean(np.abs(np.log(roughness.ravel()[samples[1]] / (own + 1e-9) + 1e-9)) < np.log(1.5)) > 0.1:
        return image, log_odds
    likeness = (2 * roughness - own - other) * np.float32(SURE / (own - other or 1))
    texture = Problem((roughness,), image.spacing, image.mask, device=image.device)
    return Neighbourhood(texture, pooling=False), np.minimum(log_odds, likeness)
