"""The network's input: one window's image and prompts as fourteen channels.

Training and segmentation share this file, so a change to any number in it needs new weights. No channel
depends on the image's units or offset.
"""

from dataclasses import dataclass

import numpy as np

from isofront.arrays import Array
from isofront.filters.smoothing import gaussian, gaussian_weights
from isofront.prior.geodesic import geodesic_distances

CELLS = {2: 128, 3: 40}  # Along each side of a window, by the number of dimensions.
CHANNELS = 14
_BINS = 48


@dataclass(frozen=True, eq=False)
class View:
    """What lies in one window, on its grid of cells.

    Attributes:
        image: (channels, *cells) float32.
        known: False beyond the image or its mask.
        inside: The object's seeds.
        outside: The seeds of everything else.
        box: A box's lowest and highest corner as (2, ndim) cell coordinates, or None.
        diameter: A diameter's two ends, in the same form.
        previous: Where an earlier answer or a starting mask has the object, or None.
    """

    image: Array
    known: Array
    inside: Array
    outside: Array
    box: Array | None = None
    diameter: Array | None = None
    previous: Array | None = None


def encode(view: View) -> Array:
    """(`CHANNELS`, *cells) float32, which is 0 where the image is not known."""
    shape = view.known.shape
    out = np.zeros((CHANNELS, *shape), np.float32)
    likely, unlikely = view.inside, view.outside
    if view.box is not None:
        depth = _depth_in_box(view.box, shape)
        out[0] = np.where(depth > 0, 1 + depth, -1)
        unlikely = unlikely | (depth < 0) & ~likely
        likely = likely | _likeliest_in_box(view, depth) & ~unlikely
    if view.diameter is not None:
        along, across, half = _diameter_coordinates(view.diameter, shape)
        out[1] = 2 * np.tanh(2 - 2 * np.hypot(along, across) / half) + np.exp(-across) * (along < half)
        likely = likely | (across < 0.9) & (along < 0.7 * half + 0.5) & ~unlikely
    if view.previous is not None:
        out[2] = 2 * view.previous - 1
        if not likely.any():
            likely, unlikely = _cores(view.previous, unlikely)
    if not likely.any():
        likely = view.known

    cell = np.float32(CELLS[3] / shape[0])
    near, far = geodesic_distances(view.image[:0], float(cell), (view.inside, view.outside), 2)
    out[3] = 2 * view.inside + np.exp(np.maximum(near * np.float32(-0.15), -20))
    out[4] = view.outside + np.exp(np.maximum(far * np.float32(-0.3), -20))
    out[5] = _lead(np.minimum(near, 80), np.minimum(far, 40), 0.5)
    _encode_image(view, likely, unlikely, float(cell), out[6:13])
    out[13] = 1
    out *= view.known
    return out


