"""Which seeded class, if any, stands for the surroundings of the others."""

from itertools import combinations

import numpy as np
from scipy import ndimage

from isofront.arrays import Array, bounding_box, numbers_in, whole_box
from isofront.models.npmm import constants
from isofront.models.npmm.objects.targets import strokes_in
from isofront.problem import Problem

_SAMPLE_VOXELS = 30_000


def background_class(problem: Problem) -> int | None:
    """The class that surrounds the objects, which may be 0; or None where the seeds mean every tissue."""
    if problem.background is not None:
        return problem.background
    start, mask = problem.start, problem.mask
    if start is not None and (start.all() if mask is None else start[mask].all()):
        faces = np.concatenate([start.take([0, -1], axis).ravel() for axis in range(start.ndim)])
        numbers, counts = np.unique(faces[faces > 0] if faces.any() else start[start > 0], return_counts=True)
        return int(numbers[counts.argmax()])
    if (enclosing := _enclosing_class(problem)) is not None:
        return enclosing
    if start is not None or 0 in problem.class_numbers or not problem.seeded:
        return 0
    survey = Survey(problem)
    if not survey.are_distinct:
        return 0
    if (outer := survey.outer_class()) is not None:
        return outer
    if problem.spans or problem.outlined or not survey.is_fully_seeded():
        return 0
    # Of only two tissues, one that lies all along the border is the background, even if it is in pieces.
    return survey.outer_class(connected=False) if len(problem.seeded) == 2 else None


def _enclosing_class(problem: Problem) -> int | None:
    """The class whose seeds go round all other prompts. One with a box, an outline or a mask is an object."""
    places = {
        number: voxels[:: len(voxels) // 1000 + 1] * problem.spacing
        for number, voxels in problem.seeded.items()
    }
    objects = {span.label for span in problem.spans}.union(*(each.labels for each in problem.outlined))
    others = [np.array(span.ends) * problem.spacing for span in problem.spans]
    if problem.start is not None:
        objects.update(numbers_in(problem.start))
        others.append(
            np.array([[(side.start + side.stop) / 2 for side in bounding_box(problem.start)]])
            * problem.spacing
        )
    widest = max(
        sorted(places.keys() - objects), key=lambda number: places[number].var(axis=0).sum(), default=None
    )
    others += [each for number, each in places.items() if number != widest]
    if widest is None or not others:
        return None
    inner = np.concatenate(others)
    centre = inner.mean(axis=0)
    is_outermost = np.square(inner - centre).mean() < np.square(places[widest] - centre).mean()
    offsets = places[widest] - centre
    across, along = (offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, -2:]).T
    angles = np.sort(np.arctan2(across, along))
    sectors = int(np.count_nonzero(np.histogram(angles, 16, (-np.pi, np.pi))[0]))
    if widest == min(filter(None, problem.class_numbers)):
        # Corrections scatter the first object's seeds round a background dab too, so it takes a full loop.
        goes_round = sectors >= 14
    else:
        # Half a loop will do, or dabs on all sides. Clicks, and the two organs of a pair, are objects.
        widest_gap = float(np.diff(angles, append=angles[0] + 2 * np.pi).max())
        is_drawn = any(len(each) > 1 for each in strokes_in(problem.seeded[widest]))
        goes_round = is_drawn and (sectors >= 8 or widest_gap < 0.7 * np.pi)
    return widest if is_outermost and goes_round else None


class Survey:
    """A coarse sample of the whole image, with each voxel given to the seeded class that it resembles.

    Attributes:
        are_distinct: Whether intensity alone tells the classes' seeds apart.
    """

    def __init__(self, problem: Problem) -> None:
        roi = whole_box(problem.shape) if problem.mask is None else bounding_box(problem.mask)
        most = _SAMPLE_VOXELS ** (1 / len(roi))
        lattice = tuple(
            slice(side.start, side.stop, int((side.stop - side.start) / most) + 1) for side in roi
        )
        values = np.array([channel[lattice] for channel in problem.channels], float)
        self._known = np.ones(values.shape[1:], bool) if problem.mask is None else problem.mask[lattice]
        self._numbers, self._values = list(problem.seeded), values[:, self._known]
        self._cells = [
            tuple(
                np.clip((along - side.start) // side.step, 0, size - 1)
                for along, side, size in zip(voxels.T, lattice, self._known.shape, strict=True)
            )
            for voxels in problem.seeded.values()
        ]
        own = [_values_round(problem, voxels) for voxels in problem.seeded.values()]
        self._levels = np.array([np.median(each, axis=1) for each in own])
        floor = 1e-6 * np.ptp(np.hstack([self._values, self._levels.T]), axis=1) + 1e-300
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

    def outer_class(self, *, connected: bool = True) -> int | None:
        """The class whose tissue covers most of the image's border, and is `connected` to its seeds."""
        border = self._known & ~ndimage.binary_erosion(self._known)
        for k, (number, cells) in enumerate(zip(self._numbers, self._cells, strict=True)):
            parts = self._classes == k
            if connected:  # Through its bulk, for a thin wall may touch a look-alike anywhere.
                parts = ndimage.label(ndimage.binary_erosion(parts | ~self._known, border_value=1) & parts)[0]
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
    """(channels, n) values at seeds. A dab is too small to show a spread, so its neighbours count too."""
    voxels = voxels[:: len(voxels) // 2000 + 1]
    if len(voxels) < 30:
        steps = np.argwhere(np.ones((3,) * voxels.shape[1])) - 1
        voxels = np.clip(voxels[:, None] + steps, 0, np.array(problem.shape) - 1).reshape(-1, voxels.shape[1])
        voxels = voxels if problem.mask is None else voxels[problem.mask[tuple(voxels.T)]]
    return np.array([channel[tuple(voxels.T)] for channel in problem.channels], float)
