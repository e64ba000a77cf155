"""Chapter 6."""

import itertools
from dataclasses import dataclass, field

from purgatory_lab.broker.parts import Parts
from purgatory_lab.course.chapters.delayed_operation import answer_with, broken_socket
from purgatory_lab.course.chapters.watcher_keys import KEY, park_all, survive_errors
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.purgatory import DelayedOperationPurgatory
from purgatory_lab.purgatory.reaper import MAX_SLEEP_MS
from purgatory_lab.races import Race
from purgatory_lab.races.primitives import RaceClock, now_ms, sleep
from purgatory_lab.races.scenarios import Probe, park_against_sleep, thread
from purgatory_lab.timers import HeapTimer


def check_advance_clock(judge: Judge) -> None:
    judge.scenario("Three operations time out at 30, 10 and 500 ms. It is 30 ms.")
    purgatory, clock = judge.purgatory(interval=1)
    expired: list[float] = []
    operations = [Probe(timeout_ms) for timeout_ms in (30, 10, 500)]
    for operation in operations:
        answer_with(operation, lambda at=operation.timeout_ms: expired.append(at))  # type: ignore[misc]
        purgatory.try_complete_else_watch(operation, [KEY])
    clock.advance(30)
    purgatory.advance_clock()
    judge.expect("these to be answered:", expired, [10, 30], "All that are due, earliest first.")
    ask = "Which method is the whole of the timeout path?"
    judge.expect("the callbacks", operations[0].calls, ["on_complete", "on_expiration"], ask)
    ask = "Two have finished, and the purge interval is 1. Does the purge come after them?"
    judge.expect("watcher entries left:", purgatory.watched, 1, ask)

    judge.scenario("Events have completed two operations, and no timeout is due.")
    for operation in park_all(purgatory, "ab"):
        operation.force_complete()
    purgatory.advance_clock()
    ask = "A purge can be due when no timeout is."
    judge.expect("watcher entries left:", purgatory.watched, 1, ask)

    judge.scenario("a and b are both due, and a's on_complete raises.")
    purgatory, clock = judge.purgatory()
    a, b = park_all(purgatory, "ab")
    answer_with(a, broken_socket)
    logged = survive_errors(purgatory)
    clock.advance(500)
    purgatory.advance_clock()
    judge.expect("answers to b:", b.answers, 1, "b has left the timer. Who else will answer it?")
    judge.expect("errors reported:", len(logged), 1, "An error that nobody sees cannot be mended.")


@dataclass
class ReaperAndHandler:
    """A reaper beside a handler that parks one operation, waits, and stops it."""

    parts: Parts
    operation: Probe | None
    parks_at_ms: int = 0
    stops_at_ms: int = 900
    give_up_after: int = 100
    looks_ms: list[float] = field(default_factory=list)
    returned_ms: float = -1

    def __post_init__(self) -> None:
        self.purgatory = DelayedOperationPurgatory("Fetch", clock=RaceClock(), timer=HeapTimer)
        self.reaper = self.parts.purgatory.reaper_class(
            self.purgatory.clock, self.purgatory.timer, self._advance_clock
        )
        self.threads = {"handler": self._handle, "reaper": self._reap}

    def _advance_clock(self) -> None:
        self.looks_ms.append(now_ms())
        self.reaper.stopping |= len(self.looks_ms) >= self.give_up_after
        self.purgatory.advance_clock()

    def _reap(self) -> None:
        self.reaper.run()
        self.returned_ms = now_ms()

    def _handle(self) -> None:
        if self.operation:
            sleep(self.parks_at_ms / 1000)
            self.purgatory.try_complete_else_watch(self.operation, [KEY])
        sleep((self.stops_at_ms - now_ms()) / 1000)
        self.reaper.stop()


