"""A contrast-enhanced CT of the abdomen."""

import numpy as np

from isofront.arrays import Array
from isofront.phantoms.canvas import Canvas, Position, Strokes, dab, loop, radius_in
from isofront.phantoms.phantom import Phantom

_HOUNSFIELD = {
    "air": -1000,
    "aorta": 280,
    "kidney": 160,
    "bone": 420,
    "liver": 105,
    "muscle": 50,
    "fat": -95,
}


def abdomen(*, seed: int = 0) -> Phantom:
    """Generate a contrast-enhanced CT of a kidney (1), an aorta (2) and other tissue (3).

    It has 128×96×48 voxels of 2×2×3 mm, in Hounsfield units. The kidney touches the liver, and the aorta
    passes in front of the spine and divides in two. The noise has an SD of 15 HU.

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
    >>> abdomen().names
    {1: 'kidney', 2: 'aorta', 3: 'other'}
    """
    canvas = Canvas((128, 96, 48), (2.0, 2.0, 3.0))
    fractions = canvas.fractions(_abdominal_anatomy, len(_HOUNSFIELD), (3, 3, 3))
    values = canvas.blurred(np.tensordot(list(_HOUNSFIELD.values()), fractions, 1), 0.8)
    values += np.random.default_rng(seed).normal(0, 15, canvas.shape)
    aorta, kidney = fractions[1:3]
    strokes: Strokes = {
        "kidney": dab((62, -24, 1.5), 5),
        "aorta": dab((-8, 8, 19.5), 4),
        "other": [loop((0, 0, 1.5), (108, 76))],
    }
    classes = {"kidney": kidney, "aorta": aorta, "other": 1 - kidney - aorta}
    return canvas.phantom(values, classes, strokes, modality="CT", unit="HU")


def _abdominal_anatomy(at: Position) -> Array:
    """The index of each position's tissue in `_HOUNSFIELD`."""
    x, y, z = at
    from_centre = radius_in((x, y), (0, 0), (122, 88))
    below_fork = np.maximum(-20 - z, 0)
    from_aorta = np.hypot(np.abs(x + 8) - 0.5 * below_fork, y - 8)
    hilum = radius_in(at, (38, -16, 0), (14, 11, 18)) < 1
    tissues = [
        from_centre > 1,
        from_aorta < np.maximum(10 - 0.15 * below_fork, 6),
        (radius_in((x + 0.15 * z, y, z), (56, -24, 0), (26, 23, 48)) < 1) & ~hilum,
        np.hypot(x, y + 28) < 19,
        (radius_in(at, (52, 14, 52), (58, 56, 58)) < 1) & (from_centre < 0.86),
        (np.abs(from_centre - 0.89) < 0.04) | (radius_in((np.abs(x), y), (22, -60), (20, 14)) < 1),
    ]
    return np.select(tissues, range(len(tissues)), len(tissues))