def _encode_image(view: View, likely: Array, unlikely: Array, cell: float, out: Array) -> None:
    """Fill seven channels with the image as it compares with the cells that are `likely` the object."""
    shape, count = likely.shape, len(view.image)
    own, rival = np.flatnonzero(likely), np.flatnonzero(unlikely)
    own, rival = own[:: own.size // 2000 + 1], rival[:: rival.size // 2000 + 1]
    sample = np.flatnonzero(view.known)
    sample = sample[:: 2 * (sample.size // 6000) + 1]
    linear, compressed, smooth = np.empty((3, count, *shape), np.float32)
    log_ratio, squares = np.zeros((2, *shape), np.float32)
    for c, channel in enumerate(view.image):
        blurred = gaussian(channel, 0.65 / cell**0.5, (1.0,) * len(shape))
        level = np.median(blurred.ravel()[own])
        offsets = np.sort(np.abs(blurred.ravel()[sample] - level))
        spread = np.float32(blurred.ravel()[sample].std() + 0.1 * offsets[-1] + 1e-20)
        # Air or bone sets the spread of a CT, and would flatten the soft tissue's contrast without this
        # scale.
        fine = np.float32(offsets[offsets.size // 6] + 0.02 * spread)
        linear[c] = (channel - level) / spread
        compressed[c] = np.arcsinh((channel - level) / (2 * fine))
        smooth[c] = np.arcsinh((blurred - level) / (2 * fine))
        squares += np.square(smooth[c])
        log_ratio += _log_ratio(smooth[c], own, rival, sample)
        smooth[c] /= np.float32(count * (smooth[c].ravel()[sample].std() + 0.1))
    # Several channels are mixed into the one that best tells the object from the rest.
    weights = linear.reshape(count, -1)[:, rival if rival.size else sample].mean(axis=1) + np.float32(1e-6)
    weights /= np.abs(weights).sum() * (1 if weights.sum() >= 0 else -1)
    out[0] = np.clip(np.einsum("c,c...->...", weights, linear), -4, 4)
    out[1] = np.einsum("c,c...->...", weights * np.float32(0.6), compressed)
    out[2] = 2 / (1 + squares * np.float32(2 / count))
    out[3] = log_ratio * np.float32(0.5 / count**0.5)
    near, far = geodesic_distances(smooth, 0.015 * cell, (likely, unlikely), 4)
    out[4] = 2 * np.exp(np.maximum(near * np.float32(-1.2), -20))
    out[5] = 1.5 * _lead(near, np.minimum(far, 3), 0.05)
    near, far = geodesic_distances(np.tanh(out[3:4]), 0.01 * cell, (likely, unlikely), 2)
    out[6] = 1.5 * _lead(near, np.minimum(far, 2), 0.05)


def _log_ratio(values: Array, own: Array, rival: Array, sample: Array) -> Array:
    """The log of how much more often each value occurs in the object than elsewhere."""
    low, high = values.ravel()[sample].min() - 0.1, values.ravel()[sample].max() + 0.1
    bins = np.clip((values - low) * (_BINS / (high - low)), 0, _BINS - 1).astype(np.intp)

    def density(at: Array) -> Array:
        counts = np.bincount(bins.ravel()[at], minlength=_BINS)
        return np.asarray(np.convolve(counts / at.size, gaussian_weights(1.5), "same") + 2e-3)

    elsewhere = (density(rival) + density(sample)) / 2 if rival.size else density(sample)
    return np.asarray(np.log(density(own) / elsewhere).astype(np.float32).take(bins))


def _lead(near: Array, far: Array, softness: float) -> Array:
    """From 1 at the object's seeds to −1 at the others."""
    return np.asarray((far - near) / (far + near + np.float32(softness)))


def _cores(region: Array, outside: Array) -> tuple[Array, Array]:
    """The deep part of a region, and what lies well clear of it."""
    beyond, depth = geodesic_distances(np.zeros((0, *region.shape), np.float32), 1, (region, ~region), 2)
    return region & (depth >= 0.4 * depth.max()), outside | (beyond > 0.2 * region.shape[0])


def _depth_in_box(corners: Array, shape: tuple[int, ...]) -> Array:
    """1 at a box's centre, 0 on its faces and negative beyond."""
    depth = np.ones(shape, np.float32)
    for x, (low, high) in zip(np.indices(shape, np.float32, sparse=True), corners.T.tolist(), strict=True):
        np.minimum(depth, 1 - np.abs(2 * x - low - high) / max(high - low, 1.01), out=depth)
    return depth


def _likeliest_in_box(view: View, depth: Array) -> Array:
    """The thick part of whichever tissue is commoner in a box than round it. The centre may be another."""
    coarse, unit = (slice(None, None, 2),) * depth.ndim, (1.0,) * depth.ndim
    known, within = view.known[coarse], depth[coarse]
    own, rival = np.flatnonzero(known & (within > 0.15)), np.flatnonzero(known & (within < 0.05))
    if own.size < 20 or rival.size < 20:
        return depth > 0.75
    score = np.zeros(known.shape, np.float32)
    for channel in view.image:
        values = gaussian(channel, 0.7, unit)[coarse]
        ranks = np.searchsorted(np.sort(values.ravel()[own[:: own.size // 200 + 1]]), values)
        score += np.tanh(_log_ratio(ranks.astype(np.float32), own, rival, own) / 2) / len(view.image)
    score = gaussian(score * known, len(known) / 24, unit) + np.float32(0.4) * within
    best = known & (within > 0.15) & (score >= np.quantile(score.ravel()[own], 0.92))
    return np.asarray(best[np.ix_(*[np.arange(len(depth)) // 2] * depth.ndim)])


def _diameter_coordinates(ends: Array, shape: tuple[int, ...]) -> tuple[Array, Array, float]:
    """Each cell's distance from the midpoint along the line and across it, and half of the line's length."""
    half = max(float(np.linalg.norm(ends[1] - ends[0])) / 2, 1e-3)
    axes = np.indices(shape, np.float32, sparse=True)
    offsets = [x - middle for x, middle in zip(axes, ends.mean(axis=0).tolist(), strict=True)]
    along = np.abs(
        sum(x * u for x, u in zip(offsets, ((ends[1] - ends[0]) / (2 * half)).tolist(), strict=True))
    )
    return along, np.sqrt(np.maximum(sum(x * x for x in offsets) - along * along, 0)), half
