"""The method's steps 1 to 7: learn the mixture from the regions, move the fronts by it, and repeat."""

from collections.abc import Generator
from functools import cached_property, partial

import numpy as np

from isofront.arrays import Array, boundary_faces
from isofront.backend.device import beside, filled, to_host
from isofront.backend.threads import copied, in_slabs
from isofront.filters.edges import edge_stopping
from isofront.levelset.front import band_width
from isofront.mixture.bins import look_up
from isofront.mixture.local import LocalLevels
from isofront.mixture.purity import OUTSIDE, deep_inside
from isofront.models.npmm.extent import attached, outside_class
from isofront.models.npmm.fronts import Fronts
from isofront.models.npmm.guide import Guide
from isofront.models.npmm.learning import Learner
from isofront.models.npmm.marks import Marks
from isofront.models.npmm.scene import Scene
from isofront.models.npmm.scores import Scores
from isofront.models.npmm.unmarked import first_classes, log_atlas
from isofront.models.npmm.variants import NPMM
from isofront.segmentation import Step

_MOST_ROUNDS, _MOST_VOXELWISE_ROUNDS = 100, 8
# The classes are at rest when a round changes fewer voxels than this share of their boundary.
_REST, _PATIENT_ROUNDS = 0.04, 6
# How far a front may travel in a round, in voxels, from a start at the voxelwise answer.
_TRAVEL = 6
# The variance that a class may keep under the others' field. A few compact regions agree more easily.
_SHADING_LEFT, _SHADING_LEFT_IF_MARKED = 0.85, 0.5
# Local levels are taken close to the boundary, so that a small, dim object has one of its own.
_LOCAL_WINDOW_VOXELS, _LOCAL_DEPTH, _LOCAL_NATS = 6, 2, 4
# The boundary weight: in gaps for each unit of confusion, or with no marks in voxels for each of overlap.
_CURVATURE_GAPS, _MOST_CURVED_CONFUSION = 0.04, 2
_LEAST_CURVATURE, _CURVATURE_AN_OVERLAP, _MOST_CURVATURE = 0.02, 3, 0.6
_MOST_INHIBITION = 1.25


