"""The races that a purgatory has to survive. Lessons, checks and tests all run these."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from purgatory_lab.purgatory import DelayedOperation, DelayedOperationPurgatory
from purgatory_lab.purgatory.reaper import Reaper
from purgatory_lab.races.primitives import RaceClock, now_ms, sleep
from purgatory_lab.races.schedule import Race, Scenario
from purgatory_lab.races.scheduler import step
from purgatory_lab.timers import HeapTimer, ManualClock

Purgatory = type[DelayedOperationPurgatory]


if TYPE_CHECKING:
    _AnOperation = DelayedOperation
else:
    _AnOperation = object


class Probing(_AnOperation):
    """Mixed into any DelayedOperation: it waits for `ready`, and notes what is done to it."""

    def __init__(self, timeout_ms: float = 500, name: str = "the request") -> None:
        super().__init__(timeout_ms)
        self.flag_lock = threading.Lock()  # type: ignore[misc]  # made now, so a race controls it
        self.name = name
        self.ready = False
        self.tries = 0
        self.calls: list[str] = []
        self.answered_ms: float | None = None
        self.after_failed_try: Callable[[], object] = lambda: None

    def try_complete(self) -> bool:
        self.tries += 1
        if self.ready:
            return self.force_complete()
        self.after_failed_try()
        return False

    def on_complete(self) -> None:
        self.calls.append("on_complete")
        self.answered_ms = now_ms()

    def on_expiration(self) -> None:
        self.calls.append("on_expiration")

    @property
    def answers(self) -> int:
        return self.calls.count("on_complete")

    def __repr__(self) -> str:
        return self.name


class Probe(Probing, DelayedOperation):
    """The same, on the library's operation."""


def probe(base: type[DelayedOperation] = DelayedOperation, *args: Any, **kwargs: Any) -> Probe:
    """A Probe whose `force_complete` and `run` are those of `base`."""
    kind: type[Probe] = type("Probe", (Probing, base), {})
    return kind(*args, **kwargs)


def thread(*actions: tuple[str, Callable[[], object]]) -> Callable[[], None]:
    """A thread that does these things in turn, each under its own name."""

    def body() -> None:
        for text, action in actions:
            step(text)
            action()

    return body


def event_against_timeout(operation_class: type[DelayedOperation]) -> Scenario:
    """The awaited event happens at the very moment of the deadline."""

    def scenario() -> Race:
        operation = probe(operation_class)
        operation.ready = True
        won: list[bool] = []

        def verdict() -> str | None:
            if operation.answers != 1:
                return f"The request was answered {operation.answers} times."
            winners = sum(map(bool, won)) + operation.calls.count("on_expiration")
            if any(won) and "on_expiration" in operation.calls:
                return "The event won and answered it, yet on_expiration ran too."
            if winners != 1:
                return f"It was answered once, yet {winners} threads act as if they had won."
            return None

        handler = thread(
            ("the data arrives, so try_complete", lambda: won.append(operation.try_complete()))
        )
        reaper = thread(("the deadline passes", operation.run))

        def shared() -> dict[str, object]:
            flag = {"completed_flag": operation.completed_flag, "flag_lock": operation.flag_lock}
            return flag | {"answers sent": operation.answers}

        return Race({"handler": handler, "reaper": reaper}, verdict, shared)

    return scenario


