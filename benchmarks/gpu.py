"""The GPU against the CPU, warm and with copies included: the solver alone, then a whole segmentation.

    python -m benchmarks.gpu [ZOOM]

The brain phantom is enlarged ZOOM times along each axis. The default of 2 gives 6.2 million voxels.
"""

import sys
from collections.abc import Callable

import numpy as np
from scipy import ndimage

import isofront
from benchmarks.timing import warm_seconds
from isofront.backend.device import chosen_device
from isofront.phantoms import brain

GREY, WHITE = 2, 3


def course(image: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """φ for six balls deep in the white matter, and a speed under which they fill it."""
    grey, white = (np.median(image[labels == tissue]) for tissue in (GREY, WHITE))
    speed = np.clip((2 * image - grey - white) / (white - grey), -1, 1)
    depth = ndimage.distance_transform_edt(labels == WHITE)
    centres = np.random.default_rng(0).choice(np.argwhere(depth > depth.max() / 2), 6)
    elsewhere = np.ones(image.shape, bool)
    elsewhere[tuple(centres.T)] = False
    return (ndimage.distance_transform_edt(elsewhere) - 4).astype(np.float32), speed


def race(name: str, solve: Callable[[str], np.ndarray]) -> None:
    cpu, gpu = solve("cpu"), solve("cuda")
    cpu_seconds, gpu_seconds = warm_seconds(lambda: solve("cpu")), warm_seconds(lambda: solve("cuda"))
    scores = isofront.compare(gpu.astype(np.uint8), cpu.astype(np.uint8))
    dice = min(each.dice for each in scores.values())
    print(f"{name}: CPU {cpu_seconds:.3f} s, GPU {gpu_seconds:.3f} s, lowest Dice between them {dice:.4f}")


def main(zoom: float) -> None:
    chosen_device("cuda")
    phantom = brain()
    image = ndimage.zoom(phantom.image.data, zoom, order=1)
    labels = ndimage.zoom(phantom.labels, zoom, order=0)
    phi, speed = course(image, labels)
    print(f"{image.size:,} voxels")
    race("evolve", lambda device: isofront.evolve(phi, speed, curvature=0.3, device=device) < 0)
    race("segment", lambda device: isofront.segment(image, classes=3, mask=labels, device=device).labels)


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 2)
