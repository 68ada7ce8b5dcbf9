"""Compiling for a GPU with `cupyx.jit`, from the same Python source that Numba compiles for the CPU."""

import warnings
from collections.abc import Callable
from functools import cache, partial
from types import FunctionType
from typing import Any

import cupy
import numpy as np
from cupyx import jit

from isofront.arrays import Array
from isofront.backend.compile import Real

_THREADS_A_BLOCK = 256
# Python's numbers get Numba's types, where CuPy would narrow them.
_SENT: dict[type, Callable[[Any], Any]] = {
    bool: np.bool_,
    int: np.int64,
    float: np.float64,
    np.ndarray: cupy.asarray,
}


def own_range(first: int, stop: int) -> tuple[Real, Real]:
    item = np.uint64(first) + np.uint64(jit.grid(1))
    return item, min(item + np.uint64(1), np.uint64(stop))


def count_one(counts: Array, index: Real) -> Real:
    return jit.atomic_add(counts, (jit.grid(1) % len(counts), index), np.uint32(1))


_OWN_FORMS: dict[str, Callable[..., Any]] = {"own_range": own_range, "count_one": count_one}


def launcher(kernel: Callable[..., Any], count: int, *args: Any) -> Callable[[], None]:
    """A call that queues `kernel(0, count, *args)` on `count` threads. NumPy arrays are sent, to be read."""
    return _bound(kernel, count, (0, count, *args))


@cache
def launching(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel that is a series of passes over whole arrays, as plain Python which launches each pass.

    A pass is a formula whose last argument is its number of items.
    """

    def start(formula: Callable[..., Any], *args: Any) -> None:
        _bound(formula, int(args[-1]), args)()

    return _rebound(kernel, lambda formula: partial(start, formula))


def _bound(kernel: Callable[..., Any], threads: int, args: tuple[Any, ...]) -> Callable[[], None]:
    args = tuple(_SENT[type(each)](each) if type(each) in _SENT else each for each in args)
    types = tuple(
        (each.dtype, each.ndim, each._c_contiguous, each._index_32_bits)
        if isinstance(each, cupy.ndarray)
        else each.dtype
        for each in args
    )
    blocks = max(-(-threads // _THREADS_A_BLOCK), 1)
    return partial(_variant(kernel, types, cupy.cuda.get_device_id()), (blocks,), (_THREADS_A_BLOCK,), args)


@cache
def _variant(kernel: Callable[..., Any], *_: object) -> Callable[..., None]:
    """The kernel for one set of types on one GPU.

    `cupyx.jit` compiles it at the first call. Later calls go straight to the machine code, because its own
    look-up takes ten times as long as the launch.
    """
    lazy = translated(kernel, device=False)

    def call(*launch: Any) -> None:
        if lazy._cache:
            ((compiled, _),) = lazy._cache.values()
            compiled(*launch)
        else:  # CuPy reads the source, and warns of each decorator that is not its own.
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                lazy(*launch)

    return call


def translated(function: Callable[..., Any], *, device: bool = True) -> Any:
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # "Experimental", it says.
        return jit.rawkernel(device=device)(_rebound(function, _device_function))


_device_function = cache(translated)


def _rebound(function: Callable[..., Any], bind: Callable[[Any], Any]) -> Callable[..., Any]:
    """The function's own code, with CuPy for NumPy, and with `bind` applied to each formula that it names."""
    source = getattr(function, "py_func", function)
    names = source.__globals__ | {"np": cupy, "abs": cupy.abs}
    for name in source.__code__.co_names:
        if hasattr(names.get(name), "py_func"):
            names[name] = bind(_OWN_FORMS.get(name, names[name]))
    return FunctionType(source.__code__, names)
