"""Mending a result with new prompts: each stroke mends the error that it lies in, and nothing else."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import ndimage

from isofront.arrays import (
    Array,
    Roi,
    bounding_box,
    box_around,
    boxes_meet,
    enclosing_box,
    in_image,
    indices_in,
    lie_in,
    padded_box,
    recut,
    widened,
)
from isofront.filters.components import connected_parts
from isofront.models.base import Run
from isofront.models.npmm import constants
from isofront.models.npmm.objects.gaps import close_gaps
from isofront.models.npmm.objects.locality import joined_to, near_stroke
from isofront.models.npmm.objects.outline import Outline, find_outline, with_room
from isofront.models.npmm.objects.partition import Partition
from isofront.models.npmm.objects.targets import are_near, grouped, target_of
from isofront.models.npmm.parameters import Parameters
from isofront.prior.look import Target
from isofront.prior.search import spatial_prior
from isofront.problem import Problem


class Corrector:
    """Applies new prompts to a partition."""

    def __init__(self, problem: Problem, model: Parameters, partition: Partition) -> None:
        self._problem, self._model, self._partition = problem, model, partition

    def correct(self, earlier: Problem, *, tissues: bool) -> Run:
        """Apply the prompts that `earlier` lacks.

        Where the classes are whole `tissues`, a prompt means one object, which changes class. Otherwise the
        objects that a stroke contradicts or extends are solved again, with their outlines in view.
        """
        partition, blank = self._partition, partial(target_of, self._problem)
        targets = [
            replace(blank(span.label), span=span) for span in self._problem.spans if span not in earlier.spans
        ]
        for label, voxels in self._problem.seeded.items():
            added = voxels if earlier.seeds is None else voxels[earlier.seeds[tuple(voxels.T)] != label]
            targets += [blank(label, stroke) for stroke in grouped(added, self._problem.spacing)]
        for done, target in enumerate(targets):
            yield partition.step("Correcting", done / len(targets))
            labels = partition.labels_at(target.inside)
            losers = [number for number in np.unique(labels).tolist() if number != target.label]
            if tissues and (losers or target.span):
                self._change_class(replace(target, inside=target.inside[labels != target.label]), losers)
            elif target.span:
                self._take_span(target, box_around(np.array(target.span.ends)))
            elif losers:
                self._mend(target, labels, losers)
        for label, voxels in self._problem.seeded.items():
            partition.hold(label, voxels)
        yield partition.step("Finding fractions", 1.0)
        return partition.segmentation(self._model)

    def _change_class(self, target: Target, losers: list[int]) -> None:
        outline = find_outline(self._problem, target, spatial_prior(self._problem, target), self._model)
        wins = self._partition.held_by(losers, outline.roi) if losers else True
        self._partition.grow(target.label, outline, widened(wins & (outline.fraction > 0.5), 1), True)
        self._partition.note(outline, outline.fraction > 0)

    def _mend(self, target: Target, labels: Array, losers: list[int]) -> None:
        """Cut back the objects that a stroke contradicts, then extend an object of its class or add one.

        `labels` are the present classes of the stroke's voxels, and `losers` those that are not its own.
        """
        partition, label, stroke = self._partition, target.label, target.inside
        rivals = [number for number in losers if number != partition.background]
        extended = outline = None
        if label != partition.background:
            extended = self._object_near(label, stroke)
            if extended is None or _lies_clear_of(self._problem, stroke, extended):
                outline = find_outline(
                    self._problem, target, spatial_prior(self._problem, target), self._model
                )
                if self._marks_a_leak(target, outline, np.isin(labels, rivals)):
                    partition.make_background(label)
                    outline = None
                elif not (widened(outline.fraction > 0.5, 1) & partition.held_by([label], outline.roi)).any():
                    extended = None  # It is a neighbour of the class's objects, and no part of one.
        for rival in rivals:
            self._cut_back(
                rival, stroke[labels == rival], partition.background if extended is None else label
            )
        if extended is not None and partition.background in losers:
            partition.grow(label, *self._solved_again(extended, stroke[labels != label], grows=True))
        elif outline is not None:
            self._add(label, outline, wins=False)

    def _take_span(self, target: Target, box: Roi) -> None:
        """A box or a diameter states an object anew, whichever class held its voxels before."""
        partition, problem, label = self._partition, self._problem, target.label
        outline = find_outline(problem, target, spatial_prior(problem, target), self._model)
        voxels = np.argwhere(outline.fraction > 0.5) + [side.start for side in outline.roi]
        labels = partition.labels_at(voxels)
        is_restated = label != partition.background and np.sum(labels == label) > len(labels) / 2
        earlier = self._object_near(label, voxels[labels == label], touching=True) if is_restated else None
        if earlier is not None and earlier.previous is not None:
            # Seeds far from the span show that the earlier outline holds a second object too.
            near = with_room(
                problem, enclosing_box(box, in_image(bounding_box(outline.fraction), outline.roi)), 0
            )
            if len(indices_in(earlier.inside, near)[0]) == len(earlier.inside):
                roi = padded_box(earlier.previous[0], [1] * len(box), problem.shape)
                partition.clear(
                    label,
                    roi,
                    widened(recut(earlier.previous[1], earlier.previous[0], roi), 1),
                    partition.background,
                )
        is_taken = ~np.isin(labels, (label, partition.background))
        self._add(label, outline, wins=int(is_taken.sum()) > len(labels) / 2)

    def _add(self, label: int, outline: Outline, *, wins: bool) -> None:
        partition = self._partition
        partition.note(outline)
        partition.grow(label, outline, wins=wins)
        close_gaps(self._problem, partition, label, outline.roi)
        if self._model.blur != 0:  # Objects under one blur learn it from each other.
            partition.allow_for_blur(partition.roi if partition.blur else outline.roi, self._model.blur)

    def _marks_a_leak(self, target: Target, outline: Outline, is_on_objects: Array) -> bool:
        """Whether a new class's first stroke lies on an object, but in a tissue that is mostly round it."""
        partition = self._partition
        is_first = len(target.inside) == len(self._problem.seeded.get(target.label, ())) > 1
        if not is_first or partition.background != 0 or self._problem.background is not None:
            return False
        free = np.sum(partition.fraction(0, outline.roi) * outline.fraction)
        return bool(is_on_objects.mean() > 0.5 and free > outline.fraction.sum() / 2)

    def _cut_back(self, label: int, stroke: Array, heir: int) -> None:
        target = self._object_near(label, stroke, touching=True)
        if target is None or target.previous is None:
            return
        outline, error = self._solved_again(target, stroke, grows=False)
        self._partition.shrink(label, outline, error, heir)
        # What the cut has parted from the object's prompts goes too.
        roi = padded_box(target.previous[0], [1] * stroke.shape[1], self._problem.shape)
        parts, count = connected_parts(
            (self._partition.fraction(label, roi) > 0.5) & recut(target.previous[1], target.previous[0], roi)
        )
        if count > 1 and self._problem.start is None:
            kept = np.zeros(count + 1, bool)
            kept[parts[indices_in(target.inside, roi)]] = True
            # A prompt may lie near the object's edge, so the largest part stays in any case.
            kept[np.bincount(parts.ravel())[1:].argmax() + 1] = True
            loose = (parts > 0) & ~kept[parts]
            self._partition.clear(label, roi, loose | widened(loose, 1) & (parts == 0), heir)

    def _solved_again(self, target: Target, stroke: Array, *, grows: bool) -> tuple[Outline, Array]:
        """The object's new outline near the error that a stroke lies in, and where that error is."""
        assert target.previous is not None
        problem, (own_roi, own) = self._problem, target.previous
        prior = near_stroke(problem, spatial_prior(problem, target), target.previous, stroke, grows=grows)

        def error_in(roi: Roi, region: Array) -> Array:
            changed = (region == grows) & (recut(own, own_roi, roi) != grows)
            return joined_to(changed, indices_in(stroke, roi), constants.LAYER * prior.side, problem.spacing)

        whole = enclosing_box(prior.roi, own_roi, box_around(stroke))
        roi = in_image(bounding_box(error_in(whole, prior.log_odds(whole) > 0)), whole)
        outline = find_outline(problem, target, prior, self._model, with_room(problem, roi, prior.side))
        error = widened(error_in(outline.roi, outline.fraction > 0.5), 1)
        self._partition.note(outline, widened(error, 2))
        return outline, error

    def _object_near(self, label: int, stroke: Array, *, touching: bool = False) -> Target | None:
        """The parts of a class that a stroke lies in or near, with the prompts that belong to them."""
        partition, problem = self._partition, self._problem
        region = partition.fraction(label, partition.roi) > 0.5
        if not region.any():
            return None
        box = bounding_box(region)
        parts, roi = connected_parts(region[box])[0], in_image(box, partition.roi)
        if touching:
            chosen = np.setdiff1d(parts[indices_in(stroke, roi)], [0])
        else:
            boxes = [in_image(each, roi) for each in ndimage.find_objects(parts)]
            corners = np.array([[(side.start, side.stop - 1) for side in each] for each in boxes]).transpose(
                2, 0, 1
            )
            ends = np.array([stroke.min(axis=0), stroke.max(axis=0)])[:, None]
            chosen = 1 + np.flatnonzero(are_near(corners * problem.spacing, ends * problem.spacing))
        if not chosen.size:
            return None
        region = np.isin(parts, chosen)
        box = bounding_box(region)
        roi, region = in_image(box, roi), region[box]
        own = self._problem.seeded.get(label, stroke[:0])
        inside = np.concatenate([own[lie_in(own, roi, region)], stroke[:0] if touching else stroke])
        spans = [
            each
            for each in problem.spans
            if each.label == label and boxes_meet(box_around(np.array(each.ends)), roi)
        ]
        if spans and not boxes_meet(box_around(stroke), with_room(problem, roi, 0)):
            spans = []  # The stroke overrules what they say of the object's size.
        target = target_of(problem, label, inside)
        return replace(target, span=spans[0] if len(spans) == 1 else None, previous=(roi, region))


def _lies_clear_of(problem: Problem, stroke: Array, target: Target) -> bool:
    """Whether a stroke is too far from an object's earlier outline to be a touch-up of it."""
    assert target.previous is not None
    roi, region = target.previous
    reach = 2 * constants.CLOSE * max(np.multiply(region.shape, problem.spacing))
    near = padded_box(box_around(stroke), [int(reach / step) + 1 for step in problem.spacing], problem.shape)
    return not recut(region, roi, near).any()
