"""The purgatory, on one thread."""

import contextlib
import gc
import io
import logging
import math
import random
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

from purgatory_lab import DelayedOperation, ManualClock
from purgatory_lab.course.catalogue.cases.purgatory import AppError
from purgatory_lab.course.catalogue.contract.rig import Request, Rig, require_flat
from purgatory_lab.course.checker.generating import Case
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.races.primitives import holder_of

_KEYS = ("a", "b", 0, "", ("logs", 2), None)


def events(judge: Judge) -> None:
    """parking, and events."""
    judge.scenario("A purgatory is made with only a name and a clock.")
    plain = judge.own("DelayedOperationPurgatory")("Fetch", clock=ManualClock())
    judge.expect_attribute(plain, "name", "Fetch")

    judge.scenario("A is ready when it arrives.")
    rig = Rig(judge)
    request = rig.request()
    request.is_ready = True
    judge.expect("parking to return", rig.park(request), True, "This call completed it.")
    judge.expect("the calls", request.calls, ["on_complete"])

    judge.scenario("A parks on the keys a and b. It becomes ready. c, b and a are checked.")
    rig = Rig(judge)
    judge.expect("parking to return", rig.park(request := rig.request(), "a", "b"), False)
    request.is_ready, tries = True, request.tries
    counts = [rig.purgatory.check_and_complete(key) for key in "cba"]
    judge.expect("the checks to return", counts, [0, 1, 0], "Each counts what it completed.")
    ask = "A completed operation is not tried again."
    judge.expect("tries by the checks:", request.tries - tries, 1, ask)

    judge.scenario("A, B, C and D park on one key. All but B become ready, and the key is checked.")
    rig, order = Rig(judge), list[str]()
    requests = [rig.parked(name) for name in "ABCD"]
    for each in requests:
        each.is_ready = each.name != "B"
        each.during["on_complete"] = _noting(order, each)
    rig.purgatory.check_and_complete("a")
    judge.expect("the answers", order, ["A", "C", "D"], "Each is tried, oldest first.")
    requests[1].is_ready = True
    judge.expect("a later check, with B ready, to return", rig.purgatory.check_and_complete("a"), 1)

    judge.scenario("A fetch parks on 100 keys, given as a dictionary's keys, and one is checked.")
    rig, lock, held = Rig(judge), threading.RLock(), list[bool]()
    request = rig.request(lock=lock)
    request.during["try_complete"] = lambda: held.append(lock.locked())  # type: ignore[attr-defined]
    rig.purgatory.try_complete_else_watch(request.operation, dict.fromkeys(range(100)).keys())
    rig.purgatory.check_and_complete(99)
    judge.require(all(held), "operation.lock held during each try", "a try without it")
    ask = "One try looks at all of its partitions, so a try for each key would cost their square."
    judge.require(request.tries <= 5, "a few tries", f"{request.tries}", ask)


def _noting(order: list[str], request: Request) -> Callable[[], None]:
    return lambda: order.append(request.name)


