"""The rounds of a classical method: when they stop, and how their fronts become a segmentation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from isofront.arrays import Array, boundary_faces
from isofront.backend.device import filled, to_host
from isofront.backend.threads import in_slabs
from isofront.levelset.coverage import coverage
from isofront.levelset.front import band_width, keep_sides
from isofront.models.classical.workspace import Labelling, Workspace
from isofront.segmentation import Segmentation, Step

MOST_ROUNDS = 200
# The fronts are at rest when a round changes fewer voxels than this share of their boundary.
_REST = 0.01
_STILL_MOVING = f"The fronts were still moving after {MOST_ROUNDS} rounds. Start them nearer the boundary."
_ONE_CHANNEL = "This method uses the mean of the channels. Use the method npmm to weigh them separately."


class Evolution:
    def __init__(self, work: Workspace, labelling: Labelling) -> None:
        self.work, self.labelling = work, labelling
        self._history: list[float] = []
        self._converged = False

    def settle(self, stage: str, one_round: Callable[[], Array], most: int = MOST_ROUNDS) -> Iterator[Step]:
        """Repeat a round, which moves the fronts and returns the new regions, until these stop changing."""
        for _ in range(most):
            regions = self.work.masked(one_round(), len(self.labelling.numbers))
            changed = int(np.count_nonzero(regions != self.labelling.regions))
            self.labelling = replace(self.labelling, regions=regions)
            self._history.append(changed / regions.size)
            self._converged = bool(changed <= _REST * sum(boundary_faces(regions)))
            rounds = len(self._history)
            labels = partial(_numbered, self.labelling)
            yield Step(stage, rounds / (rounds + 8), self.work.box, labels)
            if self._converged:
                return

    def claimed(self, phis: Sequence[Array]) -> Array:
        """The regions that one φ for each moving class marks out. The deepest front takes an overlap."""

        def claim(regions: Array, *phis: Array) -> None:
            deepest = reduce(np.minimum, phis)
            inside = deepest < 0
            for k, phi in zip(self.labelling.movers, phis, strict=True):
                np.copyto(regions, k, where=inside if phi is deepest else inside & (phi == deepest))

        regions = filled(phis[0].shape, self.labelling.background, np.uint8, like=phis[0])
        in_slabs(claim, regions, *phis)
        return regions

    def finish(self, distances: Sequence[Array]) -> Segmentation:
        """The result, from the signed distance in mm to each moving class's front."""
        fronts = self._exclusive(distances)
        return Segmentation(
            class_numbers=self.labelling.numbers,
            box=self.work.box,
            outside=self.labelling.numbers[self.labelling.background],
            fractions=to_host(self._fractions(fronts)),
            fronts=to_host(fronts),
            converged=self._converged,
            stop_reason="The fronts came to rest." if self._converged else _STILL_MOVING,
            history=tuple(self._history),
            warnings=(_ONE_CHANNEL,) * (len(self.work.problem.channels) > 1),
        )

    def _exclusive(self, distances: Sequence[Array]) -> Array:
        """One level set a class, the background included, with no overlap and every stroke inside its own."""

        def divide(*slabs: Array) -> None:
            phis = list(slabs[len(fronts) :])
            phis.insert(self.labelling.background, -reduce(np.minimum, phis))
            for k, (front, phi) in enumerate(zip(slabs, phis, strict=False)):
                front[...] = (
                    phi if len(phis) == 2 else (phi - reduce(np.minimum, phis[:k] + phis[k + 1 :])) * 0.5
                )

        fronts = np.empty((len(distances) + 1, *distances[0].shape), np.float32, like=distances[0])
        in_slabs(divide, *fronts, *distances)
        painted, classes = self.work.strokes
        for k, front in enumerate(fronts):
            keep_sides(front, painted, classes == k, self.work.spacing)
            if self.work.mask is not None:
                np.copyto(front, band_width(self.work.spacing), where=~self.work.mask)
        return fronts

    def _fractions(self, fronts: Array) -> Array:
        fractions = np.empty_like(fronts)
        for k in self.labelling.movers:
            coverage(fronts[k], self.work.spacing, out=fractions[k])
        if len(fronts) == 2:
            in_slabs(
                partial(np.subtract, 1),
                fractions[self.labelling.movers[0]],
                fractions[self.labelling.background],
            )
        else:
            coverage(
                fronts[self.labelling.background], self.work.spacing, out=fractions[self.labelling.background]
            )
            fractions /= np.maximum(fractions.sum(axis=0), 1e-6)
        return fractions if self.work.mask is None else np.multiply(fractions, self.work.mask, out=fractions)


def _numbered(labelling: Labelling) -> Array:
    regions: Array = to_host(labelling.regions)
    return np.take([*labelling.numbers, 0], regions)


def steps_a_round(work: Workspace, *, far: bool) -> int:
    """Enough to cross a thick slice. A front with far to go takes more, and more still in a large image."""
    steps = 10 * max(work.spacing) / min(work.spacing)
    return int(max(steps, 20, max(work.values.shape) / 8) if far else steps)
