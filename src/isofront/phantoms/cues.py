"""2D phantoms that each defeat one simple cue: the mean, the gradient, a Gaussian or a threshold."""

import numpy as np

from isofront.arrays import Array
from isofront.phantoms.canvas import Canvas, Position, Strokes, dab, loop
from isofront.phantoms.phantom import Phantom

_CANVAS = Canvas((128, 128), (1.0, 1.0))
_STROKES: Strokes = {"background": [loop((0, 0), (56, 56))], "object": dab((0, 0), 8)}


def equal_means(*, seed: int = 0) -> Phantom:
    """Generate a 2D object (2) that differs from its background (1) only in its noise.

    Both have a mean of 100. The noise has an SD of 30 in the object and 10 in the background.

    Parameters
    ----------
    seed : int
        Chooses the noise.

    Returns
    -------
    Phantom
        The image and its truth.

    Examples
    --------
    >>> equal_means().image.shape
    (128, 128)
    """
    inside = _lobed()
    noise = np.random.default_rng(seed).standard_normal(_CANVAS.shape)
    return _object_on_background(100 + (10 + 20 * inside) * noise, inside)


def textured(*, seed: int = 0) -> Phantom:
    """Generate a textured 2D object (2) on a textured background (1).

    Each class's distribution of intensities has one peak and one long tail.

    Parameters
    ----------
    seed : int
        Chooses the texture and the noise.

    Returns
    -------
    Phantom
        The image and its truth.

    Examples
    --------
    >>> textured().image.shape
    (128, 128)
    """
    rng, inside = np.random.default_rng(seed), _lobed()
    background = 30 + 35 * np.exp(0.6 * _CANVAS.texture(rng, 1.2))
    bright = 225 - 30 * np.exp(0.6 * _CANVAS.texture(rng, 2.0))
    values = inside * bright + (1 - inside) * background + rng.normal(0, 2, _CANVAS.shape)
    return _object_on_background(values.clip(0, 255), inside)


def multimodal(*, seed: int = 0) -> Phantom:
    """Generate a 2D object (2) and a background (1) that each have two intensities.

    The object has patches of 90 and 200, and the background has patches of 40 and 145.

    Parameters
    ----------
    seed : int
        Chooses the texture and the noise.

    Returns
    -------
    Phantom
        The image and its truth.

    Examples
    --------
    >>> multimodal().image.shape
    (128, 128)
    """
    rng, inside = np.random.default_rng(seed), _lobed()
    background, patches = (_CANVAS.texture(rng, sigma) > 0 for sigma in (5, 2))
    values = np.where(inside > 0.5, 90 + 110 * patches, 40 + 105 * background) + rng.normal(
        0, 6, _CANVAS.shape
    )
    return _object_on_background(values, (inside > 0.5) * 1.0)


def step_to_ridge(depth: float = 40.0, *, seed: int = 0) -> Phantom:
    """Generate a disc (2) on a background (1), whose boundary changes in kind as a fascia's does.

    The disc has a radius of 36 pixels. At the top its boundary is a step down of 80. Towards the bottom the
    step fades to nothing, and a thin dark line takes its place. The noise has an SD of 5.

    Parameters
    ----------
    depth : float
        How much darker the line is than the disc. Raise it for a plainer boundary.
    seed : int
        Chooses the noise.

    Returns
    -------
    Phantom
        The image and its truth.

    Examples
    --------
    >>> step_to_ridge(20).image.shape
    (128, 128)
    """
    x, y = _CANVAS.centres
    inside = _CANVAS.fractions(lambda at: (np.hypot(*at) < 36).astype(int), 2, (8, 8))[1]
    step = np.clip(0.5 - x / 50, 0, 1)
    line = np.exp(-0.5 * (np.hypot(x, y) - 36) ** 2)
    values = 160 - 80 * step * (1 - inside) - depth * (1 - step) * line
    return _object_on_background(values + np.random.default_rng(seed).normal(0, 5, _CANVAS.shape), inside)


def shaded(size: int = 192, *, seed: int = 0) -> Phantom:
    """Generate 2D blobs (2) on a background (1), under a bias field that varies threefold.

    The blobs are 1.5 times as bright as the background, which runs from 45 to 135. The noise has an SD of 4.

    Parameters
    ----------
    size : int
        The number of pixels along each side.
    seed : int
        Chooses the blobs and the noise.

    Returns
    -------
    Phantom
        The image and its truth.

    Examples
    --------
    >>> shaded(64).image.shape
    (64, 64)
    """
    canvas, rng = Canvas((size, size), (1.0, 1.0)), np.random.default_rng(seed)
    inside = np.clip(0.5 + 10 * (canvas.texture(rng, 7) - 0.6), 0, 1)
    x, y = canvas.centres
    bias = 90 + 45 * np.sin(4 * x / size + 0.5) * np.cos(3 * y / size - 0.4)
    values = bias * (1 + 0.5 * inside) + rng.normal(0, 4, canvas.shape)
    lines = [[(at, -size / 2), (at, size / 2)] for at in (-size / 4, size / 4)]
    return canvas.phantom(
        values, {"background": 1 - inside, "blobs": inside}, {"background": lines, "blobs": lines}
    )


def _lobed() -> Array:
    def anatomy(at: Position) -> Array:
        return np.asarray(np.hypot(*at) < 36 + 6 * np.sin(3 * np.arctan2(*at)), int)

    return np.asarray(_CANVAS.fractions(anatomy, 2, (8, 8))[1])


def _object_on_background(values: Array, inside: Array) -> Phantom:
    return _CANVAS.phantom(values, {"background": 1 - inside, "object": inside}, _STROKES)
