"""A small brain-like T1 phantom."""

import numpy as np

from isofront.arrays import Array
from isofront.phantoms.canvas import Canvas, Position, Strokes, loop, radius_in
from isofront.phantoms.phantom import Phantom

_RADII = (44, 52, 33)


def brain(thickness: float = 1.0, *, noise: float = 0.03, shading: float = 0.0, seed: int = 0) -> Phantom:
    """Generate a skull-stripped T1 brain of CSF (1), grey matter (2) and white matter (3).

    The field is 96×112×72 mm. The brain has a folded cortex and two ventricles, and is 0 outside its mask.

    Parameters
    ----------
    thickness : float
        The thickness of the slices in mm. The pixels are 1 mm.
    noise : float
        The SD of the Rician noise, as a share of white matter's value.
    shading : float
        The span of the bias field. With 0.2, it runs from 0.9 to 1.1.
    seed : int
        Chooses the noise.

    Returns
    -------
    Phantom
        The image and its truth.

    Examples
    --------
    >>> brain(4.0).image.shape
    (96, 112, 18)
    """
    canvas = Canvas((96, 112, round(72 / thickness)), (1.0, 1.0, float(thickness)))
    csf, grey, white, beyond = canvas.fractions(_brain_anatomy, 4, (3, 3, max(3, round(2 * thickness))))
    x, y, z = canvas.centres
    field = 1 + shading / 2 * np.sin(np.pi * (0.6 * x + 0.7 * y + 0.4 * z) / 92)
    real, imaginary = np.random.default_rng(seed).normal(0, 150 * noise, (2, *canvas.shape))
    mask = beyond == 0
    values = mask * np.hypot((45 * csf + 110 * grey + 150 * white) * field + real, imaginary)
    strokes: Strokes = {
        "CSF": [[(side * (7 + y * y / 90), y, 2) for y in range(-14, 15, 2)] for side in (-1, 1)],
        "grey matter": [loop((0, 0, 2), (38, 45), turn=(200, 340))],
        "white matter": [loop((0, 0, 2), (21, 29))],
    }
    classes = {"CSF": csf, "grey matter": grey, "white matter": white}
    return canvas.phantom(values, classes, strokes, mask=mask, modality="MR")


def _brain_anatomy(at: Position) -> Array:
    x, y, z = at
    radius = radius_in(at, (0, 0, 0), _RADII)
    # The folds depend on the direction alone, so the sulci run inwards from the surface.
    u, v, w = (axis / np.maximum(radius, 0.01) / 4.5 for axis in at)
    from_sulcus = np.abs(np.sin(u) * np.cos(v) + np.sin(v) * np.cos(w) + np.sin(w) * np.cos(u))
    ventricle = radius_in((np.abs(x) - y * y / 90, y, z + y * y / 110), (7, 0, 3), (5, 21, 8)) < 1
    fluid = ventricle | (radius > 0.94) | ((from_sulcus < 0.2) & (radius > 0.78))
    cortex = radius > 0.68 + 0.19 * np.clip(2 * from_sulcus - 1, 0, 1)
    return np.select([radius > 1, fluid, cortex], [3, 0, 1], 2)
