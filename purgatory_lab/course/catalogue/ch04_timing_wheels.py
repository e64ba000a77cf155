"""Chapter 4."""

import itertools
from typing import Any

from purgatory_lab.course.catalogue.cases.timers import a_wheels_life, any_queue, slot_arithmetic
from purgatory_lab.course.catalogue.whole import in_the_whole
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.course.exercise import Piece, exercise
from purgatory_lab.timers.wheel import Bucket, Entry, WheelTimer, describe_ring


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
        if not hasattr(link, "task") or link.task in tasks:
            return [*tasks, "a broken link"]
        tasks.append(link.task)
        link = getattr(link, direction)
    return tasks


@exercise(
    "Slot arithmetic",
    Piece(
        "WheelSlot",
        WheelTimer,
        about="""A level has `self.slots` slots, each `tick_ms` wide, and the time is `self.now_ms`.
        All are whole numbers, of any size. A deadline is always later than now. No lock is needed.
        """,
        fits="""Whether this level reaches as far as the deadline.

        It covers the tick that now falls in, and the `self.slots - 1` ticks after that.
        """,
        locate="""Return the deadline's slot, and the time at which that slot comes due.

        Tick 0 starts at time 0 and uses slot 0. A slot comes due when its tick starts.
        """,
    ),
    hints=[
        "Count in ticks, not in milliseconds. Which tick does the deadline fall in? Which does "
        "now?",
        "`time_ms // tick_ms` is a time's tick. Slots are reused in a circle, so a tick's slot "
        "is a remainder. When does that tick start?",
    ],
)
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
        (8, 2**60, 1, 2**60 + 8, False, "A float drops the last digits. Divide with //."),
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
        (8, 2**60, 1, 2**60 + 3, (3, 2**60 + 3), "A float drops the last digits. Divide with //."),
    ):
        judge.scenario(f"It is {now_ms} ms, on a level of {slots} slots of {tick_ms} ms.")
        found = _wheel(judge, now_ms, slots).locate(deadline_ms, tick_ms)
        judge.expect(f"locate({deadline_ms}, {tick_ms}) to be", found, place, ask)
    judge.compare(slot_arithmetic)
    judge.compare(a_wheels_life, 150)
    in_the_whole(judge)


@exercise(
    "The ring, and the queue of buckets",
    Piece(
        "Ring",
        Bucket,
        about="""A bucket and its entries each have a `prev` and a `next`, and form one ring.

        The bucket's `next` is its oldest entry, and its `prev` the newest. A cancel will rewire
        those links without telling the bucket, so keep no other record of what it holds.
        """,
        __init__="""An empty ring. Its `expiry_ms` is -1, until the wheel first queues it.""",
        append="""Link in an entry as the newest, with no search. Its links are None until now.""",
        take_all="""Empty the ring, and return its entries, oldest first.

        An entry that is in no ring has None for both links: that is how a cancel will know.
        `expiry_ms` stays as it is.
        """,
        __iter__="""Yield each entry, oldest first, and change nothing.""",
    ),
    Piece(
        "BucketQueue",
        WheelTimer,
        about="""The buckets in use, by expiry. Two of them can have the same expiry.

        The queue never looks inside a bucket. One that cancels have emptied is queued all the same.

        `self.queue` starts as an empty list, and what you keep in it is up to you.
        `next(self.tie_breaker)` is a number that has not been given out before.
        """,
        enqueue="""Set the bucket's `expiry_ms`, and queue it.""",
        pop_bucket="""Take out the earliest bucket if it is due by `now_ms`, or return None.""",
        next_wake_ms="""The earliest queued expiry, or None if nothing is queued.

        But the bucket `self.due` is never queued. If its ring has any entry, the answer is
        `self.now_ms`. (A bucket counts as true even when it is empty, so look at its links.)
        """,
    ),
    hints=[
        "Draw a ring with no entries: where do the bucket's two links point? Now add one entry, "
        "and then a second. Which four links change each time?",
        "A walk starts at `self.next`, and ends when it is back at `self`. In `take_all`, what "
        "happens to the walk if you clear an entry's links before you have moved on?",
        "`heapq.heappush` and `heappop` keep the smallest item at `self.queue[0]`. Tuples compare "
        "from the left, and buckets cannot be compared at all. What should stand between the "
        "expiry and the bucket?",
    ],
)
def check_wheel_buckets(judge: Judge) -> None:
    _check_ring(judge)
    _check_queue(judge)
    judge.compare(any_queue, 100)
    judge.compare(a_wheels_life, 150)
    in_the_whole(judge)


