"""The GPU against the CPU, warm and with copies included. `benchmarks.speed` does this on its own cases.

    python -m benchmarks.gpu [ZOOM]

The brain phantom is enlarged ZOOM times along each axis. The default of 2 gives 6.2 million voxels, and a
cube of 512 a side.
"""

import sys
from functools import partial

import numpy as np
from scipy import ndimage

import isofront
from benchmarks.inputs import course, three_tissues
from benchmarks.tables import seconds, table
from benchmarks.timing import warm_seconds
from isofront.backend.device import chosen_device
from isofront.phantoms import brain


def has_gpu():
    try:
        return chosen_device("cuda") == "cuda"
    except isofront.InputError:
        return False


def row(work, solve):
    cpu, gpu = (partial(solve, device=device) for device in ("cpu", "cuda"))
    scores = isofront.compare(gpu().astype(np.uint8), cpu().astype(np.uint8))
    times = [seconds(warm_seconds(each)) for each in (cpu, gpu)]
    return [work, *times, f"{min(each.dice for each in scores.values()):.4f}"]


def against_the_cpu(image, labels, mask, side=512):
    def front(device):
        return isofront.evolve(phi, speed, curvature=0.3, device=device) < 0

    def tissues(image, **options):
        return isofront.segment(image, classes=3, **options).labels

    phi, speed = course(image, labels)
    rows = [
        row("`evolve`: six balls fill a brain's white matter", front),
        row("`npmm` on that brain", partial(tissues, image, mask=mask)),
        row("`ms-rsf` on that brain", partial(tissues, image, mask=mask, method="ms-rsf")),
        row(f"`npmm` on three tissues at {side}³", partial(tissues, three_tissues(side))),
    ]
    return table(["Work", "CPU", "GPU", "Lowest Dice between them"], rows)


def main(zoom):
    chosen_device("cuda")
    phantom = brain()
    image, labels = (
        ndimage.zoom(phantom.image.data, zoom, order=1),
        ndimage.zoom(phantom.labels, zoom, order=0),
    )
    print(against_the_cpu(image, labels, labels > 0, round(256 * zoom)))


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 2)
