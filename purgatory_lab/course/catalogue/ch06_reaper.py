"""Chapter 6."""

import itertools
import threading
from typing import Any

from purgatory_lab.course.catalogue.cases.purgatory import (
    survive_errors,
)
from purgatory_lab.course.catalogue.ch02_delayed_operation import answer_with, broken_socket
from purgatory_lab.course.catalogue.ch03_watcher_keys import KEY, park_all
from purgatory_lab.course.catalogue.real_time import ReaperAndHandler
from purgatory_lab.course.catalogue.system_timer_checks import check_alone, check_with_threads
from purgatory_lab.course.catalogue.whole import in_the_whole
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.course.exercise import Piece, Track, exercise
from purgatory_lab.purgatory import DelayedOperationPurgatory
from purgatory_lab.purgatory.reaper import MAX_SLEEP_MS, Reaper
from purgatory_lab.purgatory.system_timer import SystemTimer
from purgatory_lab.races import Race, step
from purgatory_lab.races.primitives import RaceClock, now_ms, sleep
from purgatory_lab.races.scenarios import Probe, park_against_sleep, thread


@exercise(
    "Expire what is due",
    Piece(
        "AdvanceClock",
        DelayedOperationPurgatory,
        advance_clock="""Afterwards, the due have expired, earliest first, and no purge is due.

        The reaper calls it, holding no lock. One request's error is reported, and costs no other
        request its timeout.

            self.timer.take_due()           removes the due operations, and returns them in order
            self.report(operation, error)   logs the error
            self.purge_if_due()             you will write it further down
        """,
    ),
    hints=[
        "`take_due` has already removed the operations from the timer. If the first one raises,"
        " who will ever answer the second?",
        "Put the `try` inside the loop, around `operation.run()`. The purge comes after the "
        "loop, even if nothing was due.",
    ],
)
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
    if judge.sees_inside:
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
    if judge.sees_inside:
        judge.expect("errors reported:", len(logged), 1, "One that nobody sees is never fixed.")

    def against_an_event() -> Race:
        purgatory, clock = judge.purgatory()
        (fetch,), won = park_all(purgatory, "a"), list[bool]()
        clock.advance(500)
        threads = {
            "reaper": thread(("advances the clock", purgatory.advance_clock)),
            "handler": thread(("completes it", lambda: won.append(fetch.force_complete()))),
        }
        both = "The event won and answered it, yet on_expiration ran too."
        return Race(threads, lambda: both if won[0] and "on_expiration" in fetch.calls else None)

    ask = "Which method is the whole of the timeout path?"
    judge.race("An event completes a fetch just as it comes due.", against_an_event, ask)
    in_the_whole(judge)


@exercise(
    "The reaper's loop",
    Piece(
        "ReaperLoop",
        Reaper,
        run="""Call `self.advance_clock()` whenever it is worth it, until told to stop.

        This is the whole life of the reaper thread. `advance_clock` runs requests' callbacks, so
        hold no lock around it. Between calls, sleep, but never for more than MAX_SLEEP_MS.

            self.timer.wakeup           a Condition, so it waits in seconds; notified on an
                                        earlier deadline, and on stop
            self.timer.next_wake_ms()   when to look next: perhaps past, None if there is no timer
            self.clock.now_ms           the time
            self.stopping               becomes True, under `wakeup`, when you should return

        The check allows a stop to take one more sleep. Can you make it take none?
        """,
    ),
    hints=[
        "This is chapter 1's long poll again. You read when to wake, and then you sleep. What "
        "if an earlier deadline is added between the two?",
        "Read `next_wake_ms()` and call `wait` inside one `with self.timer.wakeup:`. Call "
        "`advance_clock` outside it.",
        "Sleep for `wake_ms - self.clock.now_ms`, or MAX_SLEEP_MS if that is less or there is "
        "no timer. `wait` takes seconds.",
    ],
)
def check_reaper_loop(judge: Judge) -> None:
    for timeout_ms, parks_at_ms in ((500, 0), (20, 250), (1, 30), (20, 0.5), (None, 0)):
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

    judge.scenario("At 0 ms a timeout's callback parks a fetch, which is due at once.")
    shift, fetch = ReaperAndHandler(judge.parts(), None), Probe(0)
    shift.purgatory.timer.add(first := Probe(0))
    answer_with(first, lambda: shift.purgatory.timer.add(fetch))
    judge.play(shift.threads)
    ask = "next_wake_ms() returned 0. Is that the same as None?"
    at_ms = fetch.answered_ms
    judge.require(at_ms is not None and at_ms <= 1, "its answer at 0 ms", f"{at_ms} ms", ask)

    judge.race(
        "A fetch is parked just as the reaper goes to sleep.",
        park_against_sleep(judge.built(Reaper)),
        "Can a deadline be added between your reading of next_wake_ms and your wait?",
    )
    in_the_whole(judge)


