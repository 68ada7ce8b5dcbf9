"""The classes' fractions while objects are added and mended, and the segmentation that they end as."""

import numpy as np

from isofront.arrays import (
    Array,
    Roi,
    box_around,
    box_shape,
    enclosing_box,
    indices_in,
    lie_in,
    recut,
    within_box,
)
from isofront.filters.intensity import even_sample, scale
from isofront.filters.smoothing import gaussian
from isofront.mixture.mixed import mixed_shares
from isofront.mixture.model import fit_mixture
from isofront.mixture.purity import OUTSIDE
from isofront.models.npmm.fronts import pure_fronts
from isofront.models.npmm.objects.outline import Outline
from isofront.models.npmm.parameters import Parameters
from isofront.problem import Problem
from isofront.segmentation import MixtureFit, Segmentation, Step


class Partition:
    """Fractions and uncertainty within a box that grows as needed. All beyond it is the background.

    Attributes:
        numbers: The class numbers, rising. Row k of `fractions` belongs to `numbers[k]`.
        blur: The FWHM in mm that some objects' fractions allow for, or None.
    """

    def __init__(self, problem: Problem, background: int, roi: Roi, numbers: tuple[int, ...] = ()) -> None:
        numbers = numbers or tuple(sorted({*filter(None, problem.class_numbers), background}))
        self._problem, self.numbers, self.background, self.roi = problem, numbers, background, roi
        self.fractions = np.zeros((len(numbers), *box_shape(roi)), np.float32)
        self.fractions[numbers.index(background)] = 1 if problem.mask is None else problem.mask[roi]
        self.uncertainty = np.zeros(box_shape(roi), np.float32)
        self.blur: float | None = None
        self._history: list[float] = []
        self._at_rest = True

    @classmethod
    def of(
        cls, problem: Problem, background: int, found: Segmentation, numbers: tuple[int, ...] = ()
    ) -> "Partition":
        """A copy of an earlier answer, whose background and whose vanished classes join this background."""
        partition = cls(problem, background, found.box, numbers)
        numbers = partition.numbers
        partition.fractions[numbers.index(background)], partition.blur = 0, found.blur
        for number, fraction in zip(found.class_numbers, found.fractions, strict=True):
            is_kept = number in numbers and number != found.outside
            partition.fractions[numbers.index(number if is_kept else background)] += fraction
        if found.uncertainty is not None:
            partition.uncertainty[...] = found.uncertainty
        return partition

    def fraction(self, label: int, roi: Roi) -> Array:
        """A live view."""
        self.cover(roi)
        return np.asarray(self.fractions[self.numbers.index(label)][within_box(roi, self.roi)])

    def rows(self, roi: Roi) -> Array:
        """The uint8 row of each voxel's largest fraction, and `OUTSIDE` beyond the mask."""
        rows, largest = np.full(box_shape(roi), OUTSIDE, np.uint8), np.zeros(box_shape(roi), np.float32)
        for k, number in enumerate(self.numbers):
            fraction = self.fraction(number, roi)
            np.copyto(rows, k, where=fraction > largest)
            np.maximum(largest, fraction, out=largest)
        return rows

    def held_by(self, labels: list[int], roi: Roi) -> Array:
        """Where these classes fill most of a voxel."""
        return np.asarray(
            sum((self.fraction(each, roi) for each in labels), np.zeros(box_shape(roi), np.float32)) > 0.5
        )

    def labels_at(self, voxels: Array) -> Array:
        if len(voxels):
            self.cover(box_around(voxels))
        at = indices_in(voxels, self.roi)
        rows = np.argmax([fraction[at] for fraction in self.fractions], axis=0)
        return np.asarray(np.array(self.numbers)[rows])

    def make_background(self, label: int) -> None:
        """Give a class all that class 0 has, and its place."""
        self.fractions[self.numbers.index(label)] += self.fractions[0]
        self.fractions, self.numbers, self.background = self.fractions[1:], self.numbers[1:], label

    def cover(self, roi: Roi) -> None:
        if (wider := enclosing_box(self.roi, roi)) != self.roi:
            blank = Partition(self._problem, self.background, wider, self.numbers)
            blank.fractions[(slice(None), *within_box(self.roi, wider))] = self.fractions
            self.fractions, self.uncertainty, self.roi = (
                blank.fractions,
                recut(self.uncertainty, self.roi, wider),
                wider,
            )

    def grow(
        self, label: int, outline: Outline, where: Array | bool = True, wins: Array | bool = False
    ) -> None:
        """Raise a class's fraction to the outline's. It takes from other objects only where it `wins`."""
        own = self.fraction(label, outline.roi)
        wanted = np.maximum(outline.fraction - own, 0) * where
        givers = [
            self.background,
            *(number for number in self.numbers if number != self.background and np.any(wins)),
        ]
        for giver in (number for number in givers if number != label):
            theirs = self.fraction(giver, outline.roi)
            moved = np.minimum(wanted if giver == self.background else wanted * wins, theirs)
            theirs -= moved
            wanted -= moved
            own += moved

    def shrink(self, label: int, outline: Outline, where: Array, heir: int) -> None:
        """Lower a class's fraction to the outline's, and give the rest to its heir."""
        own = self.fraction(label, outline.roi)
        moved = np.maximum(own - outline.fraction, 0) * where
        own -= moved
        self.fraction(heir, outline.roi)[...] += moved

    def clear(self, label: int, roi: Roi, where: Array, heir: int) -> None:
        """Give all that a class has of these voxels to its heir."""
        nothing = np.zeros(where.shape, np.float32)
        self.shrink(label, Outline(roi, nothing, nothing), where, heir)
        self.uncertainty[within_box(roi, self.roi)][where] = 0

    def note(self, outline: Outline, where: Array | None = None) -> None:
        """Record how an outline's solve went. Its uncertainty replaces the earlier one `where` it mends."""
        self.cover(outline.roi)
        part = self.uncertainty[within_box(outline.roi, self.roi)]
        uncertainty = 1 - np.tanh(np.abs(outline.log_odds) / 2)
        part[...] = np.maximum(part, uncertainty) if where is None else np.where(where, uncertainty, part)
        self._history += outline.history
        self._at_rest &= outline.at_rest

    def hold(self, label: int, seeds: Array) -> None:
        """Seeds keep their label."""
        seeds = seeds[lie_in(seeds, self.roi, np.broadcast_to(True, self.uncertainty.shape))]
        wrong = indices_in(seeds[self.labels_at(seeds) != label], self.roi)
        for number, fraction in zip(self.numbers, self.fractions, strict=True):
            fraction[wrong] = number == label
        self.uncertainty[indices_in(seeds, self.roi)] = 0

    def step(self, stage: str, done: float) -> Step:
        numbers = np.zeros(OUTSIDE + 1, np.min_scalar_type(max(self.numbers)))
        numbers[: len(self.numbers)] = self.numbers
        return Step(stage, done, self.roi, lambda: numbers.take(self.rows(self.roi)))

    def allow_for_blur(self, roi: Roi, fwhm: float | None) -> None:
        """Replace the fractions of blurred objects within a box by their true ones."""
        from isofront.pet import blurred_channel, sharpen

        part = self._problem.crop(roi)
        mask = None if part.mask is None else np.ascontiguousarray(part.mask)
        channels = scale(part).values
        values = channels[blurred_channel(list(channels)) if len(channels) > 1 else 0]
        seeds = np.full(part.shape, OUTSIDE, np.uint8)
        if part.seeds is not None:
            seeds[part.seeds > 0] = np.searchsorted(self.numbers, part.seeds[part.seeds > 0])
        sharp = sharpen(
            values, self.rows(roi), self.numbers.index(self.background), part.spacing, mask, seeds, fwhm
        )
        if sharp is not None:
            sharp.apply(self.fractions[(slice(None), *within_box(roi, self.roi))])
            self.blur = sharp.fwhm

    def segmentation(self, model: Parameters) -> Segmentation:
        part, rows = self._problem.crop(self.roi), self.rows(self.roi)
        if part.mask is not None:
            self.uncertainty *= part.mask
        return Segmentation(
            class_numbers=self.numbers,
            box=self.roi,
            outside=self.background,
            fractions=self.fractions,
            fronts=pure_fronts(self.fractions, rows, part.spacing, model.purity),
            converged=self._at_rest,
            stop_reason="The fronts came to rest."
            if self._at_rest
            else "A front was still moving. Add a background stroke where it leaks.",
            history=tuple(self._history),
            mixture=_summary(part, self.fractions, rows, self.numbers.index(self.background), model),
            uncertainty=self.uncertainty,
            blur=self.blur,
        )


