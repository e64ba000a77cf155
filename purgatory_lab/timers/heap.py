"""A timer on a binary heap: the obvious design, and the one to beat."""

import heapq
import itertools
from typing import Generic

from purgatory_lab.timers.timer import Task


class HeapTimer(Generic[Task]):
    """A heap cannot remove from its middle, so a cancelled entry stays behind, dead.

    The heap is rebuilt once most of it is dead, which bounds the waste.
    """

    def __init__(self) -> None:
        self._heap: list[tuple[int, int]] = []
        self._tasks: dict[int, Task] = {}
        self._handles = itertools.count()  # never reused, so a stale one matches nothing

    def add(self, deadline_ms: int, task: Task) -> int:
        handle = next(self._handles)
        heapq.heappush(self._heap, (deadline_ms, handle))
        self._tasks[handle] = task
        return handle

    def cancel(self, handle: int) -> bool:
        if handle not in self._tasks:
            return False
        del self._tasks[handle]
        if len(self._heap) > 2 * len(self._tasks) + 64:
            self._heap = [entry for entry in self._heap if entry[1] in self._tasks]
            heapq.heapify(self._heap)
        return True

    def advance(self, now_ms: int) -> list[Task]:
        due = []
        while self._heap and self._heap[0][0] <= now_ms:
            _, handle = heapq.heappop(self._heap)
            if handle in self._tasks:
                due.append(self._tasks.pop(handle))
        return due

    def next_wake_ms(self) -> int | None:
        return self._heap[0][0] if self._heap else None

    def __len__(self) -> int:
        return len(self._tasks)

    def __repr__(self) -> str:
        return f"<HeapTimer: {len(self._tasks)} pending, in {len(self._heap)} entries>"
