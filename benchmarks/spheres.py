"""Generated scans of the NEMA spheres under many reconstructions: python -m benchmarks.spheres [SCANS]

The blur is Gaussian, long-tailed, or ringing as after resolution modelling. Its width, the voxels, the noise,
the contrast and the spheres' cold walls vary too. Each sphere gets one click, with the others or alone.
"""

import sys
from dataclasses import dataclass

import numpy as np
from scipy import fft

import isofront
from isofront.filters.smoothing import FWHM_PER_SIGMA

DIAMETERS = np.array([37, 28, 22, 17, 13, 10])
BLURS = ("Gaussian", "long-tailed", "ringing")
WALLS_MM = (0.0, 1.0)


@dataclass
class Spheres:
    values: np.ndarray
    spacing: tuple
    centres: np.ndarray  # In voxels.
    zones: np.ndarray  # The index of the nearest sphere.
    ratio: float

    def errors(self, fractions):
        volumes = np.bincount(self.zones.ravel(), fractions.ravel()) * np.prod(self.spacing)
        return volumes / (np.pi / 6 * DIAMETERS**3) - 1


def transfer(blur, squares, rng):
    """The gain at each frequency. `squares` are those of the frequencies times a Gaussian's sigma."""
    if blur == "long-tailed":
        share = rng.uniform(0.1, 0.3)
        return (1 - share) * np.exp(-0.4 * squares) + share / (1 + rng.uniform(2, 6) * squares)
    if blur == "ringing":  # Iterations restore the low frequencies first, and a light filter follows.
        return (1 - (1 - np.exp(-1.6 * squares)) ** rng.uniform(3, 15)) * np.exp(
            -rng.uniform(0, 0.2) * squares
        )
    return np.exp(-0.5 * squares)


def scan(seed, blur, wall):
    rng = np.random.default_rng(seed)
    pixel, fwhm, ratio = rng.uniform(2, 3.2), rng.uniform(5.5, 8), rng.choice([4, 6, 10])
    spacing = np.array([pixel, pixel, rng.uniform(2, 3.3)])
    shape = np.ceil((200, 200, 90) / spacing).astype(int)
    axes = [fft.fftfreq(shape[0], pixel), fft.fftfreq(shape[1], pixel), fft.rfftfreq(shape[2], spacing[2])]
    x, y, z = (2 * np.pi * each for each in np.ix_(*axes))
    radial, angles = np.sqrt(x**2 + y**2 + z**2) + 1e-3, np.arange(6) * np.pi / 3
    centres = 57.2 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]) + (100, 100, 45)
    centres += rng.uniform(-1.5, 1.5, centres.shape)

    def ball(radius):
        return 4 * np.pi * (np.sin(radial * radius) - radial * radius * np.cos(radial * radius)) / radial**3

    spectrum = sum(
        (ratio * ball(size / 2) - ball(size / 2 + wall))
        * np.exp(-1j * x * a)
        * np.exp(-1j * y * b)
        * np.exp(-1j * z * c)
        for size, (a, b, c) in zip(DIAMETERS, centres, strict=True)
    )
    gains = transfer(
        blur, (x**2 + y**2 + (rng.uniform(0.85, 1.2) * z) ** 2) * (fwhm / FWHM_PER_SIGMA) ** 2, rng
    )
    for along, step in zip((x, y, z), spacing, strict=True):
        gains = gains * np.sinc(along * step / (2 * np.pi))
    clean = 1 + fft.irfftn(spectrum * gains, shape) / spacing.prod()
    noise = fft.irfftn(fft.rfftn(rng.normal(size=shape)) * np.sqrt(np.abs(gains) * radial), shape)
    values = clean + rng.uniform(0.05, 0.25) * np.sqrt(np.abs(clean)) * noise / noise.std()
    places = np.ix_(*(np.arange(n) * step for n, step in zip(shape, spacing, strict=True)))
    zones = np.argmin(
        [sum((at - c) ** 2 for at, c in zip(places, each, strict=True)) for each in centres], axis=0
    )
    return Spheres(
        np.maximum(values, 0).astype("f4"), tuple(spacing.tolist()), centres / spacing, zones, ratio
    )


def clicked(spheres, which=slice(None)):
    points = [isofront.Point(1, tuple(np.rint(each).astype(int).tolist())) for each in spheres.centres[which]]
    return isofront.segment(spheres.values, points, spacing=spheres.spacing).fractions[1]


def together(spheres):
    return spheres.errors(clicked(spheres))


def alone(spheres):
    return [spheres.errors(clicked(spheres, [k]))[k] for k in range(len(DIAMETERS))]


def main(scans=6):
    sizes = " | ".join(f"{each} mm" for each in DIAMETERS)
    print(f"| Clicked | Blur | Wall | {sizes} |", "| --- " * 9 + "|", sep="\n")
    for tool, wall in [*((together, wall) for wall in WALLS_MM), (alone, 0.0)]:
        for blur in BLURS:
            errors = np.array([tool(scan(seed, blur, wall)) for seed in range(scans)])
            worst = np.take_along_axis(errors, np.abs(errors).argmax(axis=0)[None], 0)[0]
            cells = [f"{a:+.0%} ({b:+.0%})" for a, b in zip(np.median(errors, axis=0), worst, strict=True)]
            print(f"| {tool.__name__.title()} | {blur} | {wall:g} mm | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
