"""From settled regions to the answer: fractions, the fronts of the pure voxels, and the uncertainty."""

from typing import TYPE_CHECKING

import numpy as np

from isofront.arrays import Array
from isofront.backend.device import is_cupy, to_device_of, to_host
from isofront.backend.threads import in_slabs
from isofront.filters.pooling import pooled
from isofront.mixture.bins import Binned, look_up
from isofront.mixture.fractions import tissue_fractions
from isofront.mixture.purity import OUTSIDE
from isofront.models.npmm.constants import FINAL_CURVATURE, LONG_RAMP, SMALL_CLASS
from isofront.models.npmm.fronts import pure_fronts
from isofront.models.npmm.tissues.descent import Descent
from isofront.models.npmm.tissues.scores import Scores
from isofront.segmentation import MixtureFit, Segmentation

if TYPE_CHECKING:
    from isofront.pet import Sharpened


def answer(descent: Descent) -> Segmentation:
    image, mixture, labels = descent.image, descent.densities.mixture, descent.labels
    outside = _outside_class(labels)
    sharp = _unblurred(descent, outside)
    small = _small_classes(descent)
    fractions = _fractions(descent, keep_values=bool(small))
    for k in small:
        from isofront.mixture.small_classes import refit_small_class  # It loads SciPy, which is slow.

        refit_small_class(fractions, labels, k, lambda at: image.measured(at)[0], descent.densities.depths)
    if sharp is not None:
        sharp.apply(sharpened := to_host(fractions))
        fractions[...] = to_device_of(fractions, sharpened)
    if sharp is not None or small:
        labels = np.where(labels == OUTSIDE, labels, Scores(fractions).best())
    # No front claims a value that only a mix explains, wherever it lies.
    plainly_mixed = mixture.plainly_mixed() & (sharp is None)
    mixed = look_up(plainly_mixed.view(np.uint8), image.binned.index).view(bool)
    descent.held = descent.seeds  # To free its memory.
    uncertainty = descent.scores.uncertainty()
    in_slabs(_clear_if_fixed, uncertainty, descent.seeds, labels)

    curvature = FINAL_CURVATURE * descent.has_fronts
    fronts = pure_fronts(
        fractions,
        labels,
        image.spacing,
        descent.model.purity,
        seeds=None if image.problem.seeds is None else descent.seeds,
        mixed=mixed,
        curvature=curvature,
    )
    gains, zeros = image.bias_fields()
    bins = image.binned.shape[0]
    return Segmentation(
        class_numbers=descent.numbers,
        box=image.box,
        outside=descent.numbers[outside],
        fractions=to_host(fractions),
        fronts=fronts() if is_cupy(fractions) else fronts,  # A result must not need a GPU.
        converged=descent.converged,
        stop_reason=_stop_reason(descent),
        history=tuple(descent.history),
        mixture=MixtureFit(  # As the first channel shows it.
            np.linspace(*image.ranges[0], bins + 1),
            mixture.observed.reshape(bins, -1).sum(axis=-1),
            mixture.densities.reshape(len(mixture.weights), bins, -1).sum(axis=-1),
            mixture.weights,
            mixture.compositions,
        ),
        uncertainty=to_host(uncertainty),
        bias=gains,
        bias_zeros=zeros,
        blur=sharp.fwhm if sharp else None,
        warnings=_warnings(descent),
    )


def _clear_if_fixed(uncertainty: Array, seeds: Array, labels: Array) -> None:
    uncertainty *= (seeds == OUTSIDE) & (labels != OUTSIDE)


def _outside_class(labels: Array) -> int:
    """The class that covers most of the box's faces, or failing that most of the box."""
    faces = np.concatenate([labels.take([0, -1], axis).ravel() for axis in range(labels.ndim)])
    counts = np.bincount(to_host(faces if faces.min() != OUTSIDE else labels.ravel()), minlength=OUTSIDE)
    return int(counts[:OUTSIDE].argmax())


def _warnings(descent: Descent) -> tuple[str, ...]:
    """Warn of a counted class that has no peak, or that lies between two others and is all boundary."""
    is_thin = (descent.densities.bulks == 0) & bool(descent.image.problem.classes)
    return tuple(
        f"Class {number} is no clear tissue of this image: it may be only noise, or a mixture of other "
        "tissues. Check it, or ask for fewer classes."
        for k, number in enumerate(descent.numbers)
        if not descent.supported[k] or (is_thin[k] and 0 < k < len(is_thin) - 1)
    )


def _stop_reason(descent: Descent) -> str:
    if descent.converged:
        return "The fronts came to rest." if descent.has_fronts else "The classes stopped changing."
    return (
        f"The classes still changed after {len(descent.history)} rounds. Add seeds, or ask for fewer classes."
    )


def _small_classes(descent: Descent) -> list[int]:
    """Those whose fractions are refitted. The fit could move a boundary past a seed."""
    if not descent.model.pooling or descent.image.problem.seeds is not None:
        return []
    sizes = (int(np.count_nonzero(descent.labels == k)) for k in range(len(descent.numbers)))
    return [k for k, size in enumerate(sizes) if 0 < size <= SMALL_CLASS]


def _fractions(descent: Descent, *, keep_values: bool) -> Array:
    image, densities = descent.image, descent.densities
    if (local := descent.local_levels()) is not None:
        return local.fractions(descent.labels, densities.depths)
    is_ramp = descent.model.pooling and max(densities.depths) >= LONG_RAMP
    smoother = Binned.of(pooled(image.binned.values, image.raw_noise, image.mask)) if is_ramp else None
    if not keep_values:
        image.forget_values()
    binned = smoother or image.binned
    return tissue_fractions(
        densities.mixture, binned, descent.labels, densities.depths, densities.mixed_share
    )


def _unblurred(descent: Descent, background: int) -> "Sharpened | None":
    """The true shapes of blurred objects. The blur is estimated only round seeds."""
    image, given = descent.image, descent.model.blur
    if given == 0 or (given is None and not descent.is_seeded):
        return None
    from isofront.pet import blurred_channel, sharpen

    # The fits are small, and run on the host.
    channels, labels, mask = map(to_host, (image.raw, descent.labels, image.mask))
    seeds = to_host(descent.seeds) if descent.is_seeded else None
    return sharpen(channels[blurred_channel(channels)], labels, background, image.spacing, mask, seeds, given)