def _check_ring(judge: Judge) -> None:
    def expect_ring(names: str, ask: str) -> None:
        wanted = " ⇄ ".join(["bucket", *map(repr, names), "bucket"])
        judge.require(describe_ring(bucket) == wanted, wanted, describe_ring(bucket), ask)

    judge.scenario("A bucket is made.")
    bucket = _wheel(judge).due
    expect_ring("", "With no entries, who are the bucket's neighbours?")
    judge.expect_attribute(bucket, "expiry_ms", -1)
    ask = "`while bucket := self.pop_bucket(...)` would stop at one that cancels have emptied."
    judge.require(bucket, "an empty bucket to count as true", "it is false", ask)
    ask = "The bucket is no entry itself. When does the walk stop?"
    judge.expect("a walk to meet", list(itertools.islice(bucket, 2)), [], ask)

    entries = [Entry(5, name) for name in "abc"]
    for count, entry in enumerate(entries, 1):
        held = " and ".join("abc"[: count - 1]) or "nothing"
        judge.scenario(f"{entry.task} is appended to a bucket that holds {held}.")
        bucket.append(entry)
        expect_ring("abc"[:count], "Four links change: two of its own, and one of each neighbour.")

    judge.scenario("A bucket that holds a, b and c is walked twice.")
    for _ in range(2):
        walked = list(itertools.islice(bucket, 5))
        judge.expect("a walk to meet", walked, entries, "Where does it start, and where stop?")

    judge.scenario("take_all is called on a bucket that holds a, b and c, and is due at 5 ms.")
    bucket.expiry_ms = 5
    judge.expect("it to return", bucket.take_all(), entries, "A list of entries, oldest first.")
    expect_ring("", "The bucket is used again, on the wheel's next turn.")
    links = [link for entry in entries for link in (entry.prev, entry.next)]
    ask = "Cancelling one of these would now rewire a ring that it has left."
    judge.expect("their links to be", links, [None] * 6, ask)
    judge.expect("expiry_ms to stay", bucket.expiry_ms, 5, "The wheel still needs it.")
    judge.expect("a second take_all to return", bucket.take_all(), [])

    judge.scenario("An entry is appended to a bucket that holds 1,000.")
    bucket = _wheel(judge.counted).due
    for number in range(1000):
        bucket.append(Entry(5, number))
    judge.work(lambda: bucket.append(Entry(5, "a")), 40, "The bucket knows its newest.")

    judge.scenario("A bucket that holds 1,001 entries is walked.")
    judge.expect("entries met:", len(list(itertools.islice(bucket, 2000))), 1001)


def _check_queue(judge: Judge) -> None:
    judge.scenario("Nothing is queued.")
    wheel = _wheel(judge)
    judge.expect("pop_bucket(100) to return", wheel.pop_bucket(100), None)
    ask = "self.due is empty too. What do an empty ring's links look like?"
    judge.expect("next_wake_ms() to return", wheel.next_wake_ms(), None, ask)

    judge.scenario("Buckets are queued for 400, 20, 7, 20 and 60 ms.")
    buckets = [wheel.bucket(0, slot) for slot in range(5)]
    expiries_ms = [400, 20, 7, 20, 60]
    try:
        for bucket, expiry_ms in zip(buckets, expiries_ms, strict=True):
            wheel.enqueue(bucket, expiry_ms)
        judge.expect("their expiry_ms to be", [each.expiry_ms for each in buckets], expiries_ms)
        ask = "Which expiry is earliest? These buckets are empty, and count all the same."
        judge.expect("next_wake_ms() to return", wheel.next_wake_ms(), 7, ask)
        judge.expect("pop_bucket(6) to return", wheel.pop_bucket(6), None, "None is due yet.")
        ask = "A bucket is due at its expiry exactly, even an empty one. Return the bucket itself."
        judge.expect("pop_bucket(7) to return", wheel.pop_bucket(7), buckets[2], ask)
        popped = list(itertools.islice(iter(lambda: wheel.pop_bucket(100), None), 9))
    except TypeError as error:
        if "'Bucket' and 'Bucket'" not in str(error):
            raise
        ask = "When two expiries are equal, what is compared next?"
        judge.fail("two buckets to share an expiry", f"TypeError: {error}", ask)
    ask = "Each comes out once, earliest first, and both of those for 20 ms do."
    judge.expect("popping at 100 ms to give", [b.expiry_ms for b in popped], [20, 20, 60], ask)
    judge.expect("different buckets among those:", len(set(map(id, popped))), 3, ask)
    judge.expect("next_wake_ms() to return", wheel.next_wake_ms(), 400, "One is left.")

    for queued in ("Nothing", "A bucket for 400 ms"):
        judge.scenario(f"{queued} is queued. At 100 ms, a timer is added for 90 ms.")
        wheel = _wheel(judge, 100)
        if queued != "Nothing":
            wheel.add(400, "a")
        wheel.add(90, "b")
        wake_ms, ask = wheel.next_wake_ms(), "It went to self.due, which is in no queue."
        is_now = wake_ms is not None and wake_ms <= 100
        judge.require(is_now, "next_wake_ms() to say now", repr(wake_ms), ask)


