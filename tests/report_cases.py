"""Results with a known truth that are hard to show well."""

import numpy as np
from known_results import known_result

from isofront.image import ClassStyle, Image

# Each lesion's centre as a voxel, its radius in voxels and its SUV, from the largest to the smallest.
LESIONS = [((12, 10, 300), 7, 24), ((30, 20, 20), 4, 9), ((20, 22, 171), 2.2, 12), ((34, 8, 95), 0.9, 3)]


def ball_at(shape, centre, radius):
    offsets = zip(np.ogrid[tuple(map(slice, shape))], centre, strict=True)
    return np.clip(0.5 + radius - np.sqrt(sum((axis - at) ** 2 for axis, at in offsets)), 0, 1)


def far_apart_lesions(name="Lesion"):
    """A PET of SUV 1 with a hot bladder. The smallest lesion is faint, and under two voxels wide."""
    shape = (44, 32, 330)
    balls = [ball_at(shape, centre, radius) for centre, radius, _ in LESIONS]
    uptake = 1 + sum((suv - 1) * ball for ball, (*_, suv) in zip(balls, LESIONS, strict=True))
    uptake += 80 * ball_at(shape, (15, 15, 50), 10)
    image = Image(uptake, np.diag([4, 4, 3, 1]), unit="SUV", modality="PT")
    return known_result(image, {1: sum(balls), 2: 1 - sum(balls)}, styles={1: ClassStyle(name)})


def lesion_in_organ(names=("Lesion", "Organ")):
    """A CT: a dark lesion off the centre of an organ, in fat, between air and bone."""
    shape = (60, 48, 40)
    lesion, organ = ball_at(shape, (36, 28, 27), 4), ball_at(shape, (30, 24, 20), 17)
    values = -100 + 200 * organ - 40 * lesion
    values[:3], values[-3:] = -1000, 1200
    styles = {number: ClassStyle(name) for number, name in enumerate(names, 1)}
    return known_result(Image(values, unit="HU"), {1: lesion, 2: organ - lesion, 3: 1 - organ}, styles=styles)


def cells(across):
    """A picture of `across` × `across` discs of many sizes, 16 pixels apart."""
    radii = np.random.default_rng(0).uniform(2, 6, (across, across))
    inside = np.block([[ball_at((16, 16), (8, 8), radius) for radius in row] for row in radii])
    return known_result(Image(inside, calibrated=False, placed=False), {1: inside, 2: 1 - inside})
