"""One look at one object: its prompts and the image go through a window to the network."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from isofront.arrays import Array, Roi, bounding_box
from isofront.filters.components import connected_parts
from isofront.prior.encoding import View
from isofront.prior.network import log_odds
from isofront.prior.window import Window
from isofront.problem import Problem, Span

SURE = 8.0  # The log odds beyond which the network's answer is cut off.
_GENEROSITY = 1.5  # Above 1, since the network is surer of real scans than it should be.
_THICK = 1.25  # Voxels that are this much longer than the shortest side lie across slices.


@dataclass(frozen=True, eq=False)
class Target:
    """All that the user has said about one object.

    Attributes:
        label: Its class number.
        inside: Its seeds, as (n, ndim) voxel indices.
        outside: The seeds of the other classes.
        span: Its box or diameter, if it has one.
        outlined: The axis and index of each slice on which its seeds are whole.
        previous: An earlier answer or a starting mask, as a boolean array and the part of the image that it
            covers.
        is_fenced: Whether other seeds go round it in every direction.
    """

    label: int
    inside: Array
    outside: Array
    span: Span | None = None
    outlined: tuple[tuple[int, int], ...] = ()
    previous: tuple[Roi, Array] | None = None
    is_fenced: bool = False

    @property
    def is_boxed(self) -> bool:
        return self.span is not None and self.span.kind == "box"

    @cached_property
    def bounds(self) -> Array:
        """(2, ndim): the lowest and highest voxel that its prompts and its previous outline reach."""
        places = [self.inside, *([] if self.span is None else [np.array(self.span.ends)])]
        if self.previous is not None and self.previous[1].any():
            roi, region = self.previous
            sides = zip(roi, bounding_box(region), strict=True)
            places.append(np.array([(a.start + b.start, a.start + b.stop - 1) for a, b in sides]).T)
        every = np.concatenate(places)
        return np.array([every.min(axis=0), every.max(axis=0)], float)


@dataclass(frozen=True, eq=False)
class Look:
    """The network's `log_odds` on a window's cells, of which those beyond the image are not `known`.

    `confidence` is the Dice that the answer should reach, if the network's probabilities are right.
    """

    window: Window
    log_odds: Array
    known: Array
    confidence: float

    @cached_property
    def region(self) -> Array:
        return (self.log_odds > 0) & self.known

    @property
    def voxels(self) -> float:
        """The region's size."""
        return float(self.region.sum() * np.prod(self.window.steps))

    @cached_property
    def cut_sides(self) -> Array:
        """(2, ndim): whether the object runs on past the window's lower and upper side on each axis."""
        cut = []
        for axis, size in enumerate(self.window.shape):
            sections = self.region.sum(axis=tuple(a for a in range(self.region.ndim) if a != axis))
            has_more = self.window.roi[axis].start > 0, self.window.roi[axis].stop < size
            cut.append((sections[[0, -1]] > 0.02 * sections.max()) & has_more)
        return np.array(cut).T

    @cached_property
    def bounds(self) -> Array:
        """(2, ndim): the object's lowest and highest place in voxel indices, or the centre if it is empty."""
        if not self.region.any():
            places = np.array([self.window.centre] * 2)
        else:
            places = self.window.to_voxels(
                np.array([(s.start - 0.5, s.stop - 0.5) for s in bounding_box(self.region)]).T
            )
        return np.asarray(np.clip(places, 0, np.array(self.window.shape) - 1))


def look(problem: Problem, target: Target, window: Window, *, mirrored: bool = False) -> Look:
    view = view_of(problem, target, window)
    if not view.known.any():
        return Look(window, np.full(view.known.shape, -SURE, np.float32), view.known, 0.0)
    found = np.clip(log_odds(view, _slice_axes(problem, target), mirrored=mirrored), -2 * SURE, 2 * SURE)
    # The outline with the highest expected Dice takes in each cell whose probability is over half that Dice.
    offset = np.float32(_GENEROSITY * np.log(2 / max(_expected_dice(found, view.known), 0.5) - 1))
    offset *= not target.is_fenced  # Within a fence, the network no longer errs on the small side.
    found += offset
    # Of several parts, only those that hold a seed are meant; or the largest, where there is no seed.
    parts, count = connected_parts((found > 0) & view.known | view.inside)
    if count > 1:
        anchors = view.inside if view.previous is None else view.inside | view.previous
        meant = np.zeros(count + 1, bool)
        meant[parts[anchors]] = meant[0] = True
        meant[np.bincount(parts.ravel())[1:].argmax() + 1] |= target.span is not None
        found = np.where(meant[parts], found, -found)
    return Look(window, np.clip(found, -SURE, SURE), view.known, _expected_dice(found - offset, view.known))


def _expected_dice(log_odds: Array, known: Array) -> float:
    chances = 1 / (1 + np.exp(-log_odds[known]))
    inside = chances[chances > 0.5]
    return float(2 * inside.sum() / (chances.sum() + inside.size + 1e-9))


def view_of(problem: Problem, target: Target, window: Window) -> View:
    image, known = window.image(problem.channels, problem.mask)
    own, others = window.counts(target.inside), window.counts(target.outside)
    for axis, index in target.outlined:
        others = np.maximum(others, window.slice_counts(axis, index) - own)
    inside = (own > 0) & (own >= others)
    known |= inside
    for channel in image:  # A few stray voxels must not set the scale.
        sample = np.sort(channel[known][::7]) if known.any() else np.zeros(1)
        low, high = sample[[sample.size // 200, -1 - sample.size // 200]].tolist()
        if inside.any():
            level = float(np.median(channel[inside]))
            low, high = min(low, level), max(high, level)
        if high > low:
            np.clip(channel, 2 * low - high, 2 * high - low, out=channel)
            channel /= high - low
    box = diameter = None
    if target.span is not None and target.span.kind == "box":
        box = window.to_cells(np.array(target.span.ends) + np.array([[-0.5], [0.5]]))
    elif target.span is not None:
        # The end voxels belong to the object, so its edge lies half a voxel further out.
        ends = np.array(target.span.ends)
        outward = (ends - ends[::-1]) / max(float(np.linalg.norm(ends[1] - ends[0])), 1e-9)
        diameter = window.to_cells(ends + outward / 2)
    previous = None if target.previous is None else window.region(*target.previous)
    return View(image, known, inside, (others > 0) & ~inside & known, box, diameter, previous)


def _slice_axes(problem: Problem, target: Target) -> tuple[float, ...]:
    """Thick slices count first, then the slices that the user drew on."""
    drawn = target.inside if target.span is None or target.span.kind == "box" else np.array(target.span.ends)
    drawn = np.concatenate([drawn, target.outside[:: len(target.outside) // 2000 + 1]])
    scores = []
    for axis, step in enumerate(problem.spacing):
        is_flat = len(drawn) > 1 and np.unique(drawn[:, axis]).size <= max(0.3 * np.ptp(drawn[:, axis]), 1)
        is_outlined = any(along == axis for along, _ in target.outlined)
        scores.append(2.0 * (step > _THICK * min(problem.spacing)) + (is_flat or is_outlined))
    return tuple(scores)
