"""`correct_bias` beside SimpleITK's N4 on generated heads: python -m benchmarks.bias [IMAGE MASK ...]

The error is the SD of the log of the found field over the true one. Further images are only timed.
"""

import sys

import numpy as np
import SimpleITK
from scipy import ndimage

import isofront
from benchmarks import peer_jobs
from benchmarks.timing import timed, warm_seconds
from isofront import phantoms


def n4(values, mask, spacing):
    """The log field, from N4's default four levels of 50 iterations."""
    image, region = (SimpleITK.GetImageFromArray(each) for each in (values.astype("f4"), mask.astype("u1")))
    for each in (image, region):
        each.SetSpacing([float(step) for step in spacing[::-1]])
    return SimpleITK.GetArrayFromImage(peer_jobs.n4(image, region))


def compare(name, values, mask, spacing, truth=None):
    def ours():
        return isofront.correct_bias(values, mask, spacing=spacing)

    seconds, (theirs, their_seconds) = warm_seconds(ours), timed(lambda: n4(values, mask, spacing))
    line = f"{name}: {seconds:.3f} s, N4 {their_seconds:.2f} s, {their_seconds / seconds:.0f} times faster"
    if truth is not None:
        errors = [np.std((field - truth)[mask]) for field in (np.log(ours().bias), theirs)]
        line += f"; error {errors[0]:.2%}, N4's {errors[1]:.2%}"
    print(line, flush=True)


def main(paths):
    for seed, (span, noise) in enumerate([(0, 0.03), (0.2, 0.03), (0.4, 0.07), (0.8, 0.03)]):
        head, rng = phantoms.brain(1.5, noise=0), np.random.default_rng(seed)
        knots = rng.normal(size=(3, 3, 3))
        field = ndimage.zoom(knots, np.divide(head.mask.shape, 3), order=2, mode="nearest")
        field *= span / np.ptp(field[head.mask])
        real, imaginary = rng.normal(0, 150 * noise, (2, *field.shape))
        values = np.hypot(head.image.data * np.exp(field) + real, imaginary)
        compare(f"Field {span:.0%}, noise {noise:.0%}", values, head.mask, head.image.spacing, field)
    for path, mask in zip(paths[::2], paths[1::2], strict=True):
        image = isofront.load(path)
        compare(path, image.data, isofront.load(mask).data > 0, image.spacing)


if __name__ == "__main__":
    main(sys.argv[1:])
