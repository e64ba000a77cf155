"""A purgatory through any parks, events, errors and timeouts."""

import itertools
import logging
import math
from collections.abc import Callable
from typing import Any

from purgatory_lab.course.catalogue.real_time import ReaperAndHandler
from purgatory_lab.course.checker.generating import Case
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.purgatory import DelayedOperationPurgatory
from purgatory_lab.purgatory.reaper import MAX_SLEEP_MS
from purgatory_lab.races.primitives import holder_of, sleep
from purgatory_lab.races.scenarios import Probe, probe
from purgatory_lab.timers import HeapTimer, WheelTimer

_KEYS = ("orders-0", "orders-1", 0, "", ("logs", 2), None)


class AppError(Exception):
    """One of a service's own."""


_ERRORS = (ValueError, AppError, KeyError, TimeoutError, StopIteration, RuntimeError, TypeError)


def survive_errors(purgatory: DelayedOperationPurgatory) -> list[logging.LogRecord]:
    """Make it log callbacks' errors, as a live one does. Returns what is logged from now on."""
    purgatory.raise_errors = False
    records: list[logging.LogRecord] = []
    logging.getLogger("purgatory_lab").filters = [lambda record: bool(records.append(record))]  # type: ignore[func-returns-value]
    return records


class _Life:
    def __init__(self, judge: Judge, case: Case) -> None:
        self.case, interval = case, case.pick(1000, 0, 1, 3, 10)
        timer = case.pick("heap", "wheel")
        self.purgatory, self.clock = judge.purgatory(interval, timer)
        self.logged = survive_errors(self.purgatory)
        self.kind = type(probe(judge.parts().operation))
        self.operations: list[Probe] = []
        self.keys: list[Any] = []
        self.calls: list[str] = []
        if timer == "wheel":
            case.tell("The timeouts are kept in chapter 4's wheel.")
        if interval != 1000:
            case.tell(f"The purge interval is {interval}.")

    def new_operation(self, timeout_ms: float, then: Callable[[], object]) -> Probe:
        operation = self.kind(timeout_ms, f"op{len(self.operations) + 1}")
        if self.operations:
            operation.flag_lock = self.operations[0].flag_lock  # type: ignore[misc]

        def on_complete() -> None:
            self.calls.append(f"{operation}.on_complete")
            then()

        operation.on_complete = on_complete  # type: ignore[method-assign]
        operation.on_expiration = lambda: self.calls.append(f"{operation}.on_expiration")  # type: ignore[method-assign]
        self.operations.append(operation)
        return operation

    def park(self) -> None:
        case = self.case
        keys = case.some(_KEYS, 1)
        timeout_ms = case.pick(500, 10, 20, 1, 0, 7.5, 30_000, 10**9, -1)
        is_ready, (then, remark) = case.one_in(6), self.callback(keys)
        operation = self.new_operation(timeout_ms, then)
        operation.ready = is_ready
        self.keys += [key for key in keys if key not in self.keys]
        if case.one_in(10):
            error = case.pick(*_ERRORS)
            remark += f" Until it is ready, its try_complete raises {error.__name__}."
            operation.after_failed_try = lambda: operation.is_completed or _raise(error)
        arrives = "is ready, and arrives" if is_ready else "arrives"
        case.tell(f"{operation} {arrives} with keys {keys} and {timeout_ms:,} ms.{remark}")
        completed = self.purgatory.try_complete_else_watch(operation, keys)
        case.see("parking to return", completed, "True is for the call that completed it.")

    def callback(self, keys: list[Any]) -> tuple[Callable[[], object], str]:
        match self.case.pick("", "", "", "raise", "complete", "check"):
            case "raise":
                error = self.case.pick(*_ERRORS)
                return lambda: _raise(error), f" Its on_complete raises {error.__name__}."
            case "complete":
                next_one = slice(len(self.operations) + 1, len(self.operations) + 2)
                return (
                    lambda: [each.force_complete() for each in self.operations[next_one]],
                    " Its on_complete completes the next operation.",
                )
            case "check":
                return (
                    lambda: self.purgatory.check_and_complete(keys[0]),
                    f" Its on_complete checks {keys[0]!r}.",
                )
        return lambda: None, ""

    def park_many(self) -> None:
        count, key = self.case.number(2, 70), self.case.pick(*_KEYS)
        first = len(self.operations) + 1
        self.case.tell(f"op{first} to op{first + count - 1} park on {key!r}, for 500 ms.")
        self.keys += [key] * (key not in self.keys)
        for _ in range(count):
            self.purgatory.try_complete_else_watch(self.new_operation(500, int), [key])

    def event(self) -> None:
        case = self.case
        ready = self.operations if case.one_in(4) else case.some(self.operations)
        key = case.pick(*self.keys, "idle")
        for operation in ready:
            operation.ready = True
        who = "All" if len(ready) == len(self.operations) > 2 else ", ".join(map(str, ready))
        case.tell(f"{f'Now ready: {who}. ' * bool(ready)}The key {key!r} is checked.")
        count = self.purgatory.check_and_complete(key)
        self.see_callbacks()
        case.see("the check to return", count, "How many did this call complete?")

    def by_hand(self) -> None:
        if self.operations:
            operation = self.case.pick(*self.operations)
            method = self.case.pick("force_complete", "run", "cancel")
            self.case.tell(f"{operation}.{method}() is called.")
            try:
                result = getattr(operation, method)()
                outcome = f"returns {result}" if method == "force_complete" else "returns"
            except _ERRORS as error:
                outcome = f"raises {type(error).__name__}"
            self.case.see("that it", outcome, "An error in on_complete is for the caller to see.")

    def wait(self) -> None:
        wait_ms = self.case.pick(500, 10, 0, 0.25, 0.75, 7, 9, 489, 10**5, 10**9)
        self.case.tell(f"{wait_ms:,} ms pass, and advance_clock is called.")
        self.clock.advance(wait_ms)
        self.purgatory.advance_clock()

    def see_callbacks(self) -> None:
        ask = "Each operation gets its turn, in order, whatever the others do or raise."
        self.case.see("the callbacks", self.calls.copy(), ask)
        self.calls.clear()

    def look(self) -> None:
        purgatory, see = self.purgatory, self.case.see
        self.see_callbacks()
        reported = {(str(r.args[0]), r.exc_info[0].__name__) for r in self.logged}  # type: ignore[index,union-attr]
        ask = "An operation lets its callback's error through. The purgatory reports any kind."
        see("the errors reported to be", sorted(reported), ask)
        self.logged.clear()
        locks = {f"{each}.lock": each.lock for each in self.operations}
        held = [name for name, lock in locks.items() if holder_of(lock) == "held"]
        see("the locks still held to be", held, "Is each one released, even after an error?")
        sizes = purgatory.watchers.sizes()
        lists = {key: [*map(str, purgatory.watchers.snapshot(key))] for key in sizes}
        ask = "The dead show in a snapshot until a sweep, which takes them all. Any value is a key."
        see("the watcher lists", lists, ask)
        see("watched to be", purgatory.watched, "It counts every entry, dead or alive.")
        ask = "Each waiting operation has one timeout, however long or short."
        see("num_delayed to be", purgatory.num_delayed, ask)
        see("expired to be", purgatory.expired, "It counts the timeouts that have come due.")


