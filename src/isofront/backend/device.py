"""Arrays that may lie on a GPU. CuPy is imported only for the device "cuda".

Fields, which have a value for each voxel or block, stay on the device. Samples, histograms and tables are
on the host. NumPy hands a call on a CuPy array to CuPy, and `like=field` makes an array where that field is.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from isofront.arrays import Array
from isofront.errors import InputError
from isofront.problem import Problem


def chosen_device(device: str) -> str:
    """Either "cpu" or "cuda", which is checked to be there. "auto" is the CPU."""
    if device not in ("auto", "cpu", "cuda"):
        raise InputError(f'There is no device {device!r}. Use "auto", "cpu" or "cuda".')
    if device != "cuda":
        return "cpu"
    try:
        import cupy
    except ImportError as error:
        raise InputError(
            'The device "cuda" needs CuPy, which could not be imported. Run pip install ".[gpu]" in '
            'isofront\'s checkout, or use the device "cpu".'
        ) from error
    try:
        cupy.cuda.runtime.getDeviceCount()  # With no GPU it raises, and gives the reason.
    except RuntimeError as error:
        raise InputError(
            f'The device "cuda" needs an NVIDIA GPU, and CuPy finds none that works ({error}). '
            'Check the driver with nvidia-smi, or use the device "cpu".'
        ) from error
    return device


@contextmanager
def explaining_gpu_memory() -> Iterator[None]:
    """CuPy's own error names neither the GPU nor a remedy."""
    try:
        yield
    except MemoryError as error:
        if not type(error).__module__.startswith("cupy"):
            raise
        raise MemoryError(
            "The GPU's memory ran out. Crop or mask the image, run fewer jobs at once, "
            'or use the device "cpu".'
        ) from error


def is_cupy(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("cupy"), "ndarray", ()))


def to_host(value: Any) -> Any:
    """A CuPy array as a NumPy array, and anything else as it is."""
    return value.get() if is_cupy(value) else value


def to_device(array: Array, device: str) -> Array:
    """The array on a device. On a GPU it is in C order."""
    if device != "cuda":
        return cast(Array, to_host(array))
    import cupy

    # It travels in the order in which it is stored, because the GPU is the quicker to transpose.
    stored = np.argsort([-abs(stride) for stride in array.strides]).tolist()
    arrived = cupy.asarray(array.transpose(stored))
    return in_c_order(arrived.transpose(np.argsort(stored).tolist()))


def problem_to_device(problem: Problem) -> Problem:
    """The problem with its arrays on its device."""
    return problem.viewed(lambda array: to_device(array, problem.device), problem.spacing)


def to_device_of(field: Array, values: ArrayLike) -> Array:
    """The host's values, on the field's device."""
    return np.asarray(values, like=field)


def filled(shape: int | tuple[int, ...], value: ArrayLike, dtype: DTypeLike, like: Array) -> Array:
    """`np.full`, which like `np.ones` would hand CuPy an argument that it refuses."""
    array = np.empty(shape, dtype, like=like)
    array.fill(value)
    return array


def in_c_order(field: Array, dtype: DTypeLike | None = None) -> Array:
    """The field itself if it will do, and otherwise a copy."""
    return field.astype(dtype or field.dtype, order="C", copy=False)


def values_at(field: Array, at: Array) -> Array:
    """On the host, a field's values at flat indices."""
    return cast(Array, to_host(field.ravel()[at]))


def channels_at(fields: Array, at: Array) -> Array:
    """On the host, the values of each of a stack of fields at flat indices."""
    return cast(Array, to_host(fields.reshape(len(fields), -1).take(to_device_of(fields, at), axis=1)))


def ndimage_for(field: Array) -> ModuleType:
    return import_module("cupyx.scipy.ndimage" if is_cupy(field) else "scipy.ndimage")
