"""Work that runs on a second thread, one task after another, so that the window stays live."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from qtpy.QtCore import QObject, Signal

Answer = TypeVar("Answer")


class StoppedError(Exception):
    """Unwinds a task that is no longer wanted."""


class Ticket:
    """The link between the window and one task. Once `stopped` is set, nothing more is heard of the task."""

    def __init__(self, post: Callable[[Callable[[], object]], None]) -> None:
        self._post = post
        self.stopped = False

    def check(self) -> None:
        if self.stopped:
            raise StoppedError

    def tell(self, action: Callable[..., object], *values: Any) -> None:
        """From the task's thread, have the window's thread call `action`, unless it stops the task first."""
        self._post(lambda: self.stopped or action(*values))


class Worker(QObject):
    _posted = Signal(object)
    changed = Signal()

    def __init__(self, failed: Callable[[Exception], object]) -> None:
        super().__init__()
        self._failed = failed
        self._thread = ThreadPoolExecutor(1, "isofront-viewer")
        self._unfinished: list[Ticket] = []
        self._posted.connect(self._call)

    @property
    def busy(self) -> bool:
        return bool(self._unfinished)

    def start(self, work: Callable[[Ticket], Answer], done: Callable[[Answer], object]) -> Ticket:
        """Run `work` on the other thread, then `done` with its answer on this one."""
        ticket = Ticket(self._posted.emit)
        self._unfinished.append(ticket)
        self._thread.submit(self._run, ticket, work, done)
        self.changed.emit()
        return ticket

    def stop_all(self) -> None:
        for ticket in self._unfinished:
            ticket.stopped = True

    def _run(
        self, ticket: Ticket, work: Callable[[Ticket], Answer], done: Callable[[Answer], object]
    ) -> None:
        try:
            ticket.check()
            ticket.tell(done, work(ticket))
        except StoppedError:
            pass
        except Exception as error:
            ticket.tell(self._failed, error)
        self._posted.emit(partial(self._forget, ticket))

    def _forget(self, ticket: Ticket) -> None:
        self._unfinished.remove(ticket)
        self.changed.emit()

    def _call(self, action: Callable[[], object]) -> None:
        try:
            action()
        except Exception as error:
            self._failed(error)
