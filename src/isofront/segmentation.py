"""What a model hands back: a step while it runs, and a segmentation at the end."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np

from isofront.arrays import Array, Roi, overlapping_slabs

_SLAB_VOXELS, _REACHES_A_SLAB = 1 << 21, 6


@dataclass(frozen=True, eq=False)
class MixtureFit:
    """A fitted mixture of T pure and mixed classes over B intensity bins, for K tissues.

    Attributes
    ----------
    edges : Array
        (B + 1,) bin edges in the image's units (of the first channel, bias-corrected).
    observed : Array
        (B,) the image's own distribution, summing to 1.
    densities : Array
        (T, B) masses, each row summing to 1. The first K rows are the pure classes.
    weights : Array
        (T,) the share of each class, summing to 1.
    tissue_fractions : Array
        (T, K) what each class is made of, with tissues in the order of their numbers.
    """

    edges: Array
    observed: Array
    densities: Array
    weights: Array
    tissue_fractions: Array

    @property
    def fitted(self) -> Array:
        """(B,) the weighted sum of the densities."""
        return np.asarray(self.weights @ self.densities)

    @property
    def fit_error(self) -> float:
        """The Euclidean norm of the fitted minus the observed masses."""
        return float(np.linalg.norm(self.fitted - self.observed))


@dataclass(frozen=True, eq=False)
class Step:
    """One round of a running method.

    Attributes
    ----------
    stage : str
        A few words for a progress bar.
    done : float
        A rough, rising estimate of the share of the work that is done, in 0..1.
    box : Roi
        The part of the image that `labels` covers.
    labels : Callable[[], Array]
        Makes the current class numbers within `box`, on the host. Call it before the next step.
    """

    stage: str
    done: float
    box: Roi
    labels: Callable[[], Array]


@dataclass(frozen=True, eq=False)
class LocalFronts:
    """Fronts that depend only on the voxels near by, so that they can be saved without ever being whole.

    Attributes
    ----------
    shape : tuple of int
        (K, *box).
    within : callable
        From a slice of the box's first axis to the fronts in those planes, as if there were no others.
    reach : int
        The number of planes on each side that a plane's fronts depend on.
    """

    shape: tuple[int, ...]
    within: Callable[[slice], Array]
    reach: int

    def slabs(self) -> Iterator[Array]:
        least = max(_SLAB_VOXELS // math.prod(self.shape[2:]), _REACHES_A_SLAB * self.reach)
        for widened, own in overlapping_slabs(self.shape[1], least, self.reach):
            yield self.within(widened)[:, own]

    def __call__(self) -> Array:
        fronts, done = np.empty(self.shape, np.float32), 0
        for slab in self.slabs():
            fronts[:, done : done + slab.shape[1]] = slab
            done += slab.shape[1]
        return fronts


class _OnFirstUse:
    """A dataclass's array that may be given as a function, which is called when the array is first read."""

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __set__(self, owner: object, value: Array | Callable[[], Array]) -> None:
        vars(owner)[self._name] = value

    def __get__(self, owner: object, _: type) -> Array:
        if owner is None:
            raise AttributeError(self._name)  # This tells the dataclass that there is no default.
        if callable(value := vars(owner)[self._name]):
            value = vars(owner)[self._name] = value()
        return cast(Array, value)


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A model's answer for K classes. Arrays cover only `box`; beyond it, the mask holds class `outside`.

    Attributes
    ----------
    class_numbers : tuple[int, ...]
        Rising. Row k of each array belongs to `class_numbers[k]`.
    box : Roi
        The part of the image that was solved.
    outside : int
        The class of the voxels beyond the box. Without meaning where the box holds the whole mask.
    fractions : Array
        (K, *box) float32 in 0..1, summing to 1 inside the mask and 0 outside it.
    fronts : Array
        (K, *box) float32 level sets, negative inside. They are distances in mm only near the front. A
        function may be given instead, to make them on first use.
    converged : bool
        False where a cap on the steps ended the run.
    stop_reason : str
        A sentence.
    history : tuple[float, ...]
        For each round, the share of the solved voxels that changed class.
    mixture : MixtureFit | None
        For the mixture methods.
    uncertainty : Array | None
        (*box) float32 from 0 (sure) to 1 (a toss-up), where the method has posteriors.
    bias : Array | None
        (channels, *box) float32, where a field was found. It multiplies each channel's intensity above its
        entry in `bias_zeros`, so the corrected image is zero + (image − zero)/bias.
    bias_zeros : tuple[float, ...]
        By channel, the value that the bias field leaves unchanged: 0 unless the image has an offset.
    blur : float | None
        The FWHM in mm that the fractions allow for, where it is wider than a voxel.
    warnings : tuple[str, ...]
        Sentences that say what may be wrong and what to try.
    """

    class_numbers: tuple[int, ...]
    box: Roi
    outside: int
    fractions: Array
    fronts: _OnFirstUse = _OnFirstUse()
    converged: bool  # type: ignore[misc]  # mypy takes the line above for a default.
    stop_reason: str  # type: ignore[misc]
    history: tuple[float, ...] = ()
    mixture: MixtureFit | None = None
    uncertainty: Array | None = None
    bias: Array | None = None
    bias_zeros: tuple[float, ...] = ()
    blur: float | None = None
    warnings: tuple[str, ...] = ()

    def front_slabs(self) -> Iterator[Array]:
        """The fronts in slabs along the box's first axis. Those that are not made yet are not kept."""
        given = vars(self)["fronts"]
        return given.slabs() if isinstance(given, LocalFronts) else iter([self.fronts])
