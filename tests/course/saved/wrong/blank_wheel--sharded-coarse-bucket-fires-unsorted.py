"""A hierarchical timing wheel whose buckets are dicts."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

BITS = 5  # Each level has 2**BITS slots.


@dataclass(eq=False, slots=True)
class _Entry:
    deadline_ms: int
    task: Any
    bucket_ms: int | None = None  # When its bucket comes due. None once fired or cancelled.


class WheelTimer:
    """A task sits on the level of the highest digit in which its deadline differs from now.

    No two slots then come due together, so a bucket is known by its due time. Only buckets that
    hold something exist, and there are at most 2**BITS of those on a level.
    """

    def __init__(self) -> None:
        self._now_ms = 0
        self._size = 0
        self._buckets: defaultdict[int, dict[_Entry, None]] = defaultdict(dict)

    def __len__(self) -> int:
        return self._size

    def add(self, deadline_ms: int, task: Any) -> _Entry:
        entry = _Entry(deadline_ms, task)
        self._place(entry)
        self._size += 1
        return entry

    def cancel(self, handle: _Entry) -> bool:
        if handle.bucket_ms is None:
            return False
        bucket = self._buckets[handle.bucket_ms]
        del bucket[handle]
        if not bucket:
            del self._buckets[handle.bucket_ms]
        self._retire(handle)
        return True

    def advance(self, now_ms: int) -> list[Any]:
        self._now_ms = now_ms
        due: list[_Entry] = []
        for bucket_ms in sorted(ms for ms in self._buckets if ms <= now_ms):
            for entry in self._buckets.pop(bucket_ms):
                if entry.deadline_ms <= now_ms:
                    due.append(entry)
                else:
                    self._place(entry)
        return [self._retire(entry) for entry in due]

    def next_wake_ms(self) -> int | None:
        return min(self._buckets, default=None)

    def _place(self, entry: _Entry) -> None:
        due_ms = max(entry.deadline_ms, self._now_ms)
        level = max((due_ms ^ self._now_ms).bit_length() - 1, 0) // BITS
        entry.bucket_ms = due_ms - due_ms % (1 << level * BITS)
        self._buckets[entry.bucket_ms][entry] = None

    def _retire(self, entry: _Entry) -> Any:
        """Take the task out, so that a handle which is kept does not keep it alive."""
        task, entry.task, entry.bucket_ms = entry.task, None, None
        self._size -= 1
        return task