class Loop:
    """One run's state.

    Attributes:
        labels: Each voxel's class index, and `OUTSIDE` beyond the mask. `strokes` is the same for the seeds.
        outside: The index of the class that lies beyond the scene.
        scores: Those that last moved the classes.
        phis: Each class's latest φ, where the fractions may need them.
    """

    def __init__(self, scene: Scene, model: NPMM, marks: Marks | None) -> None:
        self.scene, self.model, self.marks = scene, model, marks
        self.history: list[float] = []
        self.converged = self.has_fronts = False
        self.phis: list[Array] = []
        self.numbers, self.outside = scene.problem.class_numbers, 0
        self.strokes = scene.indexed(scene.problem.seeds, self.numbers)
        self._guide: Guide | None = None
        self._claimed: Array | None = None
        self._atlas = log_atlas(scene)
        if marks is None:
            labels, count = first_classes(scene, self._atlas)
            self.numbers, self.labels = self.numbers or tuple(range(1, count + 1)), self._held(labels)
        self.learner = Learner(scene, model, len(self.numbers))
        if marks is not None:
            self._start_from(marks)

    def classify_voxels(self) -> Generator[Step, None, None]:
        """Relearn and reclassify with no fronts. Unlike a front, this can start a region anywhere."""
        if self._claimed is not None:
            return
        shading_left = _SHADING_LEFT if self.marks is None else _SHADING_LEFT_IF_MARKED
        for _ in range(_MOST_VOXELWISE_ROUNDS):
            self.learner.from_regions(self.labels, shading_left=shading_left * self.model.bias_field)
            shaded = any(self.learner.biases)
            if self._guide and not shaded:
                return
            if self._guide and self.marks:
                self._learn_marks(self.marks)
            self._relabel(self._rescored().best())
            yield self.step("Correcting shading" if shaded else "Fitting the mixture")
            if self.converged:
                return

    def move_fronts(self, *, relearn: bool = True) -> Generator[Step, None, None]:
        self.has_fronts = True
        self._rescored()
        fronts = None
        for _ in range(_MOST_ROUNDS):
            weight = self.model.smoothness * self._boundary_weight() * min(self.scene.spacing)
            if fronts is None or fronts.weight != weight:
                fronts = Fronts(self.scene.spacing, self.scene.mask, self.strokes, weight, self._stopping)
            self._relabel(self._contested(fronts) if self.model.competition else self._kept_apart(fronts))
            if relearn:
                self.learner.from_regions(self.labels, self._claimed)
            yield self.step("Moving the fronts")
            if self.converged:
                return
            if relearn:
                self._rescored()

    def step(self, stage: str) -> Step:
        numbers = np.zeros(OUTSIDE + 1, np.min_scalar_type(max(self.numbers)))
        numbers[: len(self.numbers)] = self.numbers
        rounds, labels = len(self.history) + 1, self.labels
        return Step(stage, rounds / (rounds + 3), self.scene.box, lambda: numbers.take(to_host(labels)))

    def forget_image(self) -> None:
        """Free what only the rounds need, so that the outputs do not add to the peak of memory."""
        del self.scores, self.phis, self.scene.values, self.learner.binned, self.learner.cores
        self._guide = self._atlas = None
        vars(self).pop("_stopping", None)

    def _start_from(self, marks: Marks) -> None:
        scene = self.scene
        self._regions = beside(scene.values, marks.regions(scene.box))
        self._learn_marks(marks)
        self.labels = self._held(self._rescored().best())
        self.outside = marks.ground if marks.surrounded else outside_class(self.labels)
        self._attach()
        if not self.model.competition:
            start = scene.indexed(scene.problem.start, self.numbers)
            for k, region in enumerate(self._regions):
                start[region] = k
            self._claimed = scene.masked(start) != OUTSIDE
            np.copyto(self.labels, start, where=self._claimed)

    def _learn_marks(self, marks: Marks) -> None:
        self.learner.from_marks(list(self._regions), marks.ground)
        if self.model.stroke_prior:
            self._guide = Guide(self.scene, self.learner.binned, marks, self._regions, self.learner.mixture)

    def _contested(self, fronts: Fronts) -> Array:
        """Each voxel goes to the front that it lies deepest in. Of two fronts, one mirrors the other."""
        classes, labels = len(self.numbers), np.zeros_like(self.labels)
        # Only local fractions read the fronts, and a whole volume's would raise the peak of memory.
        keep, self.phis = self._guide is not None or self.learner.uneven, []
        deepest = copied(self._moved(fronts, 0))
        if keep:
            self.phis.append(deepest.copy())
        for k in range(1, classes):
            phi = -deepest if classes == 2 else self._moved(fronts, k)
            in_slabs(partial(_claim, k), labels, phi, deepest)
            if keep:
                self.phis.append(phi)
            del phi
        return labels

    def _moved(self, fronts: Fronts, k: int) -> Array:
        return fronts.moved(k, self.labels == k, self.scores.margin(k), _TRAVEL)

    def _kept_apart(self, fronts: Fronts) -> Array:
        """Equation 30 as published: fronts hold pure voxels only. The rest go to a front nearby, if any."""
        mixture, index = self.learner.mixture, self.learner.binned.index
        labels, scores = self.scores.best(), self._rescored(with_mixed=False)
        joint, tissues = mixture.weights[:, None] * mixture.densities, len(self.numbers)
        foreign = (1 - mixture.make_up[tissues:].T) @ joint[tissues:] / (joint.sum(axis=0) + 1e-12)
        inhibition = foreign / (1 - self.model.purity)
        deepest = filled(self.scene.shape, band_width(self.scene.spacing), np.float32, like=labels)
        for k, against in enumerate(np.minimum(inhibition, _MOST_INHIBITION).astype(np.float32)):
            speed = np.maximum(scores.margin(k) - look_up(against, index), -1)
            region = (self.labels == k) & (True if self._claimed is None else self._claimed)
            phi = fronts.moved(k, region, speed, max(3 * _TRAVEL, max(self.scene.shape) / 4))
            in_slabs(partial(_claim, k), labels, phi, deepest)
        self._claimed = deepest < 0
        return labels

    def _boundary_weight(self) -> float:
        """In voxels. Curvature that suits a noisy tumour would erase sulci, so it follows doubt and bulk."""
        if self._guide and self.marks:
            confusion = min(self._guide.confusion, _MOST_CURVED_CONFUSION)
            return _CURVATURE_GAPS * self.marks.gap * confusion / min(self.scene.spacing)
        overlap = self.learner.mixture.pure_overlap() * float(self.learner.bulks.min()) ** 2
        return min(_LEAST_CURVATURE + _CURVATURE_AN_OVERLAP * overlap, _MOST_CURVATURE)

    @cached_property
    def _stopping(self) -> Array | None:
        scene, edges = self.scene, self.model.edges
        if edges == "none" or (edges == "auto" and self.marks is None):
            return None
        return edge_stopping(self.learner.binned.values, scene.spacing, edges, scene.mask)

    def _rescored(self, *, with_mixed: bool = True) -> Scores:
        learner, spacing = self.learner, self.scene.spacing
        if self._guide:
            logs = self._guide.scores(learner.mixture, learner.cores)
        elif learner.uneven and self.model.bias_field:
            window = _LOCAL_WINDOW_VOXELS * min(spacing)
            deep = deep_inside(self.labels, np.minimum(learner.depths, _LOCAL_DEPTH).tolist())
            cores = [deep & (self.labels == k) for k in range(len(self.numbers))]
            logs = LocalLevels(learner.binned.values, cores, spacing, window).misfits()
            logs *= -_LOCAL_NATS / (logs.sum(axis=0) + np.float32(1e-6))
        elif self._atlas is None:
            self.scores = Scores(learner.mixture.log_posteriors(with_mixed=with_mixed), learner.binned.index)
            return self.scores
        else:  # The atlas takes the place of the mixture's weights.
            logs = np.stack(
                [look_up(each, learner.binned.index) for each in learner.mixture.log_likelihoods()]
            )
        self.scores = Scores(logs if self._atlas is None else logs + self._atlas)
        return self.scores

    def _held(self, labels: Array) -> Array:
        if self.scene.problem.seeds is not None:
            np.copyto(labels, self.strokes, where=self.strokes != OUTSIDE)
        return self.scene.masked(labels)

    def _attach(self) -> None:
        if self._guide and self._atlas is None:
            self.labels = attached(self.labels, self._regions, self.outside)

    def _relabel(self, labels: Array) -> None:
        before, self.labels = self.labels, self._held(labels)
        self._attach()
        changed = int(np.count_nonzero(self.labels != before))
        self.history.append(changed / labels.size)
        # Relearning can swing a few voxels to and fro, so the tolerance widens as the rounds go on.
        tolerance = _REST * max(len(self.history) / _PATIENT_ROUNDS, 1)
        self.converged = bool(changed <= tolerance * sum(boundary_faces(self.labels)))


def _claim(k: int, labels: Array, phi: Array, deepest: Array) -> None:
    np.copyto(labels, k, where=phi < deepest)
    np.minimum(deepest, phi, out=deepest)
