"""A Gaussian mixture fitted to a histogram by expectation maximisation."""

import math

import numpy as np

from isofront.arrays import Array
from isofront.models.classical.region_flow import gaussian_costs, moments

_MOST_COMPONENTS = 4
_ITERATIONS = 30


def mixture_costs(counts: Array, noise: float, components: int) -> Array:
    """−log of the fitted density at each bin. The components start on equal shares of the histogram."""
    share_below = (np.cumsum(counts) - counts / 2) / max(counts.sum(), 1)
    claims = (
        np.minimum(share_below * components, components - 1).astype(int) == np.arange(components)[:, None]
    )
    for _ in range(_ITERATIONS if components > 1 else 1):
        owned = claims * counts
        weights = (owned.sum(axis=1, keepdims=True) + 1e-9) / (counts.sum() + 1e-9)
        joint = np.log(weights) - gaussian_costs(*moments(owned, noise))
        total = np.logaddexp.reduce(joint)
        claims = np.exp(joint - total)
    return np.asarray(-total)


def shortest_mixture_costs(counts: Array, noise: float) -> Array:
    """The costs under the number of components with the least description length."""
    best, shortest = counts, math.inf
    for components in range(1, _MOST_COMPONENTS + 1):
        costs = mixture_costs(counts, noise, components)
        length = counts @ costs + (3 * components - 1) / 2 * math.log(counts.sum() + 1)
        if length >= shortest:
            break
        best, shortest = costs, length
    return best
