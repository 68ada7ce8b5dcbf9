"""Descending the energy: learn the mixture from the regions, move the regions by it, and repeat."""

from collections.abc import Generator
from functools import cached_property, partial

import numpy as np

from isofront.arrays import Array, boundary_faces, overlapping_slabs, widened
from isofront.backend.device import filled, in_c_order, to_device_of, to_host
from isofront.backend.threads import copied, in_slabs
from isofront.filters.edges import edge_stopping
from isofront.mixture.bins import look_up
from isofront.mixture.local import LocalLevels
from isofront.mixture.purity import OUTSIDE, Boundaries
from isofront.mixture.shells import false_shells
from isofront.mixture.specks import noise_specks
from isofront.models.npmm import constants
from isofront.models.npmm.fronts import Fronts, claim
from isofront.models.npmm.parameters import Parameters
from isofront.models.npmm.tissues.densities import Densities
from isofront.models.npmm.tissues.first_classes import first_classes
from isofront.models.npmm.tissues.intensities import Intensities
from isofront.models.npmm.tissues.scores import Scores
from isofront.problem import Problem
from isofront.segmentation import Step


class Descent:
    """One run's state.

    Attributes:
        labels: Each voxel's class index, and `OUTSIDE` beyond the mask.
        seeds: The same for the seeds, and `OUTSIDE` elsewhere.
        held: The seeds, and the voxels whose place overrules their intensity: false shells and specks.
        supported: For each class, whether the image shows such a tissue.
        scores: Those that last moved the classes.
    """

    def __init__(self, problem: Problem, model: Parameters) -> None:
        self.model, self.numbers = model, problem.class_numbers
        self.image = image = Intensities(problem, pooling=model.pooling, bias_field=model.bias_field)
        self.history: list[float] = []
        self.converged = self.has_fronts = False
        self.seeds = self._indexed(image.problem.seeds)
        self.held, given = self.seeds.copy(), self.given()
        self._atlas = _log_atlas(image.problem)
        regions = [given == k for k in range(len(self.numbers))]
        seeded = [bool(region.any()) for number, region in zip(self.numbers, regions, strict=True) if number]
        self.is_seeded = bool(seeded) and all(seeded) and not problem.classes
        self.supported = [True] * len(self.numbers)
        if self._atlas is not None:
            labels = Scores(self._atlas).best()
        elif not self.is_seeded:
            labels, self.supported = first_classes(image, len(self.numbers))
            self.numbers = self.numbers or tuple(range(1, len(self.supported) + 1))
        self.densities = Densities(image, len(self.numbers), model.downsampling, model.density)
        if self.is_seeded:
            # A click is too few voxels to show how its class varies, so its neighbours count too.
            regions = [
                each if int(np.count_nonzero(each)) > 2**each.ndim else each | widened(each, 1) & image.pure
                for each in regions
            ]
            self.densities.learn_from_seeds(regions)
            if (
                self.numbers[0] == 0
            ):  # The surroundings are all that is more like the whole image than the seeds.
                likeliest = Scores(self.densities.mixture.log_likelihoods(), image.binned.index).best()
                regions[0] = self._with_held(likeliest) == 0
                self.densities.learn_from_seeds([each & (likeliest == k) for k, each in enumerate(regions)])
            labels = self.rescored().best()
        self.labels = self._with_held(labels)

    def given(self) -> Array:
        """The class indices of the seeds and the starting labels."""
        given: Array = np.minimum(self.seeds, self._indexed(self.image.problem.start))
        return given

    def classify_voxels(self) -> Generator[Step, None, None]:
        """Relearn and reclassify with no fronts. Unlike a front, this can start a region anywhere."""
        for _ in range(constants.MOST_VOXELWISE_ROUNDS):
            self.relabel(self.rescored().best())
            self.densities.learn_from_regions(self.labels)
            yield self.step("Fitting the mixture")
            if self.converged:
                return

    def move_fronts(self) -> Generator[Step, None, None]:
        self.has_fronts = True
        for _ in range(constants.MOST_ROUNDS):
            self.rescored()
            weight = self.model.smoothness * self._area_weight() * min(self.image.spacing)
            self.advance(weight)
            yield self.step("Moving the fronts")
            if self.converged:
                return

    def advance(self, weight: float) -> None:
        """One round. A front moves only a few voxels, so a large image is taken in slabs, to save memory."""
        labels, reach = np.zeros_like(self.labels), constants.SLAB_REACH
        least = max(constants.SLAB_VOXELS // labels[0].size, 8 * reach)
        for slab, own in overlapping_slabs(len(labels), least, reach):
            labels[slab][own] = self._claimed(slab, weight)[own]
        self.relabel(labels)
        self.densities.learn_from_regions(self.labels)

    def _claimed(self, planes: slice, weight: float) -> Array:
        """Each voxel goes to the front that it lies deepest in; of two, one mirrors the other."""
        mask, stopping = (
            None if each is None else each[planes] for each in (self.image.mask, self._stopping)
        )
        fronts = Fronts(self.image.spacing, mask, self.held[planes], weight, stopping)
        before, scores = self.labels[planes], self.scores.within(planes)

        def moved(k: int) -> Array:
            return fronts.moved(k, before == k, scores.margin(k), constants.TRAVEL)

        labels, deepest, count = np.zeros_like(before), copied(moved(0)), len(self.numbers)
        for k in range(1, count):
            in_slabs(partial(claim, k), labels, -deepest if count == 2 else moved(k), deepest)
        return labels

    def hold_shells(self) -> None:
        """Give the mixtures of two classes that look like a third to the one that leads in them."""
        if len(self.numbers) > 2:
            values, pure = self.image.denoised, self.image.pure
            depths = Boundaries(self.labels, values).depths
            self._hold(*false_shells(self.labels, pure, values, len(self.numbers), depths))

    def hold_specks(self) -> None:
        """Give the regions that are only noise to the class around them."""
        labels, pure = to_host(self.labels), to_host(self.image.pure)
        self._hold(*noise_specks(labels, pure, self.image.measured, uneven=self.densities.uneven))

    def rescored(self) -> Scores:
        """Each class's log p_k + log π_k."""
        mixture, index = self.densities.mixture, self.image.binned.index
        if self._atlas is not None:  # It takes the place of the mixture's weights.
            self.scores = Scores(
                np.stack([look_up(each, index) for each in mixture.log_likelihoods()]) + self._atlas
            )
        elif (local := self.local_levels()) is not None:
            self.scores = Scores(local.log_posteriors())
        elif self.model.competition and not self.is_seeded:
            self.scores = Scores(mixture.log_posteriors_nearby(), index)
        else:
            self.scores = Scores(mixture.log_posteriors(with_mixed=True), index)
        return self.scores

    def local_levels(self) -> LocalLevels | None:
        """Where two counted classes are too uneven for one density each."""
        image = self.image
        is_local = self.densities.uneven and self.model.bias_field and not self.is_seeded
        if not (is_local and self._atlas is None and all((self.labels == k).any() for k in (0, 1))):
            return None
        window = constants.LOCAL_WINDOW * min(image.spacing)
        return LocalLevels.of(image.binned.values, self.labels, self.densities.depths, image.spacing, window)

    def relabel(self, labels: Array) -> None:
        before, self.labels = self.labels, self._with_held(labels)
        changed = int(np.count_nonzero(self.labels != before))
        self.history.append(changed / labels.size)
        # Relearning can swing a few voxels to and fro, so the tolerance widens as the rounds go on.
        tolerance = constants.REST * max(len(self.history) / 6, 1)
        self.converged = bool(changed <= tolerance * sum(boundary_faces(self.labels)))

    def step(self, stage: str) -> Step:
        numbers = np.zeros(OUTSIDE + 1, np.min_scalar_type(max(self.numbers)))
        numbers[: len(self.numbers)] = self.numbers
        rounds, labels = len(self.history) + 1, self.labels
        return Step(stage, rounds / (rounds + 3), self.image.box, lambda: numbers.take(to_host(labels)))

    def _area_weight(self) -> float:
        """λ in voxels. What suits a noisy tumour would erase sulci, so it follows overlap and bulk."""
        overlap = self.densities.mixture.pure_overlap() * float(self.densities.bulks.min()) ** 2
        return min(
            constants.LEAST_CURVATURE + constants.CURVATURE_AN_OVERLAP * overlap, constants.MOST_CURVATURE
        )

    @cached_property
    def _stopping(self) -> Array | None:
        image, edges = self.image, self.model.edges
        if edges == "none" or (edges == "auto" and not self.is_seeded):
            return None
        return edge_stopping(image.binned.values, image.spacing, edges, image.mask)

    def _hold(self, at: Array, classes: Array) -> None:
        held = self.held.ravel()
        held[at] = np.where(self.seeds.ravel()[at] == OUTSIDE, to_device_of(held, classes), held[at])
        self.labels = self._with_held(self.labels.copy())

    def _with_held(self, labels: Array) -> Array:
        def hold(labels: Array, held: Array, mask: Array | None = None) -> None:
            np.copyto(labels, held, where=held != OUTSIDE)
            if mask is not None:
                np.maximum(labels, np.uint8(OUTSIDE) * ~mask, out=labels)

        in_slabs(hold, labels, self.held, *([] if self.image.mask is None else [self.image.mask]))
        return labels

    def _indexed(self, labels: Array | None) -> Array:
        """Class numbers as uint8 indices, with `OUTSIDE` for 0 and beyond the mask."""
        indices = filled(self.image.shape, OUTSIDE, np.uint8, like=self.image.pure)
        if labels is not None:
            given = labels > 0 if self.image.mask is None else (labels > 0) & self.image.mask
            indices[given] = np.searchsorted(to_device_of(labels, self.numbers), labels[given])
        return indices


def _log_atlas(problem: Problem) -> Array | None:
    """The log of the user's probability maps. Classes without one share what the others leave."""
    maps, numbers = problem.prior, problem.class_numbers
    if maps is None:
        return None
    rest = np.maximum(1 - sum(maps.values()), 0) / max(len(numbers) - len(maps), 1)
    chances = np.stack([maps.get(number, rest) for number in numbers])
    return np.log(in_c_order(chances, np.float32) + np.float32(constants.LEAST_PRIOR))
