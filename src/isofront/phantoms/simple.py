"""The ball, and the strip of Joshi and Brady's section 7.2."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from isofront.arrays import Array
from isofront.phantoms.canvas import Canvas, dab, loop, subvoxel_offsets
from isofront.phantoms.phantom import Phantom


def ball(
    spacing: Sequence[float] = (1.0, 1.0, 1.0),
    shape: Sequence[int] | None = None,
    *,
    radius: float = 10.0,
    centre: Sequence[float] | None = None,
    inside: float = 200.0,
    outside: float = 100.0,
    noise: float = 10.0,
    seed: int = 0,
) -> Phantom:
    """Generate a ball or a disc (1) on a background (2), with mixed voxels at its edge.

    The strokes are a dab in the ball and a loop around it, on one slice across the finest axes.

    Parameters
    ----------
    spacing : sequence of float
        The voxel size in mm along each axis. Two numbers give a disc.
    shape : sequence of int, optional
        The number of voxels along each axis. By default the field is 2.4 diameters wide.
    radius : float
        The radius in mm.
    centre : sequence of float, optional
        The ball's centre, in mm from the middle of the field.
    inside, outside : float
        The values of the ball and of the background.
    noise : float
        The SD of the added Gaussian noise.
    seed : int
        Chooses the noise.

    Returns
    -------
    Phantom
        The image and its truth.

    Examples
    --------
    >>> round(ball((1, 1), radius=10).volumes[1])
    314
    """
    shape = [round(4.8 * radius / step) for step in spacing] if shape is None else shape
    centre = [0.0] * len(spacing) if centre is None else centre
    canvas = Canvas(tuple(shape), tuple(map(float, spacing)))
    fraction = _ball_fraction(canvas, centre, radius)
    values = np.random.default_rng(seed).standard_normal(canvas.shape, np.float32)
    values *= noise
    values += outside + (inside - outside) * fraction
    plane = np.argsort(spacing, kind="stable")[:2].tolist()
    strokes = {
        "ball": dab(centre, 0.3 * radius, plane),
        "background": [loop(centre, [1.8 * radius] * 2, plane)],
    }
    return canvas.phantom(values, {"ball": fraction, "background": 1 - fraction}, strokes)


def _ball_fraction(canvas: Canvas, centre: Sequence[float], radius: float) -> Array:
    """Exact chords along the coarsest axis, averaged over 16 lines a voxel along each of the others."""
    offsets = [axis - c for axis, c in zip(canvas.axes, centre, strict=True)]
    near = [np.abs(offset) < radius + step for offset, step in zip(offsets, canvas.spacing, strict=True)]
    across = list(np.ix_(*(offset[keep] for offset, keep in zip(offsets, near, strict=True))))
    steps = list(canvas.spacing)
    coarsest = int(np.argmax(steps))
    along, length = across.pop(coarsest), steps.pop(coarsest)
    shifts = list(product(*(subvoxel_offsets(16, step) for step in steps)))
    covered = np.zeros([keep.sum() for keep in near])
    for shift in shifts:
        squared = sum((at + by) ** 2 for at, by in zip(across, shift, strict=True))
        half = np.sqrt(np.maximum(radius**2 - squared, 0))
        covered += np.clip(along + length / 2, -half, half) - np.clip(along - length / 2, -half, half)
    fraction = np.zeros(canvas.shape, np.float32)
    fraction[np.ix_(*near)] = covered / (len(shifts) * length)
    return fraction


def strip(noise: float = 10.0, *, seed: int = 0) -> Phantom:
    """Generate two tissues with a strip of mixed pixels between them, as in Joshi and Brady's section 7.2.

    The image has 128×128 pixels. The tissues have values of 100 (1) and 200 (2), and mix in a linear ramp
    over columns 49 to 78.

    Parameters
    ----------
    noise : float
        The SD of the added Gaussian noise.
    seed : int
        Chooses the noise.

    Returns
    -------
    Phantom
        The image and its truth.

    Examples
    --------
    >>> strip().names
    {1: 'dark', 2: 'bright'}
    """
    canvas = Canvas((128, 128), (1.0, 1.0))
    bright = np.broadcast_to(np.clip((np.arange(128) - 48) / 31, 0, 1), canvas.shape)
    values = 100 + 100 * bright + np.random.default_rng(seed).normal(0, noise, canvas.shape)
    strokes = {"dark": [loop((0, -42), (40, 10))], "bright": [loop((0, 42), (40, 10))]}
    return canvas.phantom(values, {"dark": 1 - bright, "bright": bright}, strokes)
