"""What the objects of one scan share: the blur, and an uptake as far as they agree on one."""

import numpy as np

from isofront.arrays import Array
from isofront.pet.fit import BlurPrior

_HALO_SD = 0.05
_SAME_UPTAKE_SD = 0.01  # Of the contrast: scanners do not recover one uptake alike at all sizes and places.
_UPTAKE_RANGE = 2.0  # The span of the log contrasts of unrelated objects.


def vague_blur(sigmas: Array, spacing: Array) -> BlurPrior:
    """Any width near these, in mm. Axes of one spacing have nearly the same; the slice axis may differ."""
    alike = np.isclose(spacing[:, None], spacing, rtol=0.01)
    covariance = 1 + 0.1**2 * alike + (0.07 if alike.all() else 0.02) ** 2 * np.eye(len(spacing))
    return _with_halo(np.log(sigmas).mean(), covariance)


def known_blur(sigma: float, ndim: int) -> BlurPrior:
    return _with_halo(np.log(sigma), 1e-6 * np.eye(ndim))


def _with_halo(log_sigma: float, covariance: Array) -> BlurPrior:
    padded = np.pad(covariance, (0, 1))
    padded[-1, -1] = _HALO_SD**2
    return BlurPrior(np.append(np.full(len(covariance), log_sigma), 0.0), padded)


def shared_contrasts(contrasts: Array, backgrounds: Array, uncertainties: Array) -> Array:
    """Each contrast's posterior mean. Any one better-known object's uptake is as likely as a new one."""
    shared = contrasts.copy()
    for index, (contrast, background, uncertainty) in enumerate(
        zip(contrasts, backgrounds, uncertainties, strict=True)
    ):
        ratios = (contrasts + backgrounds - background) / contrast
        peers = (ratios > 0) & (uncertainties < uncertainty)
        if peers.any():
            gaps, variances = (
                np.log(ratios[peers]),
                uncertainty**2 + uncertainties[peers] ** 2 + _SAME_UPTAKE_SD**2,
            )
            evidence = np.exp(-0.5 * gaps**2 / variances) / np.sqrt(2 * np.pi * variances)
            shift = np.sum(evidence * gaps * uncertainty**2 / variances) / (
                evidence.sum() + 1 / _UPTAKE_RANGE
            )
            shared[index] *= np.exp(shift)
    return shared
