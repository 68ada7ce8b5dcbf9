"""Work that runs beside the window, one job after another, so that the window stays live."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from qtpy.QtCore import QObject, Signal

Answer = TypeVar("Answer")


class StoppedError(Exception):
    """Unwinds a job that is no longer wanted."""


class Job:
    def __init__(self, post: Callable[[Callable[[], object]], None]) -> None:
        self._post = post
        self.stopped = False

    def check(self) -> None:
        if self.stopped:
            raise StoppedError

    def tell(self, action: Callable[..., object], *values: Any) -> None:
        """From the job's thread, have the window's thread call `action`, unless it stops the job first."""
        self._post(lambda: self.stopped or action(*values))


class Jobs(QObject):
    _posted = Signal(object)
    changed = Signal()

    def __init__(self, failed: Callable[[Exception], object]) -> None:
        super().__init__()
        self._failed = failed
        self._thread = ThreadPoolExecutor(1, "isofront-viewer")
        self._unfinished: list[Job] = []
        self._posted.connect(self._call)

    @property
    def busy(self) -> bool:
        return bool(self._unfinished)

    def start(self, work: Callable[[Job], Answer], done: Callable[[Answer], object]) -> Job:
        """Run `work` on the other thread, then `done` with its answer on this one."""
        job = Job(self._posted.emit)
        self._unfinished.append(job)
        self._thread.submit(self._run, job, work, done)
        self.changed.emit()
        return job

    def stop_all(self) -> None:
        for job in self._unfinished:
            job.stopped = True

    def _run(self, job: Job, work: Callable[[Job], Answer], done: Callable[[Answer], object]) -> None:
        try:
            job.check()
            job.tell(done, work(job))
        except StoppedError:
            pass
        except Exception as error:
            job.tell(self._failed, error)
        self._posted.emit(partial(self._forget, job))

    def _forget(self, job: Job) -> None:
        self._unfinished.remove(job)
        self.changed.emit()

    def _call(self, action: Callable[[], object]) -> None:
        try:
            action()
        except Exception as error:
            self._failed(error)
