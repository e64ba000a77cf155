"""Wheels of any size, through any adds, cancels and advances."""

from typing import Any

from purgatory_lab.course.build.parts import plain_kernels
from purgatory_lab.course.checker.generating import Case
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.timers.nodes import MAX_TIME_MS

_FAR_MS = 2**44
_LEVELS = "However far the deadline, take the lowest level that reaches it."


def _span_ms(case: Case, slots: int) -> int:
    """Often just at the edge of a level."""
    if case.one_in(3):
        return int(min(slots ** case.number(1, 7), _FAR_MS) + case.pick(0, -1, 1))
    return case.number(0, case.pick(3 * slots**2, 100, _FAR_MS))


def slot_arithmetic(judge: Judge, case: Case) -> None:
    slots = case.pick(20, 2, 3, 8, 256)
    wheel: Any = judge.parts("wheel").timer(slots)  # type: ignore[call-arg]
    tick_ms, wheel.now_ms = slots ** case.number(0, 4), case.number(0, _FAR_MS)
    ahead_ms = tick_ms * case.pick(0, slots - 1, slots, 1, 3 * slots) + case.number(0, tick_ms)
    deadline_ms = wheel.now_ms + max(1, ahead_ms - case.pick(0, wheel.now_ms % tick_ms))
    case.tell(f"It is {wheel.now_ms:,} ms, on a level of {slots} slots of {tick_ms:,} ms.")
    fits = wheel.fits(deadline_ms, tick_ms)
    case.see(f"fits({deadline_ms}, {tick_ms}) to be", fits, "Count in whole ticks.")
    if fits:
        place = wheel.locate(deadline_ms, tick_ms)
        case.see(f"locate({deadline_ms}, {tick_ms}) to be", place, "Count in whole ticks.")


def any_queue(judge: Judge, case: Case) -> None:
    """Few different expiries, so that most of them tie."""
    wheel: Any = judge.parts("wheel").timer()
    for level in case.steps(8):
        time_ms = case.pick(20, 1, 0, 400, _FAR_MS)
        if case.pick(True, True, False):
            case.tell(f"A bucket is queued for {time_ms:,} ms.")
            wheel.enqueue(wheel.bucket(level, 0), time_ms)
        else:
            case.tell(f"pop_bucket({time_ms:,}) is called.")
            popped = wheel.pop_bucket(time_ms)
            case.see(
                "a bucket with the expiry", popped and popped.expiry_ms, "The earliest, if due."
            )
        case.see("next_wake_ms() to return", wheel.next_wake_ms(), "Which expiry is earliest?")


def a_wheels_life(judge: Judge, case: Case) -> None:
    slots = case.pick(4, 2, 3, 20)
    wheel: Any = judge.parts("wheel").timer(slots)  # type: ignore[call-arg]
    case.tell(f"The wheel has {slots} slots.")
    entries: list[Any] = []
    tasks: dict[int, object] = {}  # equal deadlines may fire in any order, so they share a task
    now_ms, has_late = 0, False
    for _ in case.steps(10):
        action = case.pick("add", "advance", "add", "cancel", "add again")
        if action == "advance":
            now_ms = max(now_ms, case.pick(now_ms + _span_ms(case, slots), *tasks))
            case.tell(f"Advance to {now_ms:,}.")
            fired = wheel.advance(now_ms)
            fired = sorted(fired, key=repr) if has_late and isinstance(fired, list) else fired
            ask = (
                "Each task that is due, earliest first. Here a task is its deadline, or 0 or None."
            )
            case.see("these to fire:", fired, ask)
            has_late = False
        elif action == "cancel" and entries:
            entry = case.pick(*entries)
            case.tell(f"Cancel the timer for {entry.deadline_ms:,}.")
            case.see("it to return", wheel.cancel(entry), "Was it still in a bucket?")
        else:
            if action == "add again" and tasks:
                deadline_ms = case.pick(*tasks)
            else:
                deadline_ms = now_ms + _span_ms(case, slots) * case.pick(1, 1, 1, 1, -1)
            task = tasks.setdefault(deadline_ms, case.pick(*[deadline_ms] * 4, 0, None))
            count, has_late = case.pick(*[1] * 7, 2, 40), has_late or deadline_ms <= now_ms
            what = "a timer" if count == 1 else f"{count} timers"
            case.tell(f"Add {what} for {deadline_ms:,}{f', with the task {task}' * (not task)}.")
            entries += [wheel.add(deadline_ms, task) for _ in range(count)][-2:]
        places = {
            f"level {level}, slot {slot}": len(list(bucket))
            for level, buckets in enumerate(wheel.levels)
            for slot, bucket in enumerate(buckets)
            if bucket.next is not bucket
        }
        case.see("the timers to be in", places, _LEVELS)
        case.see("a size of", len(wheel), "It counts those that have not fired or been cancelled.")
        wake_ms = wheel.next_wake_ms()
        ask = "A bucket is queued once for each expiry, and leaves when it is due, even if empty."
        case.see("the next wake-up at", wake_ms if wake_ms is None else max(wake_ms, now_ms), ask)


def _flat_time_ms(case: Case, now_ms: int) -> int:
    span_ms = 2 ** case.number(48, 62) if case.one_in(12) else _span_ms(case, 256)
    return min(now_ms + span_ms, MAX_TIME_MS)


def a_flat_wheels_life(judge: Judge, case: Case) -> None:
    from purgatory_lab.timers.flat_wheel import FlatWheel

    capacity = case.pick(8, 1, 64)
    wheel = FlatWheel(plain_kernels(judge.program), capacity=capacity)
    case.tell(f"The wheel starts with {capacity} nodes.")
    handles: list[int] = []
    deadlines: list[int] = []
    now_ms = 0
    for _ in case.steps(8):
        match case.pick("add", "advance", "cancel", "add"):
            case "add":
                batch = [_flat_time_ms(case, now_ms) for _ in range(case.pick(1, 2, 3, 0))]
                times = case.pick(1, 1, 1, 25)
                case.tell(f"Add {batch}{f', {times} times over' * (times > 1)}.")
                handles += wheel.add(batch * times).tolist()
                deadlines += batch * times
                case.see("different handles so far:", len(set(handles)), "Each is given out once.")
            case "cancel":
                picks = range(len(handles))
                chosen = picks if case.one_in(6) else case.some(picks) * case.pick(1, 2)
                case.tell(f"Cancel, in one batch, the timers for {[deadlines[n] for n in chosen]}.")
                cancelled = wheel.cancel([handles[n] for n in chosen])
                case.see("it to return", cancelled, "Count each one that was still pending.")
            case _:
                now_ms = max(now_ms, case.pick(_flat_time_ms(case, now_ms), *deadlines[-3:]))
                case.tell(f"Advance to {now_ms:,}.")
                names = dict(zip(handles, deadlines, strict=True))
                fired = [names.get(h, "a wrong handle") for h in wheel.advance(now_ms).tolist()]
                case.see("these deadlines to fire:", fired, "All that are due, earliest first.")
        case.see("the next wake-up at", wheel.next_wake_ms(), _LEVELS)
