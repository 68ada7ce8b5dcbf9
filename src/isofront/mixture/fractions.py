"""Tissue fractions: the posterior mean over the mixture's classes, given a voxel's intensity and place.

Intensity alone cannot tell a mix of the darkest and brightest tissue from the middle one, and it turns noise
into fractions far from any boundary. So voxels are grouped by their own tissue, the nearest other tissue and
how much of it surrounds them. Each group gets its own class weights, which start from that geometry and are
fitted to the group's histogram. Where intensity says nothing, the geometry stands.
"""

from collections.abc import Sequence

import numpy as np

from isofront.arrays import Array
from isofront.backend.compile import kernel
from isofront.backend.portable import count_one, own_range
from isofront.backend.threads import run_in_blocks, tally
from isofront.filters.smoothing import gaussian
from isofront.mixture.bins import Binned
from isofront.mixture.model import Mixture
from isofront.mixture.purity import OUTSIDE

# The levels are even in the square root of the other tissue's share of the neighbourhood.
_LEVELS = 8
# Each level but the first comes twice: without and with a third tissue nearby.
_STATES = 2 * _LEVELS - 1
_LARGEST_SHARE = 0.6
_GEOMETRY_SD = 0.2
_GEOMETRY_VOXELS = 30  # What the geometry is worth against a group's histogram.
_FITTING_ROUNDS = 10
_REACHES = (0.4, 3.0)  # Of the neighbourhood's σ in voxels, beyond the mixing's own.
_THIRD_ODDS = 0.05  # Of a mix with a tissue that is near, but not the nearest.
_LEAD = 1e-3  # By which a voxel's own tissue stays the largest.


def tissue_fractions(
    mixture: Mixture, binned: Binned, labels: Array, depths: Sequence[int], mixed: float
) -> Array:
    """(K, *shape) float32 fractions whose largest is that of `labels`. They are 0 outside the mask.

    `depths` are how many voxels the mixing reaches along each axis, and `mixed` the share of such voxels.
    """
    # Tissues that are mostly boundary also mix away from it, as in a sulcus too thin to be labelled. Round
    # bulky ones, odd values that far off are noise, and would only swell a small class.
    widths = [float(np.clip(8 * mixed, *_REACHES)) + 0.45 * depth for depth in depths]
    tissues = mixture.tissues
    groups = _groups(labels, tissues, widths)
    sizes = tally(_count_groups, (tissues * tissues * _STATES + 1,), groups)
    present = np.flatnonzero(sizes[:-1])
    rows = np.full(len(sizes), len(present))
    rows[present] = np.arange(len(present))
    counts = tally(
        _count_bins, (len(present) + 1, binned.size), groups, rows, binned.index.ravel(), binned.size
    )

    everywhere = counts[:-1].sum(axis=0)
    owners, partners, levels = np.unravel_index(present, (tissues, tissues, _STATES))
    # The table has a row only for each bin that a group fills, after a row of zeros for outside the mask.
    means = [np.zeros((1, tissues))]
    for own in np.unique(owners).tolist():
        mine = np.flatnonzero(owners == own)
        means += [_posterior_means(mixture, own, partners[mine], levels[mine], counts[mine], everywhere)]
    table, entries = np.concatenate(means, dtype=np.float32), counts
    entries[-1] = 0
    entries[entries > 0] = np.arange(1, len(table))
    fractions = np.empty((tissues, *labels.shape), np.float32, like=labels)
    arrays = groups.ravel(), rows, binned.index.ravel(), entries, table, fractions.reshape(tissues, -1)
    run_in_blocks(_spread, labels.size, *arrays)
    return fractions


def _groups(labels: Array, tissues: int, widths: Sequence[float]) -> Array:
    """Each voxel's flat index into (own tissue, nearest other, level); outside the mask, the size."""
    largest, groups = np.zeros_like(labels, np.float32), np.zeros_like(labels, np.uint16)
    for other in range(tissues):
        share = gaussian(labels == other, widths, (1.0,) * labels.ndim)
        terms = labels.ravel(), share.ravel(), other, tissues, largest.ravel(), groups.ravel()
        run_in_blocks(_regroup, labels.size, *terms)
    return groups