@exercise(
    "Add, with overflow",
    Piece(
        "WheelAdd",
        WheelTimer,
        place="""Append the entry to the right bucket for `entry.deadline_ms`.

        `add` calls it for a new entry, and `advance` for one that cascades. If the deadline is
        at or before `self.now_ms`, the bucket is `self.due`. Otherwise it is on the lowest level
        that fits. Level 0's tick is 1 ms, and each level's is `self.slots` times the last.

            self.fits(deadline_ms, tick_ms), self.locate(deadline_ms, tick_ms)
            self.bucket(level, slot)          has `append`, and `expiry_ms` (at first -1)
            self.enqueue(bucket, expiry_ms)   set its expiry, and queue it

        Buckets are used again, and keep their last `expiry_ms`. `enqueue` does not notice
        repeats, and a bucket must be queued only once for one expiry. Never walk along a ring.
        """,
    ),
    hints=[
        "Deal with an entry that is due first. Then start at level 0 with a tick of 1 ms: what "
        "changes each time the deadline does not fit?",
        "A thousand entries can share a bucket, and the bucket is used again on the wheel's "
        "next turn. How can you tell that it is not yet queued for this expiry?",
        "Climb while `not self.fits(...)`. Locate, append, and enqueue only if "
        "`bucket.expiry_ms` differs from the expiry that you located.",
    ],
)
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

    judge.scenario("A timer is added to a bucket that holds 1,000.")
    wheel = _wheel(judge.counted)
    for number in range(1000):
        wheel.add(30_000, number)
    judge.work(lambda: wheel.add(30_000, "a"), 300, "What does the bucket's expiry_ms tell you?")
    judge.compare(a_wheels_life, 150)
    in_the_whole(judge)


@exercise(
    "Cancel in constant time",
    Piece(
        "WheelCancel",
        WheelTimer,
        cancel="""Take the entry out of its ring, with no search, and return True.

        An operation's `force_complete` leads here. `entry.prev` and `entry.next` are its
        neighbours. Both are None exactly when it is in no bucket, because it has fired or been
        cancelled: then change nothing, and return False. `self.size` counts the pending entries.
        """,
    ),
    hints=[
        "Draw three links in a ring and remove the middle one. Which two arrows pointed at it, "
        "and where should they point now?",
        "What will a second `cancel` of the same entry see? Leave it so that it looks like an "
        "entry in no bucket, and keep `self.size` right.",
    ],
)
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
        links = entries[victim].prev, entries[victim].next
        judge.expect("its two links to be", links, (None, None), ask)
        judge.expect("a size of", len(wheel), 2, ask)

    judge.scenario("A timer is cancelled after it has fired.")
    wheel.advance(5)
    judge.expect("it to return", wheel.cancel(entries["a"]), False)
    judge.expect("a size of", len(wheel), 0)

    judge.scenario("Three times over, a timer for 5 ms is added and cancelled.")
    wheel = _wheel(judge)
    for _ in range(3):
        wheel.cancel(wheel.add(5, "a"))
    ask = "A bucket stays queued when it is emptied, and its expiry_ms says so. Leave it alone."
    judge.expect("buckets in the queue:", len(wheel.queue), 1, ask)

    judge.scenario("The middle one of 1,000 timers in a bucket is cancelled.")
    wheel = _wheel(judge.counted)
    middle = [wheel.add(30_000, n) for n in range(1000)][500]
    judge.work(lambda: wheel.cancel(middle), 40, "The entry knows its neighbours.")
    judge.compare(a_wheels_life, 150)
    in_the_whole(judge)


@exercise(
    "Advance and cascade",
    Piece(
        "WheelAdvance",
        WheelTimer,
        advance="""Return the tasks that are due by `now_ms`, earliest first.

        The purgatory calls it, perhaps after a gap too long to go through tick by tick. `now_ms`
        never goes back, and `self.now_ms` ends up there. A wide bucket's entries are in no order.

            self.pop_bucket(now_ms)   the earliest queued bucket that is due by then, or None
            bucket.expiry_ms          when it came due
            bucket.take_all()         empty it, and return its entries; each has a `task`
            self.place(entry)         judging by `self.now_ms`: to a lower level, or to `self.due`

        `self.due` is a bucket too, and may hold entries already. `self.size` counts the pending.
        """,
    ),
    hints=[
        "A wide bucket comes due when its tick starts. Are all its entries due then? Which "
        "method can decide that for each one?",
        "`place` judges by `self.now_ms`. If you jump straight to `now_ms`, every late entry "
        "becomes due in the order it was added. What time should it be while a bucket is "
        "emptied?",
        "For each popped bucket, set the time to its expiry and place its entries again. Then "
        "set the time to `now_ms`, empty `self.due`, and lower `self.size`.",
    ],
)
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

    judge.scenario("Two timers are due at 5 ms. Like operations, their tasks cannot be compared.")
    wheel = _wheel(judge)
    for _ in range(2):
        wheel.add(5, object())
    judge.expect("tasks returned by advance(5):", len(wheel.advance(5)), 2)

    judge.scenario("One timer is due in an hour, and the wheel jumps there.")
    wheel = _wheel(judge.counted)
    wheel.add(3_600_000, "a")
    ask = "The queue says which bucket is next. There is no need to visit the ticks between."
    judge.work(lambda: wheel.advance(3_600_000), 500, ask)
    judge.compare(a_wheels_life, 150)
    in_the_whole(judge)