def timeouts(judge: Judge) -> None:
    """timeouts."""
    judge.scenario("A parks for 500 ms. The clock goes to 499 ms, and then to 500.")
    rig = Rig(judge)
    judge.expect("next_wake_ms, before it parks:", rig.purgatory.next_wake_ms(), None)
    request = rig.parked("A")
    ask = "Call `timer()` to get a timer, and keep the deadlines there."
    judge.expect("timeouts in the timer that you were given:", rig.timeouts, 1, ask)
    judge.expect("next_wake_ms to be", rig.purgatory.next_wake_ms(), 500, "Ask the timer.")
    rig.wait(499)
    judge.expect("the calls at 499 ms:", request.calls, [], "Nothing expires early.")
    rig.wait(1)
    judge.expect("the calls at 500 ms:", request.calls, ["on_complete", "on_expiration"])

    for start_ms, timeout_ms in (100.25, 20), (0, 20.25), (0.5, 10.5), (0.75, 0.5):
        due_ms = start_ms + timeout_ms
        early_ms, whole_ms = due_ms - 0.125, math.ceil(due_ms)
        judge.scenario(f"At {start_ms} ms, A parks for {timeout_ms} ms.")
        rig = Rig(judge)
        rig.wait(start_ms)
        request = rig.parked("A", timeout_ms=timeout_ms)
        rig.wait(early_ms - start_ms)
        ask = "Which way does each time round?"
        judge.expect(f"answers at {early_ms} ms:", request.answers, 0, ask)
        rig.wait(whole_ms - early_ms)
        ask = "A timeout counts from the parking. Round its end up, and only once."
        judge.expect(f"answers at {whole_ms} ms:", request.answers, 1, ask)
        judge.require(not rig.misuse, "whole milliseconds", " ".join(rig.misuse[:1]))

    judge.scenario("A and B come due together, and A's on_complete completes B.")
    rig = Rig(judge)
    first, second = rig.parked("A", timeout_ms=499), rig.parked("B")
    first.during["on_complete"] = second.operation.force_complete
    rig.wait(500)
    judge.expect("B's calls", second.calls, ["on_complete"], "Its timeout did not win.")
    judge.expect("expired to be", rig.purgatory.expired, 2, "Both timeouts came due.")

    judge.scenario("A parks for 300 ms, B for 100 and C for 200. The clock jumps to 1,000 ms.")
    rig, order = Rig(judge), list[str]()
    for name, timeout_ms in ("A", 300), ("B", 100), ("C", 200):
        each = rig.parked(name, name, timeout_ms=timeout_ms)
        each.during["on_complete"] = _noting(order, each)
    rig.wait(1000)
    judge.expect("the answers", order, ["B", "C", "A"], "Earliest first.")


def gauges(judge: Judge) -> None:
    """the gauges, and dropping a timeout that is not needed."""
    for whose, base in (
        ("yours", judge.own("DelayedOperation")),
        ("the library's", DelayedOperation),
    ):
        judge.scenario(
            f"A parks on a and b, and B and C on b. A is completed by hand, B by an event, and C "
            f"by its timeout. Their base class is {whose}."
        )
        rig = Rig(judge)
        rig.base, purgatory = base, rig.purgatory
        first, second, _ = rig.parked("A", "a", "b"), rig.parked("B", "b"), rig.parked("C", "b")
        judge.expect("watched, at first:", purgatory.watched, 4, "It is a property.")
        judge.expect("num_delayed, at first:", purgatory.num_delayed, 3, "It is a property.")
        first.operation.force_complete()
        ask = "Nobody tells the purgatory, except through `timed_by`."
        judge.expect("num_delayed, after A:", purgatory.num_delayed, 2, ask)
        judge.expect("timeouts in the timer, after A:", rig.timeouts, 2, ask)
        second.is_ready = True
        for key in "ab":
            purgatory.check_and_complete(key)
        ask = "A check leaves no completed operation under its key."
        judge.expect("watched, once a and b are checked:", purgatory.watched, 1, ask)
        rig.wait(500)
        counts = purgatory.num_delayed, purgatory.expired
        judge.expect("num_delayed and expired, after C:", counts, (0, 1))


def _fail() -> None:
    raise AppError("the client has gone")


class _Interrupt(KeyboardInterrupt):
    pass


def _interrupt() -> None:
    raise _Interrupt


@contextlib.contextmanager
def _logged(judge: Judge, at_least: int = 1) -> Iterator[None]:
    """Any logger will do, and so will printing."""
    with (
        mock.patch.object(logging.Logger, "handle") as handle,
        contextlib.redirect_stdout(printed := io.StringIO()),
        contextlib.redirect_stderr(printed),
    ):
        yield
    ask = "An error that nobody sees is never fixed. `logging.exception` will do."
    is_logged = handle.call_count >= at_least or printed.tell()
    judge.require(is_logged, "each error to be logged", f"{handle.call_count} in the log", ask)


