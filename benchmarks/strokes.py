"""Strokes in several styles, drawn by rule from a true outline. The object is class 1, the background 2."""

import numpy as np
from scipy import ndimage

STYLES = ("given", "one-slice", "dabs", "tight-loop", "loose-loop", "scribbles", "object-alone")


def redraw(style, given, truth, spacing, seed=0):
    """Strokes for the boolean `truth`. `given` are the case's own, which some styles thin out."""
    if style == "given":
        return given
    if style == "object-alone":
        return np.where(given == 1, given, 0)
    seeds = np.zeros_like(given)
    if style == "one-slice":
        fullest = np.argmax(np.sum(given == 1, axis=(0, 1)))
        seeds[..., fullest] = given[..., fullest]
        return seeds
    rng = np.random.default_rng(seed)
    radius = (truth.sum() * np.prod(spacing) * 3 / (4 * np.pi)) ** (1 / 3)
    if style == "dabs":
        _dab(seeds, truth, np.array(spacing), radius, rng)
        return seeds
    if style == "scribbles":
        areas = np.cumsum(truth.sum(axis=(0, 1)))
        planes = [(2, np.searchsorted(areas, share * areas[-1])) for share in (0.2, 0.5, 0.8)]
    else:
        planes = [(axis, np.argmax(np.moveaxis(truth, axis, 0).sum(axis=(1, 2)))) for axis in range(3)]
    gap = {"tight-loop": 0.15, "loose-loop": 0.9, "scribbles": 0.4}[style] * radius
    for axis, index in planes:
        canvas, shape = np.moveaxis(seeds, axis, 0)[index], np.moveaxis(truth, axis, 0)[index]
        draw_in_plane(canvas, shape, np.delete(spacing, axis), gap, rng, closed=style != "scribbles")
    return seeds


def draw_in_plane(canvas, shape, spacing, gap, rng, closed):
    """A wavy line through the shape, and a loop or two arcs at about `gap` mm outside it."""
    depth = ndimage.distance_transform_edt(shape, spacing)
    centre = np.unravel_index(depth.argmax(), shape.shape)
    y, x = (
        (index - at) * step for index, at, step in zip(np.indices(shape.shape), centre, spacing, strict=True)
    )
    turn = rng.uniform(0, np.pi)
    along, across = x * np.cos(turn) + y * np.sin(turn), y * np.cos(turn) - x * np.sin(turn)
    line = np.abs(across - 0.3 * depth.max() * np.sin(2 * along / depth.max())) < 0.8 * max(spacing)
    canvas[line & (depth > 0.35 * depth.max())] = 1
    angle = np.arctan2(across, along)
    reach = np.maximum(gap * (1 + 0.25 * np.sin(3 * angle)), 1.01 * max(spacing))
    within = ndimage.distance_transform_edt(~shape, spacing) <= reach
    within[[0, -1]] = within[:, [0, -1]] = False
    loop = ndimage.binary_dilation(within) & ~within & ~shape
    canvas[loop & (closed | (np.sin(2 * angle) > -0.3))] = 2


def _dab(seeds, truth, spacing, radius, rng):
    depth = ndimage.distance_transform_edt(truth, spacing)
    away = ndimage.distance_transform_edt(~truth, spacing)
    size = max(0.12 * radius, 1.1 * spacing[0])
    y, x = np.indices(truth.shape[:2])
    zones = {1: (depth > 0.4 * depth.max(), 3), 2: ((away > 0.3 * radius) & (away < 0.8 * radius), 10)}
    for label, (zone, count) in zones.items():
        for row, column, plane in rng.choice(np.argwhere(zone), count):
            disc = np.hypot((y - row) * spacing[0], (x - column) * spacing[1]) <= size
            seeds[..., plane][disc & (truth[..., plane] == (label == 1))] = label
