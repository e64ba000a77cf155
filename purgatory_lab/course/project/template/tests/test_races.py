"""The races that a purgatory has to survive.

`at_every_line` stops one thread before each line that it runs in the package or in a callback,
one line to a trial, and lets a second thread in at that point.
"""

import itertools
import sys
import threading
from pathlib import Path

from test_purgatory import Gate

from purgatory_lab import DelayedOperationPurgatory, HeapTimer, ManualClock, aio

WATCHED = (str(Path(aio.__file__).parent), Gate.try_complete.__code__.co_filename)
TURN_S = 0.02  # a second thread that takes longer is waiting for a lock that the first holds


class Trial:
    def __init__(self):
        self.clock, self.gate = ManualClock(), Gate(500)
        self.purgatory = DelayedOperationPurgatory("Gates", clock=self.clock, timer=HeapTimer)

    def park(self):
        self.purgatory.try_complete_else_watch(self.gate, ["north"])

    def check(self):
        self.purgatory.check_and_complete("north")

    def open_and_check(self):
        self.gate.is_open = True
        self.check()

    def complete(self):
        self.gate.force_complete()

    def expire(self):
        self.clock.advance(500)
        self.purgatory.advance_clock()


def interrupt(first, second, line):
    """Run `first`, and `second` before that line of it. False if it has fewer lines."""
    rival, lines = threading.Thread(target=second), itertools.count()

    def trace(frame, event, _):
        if event == "line" and next(lines) == line:
            rival.start()
            rival.join(TURN_S)
        return trace if frame.f_code.co_filename.startswith(WATCHED) else None

    sys.settrace(trace)
    try:
        first()
    finally:
        sys.settrace(None)
    if rival.ident:
        rival.join()
    return bool(rival.ident)


def at_every_line(first, second, *, parked):
    for line in itertools.count():
        trial = Trial()
        if parked:
            trial.park()
        if not interrupt(getattr(trial, first), getattr(trial, second), line):
            assert line > 0
            return
        yield trial


def test_an_event_that_comes_during_the_park_is_not_lost_and_leaves_no_timeout():
    for trial in at_every_line("park", "open_and_check", parked=False):
        assert (trial.gate.calls, trial.purgatory.num_delayed) == (["on_complete"], 0)


def test_a_check_that_tidies_the_list_does_not_lose_an_operation_that_is_parking():
    for first, second in itertools.permutations(["park", "check"]):
        for trial in at_every_line(first, second, parked=False):
            trial.open_and_check()
            assert trial.gate.calls == ["on_complete"]


def test_an_event_that_comes_during_another_threads_try_gets_a_try_of_its_own():
    for trial in at_every_line("check", "open_and_check", parked=True):
        assert trial.gate.calls == ["on_complete"]


def test_of_two_threads_that_complete_an_operation_only_one_answers():
    for trial in at_every_line("complete", "complete", parked=True):
        assert trial.gate.calls == ["on_complete"]


def test_an_event_and_a_timeout_answer_once_between_them():
    for first, second in itertools.permutations(["open_and_check", "expire"]):
        for trial in at_every_line(first, second, parked=True):
            assert trial.gate.calls in (["on_complete"], ["on_complete", "on_expiration"])
