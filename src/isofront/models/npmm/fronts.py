"""Equation 30: one front a tissue, moved by its log odds, the inhibition, the edge term and curvature."""

import math
from functools import partial

import numpy as np

from isofront.arrays import Array, Spacing, bounding_box, padded_box, places_of
from isofront.backend.device import filled, in_c_order, to_device, to_host
from isofront.backend.threads import in_slabs
from isofront.filters.edges import gradient
from isofront.levelset.front import Front, band_width, front_from, keep_sides
from isofront.mixture.purity import OUTSIDE
from isofront.models.npmm.constants import FINAL_CURVATURE
from isofront.segmentation import LocalFronts

_REACH = 5  # In voxels. The final fronts move by a voxel at most, and a distance spreads a little further.


class Fronts:
    """The terms that all fronts share. A front exists only while it moves, which keeps memory low."""

    def __init__(
        self,
        spacing: Spacing,
        mask: Array | None,
        seeds: Array,
        weight: float,
        stopping: Array | None = None,
    ) -> None:
        """`seeds` holds class indices, `weight` is the boundary terms' in mm, and `stopping` is g."""
        self._spacing, self._mask, self.weight = spacing, mask, weight
        self._seeded = places_of(seeds != OUTSIDE)
        self._seeded_classes = seeds[self._seeded]
        self._curvature, self._advection = boundary_terms(weight, stopping, spacing)

    def moved(self, k: int, region: Array, speed: Array, voxels: float) -> Array:
        """Class k's φ after the time in which a front at full speed would cross so many voxels."""
        front = self._around(region)
        front.set_terms(self._held(k, speed), self._curvature, self._advection)
        return self._advanced(k, front, voxels)

    def inhibited(
        self, k: int, labels: Array, fraction: Array, purity: float, mixed: Array, phi: Array
    ) -> None:
        """Fill `phi` with class k's front under the inhibition, which turns it back where tissues mix."""

        def set_speed(speed: Array, fraction: Array, mixed: Array) -> None:
            np.subtract(fraction, np.float32(purity), out=speed)
            speed /= np.float32(1 - purity)
            speed -= np.float32(4) * mixed  # Several times quicker than a masked copy.
            np.maximum(speed, np.float32(-1), out=speed)

        def keep_to_class(phi: Array, moved: Array, labels: Array) -> None:
            least, far = np.float32(1e-3 * min(spacing)), np.float32(2 * band_width(spacing))
            np.maximum(moved, least - far * (labels == k), out=phi)

        spacing = self._spacing
        in_slabs(set_speed, phi, fraction, mixed)
        front = self._around(self._held(k, phi) > 0)
        front.set_terms(phi, self._curvature)
        in_slabs(keep_to_class, phi, self._advanced(k, front, 1.0), labels)

    def _around(self, region: Array) -> Front:
        return front_from(region, self._spacing, whole_band=False)

    def _held(self, k: int, speed: Array) -> Array:
        speed[self._seeded] = np.where(self._seeded_classes == k, 1, -1)
        if self._mask is not None:
            in_slabs(lambda speed, mask: np.copyto(speed, -1, where=~mask), speed, self._mask)
        return speed

    def _advanced(self, k: int, front: Front, voxels: float) -> Array:
        spacing = self._spacing
        front.advance(math.ceil(voxels * min(spacing) / front.time_step))
        phi = front.phi
        keep_sides(phi, self._seeded, self._seeded_classes == k, spacing)
        if self._mask is not None:
            outside = band_width(spacing) / 6
            in_slabs(lambda phi, mask: np.copyto(phi, outside, where=~mask & (phi < 0)), phi, self._mask)
        return phi


def boundary_terms(
    weight: float, stopping: Array | None, spacing: Spacing
) -> tuple[Array | float, list[Array] | None]:
    """The curvature's weight and the advection that descend the area, weighted by g if that is given."""
    if stopping is None:
        return weight, None
    curvature = np.float32(weight) * stopping
    return curvature, [np.negative(along, out=along) for along in gradient(curvature, spacing)]


def claim(k: int, labels: Array, phi: Array, deepest: Array) -> None:
    """Give class k the voxels that lie deeper in its front than in any so far."""
    labels += (np.uint8(k) - labels) * (phi < deepest)  # It wraps round, and needs no branch.
    np.minimum(deepest, phi, out=deepest)


def pure_fronts(
    fractions: Array, labels: Array, spacing: Spacing, purity: float, *,
    seeds: Array | None = None, mixed: Array | None = None, curvature: float = FINAL_CURVATURE,
) -> LocalFronts:  # fmt: skip
    """Each class's φ round the voxels that are at least so pure, its seeds, and none `mixed`, on demand.

    `labels` and `seeds` hold class indices, or `OUTSIDE`. `curvature` is in voxels.
    """
    # Not a closure, so that a result can be pickled.
    within = partial(_pure_fronts_within, fractions, labels, spacing, purity, seeds, mixed, curvature)
    return LocalFronts(fractions.shape, within, _REACH)


def _pure_fronts_within(
    fractions: Array,
    labels: Array,
    spacing: Spacing,
    purity: float,
    seeds: Array | None,
    mixed: Array | None,
    curvature: float,
    planes: slice,
) -> Array:
    own, shares = in_c_order(labels[planes]), fractions[:, planes]
    held = np.full_like(own, OUTSIDE) if seeds is None else seeds[planes]
    mixes = np.zeros_like(own, bool) if mixed is None else in_c_order(mixed[planes])
    phis = filled(shares.shape, band_width(spacing), np.float32, like=shares)
    for k, share in enumerate(shares):
        if (start := (share > np.float32(purity)) | (held == k)).any():
            box = padded_box(bounding_box(to_host(start)), [_REACH] * own.ndim, own.shape)
            mask = own[box] != OUTSIDE
            fronts = Fronts(spacing, None if mask.all() else mask, held[box], curvature * min(spacing))
            fronts.inhibited(k, own[box], share[box], purity, mixes[box], phis[k][box])
    return to_device(phis, "cpu")
