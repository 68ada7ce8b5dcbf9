"""Time `chan-vese` beside scikit-image's, and `ms-rsf` beside RSF in plain SciPy.

Run it as ``python -m benchmarks.classic_peers``, or call a function for one race.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import ndimage
from skimage.segmentation import chan_vese

import isofront
from benchmarks.timing import timed, warm_seconds
from isofront import phantoms
from isofront.measure.overlap import dice
from isofront.phantoms.canvas import Canvas

SAME_QUALITY = 0.005


@dataclass(frozen=True)
class Race:
    work: str
    seconds: float
    dice: float
    peer_seconds: float
    peer_dice: float

    def __str__(self):
        return (
            f"{self.work}: {self.seconds * 1000:.0f} ms at Dice {self.dice:.3f}, against "
            f"{self.peer_seconds:.2f} s at Dice {self.peer_dice:.3f}: "
            f"{self.peer_seconds / self.seconds:.0f} times"
        )


def race_chan_vese(size, noise=0.5):
    """Blobs of 1 on 0. The peer runs until its Dice is as good, or to its usual cap of 500 iterations."""
    rng = np.random.default_rng(0)
    truth = Canvas((size, size), (1.0, 1.0)).texture(rng, size / 32) > 0.5
    image = (truth + rng.normal(0, noise, truth.shape)).astype(np.float32)
    seconds, score = _time_isofront(image, truth, "chan-vese")
    found, peer_seconds, done = "checkerboard", 0.0, 0
    while True:
        more = min(max(done // 10, 5), 500 - done)
        (region, found, _), took = timed(
            partial(chan_vese, image, tol=0, max_num_iter=more, init_level_set=found, extended_output=True)
        )
        peer_seconds, done = peer_seconds + took, done + more
        peer_score = max(dice(region, truth), dice(~region, truth))
        if peer_score >= score - SAME_QUALITY or done == 500:
            work = f"chan-vese at {size}², noise SD {noise}, {done} of the peer's iterations"
            return Race(work, seconds, score, peer_seconds, peer_score)


def race_ms_rsf(size=512):
    """Shaded blobs. The peer starts from a local threshold, which is not counted in its time."""
    phantom = phantoms.shaded(size)
    image, truth = phantom.image.data, phantom.labels == 2
    start = image > 1.1 * ndimage.gaussian_filter(image, 20)
    region, peer_seconds = timed(partial(plain_rsf, image, start))
    return Race(
        f"ms-rsf at {size}²", *_time_isofront(image, truth, "ms-rsf"), peer_seconds, dice(region, truth)
    )


def plain_rsf(image, start, steps=200, sigma=3.0):
    """Li et al.'s scheme and constants in float32, with four convolutions a step."""
    phi = np.where(start, np.float32(2), np.float32(-2))
    smooth_image = ndimage.gaussian_filter(image, sigma)
    for _ in range(steps):
        step = 0.5 + np.arctan(phi) / np.pi
        weight, total = ndimage.gaussian_filter(step, sigma), ndimage.gaussian_filter(step * image, sigma)
        inner, outer = total / weight, (smooth_image - total) / (1 - weight)
        misfit = ndimage.gaussian_filter(inner**2 - outer**2, sigma)
        misfit -= 2 * image * ndimage.gaussian_filter(inner - outer, sigma)
        down, across = np.gradient(phi)
        slope = np.hypot(down, across) + 1e-10
        curvature = np.gradient(down / slope, axis=0) + np.gradient(across / slope, axis=1)
        delta = 1 / (np.pi * (1 + phi**2))
        phi = phi + 0.1 * (delta * (0.001 * 255**2 * curvature - misfit) + ndimage.laplace(phi) - curvature)
    return phi > 0


def _time_isofront(image, truth, method):
    """The median of five warm runs through the public API, labels included."""

    def labels():
        return isofront.segment(image, classes=2, method=method).labels

    return warm_seconds(labels, 5), dice(labels() == 2, truth)


def races():
    yield race_ms_rsf()
    for size in (512, 2048):
        for noise in (0.2, 0.5):
            yield race_chan_vese(size, noise)


if __name__ == "__main__":
    for race in races():
        print(race, flush=True)
