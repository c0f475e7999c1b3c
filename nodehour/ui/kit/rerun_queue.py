"""Runs reruns one after another. They share one core, so running side by side would only make each one later."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Lock
from time import monotonic

# After this the next may start, so that one tab's download or large upload holds up nobody else for long. A limit on
# the whole wait would instead set a long line running all at once, just when the server can least afford it.
_LONGEST_HOLD_S = 0.5


class _Place:
    def __init__(self) -> None:
        self._begun, self.ended = Event(), Event()
        self._due = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        self._due = monotonic() + _LONGEST_HOLD_S
        self._begun.set()
        try:
            yield
        finally:
            self.ended.set()

    def wait_until_done(self) -> None:
        self._begun.wait()
        self.ended.wait(self._due - monotonic())


_joining = Lock()
_last: _Place | None = None


@contextmanager
def queued() -> Iterator[None]:
    global _last
    own = _Place()
    with _joining:
        ahead, _last = _last, own
    if ahead:
        ahead.wait_until_done()
    with own.running():
        yield


@contextmanager
def queued_if_idle() -> Iterator[bool]:
    """Whether work that can be dropped may run now. It never waits, so no rerun queues behind more than one."""
    global _last
    own = _Place()
    with _joining:
        if is_free := not is_busy():
            _last = own
    with own.running():
        yield is_free


def is_busy() -> bool:
    return _last is not None and not _last.ended.is_set()
