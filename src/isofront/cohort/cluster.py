"""Running tasks on Dask distributed, which is the `cluster` extra."""

import logging
import os
import pickle
import signal
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from isofront import __version__
from isofront.cohort.outcome import Outcome
from isofront.cohort.task import Task, run_task
from isofront.errors import InputError
from isofront.io.limits import free_memory

try:
    import dask
    import distributed
    from dask.system import CPU_COUNT
    from distributed.protocol.pickle import dumps
    from distributed.versions import VersionMismatchWarning
except ModuleNotFoundError as error:
    raise InputError(
        'A batch needs Dask. From the isofront checkout, install it with: pip install ".[cluster]"'
    ) from error

_LOOPBACK = "127.0.0.1"
_BYTES_FOR_A_WORKER = 2e9
_WORKERS_ON_A_GPU = 2  # They share its memory. One can solve while the other reads or writes.
_CONNECT_SECONDS = 10
_VERSION = "isofront:__version__"
_MOST_NAMED = 3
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
        # Its table of package versions would bury what `check_cluster` has to say.
        with warnings.catch_warnings(action="ignore", category=VersionMismatchWarning):
            return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Check the address, such as tcp://HOST:8786."
        ) from error


def check_cluster(client: Any, study: Path | None = None) -> None:
    """Refuse a cluster of which any part lacks this version of isofront, or cannot see the study.

    Only functions of the standard library are sent, because a worker dies of one that it cannot unpickle.
    """
    try:
        scheduler = client.run_on_scheduler(resolve_name, _VERSION)
    except (ImportError, AttributeError) as error:
        scheduler = error
    found = {f"the scheduler at {client.scheduler.address}": scheduler}
    for address, version in client.run(resolve_name, _VERSION, on_error="return").items():
        found[f"the worker at {address}"] = version
    faults = [
        f"{place} has {f'isofront {version}' if isinstance(version, str) else 'no isofront'}"
        for place, version in found.items()
        if version != __version__
    ]
    if faults:
        raise InputError(
            f"The cluster cannot run this study: {_some(faults)}. Install isofront {__version__} into the "
            'Python environment of each (pip install ".[cluster]" from its checkout), and restart it.'
        )
    seen = {} if study is None else client.run(os.path.exists, str(study))
    if blind := [f"the worker at {address}" for address, is_seen in seen.items() if not is_seen]:
        raise InputError(
            f"{study} does not exist for {_some(blind)}. Workers read and write the files themselves, so put "
            "the study and its output on a disk that they share, under the same path."
        )


def _some(phrases: Sequence[str]) -> str:
    more = f", and {len(phrases) - _MOST_NAMED} more" * (len(phrases) > _MOST_NAMED)
    return ", ".join(phrases[:_MOST_NAMED]) + more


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


class _Sealed:
    """A task that runs as it is unpickled. So a worker that joins late and lacks isofront fails only that."""

    def __init__(self, task: Task) -> None:
        self._task = task

    def __reduce__(self) -> tuple[Any, ...]:
        return run_task, (self._task,)


def _as_they_finish(client: Any, tasks: Sequence[Task], killed: list[Task]) -> Iterator[Outcome]:
    """The scheduler sees only a few tasks at a time, however long the study."""
    waiting = iter(tasks)
    running: dict[Any, Task] = {}
    finished = distributed.as_completed(loop=client.loop)
    try:
        while True:
            room = 2 * max(sum(client.nthreads().values()), 1) - len(running)
            for task in islice(waiting, max(room, 0)):
                future = client.submit(pickle.loads, dumps(_Sealed(task)), pure=False)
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
            except Exception as error:
                if isinstance(error, ImportError):  # A worker may have joined since the check.
                    check_cluster(client)
                yield Outcome(task.name, task.folder, error=f"{type(error).__name__}: {error}")
    finally:
        if running:
            client.cancel(list(running))
