"""Thick-slice MR phantoms whose tissues are far from Gaussian."""

import numpy as np

from isofront.arrays import Array
from isofront.phantoms.canvas import Canvas, Position, Strokes, dab, loop, radius_in
from isofront.phantoms.phantom import Phantom

_NODES = ((-27, 10, -9), (24, 18, 3), (6, -27, 12), (-15, -24, -3), (-9, 29, 6))


def thick_slices(*, seed: int = 0) -> Phantom:
    """Generate a thick-slice MR scan of a lobed lesion (1) in an organ (2) in its surroundings (3).

    It has 96×96×22 voxels of 1×1×4 mm. The lesion's values have a long dark tail, the organ's have two peaks,
    and the surroundings' have a long bright tail. The strokes lie on two slices.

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
    >>> thick_slices().image.spacing
    (1.0, 1.0, 4.0)
    """
    canvas = Canvas((96, 96, 22), (1.0, 1.0, 4.0))
    rng = np.random.default_rng(seed)
    lesion, organ, surroundings = canvas.fractions(_lesion_in_organ, 3, (3, 3, 8))
    values = (
        lesion * (245 - 20 * np.exp(0.5 * canvas.texture(rng, 1.0)))
        + organ * (138 + 16 * np.tanh(3 * canvas.texture(rng, 1.5)))
        + surroundings * (35 + 22 * np.exp(0.5 * canvas.texture(rng, 1.0)))
        + rng.normal(0, 6, canvas.shape)
    )
    strokes: Strokes = {
        "lesion": [[(1, -8, 2), (8, -2, 2), (14, 4, 2)], [(7, -3, -6), (7, -3, 9)]],
        "organ": [loop((0, 0, 2), (27, 23), turn=(70, 270)), [(-16, 0, -18), (-20, 0, 2), (-14, 0, 22)]],
        "surroundings": [loop((0, 0, 2), (44, 42)), loop((0, 0, 0), (44, 41), axes=(0, 2))],
    }
    classes = {"lesion": lesion, "organ": organ, "surroundings": surroundings}
    return canvas.phantom(values, classes, strokes, modality="MR")


def _lesion_in_organ(at: Position) -> Array:
    x, y, z = at
    lobes = 1 + 0.16 * np.sin(5 * np.arctan2(y + 3, x - 7) + z / 9)
    outline = 1 + 0.07 * np.sin(3 * np.arctan2(y, x) - z / 20)
    lesion = radius_in(at, (7, -3, 1), (15, 14, 16)) < lobes
    return np.select([lesion, radius_in(at, (0, 0, 0), (36, 32, 33)) < outline], [0, 1], 2)


def pelvis(*, seed: int = 0) -> Phantom:
    """Generate a T2 scan of a rectum (1), a tumour (2) and the mesorectum (3).

    It has 112×112×18 voxels of 0.8×0.8×3 mm. The rectum is a dark wall around a bright lumen. The tumour
    grows from the wall and is two noise SDs brighter than it. The mesorectum is streaked fat with five small
    nodes as dark as the tumour. The bias field runs from 0.9 to 1.1, and the mask ends at the fascia.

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
    >>> pelvis().names[2]
    'tumour'
    """
    canvas = Canvas((112, 112, 18), (0.8, 0.8, 3.0))
    rng = np.random.default_rng(seed)
    lumen, tumour, wall, nodes, fat, beyond = canvas.fractions(_pelvic_anatomy, 6, (2, 2, 6))
    streaked_fat = 290 - 30 * np.exp(0.5 * canvas.texture(rng, 1.2))
    values = 210 * lumen + 100 * wall + 130 * (tumour + nodes) + streaked_fat * fat + 70 * beyond
    x, y, _ = canvas.centres
    values *= 1 + 0.1 * np.sin(np.pi * (0.6 * x + 0.8 * y) / 80)
    values += rng.normal(0, 15, canvas.shape)
    strokes: Strokes = {
        "rectum": [path for z in (-13.5, 1.5, 16.5) for path in _rectal_strokes(z)],
        "tumour": [*dab((15, -2, 1.5), 3), [(15, -8, 1.5), (16, 5, 1.5)], [(15, -2, -8), (15, -2, 10)]],
        "mesorectum": [loop((0, 0, z), (34, 32)) for z in (-13.5, 1.5, 16.5)],
    }
    classes = {"rectum": lumen + wall, "tumour": tumour, "mesorectum": fat + nodes}
    return canvas.phantom(values, classes, strokes, mask=beyond == 0, modality="MR")


def _rectal_strokes(z: float) -> list[list[tuple[float, float, float]]]:
    x = 0.12 * z
    return [[(x - 13, 0, z), (x, 0, z)], [(x - 2, -13, z), (x - 2, 13, z)]]


def _pelvic_anatomy(at: Position) -> Array:
    x, y, z = at
    from_axis, angle = np.hypot(x - 0.12 * z, y), np.arctan2(y, x)
    lumen = from_axis < 6.5 + 1.2 * np.sin(4 * angle + z / 7)
    lobes = 1 + 0.12 * np.sin(4 * np.arctan2(y + 2, x - 14) + z / 6)
    tumour = radius_in(at, (14, -2, 1), (10, 14, 17)) < lobes
    nodes = np.any([radius_in(at, centre, (2.5, 2.5, 2.5)) < 1 for centre in _NODES], axis=0)
    within_fascia = radius_in((x, y), (0, 0), (41, 39)) < 1 + 0.04 * np.cos(3 * angle)
    return np.select([lumen, tumour, from_axis < 15, nodes, within_fascia], range(5), 5)