def callbacks(judge: Judge) -> None:
    """callbacks that raise, or that call back in."""
    for callback in ("try_complete", "on_complete", "on_expiration"):
        judge.scenario(f"A and B are parked, and A's {callback} raises. raise_errors is False.")
        rig = Rig(judge)
        judge.expect_attribute(rig.purgatory, "raise_errors", False)
        first, second = rig.parked("A", timeout_ms=499), rig.parked("B")
        first.during[callback] = _fail
        with _logged(judge):
            if callback != "on_expiration":
                first.is_ready = second.is_ready = True
                rig.purgatory.check_and_complete("a")
                judge.expect(
                    "answers for B, by the event:", second.answers, 1, "Log it, and go on."
                )
            rig.wait(500)
        ask = "One request's error must cost no request its answer."
        judge.expect("answers for A and B:", (first.answers, second.answers), (1, 1), ask)

        judge.scenario(f"A and B are parked, and the {callback} of each raises.")
        rig = Rig(judge)
        with _logged(judge, at_least=2):
            for name in "AB":
                request = rig.parked(name)
                request.is_ready, request.during[callback] = callback != "on_expiration", _fail
            rig.purgatory.check_and_complete("a")
            rig.wait(500)
        ask = "Whoever tries it next will wait for ever. Is the lock released after an error?"
        judge.expect("B's lock to be", holder_of(request.operation.lock) or "free", "free", ask)

        judge.scenario(f"Somebody presses Ctrl-C during A's {callback}.")
        request = (rig := Rig(judge)).parked("A")
        request.is_ready, request.during[callback] = callback != "on_expiration", _interrupt
        with contextlib.suppress(_Interrupt):
            rig.purgatory.check_and_complete("a")
            rig.wait(500)
            judge.fail("KeyboardInterrupt to get through", "it was caught", "Catch only Exception.")

        judge.scenario(f"A's {callback} raises, and raise_errors has been set to True.")
        rig = Rig(judge)
        rig.purgatory.raise_errors = True
        request = rig.parked("A")
        request.is_ready, request.during[callback] = callback != "on_expiration", _fail
        try:
            rig.purgatory.check_and_complete("a")
            rig.wait(500)
        except AppError:
            continue
        judge.fail("the error to reach the caller", "it was swallowed")

    judge.scenario("A's try_complete raises as it arrives. raise_errors is False.")
    rig = Rig(judge)
    request = rig.request()
    request.during["try_complete"] = _fail
    with _logged(judge):
        rig.park(request)
    rig.wait(500)
    judge.expect("answers by 500 ms:", request.answers, 1, "It parks, as if it were not ready.")

    for path in ("an event", "its timeout"):
        judge.scenario(f"A completes by {path}. Its on_complete parks B on its key, and checks it.")
        _park_from_a_callback(judge, path == "an event")


def _park_from_a_callback(judge: Judge, by_event: bool) -> None:
    rig = Rig(judge)
    rig.purgatory.raise_errors = True
    first, second = rig.parked("A"), rig.request("B")
    first.is_ready = by_event
    first.during["on_complete"] = lambda: (rig.park(second), rig.purgatory.check_and_complete("a"))
    rig.purgatory.check_and_complete("a")
    rig.wait(0 if by_event else 500)
    second.is_ready = True
    ask = "B joined the key while A was being answered. Is it still there?"
    judge.expect("a check, with B ready, to return", rig.purgatory.check_and_complete("a"), 1, ask)


class _Key:
    """One that can be seen to have been let go."""


def nothing_piles_up(judge: Judge) -> None:
    """finished operations do not pile up."""
    for path in ("an event on a busy key", "their timeouts", "another thread's hand, as they park"):
        judge.scenario(
            f"The purge interval is 10. One after another, 300 fetches park on a busy key and on a "
            f"new quiet one, and end by {path}. After each, a key that nobody watches is checked, "
            "and advance_clock is called."
        )
        rig, keys, operations = Rig(judge, 10), weakref.WeakSet[Any](), weakref.WeakSet[Any]()
        for _ in range(300):
            keys.add(key := _Key())
            keys.add(unwatched := _Key())
            request = rig.request("A", 5)
            if path.startswith("another"):
                request.during["try_complete"] = request.operation.force_complete
            rig.park(request, "busy", key)
            rig.purgatory.check_and_complete(unwatched)
            operations.add(request)
            request.is_ready = path.startswith("an event")
            rig.purgatory.check_and_complete("busy")
            rig.wait(5)
            watched = rig.purgatory.watched
            ask = "Nobody ever checks a quiet key. Who tidies it?"
            judge.require(watched <= 44, "no more than 44 entries", f"{watched}", ask)
        gc.collect()
        ask = "Is something still holding on to them?"
        for what, alive in ("quiet keys", keys), ("operations", operations):
            judge.require(len(alive) <= 25, f"few {what} in memory", f"{len(alive)}", ask)

    judge.scenario("The purge interval is 10. Beside 200 that stay, 300 expire, one by one.")
    rig = Rig(judge, 10)
    for number in range(200):
        rig.parked("A", number, timeout_ms=10**6)
    for number in range(300):
        rig.parked("B", -1 - number, timeout_ms=5)
        rig.wait(5)
        watched, ask = rig.purgatory.watched, "How many finished ones are held? The live are none."
        judge.require(watched <= 244, "no more than 244 entries", f"{watched}", ask)


