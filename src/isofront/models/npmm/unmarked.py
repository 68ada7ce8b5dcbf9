"""The first classes of an image with no strokes: from an atlas, or from mean shift."""

import numpy as np

from isofront.arrays import Array
from isofront.backend.device import channels_at, filled, in_c_order, values_at
from isofront.mixture.purity import flattest
from isofront.models.npmm.scene import Scene
from isofront.models.npmm.scores import Scores

# An atlas is never so sure that the image cannot overrule it.
_LEAST_PRIOR = 0.01


def log_atlas(scene: Scene) -> Array | None:
    """The log of the user's probability maps. Classes without one share what the others leave."""
    maps, numbers = scene.problem.prior, scene.problem.class_numbers
    if maps is None:
        return None
    rest = np.maximum(1 - sum(maps.values()), 0) / max(len(numbers) - len(maps), 1)
    chances = np.stack([maps.get(number, rest) for number in numbers])
    return np.log(in_c_order(chances, np.float32) + np.float32(_LEAST_PRIOR))


def first_classes(scene: Scene, atlas: Array | None) -> tuple[Array, int]:
    """Uint8 class indices and their count. With no atlas, they rise with the first channel."""
    from isofront.filters.clusters import find_clusters

    if atlas is not None:
        return Scores(atlas).best(), len(atlas)
    count = scene.problem.classes
    if len(scene.values) > 1 and count:
        return _joint_classes(scene, count), count
    found = [
        find_clusters(channel, scene.spacing, noise, scene.mask, count=count, pooled=scene.pooled)
        for channel, noise in zip(scene.values, scene.raw_noise, strict=True)
    ]
    if len(found) == 1:
        return found[0].labels, len(found[0].levels)
    # Each combination of the channels' own classes that fills some even region is a class.
    even = flattest(scene.values, scene.sample, 0.5)
    sizes = np.unique([values_at(each.labels, even) for each in found], axis=1, return_counts=True)[1]
    count = max(int(np.count_nonzero(sizes > 0.01 * even.size)), 2)
    return _joint_classes(scene, count), count


def _joint_classes(scene: Scene, count: int) -> Array:
    """K-means on the voxels that are not on an edge, from starts that are spread out by chance."""
    from scipy.cluster.vq import kmeans

    scales = 1 / np.maximum(scene.raw_noise, 0.02)
    points = channels_at(scene.values, flattest(scene.values, scene.sample, 0.7)).T * scales
    random = np.random.default_rng(0)
    tries = [kmeans(points, _spread_out(points, count, random), thresh=1e-3) for _ in range(6)]
    centres = min(tries, key=lambda each: each[1])[0]
    closeness = filled((count, *scene.shape), -np.inf, np.float32, like=scene.values)
    for out, centre in zip(closeness, centres[np.argsort(centres[:, 0])], strict=False):
        out[...] = -sum(
            np.square(channel * s - c) for channel, s, c in zip(scene.values, scales, centre, strict=True)
        )
    return Scores(closeness).best()


def _spread_out(points: Array, count: int, random: np.random.Generator) -> Array:
    """K-means++'s starts, which find a small class that is far from the rest."""
    chosen, squares = [], np.ones(len(points))
    for _ in range(count):
        chosen.append(random.choice(points, p=squares / squares.sum()))
        squares = np.min([np.square(points - each).sum(axis=1) for each in chosen], axis=0) + 1e-12
    return np.array(chosen)
