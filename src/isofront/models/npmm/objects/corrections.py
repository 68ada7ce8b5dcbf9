"""Mending a result after prompts were added: each stroke mends the error that it lies in, and nothing else."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import ndimage

from isofront.arrays import (
    Array,
    Roi,
    bounding_box,
    box_around,
    common_box,
    enclosing_box,
    in_image,
    indices_in,
    padded_box,
    recut,
)
from isofront.filters.smoothing import gaussian
from isofront.mixture.purity import deep_inside
from isofront.models.base import Run
from isofront.models.npmm.objects import constants
from isofront.models.npmm.objects.outline import Outline, Prior, find_outline, with_room
from isofront.models.npmm.objects.partition import Partition
from isofront.models.npmm.objects.start import lie_in
from isofront.models.npmm.objects.targets import are_near, grouped, target_of
from isofront.models.npmm.variants import NPMM
from isofront.prior.look import Target
from isofront.prior.search import spatial_prior
from isofront.problem import Problem, Span


class Corrector:
    """Applies new prompts to a partition.

    Where its classes are whole `tissues`, a stroke means an object of its own, which changes class. Otherwise
    the objects that the stroke contradicts or extends are solved again, with their earlier outline in view.
    """

    def __init__(
        self,
        problem: Problem,
        model: NPMM,
        seeds: Mapping[int, Array],
        partition: Partition,
        *,
        tissues: bool,
    ) -> None:
        self._problem, self._model, self._seeds, self._partition, self._tissues = (
            problem,
            model,
            seeds,
            partition,
            tissues,
        )

    def correct(self, added: Mapping[int, Array], spans: list[Span]) -> Run:
        partition = self._partition
        for span in spans:
            blank = target_of(self._problem, self._seeds, span.label)
            self._add_object(replace(blank, span=span), [])
        strokes = [
            (label, stroke)
            for label, voxels in added.items()
            for stroke in grouped(voxels, self._problem.spacing)
        ]
        for done, (label, stroke) in enumerate(strokes):
            yield partition.step("Correcting", done / len(strokes))
            self._mend(label, stroke)
        for label, voxels in self._seeds.items():
            partition.hold(label, voxels)
        yield partition.step("Finding fractions", 0.95 if len(strokes) < 20 else 1)
        return partition.segmentation(self._model)

    def _mend(self, label: int, stroke: Array) -> None:
        partition = self._partition
        labels = self._labels_at(stroke)
        if (labels == label).all():
            return
        losers = [number for number in np.unique(labels).tolist() if number != label]
        target = target_of(self._problem, self._seeds, label, stroke)
        if self._tissues:
            self._add_object(replace(target, inside=stroke[labels != label]), losers)
            return
        extended = None if label == partition.background else self._object_near(label, stroke)
        for loser in losers:
            if loser != partition.background:
                self._cut_back(
                    loser, stroke[labels == loser], partition.background if extended is None else label
                )
        if extended is not None:
            self._extend(extended, stroke[labels != label], losers)
        elif label != partition.background:
            self._add_object(target, [])

    def _add_object(self, target: Target, losers: list[int]) -> None:
        found = spatial_prior(self._problem, target)
        outline = find_outline(
            self._problem, target, Prior(found.log_odds, found.roi, found.side), self._model
        )
        self._partition.note(outline)
        wins = np.isin(
            self._partition.rows(outline.roi), [self._partition.numbers.index(each) for each in losers]
        )
        if self._tissues and not (wins & (outline.fraction > 0.5)).any():
            wins |= target.span is not None
        self._partition.grow(target.label, outline, wins if self._tissues else True, wins)
        if self._model.blur != 0 and not self._tissues:
            # Objects under one blur learn it from each other.
            self._partition.allow_for_blur(
                self._partition.roi if self._partition.blur else outline.roi, self._model.blur
            )

    def _extend(self, target: Target, stroke: Array, losers: list[int]) -> None:
        outline, error = self._solved_again(target, stroke, grows=True)
        wins = np.isin(
            self._partition.rows(outline.roi), [self._partition.numbers.index(each) for each in losers]
        )
        self._partition.grow(target.label, outline, error, wins)

    def _cut_back(self, label: int, stroke: Array, heir: int) -> None:
        target = self._object_near(label, stroke, touching=True)
        if target is None or target.previous is None:
            return
        outline, error = self._solved_again(target, stroke, grows=False)
        self._partition.shrink(label, outline, error, heir)
        # What the cut has parted from the object's prompts goes too.
        roi, before = (
            padded_box(target.previous[0], [1] * stroke.shape[1], self._problem.shape),
            target.previous,
        )
        parts, count = _parts((self._partition.fraction(label, roi) > 0.5) & recut(before[1], before[0], roi))
        if count > 1 and self._problem.start is None:
            kept = np.zeros(count + 1, bool)
            kept[0] = kept[parts[indices_in(target.inside, roi)]] = True
            kept[np.bincount(parts.ravel())[1:].argmax() + 1] |= target.span is not None
            loose = _widened(~kept[parts], 1) & ~(kept[parts] & (parts > 0))
            nothing = np.zeros(parts.shape, np.float32)
            self._partition.shrink(label, Outline(roi, nothing, nothing), loose, heir)

    def _solved_again(self, target: Target, stroke: Array, *, grows: bool) -> tuple[Outline, Array]:
        """The object's new outline near the error that a stroke lies in, and where that error is."""
        assert target.previous is not None
        problem, found = self._problem, spatial_prior(self._problem, target)
        whole = enclosing_box(found.roi, target.previous[0], box_around(stroke))
        before = recut(target.previous[1], target.previous[0], whole)
        error = self._error((found.log_odds(whole) > 0) == grows, before != grows, stroke, whole, found.side)
        roi = with_room(problem, in_image(bounding_box(error), whole), found.side)
        outline = find_outline(
            problem, target, Prior(found.log_odds, found.roi, found.side), self._model, roi
        )
        before = recut(target.previous[1], target.previous[0], roi)
        error = _widened(
            self._error((outline.fraction > 0.5) == grows, before != grows, stroke, roi, found.side), 1
        )
        self._partition.note(outline, _widened(error, 2))
        return outline, error

    def _error(self, now: Array, before: Array, stroke: Array, roi: Roi, side: float) -> Array:
        """The changed voxels that hang together with a stroke, not counting links through a thin layer."""
        changed, spacing, at = now & before, self._problem.spacing, indices_in(stroke, roi)
        changed[at] = True
        width = constants.LAYER * side
        bulk = changed & (gaussian(changed, width, spacing) > constants.BULK)
        bulk[at] = True
        parts = _parts(bulk)[0]
        return changed & (gaussian(np.isin(parts, np.unique(parts[at])), width, spacing) > constants.TAIL) | (
            bulk & np.isin(parts, np.unique(parts[at]))
        )

    def _object_near(self, label: int, stroke: Array, *, touching: bool = False) -> Target | None:
        """The parts of a class that a stroke lies in or near, with the prompts that belong to them."""
        partition, problem = self._partition, self._problem
        region = partition.fraction(label, partition.roi) > 0.5
        if not region.any():
            return None
        box = bounding_box(region)
        parts, roi = _parts(region[box])[0], in_image(box, partition.roi)
        if touching:
            chosen = np.setdiff1d(parts[indices_in(stroke, roi)], [0])
        else:
            corners = np.array(
                [[(s.start, s.stop - 1) for s in in_image(each, roi)] for each in ndimage.find_objects(parts)]
            )
            ends = np.array([stroke.min(axis=0), stroke.max(axis=0)])[:, None]
            chosen = 1 + np.flatnonzero(
                are_near(corners.transpose(2, 0, 1) * problem.spacing, ends * problem.spacing)
            )
        if not chosen.size:
            return None
        region = np.isin(parts, chosen)
        box = bounding_box(region)
        roi, region = in_image(box, roi), region[box]
        blank = target_of(problem, self._seeds, label)
        own = self._seeds.get(label, blank.inside)
        inside = np.concatenate([own[lie_in(own, roi, region)], stroke[:0] if touching else stroke])
        spans = [
            each
            for each in problem.spans
            if each.label == label and _overlap(box_around(np.array(each.ends)), roi)
        ]
        return replace(
            blank, inside=inside, span=spans[0] if len(spans) == 1 else None, previous=(roi, region)
        )

    def _labels_at(self, voxels: Array) -> Array:
        roi = box_around(voxels)
        shares = [
            self._partition.fraction(number, roi)[indices_in(voxels, roi)]
            for number in self._partition.numbers
        ]
        return np.take(self._partition.numbers, np.argmax(shares, axis=0))


def _parts(region: Array) -> tuple[Array, int]:
    parts, count = ndimage.label(region, np.ones((3,) * region.ndim))
    return parts, count


def _widened(region: Array, voxels: int) -> Array:
    return ~deep_inside(region.view(np.uint8), [voxels] * region.ndim) | region


def _overlap(one: Roi, other: Roi) -> bool:
    return all(side.stop > side.start for side in common_box(one, other))