def check_reaper_loop(judge: Judge) -> None:
    for timeout_ms, parks_at_ms in ((500, 0), (20, 250), (1, 30), (None, 0)):
        parking = f"At {parks_at_ms} ms a fetch parks for {timeout_ms} ms."
        judge.scenario(f"{parking if timeout_ms else 'Nothing is parked.'} Stop comes at 900 ms.")
        operation = Probe(timeout_ms) if timeout_ms else None
        shift = ReaperAndHandler(judge.parts(), operation, parks_at_ms)
        judge.play(shift.threads)
        looks = len(shift.looks_ms)
        ask = "How long does each sleep last? wait takes seconds, and the timer says when to wake."
        got = f"{looks} wake-ups by {max(shift.looks_ms, default=0):g} ms"
        judge.require(looks <= 12, "a handful of wake-ups", got, ask)
        if operation:
            at_ms, due_ms = operation.answered_ms, parks_at_ms + operation.timeout_ms
            judge.require(
                at_ms is not None and at_ms < due_ms + 1,
                f"an answer at {due_ms} ms, by its timeout",
                "no answer by 900 ms" if at_ms is None else f"an answer at {at_ms:g} ms",
                "Do you sleep until next_wake_ms, in seconds, on something that a notify can end?",
            )
        gap_ms = max(b - a for a, b in itertools.pairwise([0, *shift.looks_ms, 900]))
        ask = "A purge can fall due while no timer does."
        expected = f"no sleep over {MAX_SLEEP_MS} ms"
        judge.require(gap_ms <= MAX_SLEEP_MS, expected, f"one of {gap_ms:g} ms", ask)
        judge.require(
            900 <= shift.returned_ms <= 900 + MAX_SLEEP_MS,
            "run to return once it is stopped, at 900 ms",
            f"it returned at {shift.returned_ms:g} ms",
            "What ends the loop?",
        )

    judge.scenario("A callback takes from 10 to 110 ms. At 50 ms a fetch parks for 20 ms.")
    slow, fetch = Probe(10), Probe(20)
    answer_with(slow, lambda: sleep(0.1))
    shift = ReaperAndHandler(judge.parts(), slow)
    parked_ms: list[float] = []

    def park() -> None:
        sleep(0.05)
        shift.purgatory.try_complete_else_watch(fetch, ["orders-1"])
        parked_ms.append(now_ms())

    judge.play({**shift.threads, "second handler": park})
    ask = "Its handler waited for the timer's lock. Do you hold wakeup around advance_clock?"
    judge.expect("it to be parked at (ms)", parked_ms[0], 50, ask)
    ask = "Its deadline had passed when the callback ended. Why sleep?"
    judge.expect("its answer at (ms)", fetch.answered_ms, 110, ask)

    judge.race(
        "A fetch is parked just as the reaper goes to sleep.",
        park_against_sleep(judge.parts().purgatory.reaper_class),
        "Can a deadline be added between your reading of next_wake_ms and your wait?",
    )


def check_gauges(judge: Judge) -> None:
    purgatory, _ = judge.purgatory()

    def read(watched: int, num_delayed: int, ask: str) -> None:
        judge.expect("watched to be", purgatory.watched, watched, ask)
        judge.expect("num_delayed to be", purgatory.num_delayed, num_delayed, ask)

    judge.scenario("The purgatory is empty.")
    read(0, 0, "Both are properties that return a number.")
    judge.scenario("Two operations each watch the same three keys.")
    a, _ = park_all(purgatory, "ab", KEY, "orders-1", "orders-2")
    read(6, 2, "`watched` counts an operation on each of its keys, and `num_delayed` only once.")
    judge.scenario("Of two operations on three keys, one is completed through one key.")
    a.ready = True
    purgatory.check_and_complete(KEY)
    read(5, 1, "Its other two entries are dead, but they are still there.")

    def scenario() -> Race:
        purgatory, _ = judge.purgatory()
        park_all(purgatory, "a")
        reader = thread(("reads both", lambda: (purgatory.watched, purgatory.num_delayed)))
        handler = thread(("parks on a new key", lambda: park_all(purgatory, "b", "orders-1")))
        return Race({"metrics thread": reader, "handler": handler}, lambda: None)

    judge.race("The gauges are read while a handler parks a fetch.", scenario, "")


def check_purge_rule(judge: Judge) -> None:
    purgatory, _ = judge.purgatory(interval=3)
    operations = park_all(purgatory, "abcdefghijklm", KEY, "orders-1")

    def finish(count: int, entries: int, ask: str) -> None:
        for _ in range(count):
            operations.pop().force_complete()
        purgatory.purge_if_due()
        judge.expect("watcher entries:", purgatory.watched, entries, ask)

    judge.scenario("The interval is 3. Of 13 operations on two keys each, 2 have finished.")
    finish(2, 26, "Sweep when more than the interval have finished. Count operations, not entries.")
    judge.scenario("The interval is 3. Of 13 operations on two keys each, 3 have finished.")
    finish(1, 26, "Sweep when more than the interval have finished. Count operations, not entries.")
    judge.scenario("The interval is 3. Of 13 operations on two keys each, 4 have finished.")
    finish(1, 18, "That is more than the interval. Is every list swept?")
    judge.scenario("The interval is 3. A sweep left 9 operations on two keys, and 3 more finish.")
    finish(3, 18, "Did the sweep lower the estimate?")
    judge.scenario("The interval is 3. A sweep left 9 operations on two keys, and 4 more finish.")
    finish(1, 10, "The 9 that were left still count as watched. What should the estimate be?")

    judge.scenario("The interval is 3, and 10 operations finish between two looks.")
    operations += park_all(purgatory, "abcde", KEY, "orders-1")
    finish(10, 0, "That is more than the interval.")
