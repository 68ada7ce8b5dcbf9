"""From settled regions to the answer: fractions, the fronts of the pure voxels, and the doubt."""

from functools import partial

import numpy as np

from isofront.arrays import Array
from isofront.backend.device import beside, is_cupy, sent, to_host
from isofront.filters.intensity import heights_above
from isofront.filters.pooling import pooled
from isofront.levelset.coverage import coverage
from isofront.levelset.front import band_width
from isofront.mixture.bins import Binned, look_up
from isofront.mixture.fractions import tissue_fractions
from isofront.mixture.local import LocalLevels
from isofront.mixture.purity import OUTSIDE, deep_inside
from isofront.models.npmm.extent import outside_class
from isofront.models.npmm.fronts import Fronts
from isofront.models.npmm.loop import Loop
from isofront.models.npmm.scores import Scores
from isofront.segmentation import Segmentation

# The mixture can measure fractions while an even mix overlaps the pure classes by less than this.
_DISTINCT = 0.35
# Whole tissues mix well away from their boundaries, as in a sulcus too thin to be labelled. Round a marked
# object, odd values that far off are the ground's own variety, and would only swell the object's volume.
# As (voxels of reach, odds of a mix with a tissue that is not the nearest).
_MIXING, _MIXING_IF_MARKED = (3.0, 0.05), (0.4, 0.0)
# Mixing that reaches this deep is a smooth ramp, along which more voxels can pool their evidence.
_RAMP_VOXELS = 8
_PLAINLY_MIXED = 0.8
_DEEPEST_UNMIXING = 3
_FINAL_CURVATURE_VOXELS = 0.1


def outcome(loop: Loop) -> Segmentation:
    scene, learner = loop.scene, loop.learner
    distinct = learner.mixture.mixed_overlap() < _DISTINCT
    fractions = _mixture_fractions(loop) if distinct or not loop.phis else _local_fractions(loop)
    blur = _allow_for_blur(loop, fractions)
    labels = loop.labels if blur is None else scene.masked(Scores(fractions).best())
    # No front claims a value that only a mix explains, wherever it lies.
    plainly_mixed = (
        (learner.mixture.mean_fractions().max(axis=0) < _PLAINLY_MIXED) & distinct & (blur is None)
    )
    mixed = look_up(plainly_mixed.view(np.uint8), learner.binned.index).view(bool)
    doubt = loop.scores.doubt()
    np.copyto(doubt, 0, where=(loop.strokes != OUTSIDE) | (labels == OUTSIDE))
    summary = learner.summary()
    loop.forget_image()

    weight = _FINAL_CURVATURE_VOXELS * min(scene.spacing) * loop.has_fronts
    inhibited = Fronts(scene.spacing, scene.mask, loop.strokes, weight)
    fronts = partial(_pure_fronts, inhibited, labels, fractions, loop.model.purity, mixed)
    # A correction would need them at once, and a result must not need a GPU.
    can_wait = loop.marks is None and not is_cupy(fractions)
    gains, zeros = learner.bias_fields()
    return Segmentation(
        class_numbers=loop.numbers,
        box=scene.box,
        outside=loop.numbers[loop.outside],
        fractions=to_host(fractions),
        fronts=fronts if can_wait else fronts(),
        converged=loop.converged,
        stop_reason=_stop_reason(loop),
        history=tuple(loop.history),
        mixture=summary,
        uncertainty=to_host(doubt),
        bias=gains,
        bias_zeros=zeros,
        blur=blur,
    )


def _pure_fronts(fronts: Fronts, labels: Array, fractions: Array, purity: float, mixed: Array) -> Array:
    phis = np.empty_like(fractions)
    for k, fraction in enumerate(fractions):
        fronts.inhibited(k, labels, fraction, purity, mixed, phis[k])
    return sent(phis, "cpu")


def _stop_reason(loop: Loop) -> str:
    if loop.converged:
        return "The fronts came to rest." if loop.has_fronts else "The classes stopped changing."
    return (
        f"The classes still changed after {len(loop.history)} rounds. Add strokes, or ask for fewer classes."
    )


def _mixture_fractions(loop: Loop) -> Array:
    scene, learner, binned = loop.scene, loop.learner, loop.learner.binned
    if scene.pooled and max(learner.depths) >= _RAMP_VOXELS:
        binned = Binned.of(pooled(binned.values, scene.raw_noise, scene.mask))
    reach, third = _MIXING_IF_MARKED if loop.marks else _MIXING
    widths = [reach + 0.45 * depth for depth in learner.depths]
    return tissue_fractions(learner.mixture, binned, loop.labels, widths, third)


def _local_fractions(loop: Loop) -> Array:
    """From where the fronts cut the voxels, and from the local levels where those differ."""
    learner, spacing, labels = loop.learner, loop.scene.spacing, loop.labels
    lead, far = np.float32(1e-2 * min(spacing)), np.float32(band_width(spacing))
    phis = np.stack(loop.phis)
    for k, phi in enumerate(phis):  # Strokes, attachment and overlaps have had the last word on the sides.
        phi[...] = np.where(
            labels == k, np.minimum(phi, -lead), np.where(phi < 0, far, np.maximum(phi, lead))
        )
    fractions = np.empty_like(phis)
    for phi, fraction in zip(phis, fractions, strict=True):
        coverage(phi, spacing, out=fraction)
    fractions *= (labels != OUTSIDE) / np.maximum(fractions.sum(axis=0), np.float32(1e-6))

    depths = np.minimum(learner.depths, _DEEPEST_UNMIXING)
    at = np.flatnonzero(~deep_inside(labels, depths.tolist()) & (labels != OUTSIDE))
    own, near = labels.ravel()[at], phis.reshape(len(phis), -1)[:, at]
    near[own, np.arange(at.size, like=at)] = far
    mixing = near.min(axis=0) < far
    levels = LocalLevels(learner.binned.values, learner.cores, spacing, 0.6 * float(np.max(depths * spacing)))
    levels.unmix(fractions, at[mixing], own[mixing], near.argmin(axis=0)[mixing])
    return fractions


def _allow_for_blur(loop: Loop, fractions: Array) -> float | None:
    """Replace the fractions of blurred objects by their true ones, and return the blur, if any."""
    scene, given = loop.scene, loop.model.blur
    if given == 0 or len(scene.ranges) > 1 or (given is None and loop.marks is None):
        return None
    from isofront.pet import sharpen

    low, high = scene.ranges[0]
    values = np.empty_like(fractions[0])
    heights_above(scene.problem.channels[0], low, scene.mask, values)
    values /= np.float32(high - low)
    ground, strokes = (loop.outside, loop.strokes) if loop.marks else (outside_class(loop.labels), None)
    # The fits are small, and run on the host.
    values, labels, mask, strokes = map(to_host, (values, loop.labels, scene.mask, strokes))
    sharp = sharpen(values, labels, ground, scene.spacing, mask, strokes, given)
    if sharp is None:
        return None
    sharp.apply(sharpened := to_host(fractions))
    fractions[...] = beside(fractions, sharpened)
    return sharp.fwhm
