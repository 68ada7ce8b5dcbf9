"""A generated CT of a chest and upper abdomen, and a PET that goes with it. Places are in RAS mm."""

import numpy as np
from scipy import ndimage

from isofront import Image

FIELD = np.array([360.0, 360.0, 300.0])
PLACES = {"lesion": (72, 12, -62), "lobe": (72, 12, -38), "node": (-78, -18, 62), "kidney": (-62, -48, -105)}


def voxel_of(image, place):
    return tuple(np.rint(np.linalg.solve(image.affine, [*place, 1])[:3]).astype(int).tolist())


def ct_scan(shape=(512, 512, 300)):
    """A liver with a dark lesion, whose upper lobe is bright; a node in a lung; kidneys, bones and noise."""
    values, rng = np.empty(shape, np.int16, order="F"), np.random.default_rng(0)
    for index, slab in enumerate(_slices(shape, _hounsfield)):
        values[..., index] = ndimage.gaussian_filter(slab + rng.normal(0, 25, slab.shape), 0.7)
    return Image(values, _affine(shape), modality="CT", unit="HU")


def pet_scan(shape=(90, 90, 75)):
    clean = ndimage.gaussian_filter(np.stack(list(_slices(shape, _uptake)), axis=-1), 0.7)
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 0.3, shape), 0.7)
    return Image(
        (clean + np.sqrt(clean) * noise).clip(0).astype(np.float32), _affine(shape), modality="PT", unit="SUV"
    )


def _affine(shape):
    affine = np.diag([*(FIELD / shape * (-1, -1, 1)), 1])
    affine[:3, 3] = -affine[:3, :3] @ (np.array(shape) - 1) / 2
    return affine


def _slices(shape, value_of):
    affine = _affine(shape)
    x, y, levels = (affine[axis, axis] * np.arange(size) + affine[axis, 3] for axis, size in enumerate(shape))
    for z in levels:
        slab = np.full(shape[:2], value_of("air"), np.float32)
        for tissue, region in _anatomy(x[:, None], y[None], z):
            slab[region] = value_of(tissue)
        yield slab


def _anatomy(x, y, z):
    """Later tissues lie over earlier ones."""

    def radius(centre, radii):
        return np.sqrt(
            sum(
                ((at - middle) / size) ** 2 for at, middle, size in zip((x, y, z), centre, radii, strict=True)
            )
        )

    def lobed(name, radii):
        centre = PLACES[name]
        return radius(centre, radii) < 1 + 0.09 * np.sin(4 * np.arctan2(y - centre[1], x - centre[0]) + z / 7)

    trunk = radius((0, 0, 0), (165, 115, 900))
    yield from (("fat", trunk < 1), ("muscle", trunk < 0.92), ("fat", trunk < 0.8))
    yield "bone", (np.abs(trunk - 0.845) < 0.03) & ((z + 0.35 * y) % 28 < 11) & (z > -90)
    for side in (-1, 1):
        yield "lung", (radius((62 * side, -5, 40), (66, 84, 135)) < 1) & (trunk < 0.8) & (z > -25)
        yield "kidney", radius((62 * side, -48, -105), (25, 21, 46)) < 1
        yield "fat", radius((46 * side, -42, -105), (17, 8, 15)) < 1
    yield "liver", (radius((52, 18, -52), (78, 62, 58)) < 1) & (trunk < 0.79)
    yield "liver", (radius((-88, -12, -38), (30, 40, 36)) < 1) & (trunk < 0.79)
    yield "heart", radius((-18, 30, 38), (52, 46, 44)) < 1
    yield "blood", radius((-12, -32, 0), (12, 12, 900)) < 1
    yield "bone" if z % 30 < 24 else "muscle", radius((0, -66, 0), (20, 17, 900)) < 1
    yield "lobe", radius(PLACES["lobe"], (11, 11, 11)) < 1
    yield "lesion", lobed("lesion", (22, 19, 20))
    yield "node", lobed("node", (12, 11, 12))


def _hounsfield(tissue):
    named = {"air": -1000, "lung": -830, "fat": -95, "bone": 550, "liver": 110, "kidney": 170, "blood": 200}
    return (named | {"heart": 130, "lobe": 175}).get(tissue, 45)


def _uptake(tissue):
    named = {"air": 0, "lung": 0.3, "fat": 0.3, "liver": 1.8, "kidney": 2.4, "heart": 1.6, "blood": 1.4}
    return (named | {"lesion": 11, "lobe": 8, "node": 7}).get(tissue, 0.6)
