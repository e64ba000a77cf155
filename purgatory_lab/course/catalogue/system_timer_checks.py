"""The scenarios for chapter 6's system_timer."""

import math
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from purgatory_lab.course.catalogue.ch03_watcher_keys import KEY
from purgatory_lab.course.catalogue.real_time import ReaperAndHandler
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.purgatory import DelayedOperation, DelayedOperationPurgatory
from purgatory_lab.purgatory.reaper import Reaper
from purgatory_lab.races import Race
from purgatory_lab.races.primitives import Condition, sleep
from purgatory_lab.races.scenarios import Probe, park_against_sleep, thread
from purgatory_lab.timers import HeapTimer, ManualClock, WheelTimer


class _FussyWheel(HeapTimer[DelayedOperation]):
    """It objects to whatever would damage one of the real wheels."""

    def __init__(self, judge: Judge) -> None:
        super().__init__()
        self._judge = judge
        self.is_guarded: Callable[[], bool] = lambda: True

    def _called(self, method: str, *numbers: object) -> None:
        ask = "Another thread could be changing the wheel. Is that the lock inside `wakeup`?"
        self._judge.require(
            self.is_guarded(), f"wakeup's lock held for {method}", "it was not", ask
        )
        for number in numbers:
            what = "a handle that it gave out" if method == "cancel" else "an int"
            ask = "An operation has no handle until its `add` has stored one." * (number is None)
            expected = f"the wheel's {method} to be given {what}"
            self._judge.require(type(number) is int, expected, repr(number), ask)

    def add(self, deadline_ms: int, task: DelayedOperation) -> int:
        self._called("add", deadline_ms)
        return super().add(deadline_ms, task)

    def cancel(self, handle: int) -> bool:
        self._called("cancel", handle)
        return super().cancel(handle)

    def advance(self, now_ms: int) -> list[DelayedOperation]:
        self._called("advance", now_ms)
        return super().advance(now_ms)

    def next_wake_ms(self) -> int | None:
        self._called("next_wake_ms")
        return super().next_wake_ms()

    def __len__(self) -> int:
        self._called("len")
        return super().__len__()


def _purgatory(judge: Judge) -> tuple[DelayedOperationPurgatory, ManualClock]:
    clock, wheel = ManualClock(), _FussyWheel(judge)
    purgatory = judge.parts().purgatory("Fetch", clock=clock, timer=wheel)
    purgatory.raise_errors = True
    wakeup: Any = getattr(purgatory.timer, "wakeup", None)
    judge.require(isinstance(wakeup, Condition), "wakeup to be a Condition", repr(wakeup))
    wheel.is_guarded = wakeup.is_held
    return purgatory, clock


def check_alone(judge: Judge) -> None:
    judge.scenario("A timer is made.")
    purgatory, clock = _purgatory(judge)
    timer = purgatory.timer
    judge.require(hasattr(timer, "wheel"), "self.wheel to be the wheel", "there is no self.wheel")
    judge.expect_attribute(timer, "expired", 0)
    judge.expect("next_wake_ms() to return", timer.next_wake_ms(), None)

    judge.scenario("At 100 ms, a, b and c are added with timeouts of 30, 10 and 500 ms.")
    clock.advance(100)
    a, b, c = (Probe(*given) for given in ((30, "a"), (10, "b"), (500, "c")))
    for operation in (a, b, c):
        timer.add(operation)
    judge.expect("a length of", len(timer), 3)
    ask = "A timeout is a length of time, and the wheel wants a moment. 110 needs no rounding."
    judge.expect("next_wake_ms() to return", timer.next_wake_ms(), 110, ask)

    judge.scenario("a, b and c are due at 130, 110 and 600 ms. take_due is called at 130 and 600.")
    clock.advance(30)
    judge.expect("it to return", timer.take_due(), [b, a], "A deadline of exactly now is due.")
    clock.advance(470)
    judge.expect("it to return", timer.take_due(), [c])
    judge.expect("expired to be", timer.expired, 3, "Count operations, over all calls.")
    judge.expect("callbacks run:", a.calls, [], "The purgatory runs them, with no lock held.")

    judge.scenario("a and b are added. a's cancel() is called twice, and b's after it has fired.")
    purgatory, clock = _purgatory(judge)
    timer, a, b = purgatory.timer, Probe(10, "a"), Probe(10, "b")
    timer.add(a)
    timer.add(b)
    for _ in range(2):
        a.cancel()
        ask = "Does the operation know which timer to ask? And the first handle can be 0."
        judge.expect("a length of", len(timer), 1, ask)
        ask = "Another thread may be between its test of timed_by and its use."
        judge.require(a.timed_by is not None, "timed_by to stay set", "it is None", ask)
    clock.advance(10)
    judge.expect("take_due() to return", timer.take_due(), [b])
    b.cancel()
    judge.expect("expired to be", timer.expired, 1, "A timeout that is dropped has not expired.")

    judge.scenario("An operation with a 10 ms timeout is added at 0 ms, and again at 5 ms.")
    purgatory, clock = _purgatory(judge)
    for _ in range(2):
        purgatory.timer.add(a)
        clock.advance(5)
    ask = "The first timeout is still in the wheel, and nothing has its handle any more."
    judge.expect("take_due() at 10 ms to return", purgatory.timer.take_due(), [], ask)

    judge.scenario("An operation that is in one timer is added to another.")
    _purgatory(judge)[0].timer.add(a)
    judge.expect("the first timer's length:", len(purgatory.timer), 0, "Which timer must drop it?")

    for start_ms, timeout_ms in (0.25, 20), (0.75, 20), (0, 20.25), (0.5, 19.75), (0.25, 20.5):
        due_ms = start_ms + timeout_ms
        judge.scenario(f"At {start_ms} ms, an operation is added for {timeout_ms} ms.")
        purgatory, clock = _purgatory(judge)
        clock.advance(start_ms)
        purgatory.timer.add(operation := Probe(timeout_ms))
        clock.advance(timeout_ms - 0.125)
        ask = "Which way must a deadline be rounded? And the time that you tell the wheel?"
        judge.expect(
            f"take_due() at {due_ms - 0.125} ms to return", purgatory.timer.take_due(), [], ask
        )
        clock.advance(math.ceil(due_ms) - clock.now_ms)
        what = f"take_due() at {math.ceil(due_ms)} ms to return"
        judge.expect(what, purgatory.timer.take_due(), [operation], f"{ask} Round only once.")

    judge.scenario("An operation is added and cancelled while its own lock is held.")
    a.lock = threading.Lock()
    with judge.taken_elsewhere(a.lock, "operation.lock", "The timer needs only its own lock."):
        purgatory.timer.add(a)
        a.cancel()

    judge.scenario("The reaper holds wakeup, and calls next_wake_ms.")
    purgatory, _ = _purgatory(judge)
    with purgatory.timer.wakeup:
        judge.expect("it to return", purgatory.timer.next_wake_ms(), None)


