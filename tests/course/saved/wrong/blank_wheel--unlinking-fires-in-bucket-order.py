"""A radix wheel: a task's level is the highest digit in which its deadline differs from now."""

from bisect import bisect_left, bisect_right, insort
from dataclasses import dataclass

DIGIT_BITS = 4


@dataclass(eq=False, slots=True)
class Entry:
    deadline_ms: int
    task: object
    bucket_ms: int | None = None  # None once it has fired or been cancelled.


class WheelTimer:
    """A bucket is named by the time at which it comes due, and exists only while it is in use."""

    def __init__(self) -> None:
        self._now_ms = 0
        self._size = 0
        self._buckets: dict[int, dict[Entry, None]] = {}
        self._due_times: list[int] = []  # Sorted. At most 2**DIGIT_BITS for each level.

    def __len__(self) -> int:
        return self._size

    def add(self, deadline_ms: int, task: object) -> Entry:
        entry = Entry(deadline_ms, task)
        self._place(entry)
        self._size += 1
        return entry

    def cancel(self, handle: Entry) -> bool:
        if handle.bucket_ms is None:
            return False
        bucket = self._buckets[handle.bucket_ms]
        del bucket[handle]
        if not bucket:
            del self._buckets[handle.bucket_ms]
            del self._due_times[bisect_left(self._due_times, handle.bucket_ms)]
        handle.bucket_ms = handle.task = None
        self._size -= 1
        return True

    def advance(self, now_ms: int) -> list[object]:
        self._now_ms = now_ms
        count = bisect_right(self._due_times, now_ms)
        buckets = [self._buckets.pop(due_ms) for due_ms in self._due_times[:count]]
        del self._due_times[:count]
        fired = []
        for bucket in buckets:
            for entry in bucket:
                if entry.deadline_ms <= now_ms:
                    entry.bucket_ms = None
                    fired.append(entry)
                else:
                    self._place(entry)
        self._size -= len(fired)
        return [entry.task for entry in fired]

    def next_wake_ms(self) -> int | None:
        return self._due_times[0] if self._due_times else None

    def _place(self, entry: Entry) -> None:
        due_ms = self._now_ms
        if entry.deadline_ms > self._now_ms:
            level = ((entry.deadline_ms ^ self._now_ms).bit_length() - 1) // DIGIT_BITS
            shift = level * DIGIT_BITS
            due_ms = entry.deadline_ms >> shift << shift
        if due_ms not in self._buckets:
            self._buckets[due_ms] = {}
            insort(self._due_times, due_ms)
        self._buckets[due_ms][entry] = None
        entry.bucket_ms = due_ms