def _summary(part: Problem, fractions: Array, rows: Array, background: int, model: Parameters) -> MixtureFit:
    """The classes' mixture on the first channel, for the report. Each object was solved with its own."""
    # The classes are read from the observed voxels, so that sampling adds no error, unless they hold few.
    observed = even_sample(rows != OUTSIDE, 20_000)
    pure = [observed[fraction.ravel()[observed] > model.purity] for fraction in fractions]
    samples = [observed] + [
        at if len(at) > 500 else even_sample(fraction > model.purity, 500)
        for at, fraction in zip(pure, fractions, strict=True)
    ]
    values = [part.channels[0][np.unravel_index(at, rows.shape)].astype(float) for at in samples]
    low, high = np.quantile(np.concatenate(values), (0.001, 0.999)).tolist()
    edges = np.linspace(low, high if high > low else low + max(abs(low), 1), 129)
    masses = np.array(
        [gaussian(np.histogram(each.clip(low, high), edges)[0] + 1e-9, 1.0, (1.0,)) for each in values], float
    )
    masses /= masses.sum(axis=1, keepdims=True)
    pairs = [(min(k, background), max(k, background)) for k in range(len(fractions)) if k != background]
    least = np.array([len(at) / max(len(observed), 1) for at in pure])
    mixture = fit_mixture(
        masses[1:],
        masses[0],
        dict.fromkeys(pairs, 1.0),
        mixed_shares(model.downsampling, rows.ndim, 2),
        least,
        0,
    )
    return MixtureFit(edges, mixture.observed, mixture.densities, mixture.weights, mixture.compositions)
