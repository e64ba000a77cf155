"""The timer that Kafka's purgatory had until 2015."""

import heapq
import itertools

from purgatory_lab.purgatory import DelayedOperation


class DelayQueue:
    """A heap of operations with no way to cancel. A finished one stays, and is counted, until its
    deadline or a sweep. It counts its own work."""

    def __init__(self) -> None:
        self._heap: list[tuple[int, int, DelayedOperation]] = []
        self._tie_breaker = itertools.count()
        self.pushes = self.scanned = 0

    def add(self, deadline_ms: int, task: DelayedOperation) -> None:
        self.pushes += 1
        heapq.heappush(self._heap, (deadline_ms, next(self._tie_breaker), task))

    def cancel(self, handle: None) -> bool:
        return False

    def sweep(self) -> None:
        self.scanned += len(self._heap)
        self._heap = [entry for entry in self._heap if not entry[2].is_completed]
        heapq.heapify(self._heap)

    def advance(self, now_ms: int) -> list[DelayedOperation]:
        due = []
        while self._heap and self._heap[0][0] <= now_ms:
            due.append(heapq.heappop(self._heap)[2])
        return due

    def next_wake_ms(self) -> int | None:
        return self._heap[0][0] if self._heap else None

    def __len__(self) -> int:
        return len(self._heap)
