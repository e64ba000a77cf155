"""The purgatory under threads, and its reaper. All of it runs in virtual time."""

import contextlib
import string
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from purgatory_lab import DelayedOperation
from purgatory_lab.course.catalogue.cases.purgatory import any_parks
from purgatory_lab.course.catalogue.contract.rig import Request, Rig
from purgatory_lab.course.checker.generating import Case
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.races import Race
from purgatory_lab.races.primitives import Seat, now_ms, sleep
from purgatory_lab.races.scenarios import thread
from purgatory_lab.races.scheduler import step
from purgatory_lab.timers import HeapTimer, WheelTimer

Threads = dict[str, Callable[[], object]]


def _race(
    judge: Judge, text: str, set_up: Callable[[Rig], tuple[Threads, list[Request]]], ask: str
) -> None:
    """Afterwards, whatever is ready has been answered once, and the rest can still be found."""

    def scenario() -> Race:
        rig = Rig(judge, interval=0)
        rig.purgatory.raise_errors = True
        threads, requests = set_up(rig)
        return Race(threads, lambda: _problem(rig, requests, judge.sees_inside))

    judge.race(text, scenario, ask)


def _problem(rig: Rig, requests: list[Request], sees_inside: bool) -> str | None:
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
    if sees_inside and not all(rig.purgatory.watchers.lists.values()):
        return "A key is left with an empty list."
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
        request = rig.request(lock=threading.RLock())
        completes = thread(("completes A by hand", request.operation.force_complete))
        return {"fetch handler": _parks(rig, request), "other": completes}, [request]

    def the_same_with_ours(rig: Rig) -> tuple[Threads, list[Request]]:
        rig.base = DelayedOperation
        return park_and_completion(rig)

    def tidy_and_completion(rig: Rig) -> tuple[Threads, list[Request]]:
        first, second = rig.parked("A"), rig.parked("B")
        completes = thread(("completes B by hand", second.operation.force_complete))
        return {"handler": _checks(rig, first), "other": completes}, [first, second]

    def park_and_gauges(rig: Rig) -> tuple[Threads, list[Request]]:
        request, purgatory = rig.request(), rig.purgatory
        reader = thread(
            ("reads the gauges", lambda: (purgatory.watched, purgatory.num_delayed)),
            ("asks when to wake", purgatory.next_wake_ms),
        )
        return {"fetch handler": _parks(rig, request), "other": reader}, [request]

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

    # A step stands in for the library's operation. A step that parks is promised more than a page.
    left_out = [the_same_with_ours] * judge.sees_inside
    left_out += [park_and_completion] * (
        "try_complete_else_watch" in judge.exercise.pieces[0].briefs
    )
    who_cancels = "If it completes just before its timeout starts, who cancels that timeout?"
    for text, set_up, ask in (
        (
            "A parks, while its data arrives.",
            park_and_event,
            "Once it is watched, who tries it? If it completes meanwhile, who cancels its timeout?",
        ),
        ("A parks, while another thread completes it.", park_and_completion, who_cancels),
        ("The same, and A's base class is the library's.", the_same_with_ours, who_cancels),
        (
            "An event completes A, while another thread completes B, on the same key.",
            tidy_and_completion,
            "An operation can finish between any two of your looks at it.",
        ),
        ("A parks, while the gauges are read.", park_and_gauges, "What guards what they read?"),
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
        if set_up not in left_out:
            _race(judge, text, set_up, ask)
    text = "A parks on a quiet key, while another thread completes it. Then others come and go."
    ask = "If it completes before `timed_by` is set, who hears of that?"
    judge.race(text, partial(_on_a_quiet_key, judge), ask, is_long=True)
    for callback in ("try_complete", "on_complete", "on_expiration"):
        _nobody_waits_for(judge, callback)


def _on_a_quiet_key(judge: Judge) -> Race:
    rig = Rig(judge, interval=0)
    request = rig.request()

    def verdict() -> str | None:
        for _ in range(5):
            rig.parked("B")
            rig.wait(500)
        rig.purgatory.check_and_complete("a")
        return "The purge interval is 0, yet A is still held." if rig.purgatory.watched else None

    parks = thread(("parks A", partial(rig.park, request, "quiet")))
    completes = thread(("completes A by hand", request.operation.force_complete))
    return Race({"fetch handler": parks, "other": completes}, verdict)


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

    def __init__(self, judge: Judge, work: Callable[[Rig], object], timer: Any = HeapTimer) -> None:
        self.seat, self._timer = Seat(), timer
        self.threads: Threads = {"reaper": self.seat, "handler": partial(self._handle, judge, work)}

    def _handle(self, judge: Judge, work: Callable[[Rig], object]) -> None:
        step("makes the purgatory")
        self.rig = Rig(judge, is_live=True, timer=self._timer)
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

    judge.scenario(
        "With no clock: A expires at 10 ms, and its on_expiration takes until 60,000 ms. At 20 ms, "
        "B parks, and the purgatory is closed."
    )

    def slow_callback(rig: Rig) -> float:
        rig.parked("A", timeout_ms=10).during["on_expiration"] = partial(sleep, 59.99)
        sleep(0.02)
        rig.parked("B", timeout_ms=10**6)
        return now_ms()

    judge.play((live := _Live(judge, slow_callback)).threads)
    ask = "Which lock of yours does the reaper hold while a request's code runs?"
    judge.expect("B to be parked at (ms)", live.result, 20, ask)
    ask = "Wait for the reaper to end. It is busy, and misses the notify: how else can it know?"
    is_on_time, got = 60_000 <= 20 + live.closing_ms <= 60_002, f"{20 + live.closing_ms:,g} ms"
    judge.require(is_on_time, "close to return at 60,000 ms", got, ask)

    judge.scenario("A purgatory that has a clock is closed.")
    Rig(judge).purgatory.close()

    judge.scenario("A purgatory that has a clock is used in a `with` block.")
    purgatory = Rig(judge).purgatory
    judge.require(hasattr(purgatory, "__exit__"), "__enter__ and __exit__", "it has no __exit__")
    with purgatory as entered:
        judge.require(entered is purgatory, "__enter__ to return the purgatory", repr(entered))
    with contextlib.suppress(ZeroDivisionError):
        with Rig(judge).purgatory:
            raise ZeroDivisionError
        judge.fail("an error in the block to come out", "it vanished", "What does __exit__ return?")

    def scenario(start_ms: int) -> Race:
        parked: list[Request] = []

        def one_timeout(rig: Rig) -> None:
            if start_ms:
                rig.parked("B", timeout_ms=start_ms)
                sleep(start_ms / 1000)
            step("parks A for 20 ms")
            parked.append(rig.parked("A", timeout_ms=20))
            step("waits for 30 ms")
            sleep(0.03)

        def verdict() -> str | None:
            if not 20 <= parked[0].answered_ms - start_ms <= 22:
                return "Lost wake-up: A had a 20 ms timeout, and the reaper slept through it."
            return live.problem()

        live = _Live(judge, one_timeout)
        return Race(live.threads, verdict)

    text = "A parks just as the idle reaper goes to sleep. Later, the purgatory is closed."
    ask = "Can a notify come between the reaper's last look and its wait?"
    judge.race(text, partial(scenario, 0), ask)
    judge.race("A parks just as the reaper has expired another.", partial(scenario, 10), ask)

    judge.scenario(
        "On chapter 4's wheel, A parks at 300 ms for 150. At 390 ms, B parks for 400, in a bucket "
        "that is due at 400. Then C parks for 30."
    )
    lateness = _lateness(judge, WheelTimer, [(300, 150), (90, 400), (0, 30)], 800)
    ask = "The wheel's next wake-up has changed since the reaper asked. What was the reaper told?"
    judge.expect("these to expire late:", lateness, {}, ask)
    judge.compare(_any_live_day, 30)


def _lateness(
    judge: Judge, timer: Any, parks: list[tuple[int, int]], stop_ms: int
) -> dict[str, str]:
    """Each request that did not expire within 2 ms after its deadline."""
    deadlines_ms: dict[Request, float] = {}

    def work(rig: Rig) -> None:
        for name, (gap_ms, timeout_ms) in zip(string.ascii_uppercase, parks, strict=False):
            sleep(gap_ms / 1000)
            deadlines_ms[rig.parked(name, timeout_ms=timeout_ms)] = now_ms() + timeout_ms
        sleep((stop_ms + 2 - now_ms()) / 1000)

    judge.play(_Live(judge, work, timer).threads)
    return {
        each.name: f"at {each.answered_ms:g} ms, not {due_ms:g}" if each.answers else "never"
        for each, due_ms in deadlines_ms.items()
        if not due_ms <= each.answered_ms <= due_ms + 2
    }


def _any_live_day(judge: Judge, case: Case) -> None:
    ask = "Is the reaper awake at each deadline, and no later?"
    case.see("these to expire late:", _lateness(judge, *any_parks(case)), ask)
