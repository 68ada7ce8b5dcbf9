"""Generated inputs that more than one benchmark times."""

import math

import numpy as np
from scipy import ndimage

from isofront import Image, phantoms

GREY, WHITE = 2, 3
AIR, FAT, MUSCLE, BONE = -1000, -100, 50, 700


def course(image, labels):
    """φ for six balls deep in the white matter, and a speed under which they fill it."""
    grey, white = (np.median(image[labels == tissue]) for tissue in (GREY, WHITE))
    speed = np.clip((2.0 * image - grey - white) / (white - grey), -1, 1)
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


def torso(slices, side=512):
    """A noisy body in air, with ragged fat, muscle and bone, stored slice by slice as scans are."""
    rng = np.random.default_rng(0)
    x, y = np.ogrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    body = np.hypot(x / 0.7, y / 0.5) < 1
    coarse = ndimage.zoom(rng.standard_normal((32, 32, slices // 8 + 1)), (1, 1, 8), order=1)
    data = np.empty((side, side, slices), np.int16, order="F")
    for index in range(slices):
        tissue = np.digitize(ndimage.zoom(coarse[..., index], side / 32, order=1), [-0.2, 0.8])
        clean = ndimage.gaussian_filter(np.where(body, np.float32([FAT, MUSCLE, BONE])[tissue], AIR), 0.7)
        data[..., index] = clean + 15 * rng.standard_normal(clean.shape)
    return Image(data, np.diag([0.8, 0.8, 1.5, 1]), modality="CT", unit="HU")


def nuclei(count, side, radius=18):
    """A noisy 16-bit picture of bright discs in pairs that overlap a little."""
    rng, cells = np.random.default_rng(0), math.ceil(math.sqrt(count / 2))
    clean, step = np.full((side, side), 200, np.float32), side // cells
    y, x = np.indices((step, step)) - step / 2
    for pair in range(count // 2):
        row, column = (step * each for each in divmod(pair, cells))
        tile, turn = clean[row : row + step, column : column + step], rng.uniform(0, np.pi)
        for sign in (-1, 1):
            own = radius * rng.uniform(0.8, 1.2)
            apart = sign * 0.85 * own
            tile[np.hypot(y - apart * np.sin(turn), x - apart * np.cos(turn)) < own] = rng.uniform(900, 1200)
    return rng.poisson(ndimage.gaussian_filter(clean, 1.2)).astype(np.uint16)
