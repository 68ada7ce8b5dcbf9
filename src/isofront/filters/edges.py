"""The edge-stopping function g of the geodesic terms."""

from typing import cast

import numpy as np

from isofront.arrays import Array, Spacing
from isofront.backend.device import in_c_order, to_device_of, to_host, values_at
from isofront.filters.convolution import convolve_along
from isofront.filters.intensity import mask_sample
from isofront.filters.smoothing import gaussian

EDGE_FEATURES = ("gradient", "phase")


def gradient(field: Array, spacing: Spacing) -> list[Array]:
    """Central differences per mm, one float32 array an axis."""
    field = in_c_order(field, np.float32)
    return [
        convolve_along(field, np.array([-0.5, 0, 0.5], np.float32) / np.float32(step), axis)
        for axis, step in enumerate(spacing)
    ]


def edge_stopping(
    values: Array, spacing: Spacing, feature: str = "gradient", mask: Array | None = None
) -> Array:
    """g in 0..1 for (channels, *shape) values: near 1 where the image is even, and near 0 on a boundary.

    A gradient counts as an edge when it stands out from the image's usual gradient, so g does not depend on
    the intensity scale.
    """
    if feature == "phase":
        from isofront.filters.local_phase import boundary_strength

        strength = np.max([boundary_strength(channel, spacing) for channel in to_host(values)], axis=0)
        return to_device_of(values, (1 - strength) ** 2)
    square = np.zeros(values.shape[1:], np.float32, like=values)
    for channel in values:
        for along in gradient(gaussian(channel, min(spacing), spacing), spacing):
            square += np.square(along, out=along)
    sample = values_at(square, mask_sample(mask, square.shape))
    return stopping_of(square, float(np.median(sample)), float(square.max()))


def stopping_of(square: Array, median: float, largest: float) -> Array:
    """g from the squared gradient, given its median and its largest value."""
    usual = max(9 * median, 0.01 * largest, 1e-20)
    return cast(Array, 1 / (1 + square / np.float32(usual)))
