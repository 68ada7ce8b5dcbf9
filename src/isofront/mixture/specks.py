"""Specks and pinholes that are only noise.

A front can shrink a region but never weighs it as a whole. Here each small region's log odds against the
classes around it must pay for its surface, and for being the most unusual place in its surroundings.
"""

from collections.abc import Callable

import numpy as np

from isofront.arrays import Array, neighbour_steps
from isofront.filters.components import label_runs, run_voxels
from isofront.filters.intensity import even_sample, face_steps, partners_of, shifted
from isofront.mixture.purity import OUTSIDE

_LARGEST_SPECK = 400  # Voxels.
_SURFACE_NATS = 1.5
# Of Student's t. Real noise has longer tails than a Gaussian, and a texture has far longer ones.
_FREEDOM, _TEXTURE_FREEDOM = 40, 10
_SAMPLE = 3000
_LAGS = (1, 2, 3)

Reader = Callable[[Array], tuple[Array, Array]]


def noise_specks(labels: Array, pure: Array, read: Reader, *, uneven: bool) -> tuple[Array, Array]:
    """The flat indices of the voxels in regions that noise explains, and the class that each goes to.

    Parameters
    ----------
    labels : ndarray of uint8
        Class indices on the host, and `OUTSIDE` beyond the mask.
    pure : ndarray of bool
        The voxels that are not mixed, on the host.
    read : callable
        Gives (channels, N) values at flat indices, with their noise as it was measured; and the gains that
        were divided out of them, and so out of the noise.
    uneven : bool
        Whether the classes have texture. All of their variation then counts as noise.
    """
    shape, flat = labels.shape, labels.ravel()
    starts, components = label_runs(labels)
    lengths, classes = np.diff(starts), flat[starts[:-1]]
    totals = np.trim_zeros(np.bincount(classes, lengths)[:OUTSIDE], "b")
    small = (np.bincount(components, lengths) <= _LARGEST_SPECK)[components] & (classes != OUTSIDE)
    at, runs = run_voxels(starts, np.flatnonzero(small))
    if not at.size:
        return at, flat[at]
    _, firsts, owners, sizes = np.unique(components[runs], True, True, True)
    count, inner, (values, gains) = len(totals), flat[at], (each.T for each in read(at))
    faces = flat[shifted(at, face_steps(len(shape)), shape, None)]
    foreign = (faces != inner) & (faces != OUTSIDE)
    contacts = np.bincount((owners * count + faces)[foreign], minlength=sizes.size * count)
    own, around = inner[firsts], contacts.reshape(-1, count).argmax(axis=1)
    outer, (levels, spreads), grains = around[owners], np.ones((2, count, values.shape[1])), np.ones(count)
    for k in np.flatnonzero(totals).tolist():  # As a NumPy integer, k would widen the labels to compare them.
        region = labels == k
        core = core if (core := region & pure).any() else region
        levels[k], spreads[k], grains[k] = _noise_of(core, read, uneven)

    # Beside a class that lies beyond its own, a voxel may be a mixture, whatever its value.
    offsets, instead = levels[:, None] - levels, outer.astype(np.uint8)
    bridges = np.pad(
        np.einsum("aoc,boc->oab", offsets, offsets) < 0, [(0, 0), (0, 0), (0, OUTSIDE + 1 - count)]
    )
    middle = np.flatnonzero(bridges.sum(axis=-1)[inner, outer])
    near = flat[shifted(at[middle], neighbour_steps((1,) * len(shape), 1)[:, None], shape, None)]
    steps, which = np.nonzero(bridges[inner[middle], outer[middle], near])
    between, beyond = middle[which], near[steps, which]
    misfits = np.square(levels[[outer[between], beyond]] - values[between]).sum(axis=-1)
    instead[between], gains[between] = np.where(misfits[1] < misfits[0], beyond, outer[between]), 0

    # Only a difference towards a region's own class speaks for it.
    towards = offsets[inner, outer] / spreads[outer]
    towards /= np.linalg.norm(towards, axis=1, keepdims=True) + 1e-9
    scores = np.sum((values - levels[outer]) * gains / spreads[outer] * towards, axis=1)
    evidence = _log_odds(
        scores.clip(0), owners, grains[around], len(shape), _TEXTURE_FREEDOM if uneven else _FREEDOM
    )
    is_judged = (totals[around] > _LARGEST_SPECK) & contacts.reshape(-1, count).any(axis=1)
    margins = np.where(is_judged, evidence - np.log1p(totals[around]), np.inf)
    # Where a class has many small regions that are plainly real, as CSF has, one more is no surprise.
    pairs = around * count + own
    margins += np.log1p(2 * np.bincount(pairs, is_judged & (margins > 0))[pairs])
    speck = margins < 0
    # Each class is known to be somewhere, so one that would vanish keeps its clearest region.
    for k in np.flatnonzero((np.bincount(own, sizes * speck, count) == totals) & (totals > 0)).tolist():
        speck[np.where(own == k, margins, -np.inf).argmax()] = False
    return at[speck[owners]], instead[speck[owners]]


def _log_odds(scores: Array, owners: Array, grains: Array, ndim: int, freedom: int) -> Array:
    """Each region's, against noise: from its voxels' `scores` in SDs, by the highest or by their mean."""
    sizes, peaks = np.bincount(owners), np.zeros(len(grains))
    np.maximum.at(peaks, owners, scores)
    samples = (1 + (sizes ** (2 / ndim) - 1) / grains ** (2 / ndim)) ** (ndim / 2)
    whole = samples * np.square(np.bincount(owners, scores) / sizes) - 2 * _SURFACE_NATS * samples ** (
        1 - 1 / ndim
    )
    return np.asarray(freedom / 2 * np.log1p(np.maximum(peaks**2, whole) / freedom))


def _noise_of(region: Array, read: Reader, uneven: bool) -> tuple[Array, Array, float]:
    """A class's mean and noise SD by channel, and how many of its voxels make one independent value.

    The noise is what varies within a few voxels. In an even class, slower variation makes no specks.
    """
    at = even_sample(region, _SAMPLE)
    values, variances = read(at)[0], []
    for lag in _LAGS:
        firsts, seconds = partners_of(at, lag, region.shape, region)
        squares = np.square(values[:, np.searchsorted(at, firsts)] - read(seconds)[0]) / 2
        variances.append(squares.mean(axis=1) if squares.size else values.var(axis=1))
    *near, far = np.add(variances, 1e-12)
    far = np.maximum(far, values.var(axis=1)) if uneven else far
    grain = 1 + 2 * np.maximum(1 - np.mean(near / far, axis=1), 0).sum()
    return values.mean(axis=1), np.sqrt(far), float(grain**region.ndim)
