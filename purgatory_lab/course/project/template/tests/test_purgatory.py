import random
import threading

import pytest

from purgatory_lab import (
    DelayedOperation,
    DelayedOperationPurgatory,
    HeapTimer,
    ManualClock,
    NumbaWheelTimer,
    WheelTimer,
)

every_timer = pytest.mark.parametrize("timer", [HeapTimer, WheelTimer, NumbaWheelTimer])


class Gate(DelayedOperation):
    def __init__(self, timeout_ms=500):
        super().__init__(timeout_ms)
        self.is_open = False
        self.calls = []
        self.answered = threading.Event()

    def try_complete(self):
        is_open = self.is_open
        return is_open and self.force_complete()

    def on_complete(self):
        self.calls.append("on_complete")
        self.answered.set()

    def on_expiration(self):
        self.calls.append("on_expiration")


@every_timer
def test_a_timer_fires_what_is_due_earliest_first_unless_it_was_cancelled(timer):
    wheel, dice = timer(), random.Random(0)
    deadlines_ms = dice.sample(range(1, 100_000), 500)
    handles = [wheel.add(deadline_ms, deadline_ms) for deadline_ms in deadlines_ms]
    assert all(wheel.cancel(handle) for handle in handles[::2])
    assert not wheel.cancel(handles[0])
    for now_ms in range(1000, 100_001, 1000):
        due = sorted(at_ms for at_ms in deadlines_ms[1::2] if now_ms - 1000 < at_ms <= now_ms)
        assert wheel.advance(now_ms) == due
    assert len(wheel) == 0


@every_timer
def test_an_event_answers_once_and_drops_the_timeout(timer):
    clock, gate = ManualClock(), Gate()
    purgatory = DelayedOperationPurgatory("Gates", clock=clock, timer=timer)
    assert not purgatory.try_complete_else_watch(gate, ["north", "south"])
    assert (purgatory.watched, purgatory.num_delayed) == (2, 1)
    gate.is_open = True
    assert [purgatory.check_and_complete(key) for key in ("east", "north", "south")] == [0, 1, 0]
    assert (purgatory.watched, purgatory.num_delayed) == (0, 0)
    clock.advance(500)
    purgatory.advance_clock()
    assert gate.calls == ["on_complete"]


@every_timer
def test_a_timeout_answers_on_its_millisecond(timer):
    clock, gate = ManualClock(), Gate(500)
    purgatory = DelayedOperationPurgatory("Gates", clock=clock, timer=timer)
    purgatory.try_complete_else_watch(gate, ["north"])
    for step_ms, calls in (499, []), (1, ["on_complete", "on_expiration"]):
        clock.advance(step_ms)
        purgatory.advance_clock()
        assert gate.calls == calls


def test_the_reaper_expires_in_real_time():
    with DelayedOperationPurgatory("Gates", timer=WheelTimer) as purgatory:
        purgatory.try_complete_else_watch(gate := Gate(1), ["north"])
        assert gate.answered.wait(60)