def _raise(kind: type[Exception]) -> bool:
    raise kind("the client has gone")


def a_purgatorys_life(judge: Judge, case: Case) -> None:
    life = _Life(judge, case)
    usual = life.park, life.event, life.wait
    for _ in case.steps(8):
        case.pick(*usual, life.park, life.by_hand, life.park_many, *usual)()
        life.look()


def any_parks(case: Case) -> tuple[Any, list[tuple[int, int]], int]:
    """A timer's class, the gap before each park with its timeout, and when all have expired."""
    timer = case.pick(HeapTimer, WheelTimer)
    parks = [(case.number(0, 400), case.number(0, 700)) for _ in case.steps(3)]
    at_ms = 0
    if timer is WheelTimer:
        case.tell("The timeouts are kept in chapter 4's wheel.")
    for gap_ms, timeout_ms in parks:
        case.tell(f"At {(at_ms := at_ms + gap_ms)} ms, a fetch parks for {timeout_ms} ms.")
    case.tell(f"The reaper is stopped at {at_ms + 701:,} ms.")
    return timer, parks, at_ms + 701


def a_reapers_day(judge: Judge, case: Case) -> None:
    """Its threads run in virtual time."""
    timer, parks, stop_ms = any_parks(case)
    operations = [Probe(timeout_ms) for _, timeout_ms in parks]
    both = ReaperAndHandler(judge.parts(), None, 0, stop_ms, give_up_after=200, timer=timer)

    def park() -> None:
        for (gap_ms, _), operation in zip(parks, operations, strict=True):
            sleep(gap_ms / 1000)
            both.purgatory.try_complete_else_watch(operation, ["orders-0"])

    judge.play({**both.threads, "second handler": park})
    answered = [each.answered_ms and math.floor(each.answered_ms) for each in operations]
    case.see("answers at (ms)", answered, "Is the reaper awake at each deadline, and no later?")
    looks_ms = [0, *both.looks_ms, stop_ms]
    longest_ms = max(b - a for a, b in itertools.pairwise(looks_ms))
    ask = "A purge can fall due while no timer does."
    case.see("its longest sleep to be at most (ms)", max(round(longest_ms), MAX_SLEEP_MS), ask)
