"""The report of a four-class CT beside its solve: CPU time, wall time and memory.

Run it on an idle machine:  python -m benchmarks.report [SLICES]
"""

import sys
import time

import numpy as np
from scipy import ndimage

import isofront
from benchmarks.timing import allocated_bytes, timed
from isofront.image import Image
from isofront.report import render_report

AIR, FAT, MUSCLE, BONE = -1000, -100, 50, 700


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


def measured(name, work):
    began = time.process_time()
    answer, wall = timed(work)
    cpu = time.process_time() - began
    print(f"{name}: {wall:.2f} s, {cpu:.2f} s of CPU time")
    return answer, wall


def main(slices=300):
    render_report(isofront.segment(torso(16, 64), classes=4))  # Compiles and imports.
    image = torso(slices)
    result, solve = measured("Solve", lambda: isofront.segment(image, classes=4))
    # Saving makes these for its tables in any case.
    measured(
        "Tables and warnings", lambda: (result.objects, result.label_volumes, result.volumes, result.warnings)
    )
    page, report = measured("Report", lambda: render_report(result))
    extra = allocated_bytes(lambda: render_report(result))
    print(f"The report takes {report / solve:.2f} of the solve's time. It is {len(page) / 1e6:.1f} MB long.")
    print(f"It allocates at most {extra / 1e6:.0f} MB, or {extra / image.data.size:.1f} bytes a voxel.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
