"""A hierarchical timing wheel of Python objects, after Kafka's TimingWheel.

Level 0 has one slot for each millisecond. A slot on any other level is as wide as the whole
level below. A timer waits on the lowest level that reaches its deadline. When a wide slot
comes due its timers are placed again, lower down: they cascade.
"""

import heapq
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic

from purgatory_lab.timers.timer import Task


@dataclass(slots=True, eq=False, repr=False)
class Entry:
    """One timer, and its handle. `prev` and `next` are None unless it is in a bucket."""

    deadline_ms: int
    task: Any
    prev: Any = None
    next: Any = None

    def __repr__(self) -> str:
        return f"<Entry: {self.task!r}, due at {self.deadline_ms} ms>"


class Bucket:
    """The entries in one slot, as a ring. The bucket is a link in its own ring, so every
    entry has two neighbours and none is a special case."""

    def __init__(self) -> None:
        self.expiry_ms = -1  # until the wheel first queues it
        self.prev: Any = self
        self.next: Any = self

    def append(self, entry: Entry) -> None:
        """Link the entry in as the newest, just before the bucket."""
        entry.prev, entry.next = self.prev, self
        self.prev.next = entry
        self.prev = entry

    def take_all(self) -> list[Entry]:
        """Empty the bucket, and return what it held, oldest first."""
        entries = list(self)
        for entry in entries:
            entry.prev = entry.next = None
        self.prev = self.next = self
        return entries

    def __iter__(self) -> Iterator[Entry]:
        """Each entry, oldest first."""
        entry = self.next
        while entry is not self:
            yield entry
            entry = entry.next

    def __repr__(self) -> str:
        return f"<Bucket: expiry {self.expiry_ms} ms, {describe_ring(self)}>"


class WheelTimer(Generic[Task]):
    def __init__(self, slots: int = 20) -> None:
        if slots < 2:
            raise ValueError(f"a wheel needs at least 2 slots, not {slots}")
        self.slots = slots
        self.now_ms = 0
        self.size = 0
        self.levels: list[list[Bucket]] = []
        self.due = Bucket()
        # Buckets by expiry. There are few of them however many timers there are.
        self.queue: list[tuple[int, int, Bucket]] = []
        self.tie_breaker = itertools.count()

    def add(self, deadline_ms: int, task: Task) -> Entry:
        """Start a timer, and return its handle."""
        entry = Entry(deadline_ms, task)
        self.place(entry)
        self.size += 1
        return entry

    def fits(self, deadline_ms: int, tick_ms: int) -> bool:
        """Whether the level whose slots are `tick_ms` wide reaches as far as the deadline."""
        return deadline_ms // tick_ms < self.now_ms // tick_ms + self.slots

    def locate(self, deadline_ms: int, tick_ms: int) -> tuple[int, int]:
        """The deadline's slot on that level, and the time at which the slot comes due."""
        ticks = deadline_ms // tick_ms
        return ticks % self.slots, ticks * tick_ms

    def place(self, entry: Entry) -> None:
        """Put the entry on the lowest level that reaches its deadline, or among the due."""
        if entry.deadline_ms <= self.now_ms:
            self.due.append(entry)
            return
        level, tick_ms = 0, 1
        while not self.fits(entry.deadline_ms, tick_ms):
            level += 1
            tick_ms *= self.slots
        slot, expiry_ms = self.locate(entry.deadline_ms, tick_ms)
        bucket = self.bucket(level, slot)
        bucket.append(entry)
        if bucket.expiry_ms != expiry_ms:
            self.enqueue(bucket, expiry_ms)

    def cancel(self, entry: Entry) -> bool:
        """Unlink the entry. False if it has fired or been cancelled."""
        if entry.next is None:
            return False
        entry.prev.next = entry.next
        entry.next.prev = entry.prev
        entry.prev = entry.next = None
        self.size -= 1
        return True

    def advance(self, now_ms: int) -> list[Task]:
        """Move the time to `now_ms`, and return the due tasks, earliest first."""
        # Stop at each bucket on the way. After one jump to now_ms, a cascading entry could
        # land in a slot that still holds entries from an earlier turn of the wheel.
        while (bucket := self.pop_bucket(now_ms)) is not None:
            self.now_ms = bucket.expiry_ms
            for entry in bucket.take_all():
                self.place(entry)
        self.now_ms = now_ms
        fired = self.due.take_all()
        self.size -= len(fired)
        return [entry.task for entry in fired]

    def bucket(self, level: int, slot: int) -> Bucket:
        """The bucket at that place. Levels are made when they are first needed."""
        while len(self.levels) <= level:
            self.levels.append([Bucket() for _ in range(self.slots)])
        return self.levels[level][slot]

    def enqueue(self, bucket: Bucket, expiry_ms: int) -> None:
        """Set the bucket's expiry, and put it in the queue."""
        bucket.expiry_ms = expiry_ms
        heapq.heappush(self.queue, (expiry_ms, next(self.tie_breaker), bucket))

    def pop_bucket(self, now_ms: int) -> Bucket | None:
        """Take the earliest bucket from the queue, if it is due by `now_ms`."""
        if self.queue and self.queue[0][0] <= now_ms:
            return heapq.heappop(self.queue)[2]
        return None

    def next_wake_ms(self) -> int | None:
        """When `advance` next has something to do."""
        if self.due.next is not self.due:
            return self.now_ms
        return self.queue[0][0] if self.queue else None

    def __len__(self) -> int:
        return self.size

    def __repr__(self) -> str:
        return f"<WheelTimer: {self.size} pending at {self.now_ms} ms, {self.slots} slots a level>"


def describe_ring(bucket: Bucket, most: int = 8) -> str:
    """The links as they really are, so that a broken ring looks broken."""
    text, seen = "bucket", list[object]()
    link: Any = bucket
    while len(seen) <= most:
        following: Any = getattr(link, "next", None)
        if following is not bucket and not hasattr(following, "task"):
            return f"{text} → {'None' if following is None else 'another ring'} (broken)"
        points_back = getattr(following, "prev", None) is link
        name = "bucket" if following is bucket else repr(getattr(following, "task", None))
        text += f" ⇄ {name}" if points_back else f" → {name} (whose prev does not point back)"
        if following is bucket:
            return text
        if following in seen:
            return f"{text}, and round again (broken)"
        seen.append(link := following)
    return f"{text} …"
