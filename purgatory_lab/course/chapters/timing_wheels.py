"""Chapter 4."""

import itertools
import random
from typing import Any

from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.timers.wheel import Bucket, Entry, WheelTimer


def _wheel(judge: Judge, now_ms: int = 0, slots: int = 20) -> WheelTimer[Any]:
    kind: Any = judge.parts("wheel").timer
    wheel: WheelTimer[Any] = kind(slots)
    wheel.now_ms = now_ms
    return wheel


def _ring(bucket: Bucket, direction: str = "next") -> list[object]:
    """The tasks met on a walk round the ring, which a wrong answer may have broken."""
    tasks: list[object] = []
    link = getattr(bucket, direction)
    while link is not bucket:
        if not isinstance(link, Entry) or len(tasks) > 20:
            return [*tasks, "a broken link"]
        tasks.append(link.task)
        link = getattr(link, direction)
    return tasks


def check_wheel_slot(judge: Judge) -> None:
    edge = "The level covers as many ticks as it has slots, counting the one that now is in."
    rounded = "The level's reach starts where now's tick started, not at now."
    for slots, now_ms, tick_ms, deadline_ms, wanted, ask in (
        (20, 0, 1, 19, True, edge),
        (20, 0, 1, 20, False, edge),
        (20, 1000, 1, 1019, True, "The level's reach moves on with the time."),
        (20, 1000, 1, 1021, False, edge),
        (20, 35, 20, 419, True, rounded),
        (20, 35, 20, 420, False, rounded),
        (8, 70, 8, 127, True, "Use self.slots."),
        (8, 70, 8, 128, False, "Use self.slots."),
    ):
        judge.scenario(f"It is {now_ms} ms, on a level of {slots} slots of {tick_ms} ms.")
        got = _wheel(judge, now_ms, slots).fits(deadline_ms, tick_ms)
        judge.expect(f"fits({deadline_ms}, {tick_ms}) to be", got, wanted, ask)
    for slots, now_ms, tick_ms, deadline_ms, place, ask in (
        (20, 0, 1, 7, (7, 7), "Return the slot, then its time."),
        (20, 15, 1, 23, (3, 23), "The slot wraps round, whatever now is. The time does not."),
        (20, 0, 20, 59, (2, 40), "A slot comes due when its tick starts."),
        (20, 300, 20, 475, (3, 460), "The time is not on a circle, though the slot is."),
        (8, 70, 8, 127, (7, 120), "Use self.slots."),
    ):
        judge.scenario(f"It is {now_ms} ms, on a level of {slots} slots of {tick_ms} ms.")
        found = _wheel(judge, now_ms, slots).locate(deadline_ms, tick_ms)
        judge.expect(f"locate({deadline_ms}, {tick_ms}) to be", found, place, ask)
    _against_a_list(judge)


def check_wheel_add(judge: Judge) -> None:
    climb = "Each level's tick is self.slots times the one below. Take the lowest that fits."
    for slots, now_ms, deadline_ms, wanted, ask in (
        (20, 0, 7, "level 0, slot 7", "Level 0 has a slot for each millisecond."),
        (20, 0, 25, "level 1, slot 1", climb),
        (20, 0, 500, "level 2, slot 1", climb),
        (20, 0, 30_000, "level 3, slot 3", climb),
        (4, 0, 20, "level 2, slot 1", climb),
        (20, 1000, 1000, "self.due", "A deadline of exactly now is due."),
        (20, 1000, 995, "self.due", "A slot for the past would not come round for a whole turn."),
    ):
        judge.scenario(f"It is {now_ms} ms, with {slots} slots. A timer is due at {deadline_ms}.")
        wheel = _wheel(judge, now_ms, slots)
        wheel.add(deadline_ms, "a")
        places = ["self.due"] * len(_ring(wheel.due)) + [
            f"level {level}, slot {slot}"
            for level, buckets in enumerate(wheel.levels)
            for slot, bucket in enumerate(buckets)
            if _ring(bucket)
        ]
        judge.require(places == [wanted], f"it in {wanted}", " and ".join(places) or "nowhere", ask)
        judge.expect("a size of", len(wheel), 1, "add counts the entry, so place must not.")

    judge.scenario("A timer for 425 ms is added and cancelled. Then come timers for 430 and 439.")
    wheel = _wheel(judge)
    wheel.cancel(wheel.add(425, 425))
    for deadline_ms in (430, 439):
        wheel.add(deadline_ms, deadline_ms)
    queue = [bucket.expiry_ms for bucket in iter(lambda: wheel.pop_bucket(1000), None)]
    ask = "A bucket is queued once for each expiry, and stays queued even if cancels empty it."
    judge.expect("the queue's expiries to be", queue, [400], ask)

    judge.scenario("A timer fires from slot 5 at 5 ms. At 10 ms, another is added for 25 ms.")
    wheel = _wheel(judge)
    wheel.add(5, "a")
    wheel.advance(10)
    wheel.add(25, "b")
    ask = "The bucket is in use again, with a new expiry. Was it queued again?"
    judge.expect("advance(25) to return", wheel.advance(25), ["b"], ask)
    _against_a_list(judge)