def no_needless_work(judge: Judge) -> None:
    """the work does not grow with the number waiting."""

    def check_and_park(others: int) -> Callable[[], None]:
        rig = Rig(judge.counted)
        for number in range(others):
            rig.parked("B", number)

        def work() -> None:
            for _ in range(20):
                rig.parked("A").is_ready = True
                rig.purgatory.check_and_complete("a")

        return work

    def complete(others: int) -> Callable[[], object]:
        rig = Rig(judge.counted)
        requests = [rig.parked("A") for _ in range(others)]
        chosen = random.Random(0).sample(requests, 10)
        return lambda: [(each.operation.force_complete(), rig.parked("B")) for each in chosen]

    def idle(others: int) -> Callable[[], object]:
        rig = Rig(judge.counted, 10)
        for number in range(others):
            rig.parked("A", number)
        for _ in range(30):
            rig.parked("B", timeout_ms=1)
        rig.wait(1)

        def work() -> None:
            for _ in range(20):
                rig.wait(1)
                rig.purgatory.next_wake_ms()

        return work

    judge.scenario("Twenty fetches come and go on one key, while others wait on other keys.")
    require_flat(judge, check_and_park, "Does a check, or a park, look at other keys?")
    judge.scenario("Of the fetches on one key, ten are completed by hand, and ten more park.")
    require_flat(judge, complete, "Does dropping an operation search for it? Is a list copied?")
    judge.scenario("Some have come and gone. The clock advances twenty more times, to no effect.")
    require_flat(judge, idle, "A sweep of live operations finds nothing.")


def any_day(judge: Judge) -> None:
    """any mix of parks, events and timeouts."""
    judge.compare(_any_day, 150)


def _any_day(judge: Judge, case: Case) -> None:
    rig, requests, order = Rig(judge, case.pick(1000, 0, 3)), list[Request](), list[str]()
    rig.purgatory.raise_errors = True
    deadlines_ms: dict[str, int] = {}
    for _ in case.steps(10):
        action = case.pick("park", "event", "wait", "park", "by hand")
        if action == "event":
            ready, key = case.some(requests), case.pick(*_KEYS)
            for each in ready:
                each.is_ready = True
            case.tell(f"Now ready: {[each.name for each in ready]}. The key {key!r} is checked.")
            case.see("the check to return", rig.purgatory.check_and_complete(key))
        elif action == "wait":
            wait_ms = case.pick(500, 10, 0, 0.25, 0.5, 7, 489, 10**9)
            case.tell(f"{wait_ms:,} ms pass, and advance_clock is called.")
            rig.wait(wait_ms)
            case.see("these deadlines, in order:", [deadlines_ms[name] for name in order])
            order.sort()
        elif action == "by hand" and requests:
            request = case.pick(*requests)
            case.tell(f"{request.name}.force_complete() is called.")
            case.see("it to return", request.operation.force_complete())
        else:
            keys, timeout_ms = case.some(_KEYS, 1), case.pick(500, 10, 1, 0, 7.5, 10**9)
            requests.append(request := rig.request(f"op{len(requests) + 1}", timeout_ms))
            request.is_ready, request.during["on_complete"] = (
                case.one_in(6),
                _noting(order, request),
            )
            deadlines_ms[request.name] = math.ceil(rig.clock.now_ms + timeout_ms)
            arrives = "is ready, and arrives" if request.is_ready else "arrives"
            case.tell(f"{request.name} {arrives} with keys {keys} and {timeout_ms:,} ms.")
            case.see("parking to return", rig.park(request, *keys))
        case.see("these to be answered:", order.copy(), "Any value can be a key.")
        order.clear()
        gauges = rig.purgatory.num_delayed, rig.purgatory.expired, rig.timeouts
        case.see("num_delayed, expired, and timeouts in the timer:", gauges)
