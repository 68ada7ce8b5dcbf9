"""A cube of the image, resampled to the network's cells, and the way back to the image's voxels."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from isofront.arrays import Array, Roi, Spacing
from isofront.prior.encoding import CELLS

# A wide window reads only this many voxels a cell along each axis, or up to twice that.
_SAMPLES_A_CELL = 1.5
ROOM = 1.4  # A fitted window's side, as a multiple of the object's longest extent.
_LEAST_VOXELS = {2: 36, 3: 14}  # Along the side of the narrowest window.
_MOST_STRETCH = 6  # An object in a scan of few slices is flat, and still needs cells across them.


@dataclass(frozen=True, eq=False)
class Window:
    """A cube with this `side` in mm, whose `centre` is in voxel indices of an image of this `shape`."""

    centre: Array
    side: float
    shape: tuple[int, ...]
    spacing: Spacing

    @property
    def cells(self) -> int:
        return CELLS[len(self.shape)]

    @property
    def steps(self) -> Array:
        """A cell's size in voxels, along each axis."""
        return np.asarray(self.side / self.cells / np.array(self.spacing))

    @property
    def roi(self) -> Roi:
        """The voxels that lie in the window."""
        low, high = self.to_voxels(np.array([[-0.5], [self.cells - 0.5]]))
        sides = zip(
            np.rint(low).astype(int).tolist(), np.rint(high).astype(int).tolist(), self.shape, strict=True
        )
        return tuple(slice(max(first, 0), min(last + 1, size)) for first, last, size in sides)

    def to_cells(self, voxels: Array) -> Array:
        return np.asarray((voxels - self.centre) / self.steps + (self.cells - 1) / 2)

    def to_voxels(self, cells: Array) -> Array:
        return np.asarray((cells - (self.cells - 1) / 2) * self.steps + self.centre)

    def image(self, channels: tuple[Array, ...], mask: Array | None) -> tuple[Array, Array]:
        """The channels as (channels, *cells) float32 with an arbitrary offset, and where they are known."""
        part, matrices = self._averaging(tuple(slice(0, size) for size in self.shape))
        places = self.to_voxels(np.arange(self.cells)[:, None])
        known = reduce(np.logical_and.outer, ((places >= -0.5) & (places <= np.array(self.shape) - 0.5)).T)
        inside = None if mask is None or mask[part].all() else mask[part]
        weight = None if inside is None else _apply(matrices, inside.astype(np.float32))
        image = np.empty((len(channels), *known.shape), np.float32)
        for out, channel in zip(image, channels, strict=True):
            values = channel[part]
            sample = values[(slice(None, None, 4),) * values.ndim] if inside is None else values[inside][::64]
            offset = np.promote_types(values.dtype, np.float32).type(np.median(sample) if sample.size else 0)
            shifted = np.zeros_like(values, np.float32)
            np.subtract(
                values, offset, out=shifted, where=True if inside is None else inside, casting="same_kind"
            )
            out[...] = _apply(matrices, shifted)
            if weight is not None:
                out /= np.maximum(weight, 1e-3)
        return image, known if weight is None else known & (weight > 0.25)

    def region(self, roi: Roi, region: Array) -> Array:
        """The cells that lie mostly in a boolean region, which covers `roi` and is false beyond it."""
        part, matrices = self._averaging(roi)
        return np.asarray(_apply(matrices, region[part].astype(np.float32)) > 0.5)

    def counts(self, voxels: Array) -> Array:
        """How many of these (n, ndim) voxels each cell holds or lies in."""
        groups = self._groups()
        sizes = [int(of_cells.max()) + 1 for _, of_cells in groups]
        places = np.array([of_voxels[along] for (of_voxels, _), along in zip(groups, voxels.T, strict=True)])
        places = places[:, ((places >= 0) & (places < np.array(sizes)[:, None])).all(axis=0)]
        counts = np.bincount(np.ravel_multi_index(tuple(places), sizes), minlength=np.prod(sizes)).reshape(
            sizes
        )
        for axis, (_, of_cells) in enumerate(groups):
            counts = counts if sizes[axis] == self.cells else counts.take(of_cells, axis)
        return counts

    def slice_counts(self, axis: int, index: int) -> Array:
        """`counts` for all the voxels of one slice."""
        factors = []
        for along, (of_voxels, of_cells) in enumerate(self._groups()):
            of_voxels = of_voxels[index : index + 1] if along == axis else of_voxels
            factors.append(np.count_nonzero(of_voxels == of_cells[:, None], axis=1))
        return np.asarray(reduce(np.multiply.outer, factors))

    def on_voxels(self, field: Array, roi: Roi) -> Array:
        """A field of cells, interpolated at the voxels of `roi`. Beyond the window, its sides repeat."""
        matrices = []
        for side, centre, step in zip(roi, self.centre, self.steps, strict=True):
            places = (np.arange(side.start, side.stop) - centre) / step + (self.cells - 1) / 2
            matrices.append(_weights(places, np.arange(self.cells), 1 / step))
        return _apply(matrices, field)

    def _averaging(self, roi: Roi) -> tuple[Roi, list[Array]]:
        """The part of an array over `roi` to read, and each axis's matrix from it to the cells."""
        part, matrices = [], []
        places = self.to_voxels(np.arange(self.cells)[:, None]).T
        for along, centre, step, size, side in zip(
            places, self.centre, self.steps, self.shape, roi, strict=True
        ):
            stride = max(min(int(step / _SAMPLES_A_CELL), size // 4), 1)
            voxels = np.arange(round(centre) % stride, size, stride)
            weights = _weights((along - voxels[0]) / stride, np.arange(voxels.size), step / stride)
            used = weights.any(axis=0) & (voxels >= side.start) & (voxels < side.stop)
            first = int(voxels[used.argmax()]) - side.start if used.any() else 0
            part.append(slice(first, first + stride * int(used.sum()), stride))
            matrices.append(weights[:, used])
        return tuple(part), matrices

    def _groups(self) -> list[tuple[Array, Array]]:
        """Along each axis, the voxels' and the cells' indices on the coarser of the two grids."""
        groups, cells = [], np.arange(self.cells)
        for centre, step, size in zip(self.centre, self.steps, self.shape, strict=True):
            if step >= 1:
                groups.append((np.rint((np.arange(size) - centre) / step + cells[-1] / 2).astype(int), cells))
            else:
                nearest = np.rint((cells - cells[-1] / 2) * step + centre).astype(int)
                groups.append((np.arange(size) - nearest[0], nearest - nearest[0]))
        return groups


def fitted_window(shape: tuple[int, ...], bounds: Array, spacing: Spacing) -> Window:
    """The window for an object with these (2, ndim) lowest and highest voxels."""
    side = ROOM * float(((bounds[1] - bounds[0] + 1) * spacing).max())
    return Window(bounds.mean(axis=0), max(side, _LEAST_VOXELS[len(shape)] * min(spacing)), shape, spacing)


def stretched(bounds: Array, spacing: Spacing) -> Spacing:
    """A spacing under which a long or flat object is nearer a ball, and so gets more of the cells."""
    extents = (bounds[1] - bounds[0] + 1) * spacing
    return tuple((spacing * np.minimum(extents.max() / extents, _MOST_STRETCH)).tolist())


def _weights(places: Array, samples: Array, width: float) -> Array:
    """The (places, samples) matrix that averages over `width` samples, or interpolates if under one."""
    offsets = np.abs(np.clip(places, samples[0], samples[-1])[:, None] - samples)
    weights = np.clip((max(width, 1) + 1) / 2 - offsets, 0, 1)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def _apply(matrices: list[Array], field: Array) -> Array:
    for matrix in matrices:
        field = np.tensordot(field, matrix, (0, 1))
    return field
