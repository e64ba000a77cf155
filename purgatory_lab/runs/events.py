"""Virtual time: a heap of things to do, ordered by time and then by when they were asked for."""

import heapq
import itertools
from collections.abc import Callable
from typing import Any

_NS_PER_MS = 1_000_000  # whole nanoseconds add up exactly, on every machine


class EventLoop:
    def __init__(self) -> None:
        self.now_ms = 0.0
        self._now_ns = 0
        self._heap: list[tuple[int, int, Callable[..., object], tuple[Any, ...]]] = []
        self._tie_breaker = itertools.count()

    def after(self, delay_ms: float, action: Callable[..., object], *args: Any) -> None:
        """A delay above zero always moves time on, however small it is."""
        delay_ns = max(round(delay_ms * _NS_PER_MS), 1) if delay_ms > 0 else 0
        heapq.heappush(self._heap, (self._now_ns + delay_ns, next(self._tie_breaker), action, args))

    def at(self, time_ms: float, action: Callable[..., object], *args: Any) -> None:
        time_ns = max(round(time_ms * _NS_PER_MS), self._now_ns)
        heapq.heappush(self._heap, (time_ns, next(self._tie_breaker), action, args))

    def run_until(self, end_ms: float) -> None:
        end_ns = max(round(end_ms * _NS_PER_MS), self._now_ns)
        heap = self._heap
        while heap and heap[0][0] <= end_ns:
            self._now_ns, _, action, args = heapq.heappop(heap)
            self.now_ms = self._now_ns / _NS_PER_MS
            action(*args)
        self._now_ns, self.now_ms = end_ns, end_ns / _NS_PER_MS


class BrokerClock:
    """The loop's time in whole milliseconds, which is how Kafka's timers read theirs. It takes the
    nearest, so that a timeout of 50 ms is reported as 50, wherever in a millisecond it began."""

    def __init__(self, loop: EventLoop) -> None:
        self._loop = loop

    @property
    def now_ms(self) -> int:
        return int(self._loop.now_ms + 0.5)
