"""Spreading kernels over the cores, or over a GPU's threads where their arrays lie on one.

A plain thread pool, unlike OpenMP, survives a fork and calls from several threads, and does not spin while
it waits.
"""

import math
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from itertools import pairwise, product
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike
from threadpoolctl import ThreadpoolController

from isofront.arrays import Array
from isofront.backend.device import is_cupy, to_host

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_VOXELS_WORTH_A_THREAD = 40_000
_SLAB_VOXELS = 1 << 18
_TILE_SIDE = 500  # No power of two, so that a tile's columns keep out of each other's cache lines.
# A tally's threads add to copies of a small table: one each on the CPU, and a share of one on a GPU.
_MOST_COPIES, _MOST_COUNTS = 128, 1 << 22
# Numba's own default, found without the wait for its import.
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_limit = max(int(os.environ.get("NUMBA_NUM_THREADS") or _CORES), 1)


def limit_threads(count: int) -> int:
    """Use at most this many threads, and return the earlier limit. The default is `NUMBA_NUM_THREADS`."""
    global _limit
    earlier, _limit = _limit, max(count, 1)
    return earlier


def thread_limit() -> int:
    return _limit


def run_in_blocks(kernel: Callable[..., object], count: int, *args: Any, voxels_each: int = 1) -> None:
    """Call `kernel(first, stop, *args)` on ranges that together cover `range(count)`.

    The ranges depend on the thread count, so an item's result must not depend on its range: make the items
    rows or planes, and have a sum write one partial result for each item. For a GPU, the kernel
    asks `own_range` for its items.
    """
    if "cupy" in sys.modules and any(map(is_cupy, args)):
        from isofront.backend.cuda import launcher

        launcher(kernel, count, *args)()
        return
    blocks = min(_limit, count, count * voxels_each // _VOXELS_WORTH_A_THREAD)
    if blocks <= 1:
        kernel(0, count, *args)
    else:
        ends = [count * block // blocks for block in range(blocks + 1)]
        map_on_threads(lambda block: kernel(*block, *args), pairwise(ends))


def tally(kernel: Callable[..., object], shape: tuple[int, ...], field: Array, *args: Any) -> Array:
    """On the host, the uint32 counts that `kernel(first, stop, flat field, *args, counts)` adds up."""
    size, flat = math.prod(shape), field.ravel()
    copies = min(_MOST_COUNTS // size + 1, _MOST_COPIES if is_cupy(field) else _limit)
    counts = np.zeros((copies, size), np.uint32, like=field)

    def count_shares(first: int, stop: int) -> None:
        kernel(flat.size * first // copies, flat.size * stop // copies, flat, *args, counts[first:])

    if is_cupy(field):
        run_in_blocks(kernel, flat.size, flat, *args, counts)
    else:
        run_in_blocks(count_shares, copies, voxels_each=flat.size // copies // 4)
    total: Array = to_host(counts.sum(axis=0, dtype=np.uint32) if copies > 1 else counts)
    return total.reshape(shape)


def in_slabs(work: Callable[..., object], *arrays: Any) -> None:
    """Call `work` on like slabs of the arrays, on all cores, cut across the first one's slowest axis.

    For voxelwise NumPy: temporaries then stay small enough for the cache.
    """
    if arrays[0].size <= _SLAB_VOXELS or is_cupy(arrays[0]):
        work(*arrays)
        return
    slowest = int(np.argmax(np.abs(arrays[0].strides)))
    arrays = tuple(array.swapaxes(0, slowest) for array in arrays)
    length = len(arrays[0])
    plane = arrays[0].size // length
    depth = max(_SLAB_VOXELS // plane, 1)

    def slabs(first: int, stop: int) -> None:
        for at in range(first * depth, stop * depth, depth):
            work(*(array[at : at + depth] for array in arrays))

    run_in_blocks(slabs, -(-length // depth), voxels_each=depth * plane // 4)


def voxelwise(formula: Callable[[Array], Array], field: Array) -> Array:
    """`formula(field)`, of the field's own type, with no temporary of its size."""
    out = np.empty(field.shape, field.dtype, like=field)
    in_slabs(lambda out, field: np.copyto(out, formula(field)), out.ravel(), field.ravel())
    return out


def copy_into(out: Array, field: Array) -> Array:
    """Fill `out` on all cores, and return it. Fresh memory costs more to touch than to fill."""
    if is_cupy(out) or out.size <= _SLAB_VOXELS or not is_turned(out, field):
        in_slabs(partial(np.copyto, casting="unsafe"), out, field)
        return out
    # Turning an array tile by tile, through a compact copy, is up to fifteen times as quick.
    ends = {_fastest_axis(out), _fastest_axis(field)}
    depth = max(_SLAB_VOXELS // math.prod(min(out.shape[axis], _TILE_SIDE) for axis in ends), 1)
    steps = [_TILE_SIDE if axis in ends else depth for axis in range(out.ndim)]
    cuts = (
        [slice(at, at + step) for at in range(0, size, step)]
        for size, step in zip(out.shape, steps, strict=True)
    )
    map_on_threads(lambda tile: np.copyto(out[tile], field[tile].copy("K"), "unsafe"), product(*cuts))
    return out


def is_turned(one: Array, other: Array) -> bool:
    """Whether two arrays of one shape run through memory along different axes."""
    return _fastest_axis(one) != _fastest_axis(other)


def _fastest_axis(array: Array) -> int:
    return min(range(array.ndim), key=lambda axis: (array.shape[axis] == 1, abs(array.strides[axis])))


def copied(field: Array, dtype: DTypeLike | None = None) -> Array:
    """In C order."""
    return copy_into(np.empty(field.shape, dtype or field.dtype, like=field), field)


def map_on_threads(
    work: Callable[[Item], Answer], items: Iterable[Item], reading: Array | None = None
) -> list[Answer]:
    """Like `map`, for independent jobs that spend their time in kernels or NumPy.

    The caller takes jobs too, and waits only for those that are running, so a job may spread its own work.
    After an error no further job starts, and none is left running. Jobs `reading` a field on a GPU stay on
    this thread, which holds the choice of GPU and stream.
    """
    answers: dict[int, Answer] = {}
    waiting = deque(enumerate(items))
    jobs = [(work, waiting, answers)]  # Emptied at the end, so that a queued helper holds no array.
    count = 0 if is_cupy(reading) else min(_limit, len(waiting)) - 1
    helpers = [_pool(_limit - 1).submit(lambda: _take_jobs(*jobs[0])) for _ in range(count)]
    try:
        _take_jobs(work, waiting, answers)
        _errors_of(helpers)
    finally:  # Again, in case the wait was interrupted.
        errors = _errors_of(helpers)
        jobs.clear()
    if errors:
        raise errors[0]
    return [answers[index] for index in range(len(answers))]


def side_by_side(*jobs: Callable[[], Answer]) -> list[Answer]:
    """`map_on_threads` for jobs of different kinds. Put the slowest first."""
    return map_on_threads(lambda job: job(), jobs)


def _take_jobs(
    work: Callable[[Item], Answer], waiting: deque[tuple[int, Item]], answers: dict[int, Answer]
) -> None:
    try:
        while job := _next_of(waiting):
            answers[job[0]] = work(job[1])
    finally:
        waiting.clear()


def _errors_of(helpers: list[Future[None]]) -> list[BaseException]:
    """Wait for those that have started, and call off the rest."""
    started = [helper for helper in helpers if not helper.cancel()]
    return [error for helper in started if (error := helper.exception()) is not None]


def _next_of(waiting: deque[Item]) -> Item | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep matrix products on one thread. Ours are small, and BLAS rounds differently on more."""
    with _blas("scipy.linalg" in sys.modules).limit(limits=1, user_api="blas"):
        yield


@cache
def _blas(_: bool) -> ThreadpoolController:
    """It finds only what is loaded, and SciPy brings a BLAS of its own."""
    return ThreadpoolController()


@cache
def _pool(size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, "isofront")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
