"""Closing the slivers of background that two objects' own fronts may leave between them."""

import numpy as np

from isofront.arrays import Roi, bounding_box, in_image, padded_box, widened
from isofront.filters.intensity import scale
from isofront.filters.smoothing import gaussian
from isofront.models.npmm.objects.appearance import deepest_mixing, local_level, shares_between
from isofront.models.npmm.objects.partition import Partition
from isofront.problem import Problem


def close_gaps(problem: Problem, partition: Partition, label: int, roi: Roi) -> None:
    """Give two close objects of different classes the voxels between them that are a mix of the two.

    A plane of fat that is darker or brighter than both stays background.
    """
    rivals = [number for number in partition.numbers if number not in (label, partition.background)]
    if not rivals or not (others := partition.held_by(rivals, roi)).any():
        return
    reach = deepest_mixing(problem.spacing)
    between = widened(partition.held_by([label], roi), reach) & widened(others, reach)
    between &= partition.fraction(partition.background, roi) > 0
    if not between.any():
        return
    box = padded_box(bounding_box(between), [each + 2 for each in reach], between.shape)
    roi, between, others, widths = (
        in_image(box, roi),
        between[box],
        others[box],
        [each / 2 + 0.5 for each in reach],
    )
    values, own = scale(problem.crop(roi)).values, partition.held_by([label], roi)
    shares = shares_between(values, *(local_level(values, each, each, widths)[0] for each in (others, own)))
    free = partition.fraction(partition.background, roi)
    is_mix = np.abs(shares - 0.5) < 0.75
    # Beside a third tissue, a mix of that tissue and one object can look like the other object.
    moved = free * (
        between & is_mix & ~widened(between & ~is_mix & (free > 0.5), [each + 1 for each in reach])
    )
    free -= moved
    gained = moved * np.clip(shares, 0, 1)
    partition.fraction(label, roi)[...] += gained
    nearest = np.argmax(
        [gaussian(partition.fraction(each, roi), widths, (1.0,) * own.ndim) for each in rivals], axis=0
    )
    for k, rival in enumerate(rivals):
        partition.fraction(rival, roi)[...] += (moved - gained) * (nearest == k)
