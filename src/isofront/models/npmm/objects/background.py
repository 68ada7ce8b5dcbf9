"""Which seeded class, if any, stands for the surroundings of the others."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
from scipy import ndimage

from isofront.arrays import Array, bounding_box, whole_box
from isofront.models.npmm.objects import constants
from isofront.prior.search import encloses
from isofront.problem import Problem

_SAMPLE_VOXELS = 30_000


def enclosing_class(problem: Problem, seeds: Mapping[int, Array]) -> int | None:
    """The class that the user named as background, or else one whose seeds go round all other prompts."""
    if problem.background is not None:
        return problem.background
    places = {
        number: voxels[:: len(voxels) // 1000 + 1] * problem.spacing for number, voxels in seeds.items()
    }
    spans = {span.label for span in problem.spans} | {
        label for each in problem.outlined for label in each.labels
    }
    candidates = [number for number in places if number not in spans]
    if not candidates:
        return None
    widest = max(candidates, key=lambda number: places[number].var(axis=0).sum())
    others = [each for number, each in places.items() if number != widest]
    others += [np.array(span.ends) * problem.spacing for span in problem.spans]
    if not others:
        return None
    inner = np.concatenate(others)
    centre = inner.mean(axis=0)
    is_outermost = np.square(inner - centre).mean() < np.square(places[widest] - centre).mean()
    return widest if is_outermost and encloses(places[widest], centre) else None


class Survey:
    """A coarse sample of the whole image, with each voxel given to the seeded class that it resembles.

    Attributes:
        are_distinct: Whether intensity alone tells the classes' seeds apart.
    """

    def __init__(self, problem: Problem, seeds: Mapping[int, Array]) -> None:
        roi = whole_box(problem.shape) if problem.mask is None else bounding_box(problem.mask)
        most = _SAMPLE_VOXELS ** (1 / len(roi))
        lattice = tuple(
            slice(side.start, side.stop, int((side.stop - side.start) / most) + 1) for side in roi
        )
        values = np.array([channel[lattice] for channel in problem.channels], float)
        self._known = np.ones(values.shape[1:], bool) if problem.mask is None else problem.mask[lattice]
        self._numbers, self._values = list(seeds), values[:, self._known]
        self._cells = [
            tuple(
                np.clip((along - side.start) // side.step, 0, size - 1)
                for along, side, size in zip(voxels.T, lattice, self._known.shape, strict=True)
            )
            for voxels in seeds.values()
        ]
        own = [_values_round(problem, voxels) for voxels in seeds.values()]
        self._levels = np.array([np.median(each, axis=1) for each in own])
        floor = 0.01 * np.ptp(np.hstack([self._values, self._levels.T]), axis=1) + 1e-300
        self._spreads = np.array([np.maximum(each.std(axis=1), floor) for each in own])
        scores = (
            np.linalg.norm((self._values.T[:, None] - self._levels) / self._spreads, axis=2)
            / len(values) ** 0.5
        )
        self._classes = np.full(self._known.shape, -1)
        self._classes[self._known] = np.where(scores.min(axis=1) < 3, scores.argmin(axis=1), -1)
        self.are_distinct = all(
            np.linalg.norm((self._levels[a] - self._levels[b]) / (self._spreads[a] + self._spreads[b])) > 1.2
            for a, b in combinations(range(len(own)), 2)
        )

    def outer_class(self) -> int | None:
        """The class whose tissue runs from its seeds to most of the image's border."""
        border = self._known & ~ndimage.binary_erosion(self._known)
        for k, (number, cells) in enumerate(zip(self._numbers, self._cells, strict=True)):
            parts = ndimage.label(self._classes == k)[0]
            if np.isin(parts[border], parts[cells][parts[cells] > 0]).mean() > constants.BORDER_SHARE:
                return number
        return None

    def is_fully_seeded(self) -> bool:
        """Whether the seeded tissues and their mixes account for the whole image."""
        strays = self._values[:, self._classes[self._known] < 0]
        unexplained = np.ones(strays.shape[1], bool)
        for a, b in combinations(range(len(self._levels)), 2):
            spread = np.maximum(self._spreads[a], self._spreads[b])
            offsets, way = (strays.T - self._levels[a]) / spread, (self._levels[b] - self._levels[a]) / spread
            shares = np.clip(offsets @ way / (way @ way + 1e-300), 0, 1)
            is_mix = (
                np.linalg.norm(offsets - shares[:, None] * way, axis=1) < 3 * (len(way) - 1) ** 0.5 + 1e-6
            )
            # Mixes are spread evenly between two tissues, whereas a third tissue makes a peak.
            counts = np.histogram(shares[is_mix], 6)[0]
            if counts.max() < 2 * counts.min() + 0.01 * self._values.shape[1]:
                unexplained &= ~is_mix
        return bool(unexplained.sum() < constants.UNSEEDED_SHARE * self._values.shape[1])


def _values_round(problem: Problem, voxels: Array) -> Array:
    """(channels, n) values at seeds. A click or a dab is too few to show a spread, so its neighbours count too."""
    voxels = voxels[:: len(voxels) // 2000 + 1]
    if len(voxels) < 30:
        steps = np.argwhere(np.ones((3,) * voxels.shape[1])) - 1
        voxels = np.clip(voxels[:, None] + steps, 0, np.array(problem.shape) - 1).reshape(-1, voxels.shape[1])
        voxels = voxels if problem.mask is None else voxels[problem.mask[tuple(voxels.T)]]
    return np.array([channel[tuple(voxels.T)] for channel in problem.channels], float)
