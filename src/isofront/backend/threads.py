"""Spreading kernels over the cores.

A plain thread pool, unlike OpenMP, survives a fork and calls from several threads, and does not spin while
it waits.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numba
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_VOXELS_WORTH_A_THREAD = 40_000
_SLAB_VOXELS = 1 << 18
_limit: int = numba.config.NUMBA_NUM_THREADS
_this_thread = threading.local()


def limit_threads(count: int) -> int:
    """Use at most this many threads, and return the earlier limit. The default is `NUMBA_NUM_THREADS`."""
    global _limit
    earlier, _limit = _limit, max(count, 1)
    return earlier


def run_in_blocks(kernel: Callable[..., object], count: int, *args: Any, voxels_each: int = 1) -> None:
    """Call `kernel(first, stop, *args)` on ranges that together cover `range(count)`.

    The ranges depend on the thread count, so an item's result must not depend on its range: make the items
    rows or planes, and have a sum write one partial result for each item.
    """
    blocks = min(_available(), count, count * voxels_each // _VOXELS_WORTH_A_THREAD)
    if blocks <= 1:
        kernel(0, count, *args)
        return
    pool, ends = _pool(_limit), [count * block // blocks for block in range(blocks + 1)]
    others = [pool.submit(kernel, first, stop, *args) for first, stop in pairwise(ends[1:])]
    kernel(0, ends[1], *args)
    for other in others:
        other.result()


def in_slabs(work: Callable[..., object], *arrays: Any) -> None:
    """Call `work` on like slabs of the arrays' first axis, on all cores. It writes into one of them.

    For voxelwise NumPy: temporaries then stay small enough for the cache.
    """
    length = len(arrays[0])
    plane = max(arrays[0].size // max(length, 1), 1)
    depth = max(_SLAB_VOXELS // plane, 1)

    def slabs(first: int, stop: int) -> None:
        for at in range(first * depth, stop * depth, depth):
            work(*(array[at : at + depth] for array in arrays))

    run_in_blocks(slabs, -(-length // depth), voxels_each=depth * plane // 4)


def map_on_threads(work: Callable[[Item], Answer], items: Iterable[Item]) -> list[Answer]:
    """Like `map`, for independent jobs that spend their time in kernels or NumPy."""
    return list(_pool(_limit).map(work, items) if _available() > 1 else map(work, items))


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep matrix products on one thread. Ours are small, and BLAS rounds differently on more."""
    with _blas().limit(limits=1, user_api="blas"):
        yield


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  It has a BLAS of its own, which must be loaded to be found.

    return ThreadpoolController()


def _available() -> int:
    # A job that waited for the pool from inside the pool could wait for ever.
    return 1 if getattr(_this_thread, "in_pool", False) else _limit


@cache
def _pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, "isofront", initializer=lambda: setattr(_this_thread, "in_pool", True))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