@exercise(
    "Join a timer, a clock and a lock",
    Piece(
        "SharedTimer",
        SystemTimer,
        about="""What a purgatory knows as `self.timer`. Handlers and the reaper all call it.

        `clock.now_ms` has fractions, and so may a timeout. No operation may expire early, and
        none later than the wheel's whole milliseconds force it to. The wheel may be any of our
        timers, so use only these, and never from two threads at once:

            wheel.add(deadline_ms, task)   returns a handle
            wheel.cancel(handle)           harmless if it has fired or been cancelled
            wheel.advance(now_ms)          returns the due tasks, earliest first
            wheel.next_wake_ms(), len(wheel)
        """,
        __init__="""Keep both arguments under their own names. Others use two more attributes.

        `wakeup` is a Condition. Its lock guards the wheel, and the reaper calls your methods
        while it holds that lock. `expired` counts the timeouts that have ever come due. Any
        more that you need are up to you.
        """,
        add="""Start the operation's timeout from now, in place of any that it had, in any timer.

        `operation.cancel()` calls `operation.timed_by.cancel(operation)`, unless `timed_by` is
        None. Make that lead here. `operation.timer_handle` is None until you keep a handle in it.

        The reaper sleeps on `wakeup`, until the time that `next_wake_ms` last gave it. Wake it
        if that would be too late for this operation, and let it sleep if not.
        """,
        cancel="""Drop the operation's timeout. It may have fired or been dropped already.

        Leave `timed_by` as it is: another thread may have tested it, and be about to use it.
        """,
        take_due="""Remove and return the operations whose time is up, earliest first.""",
        next_wake_ms="""Tell the reaper when the wheel next needs it, or None for never.""",
        __len__="""How many timeouts have neither fired nor been dropped.""",
    ),
    hints=[
        "Start with one thread: each method is a call to the wheel's `add`, `cancel`, `advance`, "
        "`next_wake_ms` or `len`. It is 0.4 ms, and the timeout is 20 ms. Which whole deadline "
        "is not early? And at 20.6 ms, which whole time may you tell the wheel?",
        "`threading.Condition(threading.RLock())` is a condition whose lock can be taken again by "
        "the thread that holds it. Do everything to the wheel inside `with self.wakeup:`.",
        "Remember what `next_wake_ms` last returned, with `math.inf` for None. In `add`, notify "
        "only if the new deadline is earlier than that. Begin `add` with `operation.cancel()`.",
    ],
)
def check_system_timer(judge: Judge) -> None:
    check_alone(judge)
    check_with_threads(judge)
    in_the_whole(judge)


