"""A fluorescence micrograph of nuclei."""

import numpy as np

from isofront.arrays import Array
from isofront.phantoms.canvas import Canvas, Strokes, dab
from isofront.phantoms.phantom import Phantom

_COLUMNS = 6
_PITCH = 48


def nuclei(*, seed: int = 0) -> Phantom:
    """Generate a fluorescence micrograph of 45 nuclei (2) on a dark background (1).

    It has 288×288 pixels with values from 0 to 255. The nuclei are textured ellipses of unequal brightness,
    and 18 of them touch in pairs. Twelve specks of debris belong to the background.

    Parameters
    ----------
    seed : int
        Chooses the nuclei's places, shapes and brightness, and the noise.

    Returns
    -------
    Phantom
        The image and its truth.

    Examples
    --------
    >>> nuclei().image.shape
    (288, 288)
    """
    canvas, rng = Canvas((_COLUMNS * _PITCH,) * 2, (1.0, 1.0)), np.random.default_rng(seed)
    grid = (np.argwhere(np.ones((_COLUMNS, _COLUMNS))) - (_COLUMNS - 1) / 2) * _PITCH
    inside, light = np.zeros((2, *canvas.shape))
    for index, place in enumerate(rng.permutation(grid)):
        angle = rng.uniform(0, np.pi)
        apart = 7.5 * np.array([-np.sin(angle), np.cos(angle)])
        centre = place + rng.uniform(-1, 1, 2) * (4 if index % 4 == 0 else 9)
        for each in (centre - apart, centre + apart) if index % 4 == 0 else (centre,):
            covered = _ellipse(canvas, each, (rng.uniform(9, 12), rng.uniform(8, 9)), angle)
            inside, light = np.maximum(inside, covered), np.maximum(light, rng.uniform(110, 170) * covered)
    for place in rng.permutation(grid)[:12]:
        light = np.maximum(light, 170 * _ellipse(canvas, place + _PITCH / 2 - 3, (2, 2), 0))
    values = canvas.blurred(20 + light * (1 + 0.1 * canvas.texture(rng, 1.5)), 0.8)
    values += rng.normal(0, 5, canvas.shape)
    strokes: Strokes = {"background": [[(0, -140), (0, 140)]], "nuclei": dab(centre, 4)}
    return canvas.phantom(values.clip(0, 255), {"background": 1 - inside, "nuclei": inside}, strokes)


def _ellipse(canvas: Canvas, centre: Array, radii: tuple[float, float], angle: float) -> Array:
    """Each pixel's share of an ellipse whose first axis is turned by `angle`."""
    x, y = (axis - at for axis, at in zip(canvas.centres, centre, strict=True))
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    return np.asarray(np.clip(0.5 + radii[1] * (1 - np.hypot(along / radii[0], across / radii[1])), 0, 1))
