"""Running tasks on Dask distributed, which is the `cluster` extra."""

import logging
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

from isofront.cohort.outcome import Outcome
from isofront.cohort.task import Task, run_task
from isofront.errors import InputError
from isofront.io.limits import free_memory

try:
    import dask
    import distributed
    from dask.system import CPU_COUNT
except ModuleNotFoundError as error:
    raise InputError(
        'A batch needs Dask. From the isofront checkout, install it with: pip install ".[cluster]"'
    ) from error

_LOOPBACK = "127.0.0.1"
_BYTES_FOR_A_WORKER = 2e9
_WORKERS_ON_A_GPU = 2  # They share its memory. One can solve while the other reads or writes.
_CONNECT_SECONDS = 10
_DIED = "Its worker died each time that it was tried, most often for lack of memory. Use fewer --workers."

# A case's memory is not Dask's to spill, and a worker that paused for it would never go on.
_LOCAL_CONFIG = {
    "distributed.worker.memory.target": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.pause": False,
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.allowed-failures": 1,
}


def local_size(cases: int, workers: int | None, threads: int | None, device: str) -> tuple[int, int]:
    """Workers, and threads for each: as many workers as the cores, the memory and the cases allow."""
    fitting = min(CPU_COUNT // (threads or 1), int(free_memory() / _BYTES_FOR_A_WORKER))
    fitting = min(fitting, _WORKERS_ON_A_GPU) if device == "cuda" else fitting
    workers = max(min(workers or fitting, cases), 1)
    return workers, threads or max(CPU_COUNT // workers, 1)


@contextmanager
def local_client(workers: int, memory_gb: float | None) -> Iterator[Any]:
    """Worker processes that listen on loopback only. One that passes its share of the memory is restarted."""
    with (
        dask.config.set(_LOCAL_CONFIG),
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            memory_limit=int(memory_gb * 1e9) if memory_gb else 1 / workers,
            host=_LOOPBACK,
            dashboard_address=f"{_LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            preload=[__name__],
            silence_logs=logging.CRITICAL,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def dask_setup(worker: object) -> None:
    """Dask calls this in each local worker. Ctrl-C is left to the main process, which closes them."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def connect(address: str) -> Any:
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Check the address, such as tcp://HOST:8786."
        ) from error


def run_tasks(client: Any, tasks: Sequence[Task]) -> Iterator[Outcome]:
    """Yield each outcome as it comes.

    Dask moves a dead worker's tasks to another, and gives up on those that were there for several deaths.
    Some of those only waited their turn, so each gets a last try alone.
    """
    suspects: list[Task] = []
    yield from _as_they_finish(client, tasks, suspects)
    for task in suspects:
        guilty: list[Task] = []
        yield from _as_they_finish(client, [task], guilty)
        if guilty:
            yield Outcome(task.name, task.folder, error=_DIED)


def _as_they_finish(client: Any, tasks: Sequence[Task], killed: list[Task]) -> Iterator[Outcome]:
    """The scheduler sees only a few tasks at a time, however long the study."""
    waiting = iter(tasks)
    running: dict[Any, Task] = {}
    finished = distributed.as_completed(loop=client.loop)
    try:
        while True:
            room = 2 * max(sum(client.nthreads().values()), 1) - len(running)
            for task in islice(waiting, max(room, 0)):
                future = client.submit(run_task, task, pure=False)
                running[future] = task
                finished.add(future)
            if not running:
                return
            future = next(finished)
            task = running.pop(future)
            try:
                yield future.result()
            except distributed.KilledWorker:
                killed.append(task)
            except Exception as error:  # Such as a worker that lacks isofront.
                yield Outcome(task.name, task.folder, error=f"{type(error).__name__}: {error}")
    finally:
        if running:
            client.cancel(list(running))
