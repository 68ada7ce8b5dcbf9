"""Compiling with Numba: `formula` for inlined arithmetic, `kernel` for the loops that Python calls.

`fastmath` hides NaN, so no kernel may be given one.
"""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.extending import _Intrinsic
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])
Real: TypeAlias = Any  # A scalar of a fixed width, once compiled: float32 unless its maker says otherwise.

_OPTIONS = {"nogil": True, "fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def formula(function: Function) -> Function:
    """Compile a helper into each kernel that calls it. Wrap its constants in `np.float32`."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def spliced(function: Function) -> Function:
    """A `formula` that joins its caller before it is optimised, so that the two share their loads.

    It also compiles sooner where it has one caller and few branches, because it is not compiled twice.
    """
    return cast(Function, numba.njit(inline="always")(function))


def kernel(function: Function) -> Function:
    """Compile a loop on first use, and keep the machine code on disk. It runs without the GIL."""
    # Numba sees edits only to a kernel's own file, so the cache's name covers the formulas' files too.
    digests = "".join(sorted(map(_digest, _source_files(function))))
    function.__qualname__ += "_" + hashlib.sha256(digests.encode()).hexdigest()[:8]
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # Raised where no folder is writable; each process then compiles anew.
        compiled._cache = _QuickCache(function)
    return cast(Function, compiled)


@contextmanager
def on_compile(callback: Callable[[], None]) -> Iterator[None]:
    """Call back once, when something in the block is first compiled rather than read from disk."""
    with event.install_listener("numba:compile", _FirstCompilation(callback)):
        yield


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache first loads the whole compiler, where machine code needs only its runtime."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    def __init__(self, callback: Callable[[], None]) -> None:
        self._pending = [callback]

    def on_start(self, _: object) -> None:
        if self._pending:
            self._pending.pop()()

    def on_end(self, _: object) -> None:
        """Only the start is news."""


def _source_files(function: Callable[..., Any]) -> set[str]:
    files = {__file__, inspect.getfile(function)}
    for name in function.__code__.co_names:
        used: Any = function.__globals__.get(name)
        if hasattr(used, "py_func") or isinstance(used, _Intrinsic):
            files |= _source_files(used.__wrapped__)
    return files


@cache
def _digest(file: str) -> str:
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()
