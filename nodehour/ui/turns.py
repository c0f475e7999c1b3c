"""Reruns take turns. Python gives them one core between them, so running side by side only makes each one later."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Semaphore

_LONGEST_WAIT_S = 0.5  # so that one tab's download or large upload holds up nobody else for long
_turn = Semaphore()  # unlike a lock, it wakes its waiters in order


@contextmanager
def taking_a_turn() -> Iterator[None]:
    has_turn = _turn.acquire(timeout=_LONGEST_WAIT_S)
    try:
        yield
    finally:
        if has_turn:
            _turn.release()


@contextmanager
def spare_turn() -> Iterator[bool]:
    """For work that can be dropped. It waits for nobody, so no rerun queues behind more than one."""
    has_turn = _turn.acquire(blocking=False)
    try:
        yield has_turn
    finally:
        if has_turn:
            _turn.release()


def is_taken() -> bool:
    with spare_turn() as is_free:
        return not is_free
