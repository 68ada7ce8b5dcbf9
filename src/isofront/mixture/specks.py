"""Specks and pinholes that are only noise.

A front can shrink a region but never weighs it as a whole. Here each small region's log odds against the
class around it must pay for its surface, and for being the most unusual place in that class.
"""

from collections.abc import Callable

import numpy as np

from isofront.arrays import Array
from isofront.filters.components import label_runs, run_voxels
from isofront.filters.intensity import even_sample, face_steps, partners_of, shifted
from isofront.mixture.purity import OUTSIDE

_LARGEST_SPECK = 400  # Voxels.
_SURFACE_NATS = 1.5
_SAMPLE = 3000
_LAGS = (1, 2, 3)


def noise_specks(
    labels: Array, pure: Array, read: Callable[[Array], Array], *, uneven: bool
) -> tuple[Array, Array]:
    """The flat indices of the voxels in regions that noise explains, and the class that surrounds each.

    Parameters
    ----------
    labels : ndarray of uint8
        Class indices on the host, and `OUTSIDE` beyond the mask.
    pure : ndarray of bool
        The voxels that are not mixed, on the host.
    read : callable
        Gives (channels, N) values at flat indices, with their noise as it was measured.
    uneven : bool
        Whether the classes have texture. All of their variation then counts as noise.
    """
    shape, flat = labels.shape, labels.ravel()
    starts, components = label_runs(labels)
    lengths, classes = np.diff(starts), flat[starts[:-1]]
    totals = np.bincount(classes, lengths, OUTSIDE + 1)
    small = (np.bincount(components, lengths) <= _LARGEST_SPECK)[components] & (classes != OUTSIDE)
    at, runs = run_voxels(starts, np.flatnonzero(small))
    if not at.size:
        return at, flat[at]
    owners = np.unique(components[runs], return_inverse=True)[1]
    sizes, near = np.bincount(owners), flat[shifted(at, face_steps(len(shape)), shape, None)]
    foreign, count = (near != flat[at]) & (near != OUTSIDE), int(np.flatnonzero(totals[:OUTSIDE])[-1]) + 1
    contacts = np.bincount((owners * count + near)[foreign], minlength=sizes.size * count).reshape(-1, count)
    around, speck = contacts.argmax(axis=1), np.zeros(sizes.size, bool)
    values, own = read(at), np.zeros(sizes.size, int)
    own[owners] = flat[at]
    levels, noises = np.zeros((count, len(values))), {}
    for k in np.union1d(own, around).tolist():
        region = labels == k
        if totals[k]:
            levels[k], spread, grain = _noise_of(
                core if (core := region & pure).any() else region, read, uneven
            )
            noises[k] = spread, grain
    for k in np.unique(around).tolist():
        if totals[k] > _LARGEST_SPECK:
            spread, grain = noises[k]
            # Only a difference towards a region's own class speaks for it.
            towards = (levels[flat[at]] - levels[k]) / spread
            towards /= np.linalg.norm(towards, axis=1, keepdims=True) + 1e-9
            scores = np.maximum(np.sum((values.T - levels[k]) / spread * towards, axis=1), 0)
            peaks = np.zeros(sizes.size)
            np.maximum.at(peaks, owners, scores**2 / 2)
            odds = np.square(np.bincount(owners, scores) / sizes) / 2
            samples = sizes / grain
            evidence = np.maximum(peaks, samples * odds - _SURFACE_NATS * samples ** (1 - 1 / len(shape)))
            within, cost = (around == k) & (contacts[:, k] > 0), np.log(totals[k])
            # Where a class has many small regions that are plainly real, as CSF has, one more is no surprise.
            plain = np.bincount(own[within & (evidence > cost)], minlength=count)
            speck |= within & (evidence < cost - np.log1p(plain[own]))
    return at[speck[owners]], around[owners][speck[owners]].astype(np.uint8)


def _noise_of(region: Array, read: Callable[[Array], Array], uneven: bool) -> tuple[Array, Array, float]:
    """A class's mean and noise SD by channel, and how many of its voxels make one independent value.

    The noise is what varies within a few voxels. In an even class, slower variation makes no specks.
    """
    at = even_sample(region, _SAMPLE)
    values, variances = read(at), []
    for lag in _LAGS:
        pairs = partners_of(at, lag, region.shape, region)
        squares = np.square(read(pairs[0]) - read(pairs[1])) / 2
        variances.append(squares.mean(axis=1) if squares.size else values.var(axis=1))
    *near, far = np.add(variances, 1e-12)
    far = np.maximum(far, values.var(axis=1)) if uneven else far
    grain = 1 + 2 * np.maximum(1 - np.mean(near / far, axis=1), 0).sum()
    return values.mean(axis=1), np.sqrt(far), float(grain**region.ndim)
