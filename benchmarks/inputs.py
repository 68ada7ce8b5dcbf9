"""Generated inputs that more than one benchmark times."""

import numpy as np
from scipy import ndimage

from isofront import phantoms

GREY, WHITE = 2, 3


def course(image, labels):
    """φ for six balls deep in the white matter, and a speed under which they fill it."""
    grey, white = (np.median(image[labels == tissue]) for tissue in (GREY, WHITE))
    speed = np.clip((2 * image - grey - white) / (white - grey), -1, 1)
    depth = ndimage.distance_transform_edt(labels == WHITE)
    centres = np.random.default_rng(0).choice(np.argwhere(depth > depth.max() / 2), 6)
    elsewhere = np.ones(image.shape, bool)
    elsewhere[tuple(centres.T)] = False
    return (ndimage.distance_transform_edt(elsewhere) - 4).astype(np.float32), speed


def three_tissues(side):
    """A cube of mirrored brain, with shading and noise."""
    tile = phantoms.brain(noise=0).image.data[20:76, 24:88, 20:52][:side, :side, :side]
    clean = np.pad(tile, [(0, side - size) for size in tile.shape], "symmetric")
    noise = 4 * np.random.default_rng(0).standard_normal(clean.shape, np.float32)
    return (clean * np.linspace(0.85, 1.15, side, dtype=np.float32) + noise).astype(np.int16)
