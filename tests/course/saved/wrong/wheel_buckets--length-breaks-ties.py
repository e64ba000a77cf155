import heapq
from collections.abc import Iterator
from typing import Any

from purgatory_lab.course import part_of
from purgatory_lab.timers.wheel import Bucket, Entry


class Ring(part_of.Bucket):
    """A bucket and its entries each have a `prev` and a `next`, and form one ring.

    The bucket's `next` is its oldest entry, and its `prev` the newest. A cancel will rewire
    those links without telling the bucket, so keep no other record of what it holds.
    """

    def __init__(self) -> None:
        """An empty ring. Its `expiry_ms` is -1, until the wheel first queues it."""
        self.expiry_ms = -1  # until the wheel first queues it
        self.prev: Any = self
        self.next: Any = self

    def append(self, entry: Entry) -> None:
        """Link in an entry as the newest, with no search. Its links are None until now."""
        entry.prev, entry.next = self.prev, self
        self.prev.next = entry
        self.prev = entry

    def take_all(self) -> list[Entry]:
        """Empty the ring, and return its entries, oldest first.

        An entry that is in no ring has None for both links: that is how a cancel will know.
        `expiry_ms` stays as it is.
        """
        entries = list(self)
        for entry in entries:
            entry.prev = entry.next = None
        self.prev = self.next = self
        return entries

    def __iter__(self) -> Iterator[Entry]:
        """Yield each entry, oldest first, and change nothing."""
        entry = self.next
        while entry is not self:
            yield entry
            entry = entry.next


class BucketQueue(part_of.WheelTimer):
    """The buckets in use, by expiry. Two of them can have the same expiry.

    The queue never looks inside a bucket. One that cancels have emptied is queued all the same.

    `self.queue` starts as an empty list, and what you keep in it is up to you.
    `next(self.tie_breaker)` is a number that has not been given out before.
    """

    def enqueue(self, bucket: Bucket, expiry_ms: int) -> None:
        """Set the bucket's `expiry_ms`, and queue it."""
        bucket.expiry_ms = expiry_ms
        heapq.heappush(self.queue, (expiry_ms, len(self.queue), bucket))

    def pop_bucket(self, now_ms: int) -> Bucket | None:
        """Take out the earliest bucket if it is due by `now_ms`, or return None."""
        if self.queue and self.queue[0][0] <= now_ms:
            return heapq.heappop(self.queue)[2]
        return None

    def next_wake_ms(self) -> int | None:
        """The earliest queued expiry, or None if nothing is queued.

        But the bucket `self.due` is never queued. If its ring has any entry, the answer is
        `self.now_ms`. (A bucket counts as true even when it is empty, so look at its links.)
        """
        if self.due.next is not self.due:
            return self.now_ms
        return self.queue[0][0] if self.queue else None


# It is told: Your code raised TypeError
