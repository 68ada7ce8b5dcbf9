"""Arrays of the image's size, made from a segmentation that covers only a box."""

from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from itertools import repeat
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from isofront.arrays import Array, Roi, bounding_box
from isofront.backend.threads import in_slabs
from isofront.inputs.prepare import Prepared
from isofront.io.boxed import Boxed, planes_of
from isofront.measure.objects import Objects
from isofront.measure.volumes import labels_in_box
from isofront.segmentation import Segmentation

Value = TypeVar("Value")


class ByClass(Mapping[int, Value]):
    """A value for each class number, made when it is first asked for."""

    def __init__(self, numbers: tuple[int, ...], make: Callable[[int], Value]) -> None:
        self._numbers, self._make = numbers, make
        self._made: dict[int, Value] = {}

    def __getitem__(self, number: int) -> Value:
        if number not in self._numbers:
            raise KeyError(f"There is no class {number!r}. The classes are {list(self._numbers)}.")
        if number not in self._made:
            self._made[number] = self._make(number)
        return self._made[number]

    def __contains__(self, number: object) -> bool:
        return number in self._numbers

    def __iter__(self) -> Iterator[int]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)

    def __repr__(self) -> str:
        return f"<one for each of the classes {list(self._numbers)}>"


def whole(field: Boxed, prepared: Prepared) -> Array:
    """In the user's shape, and laid out as the image is."""
    return field.whole("F" if np.isfortran(prepared.problem.channels[0]) else "C").reshape(prepared.shape)


def boxed(
    found: Segmentation, prepared: Prepared, part: Array, beyond: float = 0, excluded: float = 0
) -> Boxed:
    return Boxed(prepared.problem.shape, found.box, part, prepared.problem.mask, beyond, excluded)


def boxed_labels(found: Segmentation, prepared: Prepared) -> Boxed:
    return boxed(found, prepared, labels_in_box(found), found.outside)


def boxed_fraction(found: Segmentation, prepared: Prepared, number: int) -> Boxed:
    return boxed(found, prepared, found.fractions[found.class_numbers.index(number)], number == found.outside)


def fill_unclaimed(out: Array, fronts: Array) -> None:
    in_slabs(lambda out, *phis: np.greater_equal(reduce(np.minimum, phis), 0, out=out), out, *fronts)


def boxed_partial(found: Segmentation, prepared: Prepared, unclaimed: Array | None = None) -> Boxed:
    """`unclaimed` may have been filled from the fronts already. It is changed."""
    if unclaimed is None:
        unclaimed, done = np.empty(found.fractions.shape[1:], bool), 0
        for fronts in found.front_slabs():
            fill_unclaimed(unclaimed[done : done + fronts.shape[1]], fronts)
            done += fronts.shape[1]
    if prepared.problem.mask is not None:
        unclaimed &= prepared.problem.mask[found.box]
    return boxed(found, prepared, unclaimed)


def boxed_uncertainty(found: Segmentation, prepared: Prepared) -> Boxed | None:
    return None if found.uncertainty is None else boxed(found, prepared, found.uncertainty)


def boxed_objects(objects: Objects, prepared: Prepared) -> Boxed:
    ids = objects.ids.astype(np.uint16 if len(objects.classes) < 2**16 else np.uint32, copy=False)
    return Boxed(prepared.problem.shape, objects.box, ids)


def boxed_strokes(seeds: Array | None) -> Boxed | None:
    return None if seeds is None else Boxed(seeds.shape, box := bounding_box(seeds), seeds[box])


def whole_fraction(found: Segmentation, prepared: Prepared, number: int) -> Array:
    return whole(boxed_fraction(found, prepared, number), prepared)


def whole_level_set(found: Segmentation, prepared: Prepared, number: int) -> Array:
    from isofront.levelset.distance import signed_distance

    front = found.fronts[found.class_numbers.index(number)]
    problem = prepared.problem
    far = max(float(np.abs(front).max()), *problem.spacing)
    near = whole(boxed(found, prepared, front, -far if number == found.outside else far, far), prepared)
    return signed_distance(near.reshape(problem.shape), problem.spacing).reshape(prepared.shape)


def whole_bias(found: Segmentation, prepared: Prepared) -> Array | None:
    """Beyond the box it keeps the value at the box's side, so that no step shows."""
    if found.bias is None:
        return None
    image = prepared.image
    margins = [(side.start, size - side.stop) for side, size in zip(found.box, image.shape, strict=True)]
    bias = np.moveaxis(np.pad(found.bias, [(0, 0), *margins], mode="edge"), 0, -1)
    return bias.reshape(*prepared.shape, *image.data.shape[len(image.shape) :])


def bias_planes(bias: Array, box: Roi, shape: tuple[int, ...]) -> Iterator[Array]:
    """One channel of `whole_bias` for a volume, along the last axis. Those beyond the box are one object."""
    *margins, (before, after) = (
        (side.start, size - side.stop) for side, size in zip(box, shape, strict=True)
    )
    for at, part in enumerate(planes_of(bias)):
        copies = 1 + before * (at == 0) + after * (at == bias.shape[-1] - 1)
        yield from repeat(np.pad(part.T, margins[::-1], mode="edge").T, copies)


def without_bias(values: Array, bias: Array, zeros: ArrayLike) -> Array:
    offset = np.asarray(zeros, np.float32)
    corrected: Array = np.subtract(values, offset, dtype=np.float32)
    corrected /= bias
    corrected += offset
    return corrected