def check_wheel_cancel(judge: Judge) -> None:
    for victim in "bac":
        judge.scenario(f"A bucket holds a, b and c, and {victim} is cancelled.")
        wheel = _wheel(judge)
        entries = {name: wheel.add(5, name) for name in "abc"}
        judge.expect("it to return", wheel.cancel(entries[victim]), True)
        rest = [name for name in "abc" if name != victim]
        ask = "Two links pointed at the entry. Do both go round it now?"
        judge.expect("the ring, by next, to be", _ring(wheel.bucket(0, 5)), rest, ask)
        judge.expect("the ring, by prev, to be", _ring(wheel.bucket(0, 5), "prev"), rest[::-1], ask)
        judge.expect("a size of", len(wheel), 2, "One entry has just left. Who counts it?")

        judge.scenario(f"{victim} is cancelled a second time.")
        ask = "How does an entry show that it is in no bucket?"
        judge.expect("it to return", wheel.cancel(entries[victim]), False, ask)
        judge.expect("a size of", len(wheel), 2, ask)

    judge.scenario("A timer is cancelled after it has fired.")
    wheel.advance(5)
    judge.expect("it to return", wheel.cancel(entries["a"]), False)
    judge.expect("a size of", len(wheel), 0)

    judge.scenario("The middle one of 1,000 timers in a bucket is cancelled.")
    middle = [wheel.add(30_000, n) for n in range(1000)][500]
    judge.lines_run(lambda: wheel.cancel(middle), 40, "The entry knows its neighbours.")
    _against_a_list(judge)


def check_wheel_advance(judge: Judge) -> None:
    judge.scenario("Timers a and b are due at 5 and 8 ms. The wheel advances to 4, 5 and 12.")
    wheel = _wheel(judge)
    wheel.add(5, "a")
    wheel.add(8, "b")
    fired = [wheel.advance(now_ms) for now_ms in (4, 5, 12)]
    ask = "Return tasks, not entries." if any(fired) else "What is self.now_ms when you place them?"
    judge.expect("the calls to return", fired, [[], ["a"], ["b"]], ask)
    judge.expect("a size of", len(wheel), 0, "A timer that has fired is not pending.")
    judge.expect("self.now_ms to be", wheel.now_ms, 12, "The time moves on past the last bucket.")

    judge.scenario("At 12 ms a timer is added for 10 ms, and the wheel advances to 12 again.")
    wheel.add(10, "c")
    judge.expect("it to return", wheel.advance(12), ["c"], "It went straight to self.due.")

    judge.scenario("A timer due at 25 ms is in the wide bucket for 20 to 39. Advance to 20, 25.")
    wheel = _wheel(judge)
    wheel.add(25, "a")
    fired = [wheel.advance(20), wheel.advance(25)]
    ask = "A bucket that is due may hold entries that are not. Place them again."
    judge.expect("the calls to return", fired, [[], ["a"]], ask)

    judge.scenario("Timers are added for 39, 21, 450 and 30 ms. The wheel jumps to 1,000.")
    wheel = _wheel(judge)
    for deadline_ms in (39, 21, 450, 30):
        wheel.add(deadline_ms, deadline_ms)
    ask = "Is every due bucket emptied? What is self.now_ms while its entries are placed?"
    judge.expect("it to return", wheel.advance(1000), [21, 30, 39, 450], ask)

    judge.scenario("One timer is due in an hour, and the wheel jumps there.")
    wheel.add(3_600_000, "a")
    ask = "The queue says which bucket is next. There is no need to visit the ticks between."
    judge.lines_run(lambda: wheel.advance(3_600_000), 500, ask)
    _against_a_list(judge)


def _against_a_list(judge: Judge) -> None:
    """Short random programs on a small wheel, so that a failure can be read in full."""
    for seed in range(150):
        dice, wheel = random.Random(seed), _wheel(judge, slots=4)
        pending: dict[Entry, int] = {}
        steps: list[str] = []
        now_ms = 0
        for _ in itertools.repeat(None, 12):
            roll, span_ms = dice.random(), dice.choice((3, 15, 90))
            if roll < 0.5:
                deadline_ms = now_ms + dice.randint(1, span_ms)
                steps.append(f"add for {deadline_ms}")
                pending[wheel.add(deadline_ms, deadline_ms)] = deadline_ms
            elif roll < 0.65 and pending:
                entry = dice.choice(list(pending))
                steps.append(f"cancel {pending.pop(entry)}")
                wheel.cancel(entry)
            else:
                now_ms += dice.randint(0, span_ms)
                steps.append(f"advance to {now_ms}")
                judge.scenario(f"On a wheel of 4 slots: {', '.join(steps)}.")
                due = sorted(pending.pop(e) for e in list(pending) if e.deadline_ms <= now_ms)
                judge.expect("these deadlines to fire:", wheel.advance(now_ms), due)
                judge.expect("a size of", len(wheel), len(pending))
