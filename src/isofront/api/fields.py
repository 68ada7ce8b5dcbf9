"""Arrays of the image's size, made from a segmentation that covers only a box."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np

from isofront.api.inputs import Prepared
from isofront.arrays import Array
from isofront.problem import Problem
from isofront.segmentation import Segmentation


class ByClass(Mapping[int, Array]):
    """An array for each class number, made when it is first asked for."""

    def __init__(
        self, found: Segmentation, make: Callable[[Segmentation, Problem, int], Array], prepared: Prepared
    ) -> None:
        self._numbers, self._shape = found.class_numbers, prepared.shape
        self._make = partial(make, found, prepared.problem)
        self._made: dict[int, Array] = {}

    def __getitem__(self, number: int) -> Array:
        if number not in self._numbers:
            raise KeyError(f"There is no class {number!r}. The classes are {list(self._numbers)}.")
        if number not in self._made:
            self._made[number] = self._make(number).reshape(self._shape)
        return self._made[number]

    def __contains__(self, number: object) -> bool:
        return number in self._numbers

    def __iter__(self) -> Iterator[int]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)

    def __repr__(self) -> str:
        return f"<arrays for the classes {list(self._numbers)}>"


def embed(
    found: Segmentation, problem: Problem, part: Array, beyond: float = 0, excluded: float = 0
) -> Array:
    """`part` within the box. Beyond it, `beyond` inside the mask and `excluded` outside."""
    order = "F" if np.isfortran(problem.channels[0]) else "C"
    whole = np.zeros(problem.shape, part.dtype, order)  # type: ignore[call-overload]
    if part.shape != problem.shape:
        if excluded:
            whole.fill(excluded)
        if beyond != excluded:
            np.copyto(whole, part.dtype.type(beyond), where=True if problem.mask is None else problem.mask)
    whole[found.box] = part
    return np.asarray(whole)


def whole_fraction(found: Segmentation, problem: Problem, number: int) -> Array:
    return embed(found, problem, found.fractions[found.class_numbers.index(number)], number == found.outside)


def whole_level_set(found: Segmentation, problem: Problem, number: int) -> Array:
    from isofront.levelset.distance import signed_distance

    front = found.fronts[found.class_numbers.index(number)]
    far = max(float(np.abs(front).max()), *problem.spacing)
    whole = embed(found, problem, front, -far if number == found.outside else far, far)
    return signed_distance(whole, problem.spacing)


def whole_partial(found: Segmentation, problem: Problem) -> Array:
    unclaimed = found.fronts.min(axis=0) >= 0
    if problem.mask is not None:
        unclaimed &= problem.mask[found.box]
    return embed(found, problem, unclaimed)


def whole_bias(found: Segmentation, problem: Problem) -> Array | None:
    """(*shape, channels). Beyond the box it keeps the value at the box's side, so that no step shows."""
    if found.bias is None:
        return None
    margins = [(side.start, size - side.stop) for side, size in zip(found.box, problem.shape, strict=True)]
    return np.moveaxis(np.pad(found.bias, [(0, 0), *margins], mode="edge"), 0, -1)
