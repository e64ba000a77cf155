"""A timer. The stages cannot see a wheel, only what a wheel is for."""

import gc
import random
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

from purgatory_lab.course.catalogue.contract.rig import require_flat
from purgatory_lab.course.checker.generating import Case
from purgatory_lab.course.checker.judge import Judge


def _new(judge: Judge, text: str) -> Any:
    judge.scenario(text)
    return judge.own("WheelTimer")()


def near(judge: Judge) -> None:
    """timers fire on their millisecond."""
    wheel = _new(judge, "A is added for 5 ms, B for 3 and C for 8. Advance to 2, 5, 5 and 9.")
    for deadline_ms, name in (5, "A"), (3, "B"), (8, "C"):
        wheel.add(deadline_ms, name)
    judge.expect("its length to be", len(wheel), 3)
    fired = [wheel.advance(now_ms) for now_ms in (2, 5, 5, 9)]
    judge.expect("these to fire:", fired, [[], ["B", "A"], [], ["C"]], "Once, and earliest first.")
    judge.expect("its length to be", len(wheel), 0)

    wheel = _new(judge, "At 10 ms, A is added for 10 ms and B for 4. Advance to 10 again.")
    wheel.advance(10)
    wheel.add(10, "A")
    wheel.add(4, "B")
    judge.expect("these to fire:", sorted(wheel.advance(10)), ["A", "B"], "Both are due already.")


def cancels(judge: Judge) -> None:
    """cancelling."""
    wheel = _new(judge, "One task is added three times, for 5 ms. The second is cancelled twice.")
    handles = [wheel.add(5, "A") for _ in range(3)]
    judge.expect("the cancels to return", [wheel.cancel(handles[1]) for _ in "12"], [True, False])
    judge.expect("its length to be", len(wheel), 2)
    judge.expect("these to fire at 5 ms:", wheel.advance(5), ["A", "A"])

    judge.scenario("Then B is added for 25 ms, and a handle that has fired is cancelled.")
    wheel.add(25, "B")
    judge.expect("it to return", wheel.cancel(handles[0]), False)
    judge.expect("its length, and what fires:", (len(wheel), wheel.advance(25)), (1, ["B"]))


def far(judge: Judge) -> None:
    """distant deadlines, and long jumps."""
    wheel = _new(judge, "A is added for 30,000 ms, and B for 10**15. Advance to just before each.")
    wheel.add(30_000, "A")
    wheel.add(10**15, "B")
    fired: list[Any] = []
    for now_ms in (29_999, 30_000):
        fired.append(wheel.advance(now_ms))
    ask = "Do you go through every tick on the way? Go straight to the next thing that is due."
    judge.work(lambda: fired.append(wheel.advance(1_000_000)), 20_000, ask)
    fired += [wheel.advance(10**15 - 1), wheel.advance(10**15)]
    judge.expect("these to fire:", fired, [[], ["A"], [], [], ["B"]], "Never early, never late.")

    for first_ms in (20, 1000, 70_000, 10**12):
        deadlines_ms = [first_ms + n for n in (11, 3, 2, 10, 0, 1)]
        wheel = _new(judge, f"Timers are added for {deadlines_ms}. One jump passes them all.")
        for deadline_ms in deadlines_ms:
            wheel.add(deadline_ms, deadline_ms)
        ask = "Earliest first, even among timers that share a bucket."
        judge.expect("these to fire:", wheel.advance(3 * first_ms), sorted(deadlines_ms), ask)


def wakes(judge: Judge) -> None:
    """when to wake."""
    wheel = _new(judge, "Nothing has been added.")
    judge.expect("next_wake_ms to be", wheel.next_wake_ms(), None)
    for deadline_ms in (7, 450, 123_456_789, 10**15 - 1):
        wheel = _new(judge, f"A is added for {deadline_ms:,} ms. A reaper follows next_wake_ms.")
        wheel.add(deadline_ms, "A")
        times_ms = [0]
        while len(wheel) and len(times_ms) < 100:
            wake_ms = wheel.next_wake_ms()
            is_in_time = wake_ms is not None and wake_ms <= deadline_ms
            judge.require(is_in_time, f"a time no later than {deadline_ms:,}", repr(wake_ms))
            times_ms.append(max(wake_ms, times_ms[-1]))
            wheel.advance(times_ms[-1])
        ask = "It may be early, but each wake-up should bring the timer much closer."
        judge.require(not len(wheel), "a few wake-ups", f"100, up to {times_ms[-1]:,} ms", ask)
        judge.expect("next_wake_ms, afterwards, to be", wheel.next_wake_ms(), None)


