"""Blurred objects, drawn and blurred on a fine grid and then averaged into voxels, as a scanner does."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from isofront.pet import sharpen
from isofront.phantoms.canvas import Canvas, radius_in

FINE = 3
UNMARKED = 255


def ball(diameter, centre=(0.4, -0.7, 0.3)):
    return lambda at: radius_in(at, centre[: len(at)], [diameter / 2] * len(at)) < 1


@dataclass
class Blurred:
    values: np.ndarray
    truth: np.ndarray
    spacing: tuple

    def contour(self, share):
        """Rough labels: 1 above this share of the peak over the background."""
        smooth = ndimage.gaussian_filter(self.values, 0.7) - np.median(self.values)
        return (smooth / smooth.flat[np.abs(smooth).argmax()] > share).astype(np.uint8)

    def sharpened(self, labels=None, mask=None, strokes=None, fwhm=None):
        labels = (self.truth > 0.5).astype(np.uint8) if labels is None else labels
        return sharpen(self.values, labels, 0, self.spacing, mask, strokes, fwhm)


def blurred(parts, fwhm=7.0, spacing=(2.5, 2.5, 3.0), size=(70, 70, 70), noise=0.05, seed=0):
    """`parts` pairs each shape with its uptake, over a background of 1. Later parts cover earlier ones."""
    shape = [round(length / step) for length, step in zip(size, spacing, strict=False)]
    fine = Canvas(tuple(FINE * n for n in shape), tuple(step / FINE for step in spacing))
    uptake = np.ones(fine.shape, np.float32)
    for inside, level in parts:
        uptake = np.where(inside(fine.centres), np.float32(level), uptake)

    def voxels(field):
        blocks = field.reshape([n for count in shape for n in (count, FINE)])
        return blocks.mean(axis=tuple(range(1, blocks.ndim, 2)))

    clean = voxels(ndimage.gaussian_filter(uptake, np.divide(fwhm, fine.spacing) / 2.3548))
    values = clean + noise * np.sqrt(clean) * np.random.default_rng(seed).standard_normal(shape)
    return Blurred(values.astype(np.float32), voxels(uptake != 1), spacing)


def written(sharp, labels):
    """The fractions of every class, starting from those of the labels."""
    fractions = np.stack([labels == k for k in range(labels[labels != UNMARKED].max() + 1)]).astype(
        np.float32
    )
    sharp.apply(fractions)
    return fractions
