"""A small, exactly known method for testing everything that lies around the real ones."""

import os
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from isofront.arrays import bounding_box, padded_box, whole_box
from isofront.models import Model
from isofront.prompt_seeds import on_seeds
from isofront.segmentation import MixtureFit, Segmentation, Step
from isofront.settings import setting


@dataclass(frozen=True)
class Threshold(Model):
    """Fractions are linear between the classes' levels. A correction depends on the run before."""

    name = "threshold"

    margin: int = setting(1000, "Voxels solved around the first class's strokes.")
    shading: float = setting(1.0, "A constant bias to report.")

    @on_seeds
    def run(self, problem):
        return self._solve(problem, _levels(problem))

    def correct(self, problem, previous, earlier):
        if (
            problem.spans
            or problem.outlined
            or problem.classes
            or problem.class_numbers != earlier.class_numbers
        ):
            return self.run(problem)
        return self._solve(problem, (_levels(problem) + _levels(earlier)) / 2 + previous.fractions[0].mean())

    def _solve(self, problem, levels):
        numbers, box = problem.class_numbers, whole_box(problem.shape)
        first = next(number for number in numbers if number)
        if problem.seeds is not None:
            box = padded_box(bounding_box(problem.seeds == first), [self.margin] * len(box), problem.shape)
        part, order = problem.crop(box), np.argsort(levels)
        values, inside = np.nan_to_num(part.channels[0]), True if part.mask is None else part.mask
        shares = [np.interp(values, levels[order], order == k) * inside for k in range(len(numbers))]
        fractions = np.array(shares, np.float32)
        yield Step("Thresholding", 0.5, box, lambda: np.array(numbers)[fractions.argmax(0)])
        edges = np.histogram_bin_edges(values, 16)
        masses = np.array([np.histogram(values, edges, weights=share)[0] for share in shares]) + 1e-9
        sizes = masses.sum(axis=1, keepdims=True)
        mixture = (
            edges,
            masses.sum(0) / sizes.sum(),
            masses / sizes,
            sizes[:, 0] / sizes.sum(),
            np.eye(len(sizes)),
        )
        found = Segmentation(
            numbers,
            box,
            outside=next(number for number in numbers if number != first),
            fractions=fractions,
            fronts=(0.75 - fractions) * np.float32(min(problem.spacing)),
            converged=True,
            stop_reason="The thresholds were applied.",
            history=(0.5, 0.0),
            mixture=MixtureFit(*mixture),
            uncertainty=np.minimum(2 * (1 - fractions.max(0)), 1) * inside,
        )
        if self.shading == 1:
            return found
        return replace(found, bias=np.full((len(part.channels), *part.shape), self.shading, np.float32))


@dataclass(frozen=True)
class Fatal(Threshold):
    """Ends its process on meeting one class, as a lack of memory would."""

    name = "fatal"
    CLASS = 13

    def run(self, problem):
        if self.CLASS in problem.class_numbers:
            os._exit(1)
        return super().run(problem)


def _levels(problem):
    values, seeds = problem.channels[0], problem.seeds
    if seeds is None:
        inside = values if problem.mask is None else values[problem.mask]
        return np.linspace(inside.min(), inside.max(), len(problem.class_numbers), dtype=float)
    return np.array(ndimage.median(values, seeds, problem.class_numbers), float)