def _posterior_means(
    mixture: Mixture, own: int, partners: Array, levels: Array, counts: Array, everywhere: Array
) -> Array:
    """For the groups of one tissue, a row of K fractions for each of their `counts` that is not 0."""
    usable = (mixture.compositions[:, own] > 0) | (np.arange(len(mixture.compositions)) < mixture.tissues)
    compositions, densities = mixture.compositions[usable], mixture.densities[usable] + 1e-4 / counts.shape[1]
    geometry = _geometric_weights(compositions, own, partners, levels)
    # A group holds only the voxels of a class whose intensity won them this tissue's label.
    seen = np.maximum(densities @ ((counts.sum(axis=0) + 0.5) / (everywhere + 1)), 0.2)
    filled = counts.any(axis=0)
    weights, counts, densities = geometry, counts[:, filled], densities[:, filled]
    for _ in range(_FITTING_ROUNDS):
        weights = (
            weights * ((counts / (weights @ densities)) @ densities.T) / seen + _GEOMETRY_VOXELS * geometry
        )
        weights /= weights.sum(axis=1, keepdims=True)
    means = np.concatenate(
        [
            (densities[:, row > 0].T * weight) @ compositions
            for row, weight in zip(counts, weights, strict=True)
        ]
    )
    means /= means.sum(axis=1, keepdims=True)
    # The fronts have settled which tissue leads. Move the least way towards it that makes that so.
    shortfall = np.maximum(np.delete(means, own, axis=1).max(axis=1) + _LEAD - means[:, own], 0)[:, None]
    return np.asarray((means + shortfall * np.eye(mixture.tissues)[own]) / (1 + shortfall))


def _geometric_weights(compositions: Array, own: int, partners: Array, levels: Array) -> Array:
    """(groups, classes), from where the voxels lie alone. At level 0 they are pure."""
    crowded, levels = levels[:, None] >= _LEVELS, np.where(levels >= _LEVELS, levels - _LEVELS + 1, levels)
    share = (_LARGEST_SHARE * ((levels + 0.5) / _LEVELS) ** 2)[:, None]
    foreign = 1 - compositions[:, own]
    with_partner = compositions[:, partners].T > 0
    mixed = np.exp(-0.5 * ((foreign - share) / _GEOMETRY_SD) ** 2) * np.where(
        with_partner, 1, _THIRD_ODDS * crowded
    )
    mixed *= foreign > 0
    mixed_share = np.where(levels[:, None] > 0, np.minimum(share / 0.3, 0.9), 0)
    return np.asarray(
        mixed_share * mixed / (mixed.sum(axis=1, keepdims=True) + 1e-30) + (1 - mixed_share) * (foreign == 0)
    )


@kernel
def _regroup(
    first: int,
    stop: int,
    labels: Array,
    share: Array,
    other: int,
    tissues: int,
    largest: Array,
    groups: Array,
) -> None:
    begin, end = own_range(first, stop)
    for at in range(begin, end):
        own, before = np.int64(labels[at]), groups[at]
        near = np.float32(0) if own == other else share[at]
        level = min(np.int32(np.sqrt(near * np.float32(_LEVELS**2 / _LARGEST_SHARE))), np.int32(_LEVELS - 1))
        group = (own * tissues + (other if level else own)) * _STATES + level
        leads = near >= largest[at]
        # In 16 bits, a remainder vectorises.
        state = level if leads else np.int32(np.uint16(before % np.uint16(_STATES)))
        crowded = (min(near, largest[at]) >= np.float32(_LARGEST_SHARE / _LEVELS**2)) & (state < _LEVELS)
        group = (group if leads else np.int64(before)) + (_LEVELS - 1) * np.int64(crowded)
        groups[at] = np.uint16(tissues * tissues * _STATES if own == OUTSIDE else group)
        largest[at] = max(near, largest[at])


@kernel
def _count_groups(first: int, stop: int, groups: Array, sizes: Array) -> None:
    begin, end = own_range(first, stop)
    for at in range(begin, end):
        count_one(sizes, groups[at])


@kernel
def _count_bins(
    first: int, stop: int, groups: Array, rows: Array, bins: Array, row: int, counts: Array
) -> None:
    begin, end = own_range(first, stop)
    for at in range(begin, end):
        count_one(counts, rows[groups[at]] * row + bins[at])


@kernel
def _spread(
    first: int, stop: int, groups: Array, rows: Array, bins: Array, entries: Array, table: Array, out: Array
) -> None:
    begin, end = own_range(first, stop)
    for at in range(begin, end):
        entry = entries[rows[groups[at]], bins[at]]
        for tissue in range(len(out)):
            out[tissue, at] = table[entry, tissue]
