"""What the objects of one scan share: the blur, and an uptake as far as they agree on one."""

import numpy as np

from isofront.arrays import Array
from isofront.pet.fit import BlurPrior

_HALO_SD, _FLATNESS_SD = 0.08, 0.3
_SAME_UPTAKE_SD = 0.01  # Of the contrast: scanners do not recover one uptake alike at all sizes and places.
_HEAVY_TAILS = 0.5  # The degrees of freedom of a contrast's error, times that error.
_UPTAKE_RANGE = 2.0  # The span of the log contrasts of unrelated objects.


def vague_blur(sigmas: Array, spacing: Array) -> BlurPrior:
    """Any width near these, in mm. Axes of one spacing have nearly the same; the slice axis may differ."""
    alike = np.isclose(spacing[:, None], spacing, rtol=0.01)
    covariance = 1 + 0.1**2 * alike + (0.07 if alike.all() else 0.02) ** 2 * np.eye(len(spacing))
    return _of_any_shape(np.log(sigmas).mean(), covariance)


def known_blur(sigma: float, ndim: int) -> BlurPrior:
    return _of_any_shape(np.log(sigma), 1e-6 * np.eye(ndim))


def _of_any_shape(log_sigma: float, covariance: Array) -> BlurPrior:
    padded = np.pad(covariance, (0, 2))
    padded[-2:, -2:] = np.diag([_HALO_SD**2, _FLATNESS_SD**2])
    return BlurPrior(np.pad(np.full(len(covariance), log_sigma), (0, 2)), padded)


def shared_contrasts(contrasts: Array, backgrounds: Array, errors: Array) -> Array:
    """Each contrast's posterior mean, given its relative SD.

    Any one better-known object's uptake is as likely as a new one.
    """
    shared = contrasts.copy()
    for index in np.argsort(errors).tolist():
        contrast, background, error = contrasts[index], backgrounds[index], errors[index]
        ratios = (shared + backgrounds - background) / contrast
        peers = (ratios > 0) & (errors < error)
        if peers.any():
            gaps, variances = np.log(ratios[peers]), error**2 + errors[peers] ** 2 + _SAME_UPTAKE_SD**2
            # Student's t, whose tails grow with the error: a small object's contrast can be far off.
            freedom = max(_HEAVY_TAILS / error, 4)
            evidence = (1 + gaps**2 / variances / freedom) ** (-(freedom + 1) / 2) / np.sqrt(
                2 * np.pi * variances
            )
            shift = np.sum(evidence * gaps * error**2 / variances) / (evidence.sum() + 1 / _UPTAKE_RANGE)
            shared[index] *= np.exp(shift)
    return shared
