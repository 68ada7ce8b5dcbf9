"""Random numbers and smooth random fields on a window's grid."""

from functools import cache

import numpy as np
from scipy import fft
from scipy.stats import special_ortho_group

from isofront.arrays import Array
from isofront.prior.encoding import CELLS

_WIDTHS = np.array([0.25, 0.6, 1.0, 1.6, 2.5, 4.0, 6.0, 9.0])
_STRETCH = 4.0
_PERIOD = {2: 1024, 3: 88}


class Chance:
    """One stream of random draws. Lengths are in fortieths of the window's side, in 2D as in 3D.

    Attributes:
        cell: The length of one cell.
        grid: (ndim, *shape) coordinates, with 0 at the window's centre.
    """

    def __init__(self, ndim: int, seed: object) -> None:
        self.random = np.random.default_rng(seed)
        self.ndim, self.shape, self.cell = ndim, (CELLS[ndim],) * ndim, 40 / CELLS[ndim]
        self.grid = (np.indices(self.shape, np.float32) - (CELLS[ndim] - 1) / 2) * self.cell

    def happens(self, probability: float) -> bool:
        return self.random.random() < probability

    def between(self, low: float, high: float) -> float:
        return float(self.random.uniform(low, high))

    def log_between(self, low: float, high: float) -> float:
        return float(low * (high / low) ** self.random.random())

    def count(self, least: int, most: int) -> int:
        return int(self.random.integers(least, most + 1))

    def sign(self) -> int:
        return 1 if self.happens(0.5) else -1

    def pick(self, weights: dict):
        """One key, with a probability in proportion to its value."""
        totals = np.cumsum(list(weights.values()))
        return list(weights)[np.searchsorted(totals, self.random.random() * totals[-1])]

    def cell_of(self, region: Array) -> tuple[int, ...]:
        """The index of one true cell."""
        cells = np.flatnonzero(region)
        return np.unravel_index(cells[self.random.integers(cells.size)], region.shape)

    def direction(self) -> Array:
        vector = self.random.normal(size=self.ndim)
        return vector / np.linalg.norm(vector)

    def rotation(self) -> Array:
        return np.linalg.qr(self.random.normal(size=(self.ndim, self.ndim)))[0]

    def field(self, low: float, high: float, *, stretched: bool = False) -> Array:
        """Gaussian noise of unit SD, smoothed over a length between `low` and `high`."""
        width = int(np.abs(np.log(_WIDTHS / self.log_between(low, high))).argmin())
        bank = _noise_bank(self.ndim, width, self.count(1, 2) if stretched else 0)
        corner = self.random.integers(0, _PERIOD[self.ndim], self.ndim)
        part = bank[tuple(slice(at, at + self.shape[0]) for at in corner)]
        if stretched:
            part = part.transpose(self.random.permutation(self.ndim))[:: self.sign()]
        return np.multiply(part, self.sign(), order="C")

    def warped_grid(self, size: float) -> Array:
        """The grid, bent smoothly to suit an object of this radius."""
        width = min(0.7 * size, 9)
        bends = np.stack([self.field(0.8 * width, 1.3 * width) for _ in range(self.ndim)])
        return self.grid + self.between(0, 0.25) * width * bends


def smooth_step(distance: Array, width: float) -> Array:
    """1 where a signed distance is negative and 0 where it is positive, with a ramp of this width between."""
    return np.clip(0.5 - distance * (1 / width), 0, 1)


@cache
def _noise_bank(ndim: int, width: int, kind: int) -> Array:
    """A periodic field to cut windows from. Kind 1 is stretched along an axis, and kind 2 obliquely."""
    random, period = np.random.default_rng([ndim, width, kind]), _PERIOD[ndim]
    frequencies = np.stack(np.meshgrid(*[2 * np.pi * fft.fftfreq(period)] * ndim, indexing="ij"))
    if kind == 2:
        frequencies = np.tensordot(special_ortho_group.rvs(ndim, random_state=random), frequencies, 1)
    frequencies[0] *= min(_STRETCH, 16 / _WIDTHS[width]) if kind else 1
    gain = np.exp(-0.5 * np.square(frequencies * _WIDTHS[width] * CELLS[ndim] / 40).sum(axis=0))
    noise = fft.ifftn(fft.fftn(random.normal(size=gain.shape)) * gain).real
    return np.pad(((noise - noise.mean()) / noise.std()).astype(np.float32), (0, CELLS[ndim]), "wrap")
