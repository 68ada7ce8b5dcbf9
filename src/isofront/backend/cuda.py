"""Compiling for a GPU with `cupyx.jit`, from the same Python source that Numba compiles for the CPU."""

import warnings
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import cupy
from cupyx import jit

_THREADS_A_BLOCK = 256


def cuda_kernel(function: Callable[..., None]) -> Callable[..., None]:
    """Compile on first use. `kernel(count, *args)` runs `function(count, *args)` on at least `count` threads.

    The function may call any `formula`. Its arguments are CuPy arrays and scalars. Names reach the
    C++ compiler as they are, so none may be one of its keywords, such as `new`.
    """
    compiled = _translated(function, device=False)

    def launch(count: int, *args: Any) -> None:
        with warnings.catch_warnings():
            # CuPy reads the source, and warns of each decorator that is not its own.
            warnings.filterwarnings("ignore", "Decorator .* in JIT", RuntimeWarning)
            compiled((-(-count // _THREADS_A_BLOCK),), (_THREADS_A_BLOCK,), (count, *args))

    return launch


@cache
def _translated(function: Callable[..., Any], *, device: bool) -> Any:
    """The function's own code, with each formula that it names bound to that formula's translation."""
    names = function.__globals__ | {"abs": cupy.abs}  # `cupyx.jit` lacks Python's.
    for name in function.__code__.co_names:
        if helper := getattr(names.get(name), "py_func", None):
            names[name] = _translated(helper, device=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "cupyx.jit.rawkernel is experimental", FutureWarning)
        return jit.rawkernel(device=device)(FunctionType(function.__code__, names))
