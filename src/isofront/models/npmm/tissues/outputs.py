"""From settled regions to the answer: fractions, the fronts of the pure voxels, and the uncertainty."""

import numpy as np

from isofront.arrays import Array
from isofront.backend.device import is_cupy, to_device_of, to_host, values_at
from isofront.filters.pooling import pooled
from isofront.mixture.bins import Binned, look_up
from isofront.mixture.fractions import tissue_fractions
from isofront.mixture.purity import OUTSIDE
from isofront.models.npmm.constants import FINAL_CURVATURE, LONG_RAMP
from isofront.models.npmm.fronts import pure_fronts
from isofront.models.npmm.tissues.descent import Descent
from isofront.models.npmm.tissues.scores import Scores
from isofront.segmentation import MixtureFit, Segmentation


def answer(descent: Descent) -> Segmentation:
    image, mixture, labels = descent.image, descent.densities.mixture, descent.labels
    fractions = _fractions(descent)
    outside = _outside_class(labels)
    blur = _allow_for_blur(descent, outside, fractions)
    if blur is not None:
        labels = np.where(labels == OUTSIDE, labels, Scores(fractions).best())
    # No front claims a value that only a mix explains, wherever it lies.
    plainly_mixed = mixture.plainly_mixed() & (blur is None)
    mixed = look_up(plainly_mixed.view(np.uint8), image.binned.index).view(bool)
    uncertainty = descent.scores.uncertainty()
    np.copyto(uncertainty, 0, where=(descent.seeds != OUTSIDE) | (labels == OUTSIDE))

    terms = {"seeds": descent.seeds, "mixed": mixed, "curvature": FINAL_CURVATURE * descent.has_fronts}
    fronts = pure_fronts(fractions, labels, image.spacing, descent.model.purity, **terms)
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
            mixture.make_up,
        ),
        uncertainty=to_host(uncertainty),
        bias=gains,
        bias_zeros=zeros,
        blur=blur,
        warnings=_warnings(descent),
    )


def _outside_class(labels: Array) -> int:
    """The class that covers most of the box's faces, or failing that most of the box."""
    faces = np.concatenate([labels.take([0, -1], axis).ravel() for axis in range(labels.ndim)])
    counts = np.bincount(to_host(faces if faces.min() != OUTSIDE else labels.ravel()), minlength=OUTSIDE)
    return int(counts[:OUTSIDE].argmax())


def _warnings(descent: Descent) -> tuple[str, ...]:
    """A counted class is in doubt if it has no peak, or lies between two others and is all boundary."""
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


def _fractions(descent: Descent) -> Array:
    image, densities, binned = descent.image, descent.densities, descent.image.binned
    if (local := descent.local_levels()) is not None:
        return local.fractions(descent.labels, densities.depths)
    if descent.model.pooling and max(densities.depths) >= LONG_RAMP:
        binned = Binned.of(pooled(binned.values, image.raw_noise, image.mask))
    mixed = 1 - sum(values_at(core, image.sample).mean() for core in densities.cores)
    return tissue_fractions(densities.mixture, binned, descent.labels, densities.depths, mixed)


def _allow_for_blur(descent: Descent, background: int, fractions: Array) -> float | None:
    """Replace the fractions of blurred objects by their true ones, and return the blur, if any."""
    image, given = descent.image, descent.model.blur
    if given == 0 or (given is None and not descent.is_seeded):
        return None
    from isofront.pet import blurred_channel, sharpen

    channels = to_host(image.raw)
    values = channels[blurred_channel(channels) if len(channels) > 1 else 0]
    # The fits are small, and run on the host.
    labels, mask, seeds = map(
        to_host, (descent.labels, image.mask, descent.seeds if descent.is_seeded else None)
    )
    sharp = sharpen(values, labels, background, image.spacing, mask, seeds, given)
    if sharp is None:
        return None
    sharp.apply(sharpened := to_host(fractions))
    fractions[...] = to_device_of(fractions, sharpened)
    return sharp.fwhm