@exercise(
    "The two gauges",
    Piece(
        "Gauges",
        DelayedOperationPurgatory,
        about="""Any thread reads these, holding no lock, while others park and complete operations.

        Neither may keep a count of its own, or look at any operation. Some part of the purgatory
        knows each number already. Which one, for each?
        """,
        watched="""Kafka's PurgatorySize: an operation counts for each key that lists it.""",
        num_delayed="""Kafka's NumDelayedOperations: the operations that are still waiting.""",
    ),
    hints=[
        "One operation watches three keys. How many entries is that, and how many timeouts?",
        "One gauge is the sum of `self.watchers.sizes()`. The other needs no list at all, since "
        "completion cancels a timeout at once: how long is `self.timer`?",
    ],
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

    judge.scenario("1,000 operations watch one key, and both gauges are read.")
    park_all(crowded := judge.counted.purgatory()[0], "a" * 1000)
    ask = "Neither may look at any operation. The lists and the timer know their own lengths."
    judge.work(lambda: (crowded.watched, crowded.num_delayed), 100, ask)

    def scenario() -> Race:
        purgatory, _ = judge.purgatory()
        park_all(purgatory, "a")
        reader = thread(("reads both", lambda: (purgatory.watched, purgatory.num_delayed)))
        handler = thread(("parks on a new key", lambda: park_all(purgatory, "b", "orders-1")))
        return Race({"metrics thread": reader, "handler": handler}, lambda: None)

    judge.race("The gauges are read while a handler parks a fetch.", scenario, "")

    def against_a_check() -> Race:
        purgatory, _ = judge.purgatory()
        park_all(purgatory, "a")[0].ready = True
        reader = thread(("reads watched", lambda: purgatory.watched))
        handler = thread(("empties a key's list", lambda: purgatory.check_and_complete(KEY)))
        return Race({"metrics thread": reader, "handler": handler}, lambda: None)

    judge.race("watched is read while a key's list is dropped.", against_a_check, "")
    in_the_whole(judge)


@exercise(
    "When to purge",
    Piece(
        "PurgeRule",
        DelayedOperationPurgatory,
        purge_if_due="""Sweep every list, if over `self.purge_interval` operations have finished.

        `advance_clock` calls it, holding no lock. `self.estimate` goes up by one for each
        operation that is watched, and only you can lower it. `self.num_delayed` of them are
        still waiting. After a sweep, it should count only the operations left on the lists.
        Other threads may put it out by a few, which is why it is called an estimate.

        The keys are those of `self.watchers.sizes()`, and `self.watchers.drop_completed(key)`
        sweeps one list.
        """,
    ),
    hints=[
        "You know how many were watched and how many still wait. How many have finished?",
        "Just after a sweep, that difference should be zero. What must `self.estimate` be for "
        "that?",
    ],
)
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
    finish(3, 18, "Did the sweep lower the estimate? It counts operations, and not entries.")
    judge.scenario("The interval is 3. A sweep left 9 operations on two keys, and 4 more finish.")
    finish(1, 10, "The 9 that were left still count as watched. What should the estimate be?")

    judge.scenario("The interval is 3, and 10 operations finish between two looks.")
    operations += park_all(purgatory, "abcde", KEY, "orders-1")
    finish(10, 0, "That is more than the interval.")

    judge.scenario("The interval is 3. A check of their key completes 5, and leaves no list.")
    for operation in park_all(purgatory, "abcde"):
        operation.ready = True
    purgatory.check_and_complete(KEY)
    purgatory.purge_if_due()
    judge.expect("an estimate of", purgatory.estimate, 0, "A sweep of no lists is still a sweep.")
    in_the_whole(judge)


class _RaceThread(threading.Thread):
    """Stands for one of a race's threads, so that waiting for it takes virtual time."""

    def __init__(self) -> None:
        super().__init__(name="ExpirationReaper-Fetch", daemon=True)
        self.ended = threading.Event()

    def join(self, timeout: float | None = None) -> None:
        self.ended.wait(timeout)

    def is_alive(self) -> bool:
        return not self.ended.is_set()


@exercise(
    "Stop the reaper",
    Piece(
        "ReaperStop",
        Reaper,
        stop="""Make `run` return at once, and wait until its thread has ended.

        `close` calls it, holding no lock, perhaps twice, and perhaps from a request's callback.
        `run` returns when it finds `self.stopping` true, and sleeps on `self.timer.wakeup`.
        `self.thread` is its thread, or None if it was never started. A thread's `join()` waits
        for its end, and `threading.current_thread()` is the one that is running now.
        """,
    ),
    hints=[
        "The reaper is asleep, and will not look at the flag for 200 ms. What ends its sleep? "
        "Which should come first, that or the flag?",
        "To wake, the reaper needs the lock. Can you wait for its end while you hold it? And "
        "which thread runs the callback of a request that times out?",
    ],
    track=Track.OPTIONAL,
)
def check_reaper_stop(judge: Judge) -> None:
    judge.scenario("A reaper that was never started is stopped twice.")
    reaper = judge.purgatory()[0].reaper
    reaper.stop()
    reaper.stop()
    judge.expect("stopping to be", reaper.stopping, True, "A closed purgatory refuses to park.")

    def running(stop_at_ms: int, ends_in_ms: int = 0, stopping: bool = False) -> Race:
        reaper: Any = judge.parts().new_purgatory("Fetch", RaceClock()).reaper
        reaper.thread, reaper.stopping = _RaceThread(), stopping
        events: list[tuple[str, float]] = []

        def reap() -> None:
            reaper.run()
            events.append(("run returns", now_ms()))
            step("its thread is about to end")
            sleep(ends_in_ms / 1000)
            events.append(("the reaper ends", now_ms()))
            reaper.thread.ended.set()

        def close() -> None:
            sleep(stop_at_ms / 1000)
            reaper.thread.name = threading.current_thread().name  # a name need not be unique
            reaper.stop()
            events.append(("stop returns", now_ms()))

        def verdict() -> str | None:
            if events[-1][0] != "stop returns":
                return "stop returned while the reaper's thread was alive. Who waits for it?"
            if events[0][1] > stop_at_ms:
                return f"Stopped at {stop_at_ms} ms, the reaper slept on until {events[0][1]:g} ms."
            return None

        return Race({"reaper": thread(("starts", reap)), "closer": close}, verdict)

    ask = "Set the flag and notify under the lock, and wait for the thread outside it."
    judge.race("The reaper is asleep when it is stopped, at 50 ms.", lambda: running(50), ask)
    judge.race("The reaper is stopped as it starts.", lambda: running(0), ask)
    ask = "Wait for as long as it takes, whoever set the flag."
    text = "A callback has stopped the reaper, but its thread lasts another hour. stop is called."
    judge.race(text, lambda: running(50, 3_600_000, stopping=True), ask)

    def two_closers() -> Race:
        reaper = judge.purgatory()[0].reaper
        reaper.thread = ended = _RaceThread()
        ended.ended.set()
        stop = thread(("stops it", reaper.stop))
        return Race({"closer": stop, "second closer": stop}, lambda: None)

    judge.race("Two threads stop one reaper.", two_closers, "")

    judge.scenario("A timeout's callback closes the purgatory, on the reaper's own thread.")
    reaper = judge.purgatory()[0].reaper
    reaper.thread = threading.current_thread()
    reaper.stop()
    judge.expect("stopping to be", reaper.stopping, True, "It should still stop.")
    in_the_whole(judge)
