"""2D phantoms that each defeat one simple cue: the mean, the gradient, a Gaussian or a threshold."""

import numpy as np

from isofront.arrays import Array
from isofront.phantoms.canvas import Canvas, Position, Strokes, dab, loop
from isofront.phantoms.phantom import Phantom

_CANVAS = Canvas((128, 128), (1.0, 1.0))
_STROKES: Strokes = {"ground": [loop((0, 0), (56, 56))], "object": dab((0, 0), 8)}


def equal_means(*, seed: int = 0) -> Phantom:
    """A lobed object (2) with noise of SD 30 on a ground (1) with SD 10. Both have mean 100."""
    inside = _lobed()
    noise = np.random.default_rng(seed).standard_normal(_CANVAS.shape)
    return _object_on_ground(100 + (10 + 20 * inside) * noise, inside)


def textured(*, seed: int = 0) -> Phantom:
    """A lobed object (2) on a ground (1). Each has a texture with one peak and one long tail."""
    rng, inside = np.random.default_rng(seed), _lobed()
    ground = 30 + 35 * np.exp(0.6 * _CANVAS.texture(rng, 1.2))
    bright = 225 - 30 * np.exp(0.6 * _CANVAS.texture(rng, 2.0))
    values = inside * bright + (1 - inside) * ground + rng.normal(0, 2, _CANVAS.shape)
    return _object_on_ground(values.clip(0, 255), inside)


def multimodal(*, seed: int = 0) -> Phantom:
    """A lobed object (2) in patches of 90 and 200, on a ground (1) in patches of 40 and 145."""
    rng, inside = np.random.default_rng(seed), _lobed()
    ground, patches = (_CANVAS.texture(rng, sigma) > 0 for sigma in (5, 2))
    values = np.where(inside > 0.5, 90 + 110 * patches, 40 + 105 * ground) + rng.normal(0, 6, _CANVAS.shape)
    return _object_on_ground(values, (inside > 0.5) * 1.0)


def step_to_ridge(depth: float = 40.0, *, seed: int = 0) -> Phantom:
    """A disc (2) of radius 36 on a ground (1), whose boundary changes in kind as a fascia's does.

    At the top it is a step down of 80. Towards the bottom the step fades to nothing, and a thin dark line
    of this `depth` takes its place. The noise has SD 5.
    """
    x, y = _CANVAS.centres
    inside = _CANVAS.fractions(lambda at: (np.hypot(*at) < 36).astype(int), 2, (8, 8))[1]
    step = np.clip(0.5 - x / 50, 0, 1)
    line = np.exp(-0.5 * (np.hypot(x, y) - 36) ** 2)
    values = 160 - 80 * step * (1 - inside) - depth * (1 - step) * line
    return _object_on_ground(values + np.random.default_rng(seed).normal(0, 5, _CANVAS.shape), inside)


def shaded(size: int = 192, *, seed: int = 0) -> Phantom:
    """Blobs (2) that are 1.5 times as bright as their ground (1), under shading that varies threefold.

    The image is `size` pixels square, and the noise has SD 4 where the ground runs from 45 to 135.
    """
    canvas, rng = Canvas((size, size), (1.0, 1.0)), np.random.default_rng(seed)
    inside = np.clip(0.5 + 10 * (canvas.texture(rng, 7) - 0.6), 0, 1)
    x, y = canvas.centres
    shading = 90 + 45 * np.sin(4 * x / size + 0.5) * np.cos(3 * y / size - 0.4)
    values = shading * (1 + 0.5 * inside) + rng.normal(0, 4, canvas.shape)
    lines = [[(at, -size / 2), (at, size / 2)] for at in (-size / 4, size / 4)]
    return canvas.phantom(values, {"ground": 1 - inside, "blobs": inside}, {"ground": lines, "blobs": lines})


def _lobed() -> Array:
    def anatomy(at: Position) -> Array:
        return np.asarray(np.hypot(*at) < 36 + 6 * np.sin(3 * np.arctan2(*at)), int)

    return np.asarray(_CANVAS.fractions(anatomy, 2, (8, 8))[1])


def _object_on_ground(values: Array, inside: Array) -> Phantom:
    return _CANVAS.phantom(values, {"ground": 1 - inside, "object": inside}, _STROKES)