def _park_forty(both: ReaperAndHandler, due_ms: int) -> None:
    for at_ms in range(1, 41):
        sleep(0.001)
        both.purgatory.try_complete_else_watch(Probe(due_ms - at_ms), [KEY])


def check_with_threads(judge: Judge) -> None:
    for first_ms, story in (
        (None, "The reaper is asleep, with nothing to wait for."),
        (150, "The reaper is asleep until a timeout at 150 ms."),
        (10, "A timeout fired at 10 ms, and the reaper has gone back to sleep."),
    ):
        judge.scenario(f"{story} At 50 ms a fetch parks for 20 ms.")
        fetch = Probe(20)
        both = ReaperAndHandler(judge.parts(), fetch, parks_at_ms=50)
        if first_ms:
            both.purgatory.try_complete_else_watch(Probe(first_ms), [KEY])
        judge.play(both.threads)
        ask = "Who wakes the reaper? What did next_wake_ms last tell it?"
        judge.expect("its answer at (ms)", fetch.answered_ms, 70, ask)

    judge.scenario(
        "On chapter 4's wheel, the reaper is asleep until 440 ms. At 390 ms a fetch parks for "
        "400 ms, in a bucket that is due at 400. Then another parks for 30 ms."
    )
    both = ReaperAndHandler(judge.parts(), Probe(150), parks_at_ms=300, timer=WheelTimer)
    fetch = Probe(30)

    def park_two() -> None:
        sleep(0.39)
        for operation in Probe(400), fetch:
            both.purgatory.try_complete_else_watch(operation, [KEY])

    judge.play({**both.threads, "second handler": park_two})
    ask = "The wheel's next wake-up has changed since the reaper asked. What was the reaper told?"
    judge.expect("its answer at (ms)", fetch.answered_ms, 420, ask)

    for due_ms in (30_000, 150):
        judge.scenario(f"The reaper is asleep until 150 ms. Forty fetches park, due at {due_ms:,}.")
        both = ReaperAndHandler(judge.parts(), Probe(150), stops_at_ms=100)
        judge.play({**both.threads, "second handler": partial(_park_forty, both, due_ms)})
        looks, ask = len(both.looks_ms), "It will be up in time for every one of these."
        judge.require(looks <= 5, "the reaper to sleep on", f"it was woken {looks} times", ask)

    def park_against_completion() -> Race:
        purgatory, fetch = _purgatory(judge)[0], Probe()
        threads = {
            "handler": thread(("parks", lambda: purgatory.try_complete_else_watch(fetch, [KEY]))),
            "other handler": thread(("completes it", fetch.force_complete)),
        }
        left = "The fetch was answered, but it is still in the timer."
        return Race(threads, lambda: left if purgatory.num_delayed else None)

    ask = "Can the other thread see `timed_by` before there is a handle?"
    judge.race("A fetch is completed just as its timeout starts.", park_against_completion, ask)
    judge.race(
        "A fetch is parked just as the reaper goes to sleep.",
        park_against_sleep(judge.built(Reaper), judge.parts().purgatory),
        "Are the add, the comparison and the notify under one hold of the lock?",
    )
