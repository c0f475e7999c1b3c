"""The longest turn is set far above or at nothing, so that no result rests on the speed of the machine."""

from threading import Event, Thread

import pytest

from nodehour.ui.kit import rerun_queue
from nodehour.ui.kit.rerun_queue import is_busy, queued, queued_if_idle

PATIENCE_S = 30


class Rerun(Thread):
    """Joins the line, and holds its turn until it is let go."""

    def __init__(self):
        super().__init__(daemon=True)
        self.began, self.let_go = Event(), Event()
        ahead = rerun_queue._last
        self.start()
        while rerun_queue._last is ahead:
            self.began.wait(0.001)

    def run(self):
        with queued():
            self.began.set()
            self.let_go.wait()

    def finish(self):
        self.let_go.set()
        self.join(PATIENCE_S)


@pytest.fixture(autouse=True)
def empty_line(monkeypatch):
    monkeypatch.setattr(rerun_queue, "_last", None)
    monkeypatch.setattr(rerun_queue, "_LONGEST_HOLD_S", 10 * PATIENCE_S)


def test_reruns_go_one_at_a_time_in_the_order_that_they_came():
    line = [Rerun() for _ in range(5)]
    for place, rerun in enumerate(line):
        assert rerun.began.wait(PATIENCE_S)
        assert not any(later.began.is_set() for later in line[place + 1 :])
        assert is_busy()
        rerun.finish()
    assert not is_busy()


def test_an_overlong_turn_lets_only_the_next_one_start(monkeypatch):
    with monkeypatch.context() as briefly:
        briefly.setattr(rerun_queue, "_LONGEST_HOLD_S", 0)
        overlong = Rerun()
        assert overlong.began.wait(PATIENCE_S)
    second, third = Rerun(), Rerun()
    assert second.began.wait(PATIENCE_S)
    overlong.finish()
    assert not third.began.wait(0.6)
    second.finish()
    assert third.began.wait(PATIENCE_S)
    third.finish()


def test_a_rerun_that_fails_gives_up_its_turn():
    with pytest.raises(ZeroDivisionError), queued():
        raise ZeroDivisionError
    assert not is_busy()


def test_a_spare_turn_is_given_only_when_nobody_has_one_and_holds_the_next_rerun_back():
    with queued():
        with queued_if_idle() as is_free:
            assert not is_free
        assert is_busy()
    with queued_if_idle() as is_free:
        assert is_free
        rerun = Rerun()
        assert not rerun.began.is_set()
    assert rerun.began.wait(PATIENCE_S)
    rerun.finish()