def park_against_event(
    purgatory_class: Purgatory,
    operation_class: type[DelayedOperation] = DelayedOperation,
    *,
    expiry: bool = False,
) -> Scenario:
    """One handler parks a fetch while another appends its data. With `expiry`, the fetch's
    deadline passes meanwhile, and a third thread reaps and purges."""

    def scenario() -> Race:
        clock = ManualClock()
        purgatory = purgatory_class("Fetch", clock=clock, timer=HeapTimer, purge_interval=0)
        purgatory.raise_errors = True
        operation = probe(operation_class)
        won: list[int] = []

        def append() -> None:
            operation.ready = True

        def reap() -> None:
            clock.advance(500)
            purgatory.advance_clock()

        def verdict() -> str | None:
            if operation.answers == 0:
                return (
                    "Lost wake-up: the data is there, but nothing will look again, so the fetch "
                    "will be answered by its timeout at 500 ms."
                )
            if operation.answers > 1:
                return f"The fetch was answered {operation.answers} times."
            if purgatory.num_delayed:
                return "The fetch was answered, but it is still in the timer."
            winners = sum(won) + operation.calls.count("on_expiration")
            if winners != 1:
                return f"{winners} calls report completing it. Only the one that did may say so."
            return None

        def park() -> None:
            won.append(bool(purgatory.try_complete_else_watch(operation, ["orders-0"])))

        threads = {
            "fetch handler": thread(("a fetch arrives", park)),
            "produce handler": thread(
                ("appends the data", append),
                ("checks the key", lambda: won.append(purgatory.check_and_complete("orders-0"))),
            ),
        }
        if expiry:
            threads["reaper"] = thread(("500 ms pass", reap))
        return Race(threads, verdict, lambda: _parked(purgatory, operation))

    return scenario


def _parked(purgatory: DelayedOperationPurgatory, operation: Probe) -> dict[str, object]:
    return {
        "its condition holds": operation.ready,
        "watchers.lists": purgatory.watchers.lists,
        "timeouts in the timer": len(purgatory.timer.wheel),
        "answers sent": operation.answers,
        "operation.lock": operation.lock,
        "watchers.lock": purgatory.watchers.lock,
    }


def two_events(purgatory_class: Purgatory) -> Scenario:
    """Two handlers check one parked request. Only the second brings what it waits for."""

    def scenario() -> Race:
        purgatory = purgatory_class("Produce", clock=ManualClock(), timer=HeapTimer)
        purgatory.raise_errors = True
        operation = Probe(30_000)
        purgatory.try_complete_else_watch(operation, ["orders-0"])
        operation.after_failed_try = lambda: step("try_complete has found it not ready")

        def check() -> None:
            purgatory.check_and_complete("orders-0")

        def acknowledge() -> None:
            operation.ready = True

        def verdict() -> str | None:
            if operation.answers:
                return None
            return (
                "Lost wake-up: both followers have the records, but the produce will be "
                "answered by its timeout at 30,000 ms."
            )

        first = thread(("follower 1 has the records", check))
        second = thread(("follower 2 has them too", acknowledge), ("checks the key", check))
        return Race(
            {"first handler": first, "second handler": second},
            verdict,
            lambda: _parked(purgatory, operation),
        )

    return scenario


def park_against_sleep(
    reaper_class: type[Reaper], purgatory_class: Purgatory = DelayedOperationPurgatory
) -> Scenario:
    """A request with a 20 ms timeout is parked just as the idle reaper goes to sleep."""

    def scenario() -> Race:
        purgatory = purgatory_class("Fetch", clock=RaceClock(), timer=HeapTimer)
        reaper = reaper_class(purgatory.clock, purgatory.timer, purgatory.advance_clock)
        operation = Probe(20)

        def park() -> None:
            purgatory.try_complete_else_watch(operation, ["orders-0"])
            step("will stop the reaper at 250 ms")
            sleep(0.25)
            reaper.stop()

        def verdict() -> str | None:
            if operation.answered_ms is None:
                return "The fetch had a 20 ms timeout, and after 250 ms it had not expired."
            if operation.answered_ms > 21:
                return (
                    "Lost wake-up: the fetch had a 20 ms timeout, but the reaper slept through "
                    f"it and expired it at {operation.answered_ms:g} ms."
                )
            return None

        handler = thread(("parks a fetch for 20 ms, and notifies", park))

        def shared() -> dict[str, object]:
            return {
                "the time (ms)": now_ms(),
                "timeouts in the timer": len(purgatory.timer.wheel),
                "the fetch expired at (ms)": operation.answered_ms,
                "timer.wakeup": purgatory.timer.wakeup,
            }

        return Race({"reaper": thread(("starts", reaper.run)), "handler": handler}, verdict, shared)

    return scenario
