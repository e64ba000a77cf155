"""The purgatory under threads, and its reaper. All of it runs in virtual time."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from purgatory_lab import DelayedOperation
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.course.contract.rig import Request, Rig
from purgatory_lab.races import Race
from purgatory_lab.races.primitives import Seat, now_ms, sleep
from purgatory_lab.races.scenarios import thread
from purgatory_lab.races.scheduler import step

Threads = dict[str, Callable[[], object]]


def _race(
    judge: Judge, text: str, set_up: Callable[[Rig], tuple[Threads, list[Request]]], ask: str
) -> None:
    """Afterwards, whatever is ready has been answered once, and the rest can still be found."""

    def scenario() -> Race:
        rig = Rig(judge, interval=0)
        rig.purgatory.raise_errors = True
        threads, requests = set_up(rig)
        return Race(threads, lambda: _problem(rig, requests))

    judge.race(text, scenario, ask, is_long=True)


def _problem(rig: Rig, requests: list[Request]) -> str | None:
    for request in requests:
        if request.answers > 1:
            return f"{request.name} was answered {request.answers} times."
        if request.is_ready and not request.answers:
            return f"Lost wake-up: {request.name} is ready, but only its timeout will answer it."
    waiting = [request for request in requests if not request.answers]
    for what, count in (
        ("The timer's length", rig.timeouts),
        ("num_delayed", rig.purgatory.num_delayed),
    ):
        if count != len(waiting):
            return f"{what} is {count}, but {len(waiting)} are waiting."
    for request in waiting:
        request.is_ready = True
    if rig.purgatory.check_and_complete("a") != len(waiting):
        return f"{waiting[0].name} is parked, yet a later check of its key does not find it."
    if rig.purgatory.watched:
        return f"All are answered and the key is checked, yet watched is {rig.purgatory.watched}."
    return rig.misuse[0] if rig.misuse else None


def _parks(rig: Rig, request: Request) -> Callable[[], None]:
    return thread((f"parks {request.name}", partial(rig.park, request)))


def _checks(rig: Rig, ready: Request | None = None) -> Callable[[], None]:
    check = "checks the key", partial(rig.purgatory.check_and_complete, "a")
    if ready is None:
        return thread(check)
    return thread((f"makes {ready.name} ready", partial(setattr, ready, "is_ready", True)), check)


def _reaps(rig: Rig) -> Callable[[], None]:
    return thread(("500 ms pass", partial(rig.wait, 500)))


def races(judge: Judge) -> None:
    """threads that race."""

    def park_and_event(rig: Rig) -> tuple[Threads, list[Request]]:
        request = rig.request()
        return {"fetch handler": _parks(rig, request), "other": _checks(rig, request)}, [request]

    def park_and_completion(rig: Rig) -> tuple[Threads, list[Request]]:
        rig.base = DelayedOperation
        request = rig.request(lock=threading.RLock())
        completes = thread(("completes A by hand", request.operation.force_complete))
        return {"fetch handler": _parks(rig, request), "other": completes}, [request]

    def two_parks(rig: Rig) -> tuple[Threads, list[Request]]:
        both = [rig.request("A"), rig.request("B")]
        return {f"handler of {each.name}": _parks(rig, each) for each in both}, both

    def park_and_tidy(rig: Rig) -> tuple[Threads, list[Request]]:
        first, second = rig.parked("A"), rig.request("B")
        return {"fetch handler": _parks(rig, second), "other": _checks(rig, first)}, [first, second]

    def park_and_expiry(rig: Rig) -> tuple[Threads, list[Request]]:
        first, second = rig.parked("A"), rig.request("B", 30_000)
        return {"fetch handler": _parks(rig, second), "reaper": _reaps(rig)}, [first, second]

    def two_events(rig: Rig) -> tuple[Threads, list[Request]]:
        request = rig.parked("A")
        request.during["try_complete"] = lambda: step("try_complete has looked")
        return {"first handler": _checks(rig), "second handler": _checks(rig, request)}, [request]

    def event_and_expiry(rig: Rig) -> tuple[Threads, list[Request]]:
        request = rig.parked("A")
        return {"handler": _checks(rig, request), "reaper": _reaps(rig)}, [request]

    def shared_lock(rig: Rig) -> tuple[Threads, list[Request]]:
        lock = threading.RLock()
        first, second = rig.request("A", lock=lock), rig.request("B", lock=lock)
        rig.park(first)
        holder = thread(
            ("takes the lock", lock.acquire),
            ("parks B", partial(rig.park, second)),
            ("releases the lock", lock.release),
        )
        return {"group handler": holder, "other": _checks(rig, first)}, [first, second]

    for text, set_up, ask in (
        (
            "A parks, while its data arrives.",
            park_and_event,
            "Once it is watched, who tries it? If it completes meanwhile, who cancels its timeout?",
        ),
        (
            "A parks, while another thread completes it. Its base class is the library's.",
            park_and_completion,
            "If it completes before its timeout has been started, who cancels that timeout?",
        ),
        ("A and B park on one new key.", two_parks, "What do the two threads share?"),
        (
            "B parks on A's key, while an event there completes A.",
            park_and_tidy,
            "Can a key's list be replaced or removed while another thread adds to it?",
        ),
        ("B parks on A's key, while A expires.", park_and_expiry, "What do the threads share?"),
        (
            "Two handlers check A. Only the second brings what it waits for.",
            two_events,
            "Each event needs a try that starts after it.",
        ),
        (
            "A's data arrives at its deadline.",
            event_and_expiry,
            "Do both paths take their locks in the same order?",
        ),
        (
            "A and B share a lock. A handler holds it and parks B, while another checks A.",
            shared_lock,
            "Do you hold a lock of your own while you wait for an operation's?",
        ),
    ):
        _race(judge, text, set_up, ask)
    for callback in ("try_complete", "on_complete", "on_expiration"):
        _nobody_waits_for(judge, callback)


def _nobody_waits_for(judge: Judge, callback: str) -> None:
    judge.scenario(f"A's {callback} takes 100 ms. After 1 ms, another thread parks B on its key.")
    rig, parked_ms = Rig(judge), list[float]()
    slow = rig.parked("A")
    slow.is_ready, slow.during[callback] = callback == "on_complete", partial(sleep, 0.1)

    def park() -> None:
        sleep(0.001)
        rig.parked("B")
        parked_ms.append(now_ms())

    first = _reaps(rig) if callback == "on_expiration" else _checks(rig)
    judge.play({"first handler": first, "second handler": park})
    ask = "Which lock of yours is held while a request's code runs?"
    judge.expect("B to be parked at (ms)", parked_ms, [1], ask)


class _Live:
    """A handler makes a purgatory with no clock, does `work` with it, and closes it."""

    def __init__(self, judge: Judge, work: Callable[[Rig], object]) -> None:
        self.seat = Seat()
        self.threads: Threads = {"reaper": self.seat, "handler": partial(self._handle, judge, work)}
        self.closing: dict[str, Any] = {}

    def _handle(self, judge: Judge, work: Callable[[Rig], object]) -> None:
        step("makes the purgatory")
        self.rig = Rig(judge, is_live=True)
        self.result = work(self.rig)
        step("closes it")
        began_ms = now_ms()
        self.rig.purgatory.close()
        self.closing_ms = now_ms() - began_ms
        self.is_left_running = bool(self.seat.thread) and not self.seat.has_ended
        self.seat.is_given_up = True

    def problem(self) -> str | None:
        if self.is_left_running:
            return "close returned while the reaper was still running."
        if self.closing_ms > 1:
            return f"close took {self.closing_ms:g} ms, because the reaper slept on."
        return self.rig.misuse[0] if self.rig.misuse else None


def _raise_on_purpose() -> None:
    raise RuntimeError("the check raises this on purpose, and logging it is right")


def reaper(judge: Judge) -> None:
    """the reaper."""
    judge.scenario(
        "With no clock: A parks for 900 ms. At 50 ms, B parks for 20, and its on_complete raises. "
        "The purgatory is closed at 2,030 ms."
    )
    requests: list[Request] = []

    def two_timeouts(rig: Rig) -> None:
        requests.append(rig.parked("A", timeout_ms=900))
        sleep(0.05)
        requests.append(rig.parked("B", timeout_ms=20))
        requests[-1].during["on_complete"] = _raise_on_purpose
        sleep(1.98)

    judge.play((live := _Live(judge, two_timeouts)).threads)
    for request, deadline_ms in zip(requests, (900, 70), strict=True):
        got = f"at {request.answered_ms:g} ms" if request.answers else "never"
        is_on_time = deadline_ms <= request.answered_ms <= deadline_ms + 2
        ask = "Is there a thread that sleeps until the next deadline, and wakes for an earlier one?"
        judge.require(is_on_time, f"{request.name} to expire at {deadline_ms} ms", got, ask)
    advances = max(timer.advances for timer in live.rig.timers)
    ask = "Sleep until there is something to do. A Condition waits in seconds."
    judge.require(advances <= 50, "a few wake-ups", f"{advances:,}", ask)
    judge.require(not live.problem(), "a prompt, clean close", live.problem() or "")

    judge.scenario("A purgatory that has a clock is closed.")
    Rig(judge).purgatory.close()

    judge.scenario("A purgatory that has a clock is used in a `with` block.")
    purgatory = Rig(judge).purgatory
    judge.require(hasattr(purgatory, "__exit__"), "__enter__ and __exit__", "it has no __exit__")
    with purgatory as entered:
        judge.require(entered is purgatory, "__enter__ to return the purgatory", repr(entered))

    def scenario() -> Race:
        parked: list[Request] = []

        def one_timeout(rig: Rig) -> None:
            step("parks A for 20 ms")
            parked.append(rig.parked("A", timeout_ms=20))
            step("waits until 22 ms")
            sleep(0.022)

        def verdict() -> str | None:
            if not 20 <= parked[0].answered_ms <= 22:
                return "Lost wake-up: A had a 20 ms timeout, and the reaper slept through it."
            return live.problem()

        live = _Live(judge, one_timeout)
        return Race(live.threads, verdict)

    text = "A parks just as the idle reaper goes to sleep. Later, the purgatory is closed."
    ask = "Can a notify come between the reaper's last look and its wait?"
    judge.race(text, scenario, ask, is_long=True)