def no_needless_work(judge: Judge) -> None:
    """the work does not grow with the number pending."""

    def filled(others: int, spread: int) -> tuple[Any, list[Any]]:
        wheel = judge.counted.own("WheelTimer")()
        return wheel, [wheel.add(30_000 + n % spread, n) for n in range(others)]

    def cancel(spread: int, others: int) -> Callable[[], object]:
        wheel, handles = filled(others, spread)
        doomed = [handles[0], *random.Random(0).sample(handles[1:], 8)]
        return lambda: [wheel.cancel(each) for each in doomed]

    def add_and_advance(spread: int, others: int) -> Callable[[], object]:
        wheel, _ = filled(others, spread)
        return lambda: [
            (wheel.add(29_990 + n, 0), wheel.advance(n), wheel.next_wake_ms(), len(wheel))
            for n in range(20)
        ]

    def cancel_overdue(others: int) -> Callable[[], object]:
        wheel = judge.counted.own("WheelTimer")()
        wheel.advance(10)
        newest = [wheel.add(5, n) for n in range(others)][-9:]
        return lambda: [wheel.cancel(each) for each in newest]

    judge.scenario("Of many timers that were overdue when they were added, nine are cancelled.")
    require_flat(judge, cancel_overdue, "Does a cancel search for its timer among the due?")
    # A wheel may look at each of its slots. With a deadline each, even the fewer timers fill them.
    for spread, sizes, which in (
        (7, (20, 2000), "many timers that are due at about 30,000 ms"),
        (10**6, (1000, 10_000), "many timers, each with a deadline of its own from 30,000 ms on"),
    ):
        judge.scenario(f"Of {which}, nine are cancelled.")
        ask = "Does a cancel search for its timer? What could the handle be?"
        require_flat(judge, partial(cancel, spread), ask, *sizes)
        judge.scenario(f"Among {which}, twenty times: add, advance 1 ms, next_wake_ms and len.")
        ask = "Does one of the four look at timers that are not due?"
        require_flat(judge, partial(add_and_advance, spread), ask, *sizes)


def nothing_piles_up(judge: Judge) -> None:
    """cancelled timers do not pile up."""
    for deadlines, most_kb in (100, 200), (10_000, 1000):
        text = f"10,000 timers are added, over {deadlines:,} deadlines, and each cancelled at once."
        wheel = _new(judge, f"One timer waits. After it, {text}")
        wheel.add(20_000, "A")
        wheel.cancel(wheel.add(30_000, "B"))
        tracemalloc.start()
        try:
            for number in range(10_000):
                wheel.cancel(wheel.add(30_000 + number % deadlines, "B"))
            gc.collect()
            kept_kb = tracemalloc.get_traced_memory()[0] / 1000
        finally:
            tracemalloc.stop()
        ask = "A mark that says 'cancelled' frees nothing, and an empty bucket takes room too."
        judge.require(kept_kb < most_kb, "its memory back", f"over {most_kb:,} kB still held", ask)


def any_day(judge: Judge) -> None:
    """any mix of adds, cancels and advances."""
    judge.compare(_any_day, 300)


def _any_day(judge: Judge, case: Case) -> None:
    wheel, now_ms, has_late = judge.own("WheelTimer")(), 0, False
    handles: list[tuple[int, Any]] = []
    pending: dict[int, int] = {}  # by the handle's place in `handles`

    def span_ms() -> int:
        edge_ms = case.pick(20, 2, 8, 64, 256) ** case.number(1, 4) + case.pick(0, -1, 1)
        return edge_ms if case.one_in(3) else case.number(0, case.pick(1200, 100, 2**44))

    for _ in case.steps(12):
        action = case.pick("add", "advance", "add", "cancel")
        if action == "advance":
            now_ms = max(now_ms, case.pick(now_ms + span_ms(), *pending.values()))
            case.tell(f"Advance to {now_ms:,}.")
            fired = [task and task["for"] for task in wheel.advance(now_ms)]
            ask = "Each that is due, earliest first. A task may be anything, even None."
            case.see(
                "these deadlines to fire:", sorted(fired, key=repr) if has_late else fired, ask
            )
            pending, has_late = {n: ms for n, ms in pending.items() if ms > now_ms}, False
        elif action == "cancel" and handles:
            number = case.pick(*range(len(handles)))
            case.tell(f"Cancel the timer for {handles[number][0]:,}.")
            case.see("it to return", wheel.cancel(handles[number][1]), "Was it still pending?")
            pending.pop(number, None)
        else:
            deadline_ms = case.pick(now_ms + span_ms(), now_ms, *pending.values())
            deadline_ms -= case.number(0, 9)
            task = None if deadline_ms % 5 == 4 else {"for": deadline_ms}
            case.tell(f"Add a timer for {deadline_ms:,}{', whose task is None' * (not task)}.")
            pending[len(handles)], has_late = deadline_ms, has_late or deadline_ms <= now_ms
            handles.append((deadline_ms, wheel.add(deadline_ms, task)))
        case.see("its length to be", len(wheel), "It counts those that are pending.")
        if pending:
            wake_ms, by_ms = wheel.next_wake_ms(), max(now_ms, min(pending.values()))
            is_in_time = wake_ms is not None and wake_ms <= by_ms
            case.see(f"`next_wake_ms() <= {by_ms}` to be", is_in_time)
