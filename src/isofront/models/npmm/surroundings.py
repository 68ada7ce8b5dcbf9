"""Marks for the ground, where the user marked only what lies on it."""

import itertools
from dataclasses import dataclass
from types import EllipsisType

import numpy as np
from scipy import ndimage

from isofront.arrays import Array
from isofront.problem import Problem

_PROBES = 3000
_GROWTH = 1.35
_FIRST_REACH = 0.7  # Of a stroke's own extent.
# A probe is like an object when it is within the marks' middle 80%, give or take this many errors.
_ALIKE_ERRORS, _STRANGE_ERRORS = 2, 2.5
# The shell is still within an object when most of it is alike, and its median is central in that range.
_MOSTLY, _CENTRAL, _ASTRIDE = 0.65, 0.2, 0.1
_AS_VARIED = 0.6
# Within this many voxels, a shell whose level still changes by this share of its contrast is in blur.
_BLUR_VOXELS, _SETTLED, _OTHER_TISSUE = 8, 0.15, 0.35


def thinned(points: Array, most: int = 300) -> Array:
    return points[:: -(-len(points) // most)]


def distances_to(points: Array, targets: Array) -> Array:
    """From each point to the nearest of a sample of the targets."""
    targets = thinned(targets, 1000)
    squares = np.sum(targets**2, axis=1) - 2 * np.einsum("pa,ta->pt", points, targets)
    return np.asarray(np.sqrt(np.maximum(squares.min(axis=1) + np.sum(points**2, axis=1), 0)))


@dataclass(frozen=True, eq=False)
class _Shell:
    """Probes at one reach. `strangeness` is each one's distance from the likest object's range, in errors."""

    reach: float
    voxels: Array
    strangeness: Array
    level: Array
    span: float

    @property
    def alike(self) -> float:
        return float(np.mean(self.strangeness < _ALIKE_ERRORS))


class _Objects:
    """What the marked classes look like: the middle 80% of their marks' local features."""

    def __init__(self, problem: Problem, marks: list[Array]) -> None:
        self._problem, self._marks = problem, np.concatenate(marks)
        own = [_local_features(problem, _enough(problem, thinned(each))) for each in marks]
        spacing = problem.spacing
        self.first_reach = max(_FIRST_REACH * _extent(problem, marks), 2 * min(spacing), 1.01 * max(spacing))
        self._counts = np.array([[len(each)] for each in marks])
        self._errors = np.array([errors for _, errors in own])
        quantiles = np.array([np.quantile(features, (0.1, 0.5, 0.9), axis=0) for features, _ in own])
        self._lows, self._centres, self._highs = quantiles.transpose(1, 0, 2)

    def shell(self, reach: float) -> _Shell | None:
        voxels = _shell_voxels(self._problem, self._marks, reach)
        if not len(voxels):
            return None
        features = _local_features(self._problem, voxels)[0]
        beyond = np.maximum(self._lows - features[:, None], features[:, None] - self._highs) / self._errors
        low, level, high = np.quantile(features, (0.1, 0.5, 0.9), axis=0)
        return _Shell(reach, voxels, beyond.max(axis=2).min(axis=1), level, high[0] - low[0])

    def is_too_tight(self, shell: _Shell, wider: _Shell) -> bool:
        """Whether a shell is still within an object, astride its boundary, or in its blur."""
        errors = _ALIKE_ERRORS * self._errors
        tolerance = _CENTRAL * (self._highs - self._lows + 2 * errors) + errors / np.sqrt(self._counts)
        central = np.any(np.all(np.abs(shell.level - self._centres) <= tolerance, axis=1))
        near = shell.reach < _BLUR_VOXELS * min(self._problem.spacing)
        # The median of a texture wanders, but its range holds. An even ground within that range has neither.
        as_varied = np.any(shell.span > _AS_VARIED * (self._highs - self._lows)[:, 0])
        within = shell.alike > _MOSTLY and (central or as_varied)
        # Long strokes state the object's size; dabs and the core of a start do not.
        unsized = shell.reach > self.first_reach or self._problem.start is not None
        astride = unsized and shell.alike > _ASTRIDE and wider.alike < shell.alike / 2
        return bool(within or astride or (near and self.change(shell, wider) > _SETTLED))

    def change(self, shell: _Shell, wider: _Shell) -> float:
        """In the level between two shells, as a share of the wider one's contrast with the objects."""
        medians = slice(len(self._problem.channels))
        contrast = np.linalg.norm((wider.level - self._centres)[:, medians], axis=1).min()
        return float(np.linalg.norm((wider.level - shell.level)[medians]) / (contrast + 1e-30))


def surroundings(problem: Problem, marks: list[Array]) -> Array:
    """Voxels on a shell round the marks of each class, once it has grown out of the objects.

    The shell starts at the strokes' own scale. Its voxels that still look like an object are left out, as
    the object may reach that far.
    """
    objects = _Objects(problem, marks)
    reach = objects.first_reach
    while (shell := objects.shell(reach)) is None:
        reach /= _GROWTH
        if reach < min(problem.spacing):
            inside = np.ones(problem.shape, bool) if problem.mask is None else problem.mask
            return np.argwhere(_unmarked(problem, inside, ...))
    while (wider := objects.shell(shell.reach * _GROWTH)) and objects.is_too_tight(shell, wider):
        shell = wider
    # A shell that has only just cleared the object would squeeze it, so the next one serves instead, unless
    # that has left the tissue around the object.
    if wider and shell.reach > objects.first_reach and objects.change(shell, wider) < _OTHER_TISSUE:
        shell = wider
    # Noise alone makes a few voxels of the object look unlike it.
    strange = shell.strangeness > min(_STRANGE_ERRORS, np.quantile(shell.strangeness, 0.7))
    return np.asarray(shell.voxels[strange] if strange.any() and shell.alike < _MOSTLY else shell.voxels)


def _extent(problem: Problem, marks: list[Array]) -> float:
    """The size in mm of one stroke, which for scattered dabs is far less than that of them all."""
    every = np.concatenate(marks)
    every = every - every.min(axis=0)
    image = np.zeros(every.max(axis=0) + 1, bool)
    image[tuple(every.T)] = True
    boxes = ndimage.find_objects(ndimage.label(image, np.ones((3,) * image.ndim))[0])
    return max(
        float((side.stop - side.start) * step)
        for box in boxes
        for side, step in zip(box, problem.spacing, strict=True)
    )


def _shell_voxels(problem: Problem, marks: Array, reach: float) -> Array:
    """Unmarked voxels of the mask that lie about `reach` mm from the nearest mark."""
    random = np.random.default_rng(0)
    directions = random.standard_normal((_PROBES, len(problem.shape)))
    directions *= reach / np.linalg.norm(directions, axis=1, keepdims=True)
    voxels = random.choice(marks, _PROBES) + np.rint(directions / problem.spacing).astype(int)
    voxels = np.unique(voxels[((voxels >= 0) & (voxels < problem.shape)).all(axis=1)], axis=0)
    voxels = voxels[distances_to(voxels * problem.spacing, marks * problem.spacing) > 0.75 * reach]
    at = tuple(voxels.T)
    return np.asarray(
        voxels[
            _unmarked(problem, np.ones(len(voxels), bool) if problem.mask is None else problem.mask[at], at)
        ]
    )


def _unmarked(problem: Problem, inside: Array, at: tuple[Array, ...] | EllipsisType) -> Array:
    for labels in (problem.seeds, problem.start):
        if labels is not None:
            inside = inside & (labels[at] == 0)
    return inside


def _enough(problem: Problem, voxels: Array) -> Array:
    """A voxel or two say too little about the noise, so their neighbours join them."""
    return voxels if len(voxels) > 4 else np.concatenate(_neighbours(problem, voxels))


def _neighbours(problem: Problem, voxels: Array) -> Array:
    """(n, 9, ndim): the 3×3 voxels round each in the finest plane, as far as they are in the mask."""
    steps = np.zeros((9, len(problem.shape)), int)
    steps[:, np.argsort(problem.spacing, kind="stable")[:2]] = list(itertools.product((-1, 0, 1), repeat=2))
    near: Array = np.clip(voxels[:, None] + steps, 0, np.subtract(problem.shape, 1))
    if problem.mask is None:
        return near
    return np.where(problem.mask[tuple(near.T)].T[..., None], near, voxels[:, None])


def _local_features(problem: Problem, voxels: Array) -> tuple[Array, Array]:
    """Each channel's median and scatter over each voxel's neighbours, and the usual errors."""
    near = _neighbours(problem, voxels)
    values = np.array([channel[tuple(near.T)] for channel in problem.channels], float).T
    means = np.median(values, axis=1)
    scatter = 1.25 * np.abs(values - means[:, None]).mean(axis=1)
    usual = np.median(scatter, axis=0) + 1e-6 * np.abs(means).max(axis=0) + 1e-30
    return np.hstack([means, scatter]), np.concatenate([0.6 * usual, 0.3 * usual])
