"""PET phantoms: blur wider than a voxel, and correlated noise that grows with the uptake."""

from itertools import product

import numpy as np

from isofront.arrays import Array
from isofront.phantoms.canvas import Canvas, Position, Strokes, dab, loop, radius_in
from isofront.phantoms.phantom import Phantom

_FWHM_PER_SIGMA = 2.3548
_BLUR_FWHM = 7.0
_NOISE_FWHM = 4.0

_NODULE = (-69.7, 12.0, 12.125)
_NODULE_RADIUS = 5.235

_LESIONS = [
    ((x, y, 0.0), diameter, contrast)
    for (x, diameter), (y, contrast) in product(
        ((-70.3, 15), (-10.6, 25), (60.9, 40)), ((-69.2, 3), (0.7, 6), (70.4, 12))
    )
]
_CORE = (60.9, 0.7, 0.0)


def thorax(*, seed: int = 0) -> Phantom:
    """Generate a PET scan of lung (1), heart (2), other tissue (3) and a lesion (4).

    It has 128×128×61 voxels of 2×2×2.425 mm. The heart is a hot wall around cooler blood, and the other
    tissue includes a liver. The lesion covers 62 voxels and has 8 times the lung's uptake. The blur is 7 mm
    FWHM and the noise is 20% in the lung. The mask is the body.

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
    >>> thorax().image.unit
    'SUV'
    """
    canvas = Canvas((128, 128, 61), (2.0, 2.0, 2.425))
    air, lesion, blood, muscle, liver, lung, soft = canvas.fractions(_thoracic_anatomy, 7, (3, 3, 3))
    uptake = lung + 8 * lesion + 5 * blood + 10 * muscle + 4 * liver + 2.5 * soft
    x, y, z = _NODULE
    strokes: Strokes = {
        "lung": [
            *([(side * 72, -35, 0), (side * 85, 0, 0), (side * 60, 45, 0)] for side in (-1, 1)),
            *([(side * 65, 30, -20), (side * 60, 25, 55)] for side in (-1, 1)),
        ],
        "heart": [[(-18, -28, -7), (52, -28, -7)], [(17, -56, -7), (17, 0, -7)]],
        "other": [loop((0, 0, 0), (113, 82)), [(-90, 0, -62), (-20, 0, -62), (0, 50, -62), (0, 50, 50)]],
        "lesion": dab((x, y, z), 2),
    }
    classes = {"lung": lung, "heart": blood + muscle, "other": liver + soft, "lesion": lesion}
    values = 0.4 * _scanned(canvas, uptake, 0.2, seed)
    return canvas.phantom(values, classes, strokes, mask=air == 0, modality="PT", unit="SUV")


def _thoracic_anatomy(at: Position) -> Array:
    x, y, z = at
    heart = radius_in(at, (17, -28, -7), (42, 35, 40))
    tissues = [
        radius_in((x, y), (0, 0), (124, 94)) > 1,
        radius_in(at, _NODULE, [_NODULE_RADIUS] * 3) < 1,
        heart < 0.7,
        heart < 1,
        radius_in(at, (-45, 0, -78), (66, 66, 42)) < 1,
        radius_in((np.abs(x), y, z), (60, 4, 5), (43, 66, 68)) < 1,
    ]
    return np.select(tissues, range(6), 6)


def pet_lesions(*, seed: int = 0) -> Phantom:
    """Generate a PET scan of nine round lesions (all class 1) in a background (2) of SUV 1.

    It has 88×88×32 voxels of 2.5×2.5×3 mm. The lesions' diameters are 15, 25 and 40 mm along the first axis,
    and their uptakes 3, 6 and 12 along the second. The 40 mm lesion of uptake 6 has a 20 mm core that is
    background, and is not counted in its volume. The blur is 7 mm FWHM and the noise is 15% in the
    background. Each lesion has a dab of seeds.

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
    >>> pet_lesions().image.spacing
    (2.5, 2.5, 3.0)
    """
    canvas = Canvas((88, 88, 32), (2.5, 2.5, 3.0))
    *lesions, background = canvas.fractions(_lesion_anatomy, len(_LESIONS) + 1, (5, 5, 5))
    uptake = background + sum(part * each[2] for part, each in zip(lesions, _LESIONS, strict=True))
    spots = [(x + 15 * ((x, y, z) == _CORE), y, z) for (x, y, z), _, _ in _LESIONS]
    strokes: Strokes = {
        "lesions": [path for spot in spots for path in dab(spot, 2.5)],
        "background": [[(-100, y, 0), (100, y, 0)] for y in (-102, -35, 35, 102)],
    }
    classes = {"lesions": 1 - background, "background": background}
    return canvas.phantom(_scanned(canvas, uptake, 0.15, seed), classes, strokes, modality="PT", unit="SUV")


def _lesion_anatomy(at: Position) -> Array:
    active = radius_in(at, _CORE, (10, 10, 10)) > 1
    lesions = [active & (radius_in(at, centre, [diameter / 2] * 3) < 1) for centre, diameter, _ in _LESIONS]
    return np.select(lesions, range(len(lesions)), len(lesions))


def _scanned(canvas: Canvas, uptake: Array, noise: float, seed: int) -> Array:
    """`noise` is the SD at uptake 1. It grows with the root of the uptake, as that of counts does."""
    blurred = canvas.blurred(uptake, _BLUR_FWHM / _FWHM_PER_SIGMA)
    speckle = canvas.texture(np.random.default_rng(seed), _NOISE_FWHM / _FWHM_PER_SIGMA)
    return np.asarray(np.maximum(blurred + noise * np.sqrt(blurred) * speckle, 0))
