"""Timers: in batches, under a steady load, and one call at a time."""

import asyncio
import heapq
from collections import deque
from typing import Any

import numba
import numpy as np

from benchmarks.load import MILLION, SPAN_MS, Result, deadlines, doomed, timed
from purgatory_lab import NumbaWheelTimer
from purgatory_lab.timers.flat_wheel import FlatWheel
from purgatory_lab.timers.nodes import FIRST_TIMER, node_of

_TICKS, _WARM_TICKS, _PER_TICK, _CANCEL_AFTER = 36_000, 30_000, 400, 1000


def wheel_batch(count: int = MILLION) -> Result:
    times_ms, victims = deadlines(count), doomed(count)
    for _ in range(2):  # the first round warms it up, as for Java
        wheel = FlatWheel(capacity=count)
        with timed(count) as result:
            handles = wheel.add(times_ms)
            wheel.cancel(handles[victims])
            fired = wheel.advance(SPAN_MS)
    numbers = np.empty(count, np.int64)
    numbers[node_of(handles) - FIRST_TIMER] = np.arange(count)
    result.fired = int(numbers[node_of(fired) - FIRST_TIMER].sum())
    result.bytes_each = wheel.array.nbytes / count
    return result


def wheel_ten_million() -> Result:
    return wheel_batch(10 * MILLION)


def _steadily(timer: Any) -> Result:
    """Each millisecond: 400 added, and 360 of those from a second ago cancelled."""
    timeouts_ms = deadlines(_PER_TICK * 997).reshape(-1, _PER_TICK)
    victims, recent = doomed(_PER_TICK), deque[Any]()

    def run(ticks: range) -> int:
        total = 0
        for now_ms in ticks:
            recent.append(timer.add(timeouts_ms[now_ms % 997] + now_ms))
            if len(recent) > _CANCEL_AFTER:
                timer.cancel(recent.popleft()[victims])
            total += len(timer.advance(now_ms)) * now_ms
        return total

    run(range(_WARM_TICKS))
    with timed((_TICKS - _WARM_TICKS) * _PER_TICK) as result:
        result.fired = run(range(_WARM_TICKS, _TICKS))
    return result


def wheel_steady() -> Result:
    return _steadily(FlatWheel(capacity=2 * MILLION))


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _sink(heap: Any, size: int, at: int, entry: int) -> None:
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size:
            child += heap[child + 1] < heap[child]
        if heap[child] >= entry:
            break
        heap[at], at = heap[child], child
    heap[at] = entry


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _push(heap: Any, size: int, entries: Any) -> None:
    for at, entry in enumerate(entries, size):
        while at and heap[(at - 1) // 2] > entry:
            heap[at], at = heap[(at - 1) // 2], (at - 1) // 2
        heap[at] = entry


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _pop_due(heap: Any, size: int, done: Any, now_ms: int, fired: Any) -> tuple[int, int]:
    count = 0
    while size and heap[0] >> 32 <= now_ms:
        handle, size = heap[0] & 0xFFFFFFFF, size - 1
        _sink(heap, size, 0, heap[size])
        if not done[handle]:
            done[handle], fired[count] = True, handle
            count += 1
    return size, count


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _compact(heap: Any, size: int, done: Any) -> int:
    kept = 0
    for entry in heap[:size]:
        heap[kept] = entry
        kept += not done[entry & 0xFFFFFFFF]
    for at in range(kept // 2, -1, -1):
        _sink(heap, kept, at, heap[at])
    return kept


class _NumbaHeap:
    """One int64 an entry, no bounds checks, and a sweep whenever half of it is dead."""

    def __init__(self) -> None:
        self._heap, self._fired = np.empty(8 * MILLION, np.int64), np.empty(MILLION, np.int64)
        self._done = np.zeros(_TICKS * _PER_TICK, np.bool_)
        self._size = self._live = self._added = 0

    def add(self, deadlines_ms: Any) -> Any:
        handles = np.arange(self._added, self._added + _PER_TICK)
        _push(self._heap, self._size, deadlines_ms << 32 | handles)
        self._size, self._live, self._added = (
            n + _PER_TICK for n in (self._size, self._live, self._added)
        )
        return handles

    def cancel(self, handles: Any) -> None:
        self._live -= len(handles) - int(np.count_nonzero(self._done[handles]))
        self._done[handles] = True
        if self._size > 2 * self._live:
            self._size = _compact(self._heap, self._size, self._done)

    def advance(self, now_ms: int) -> Any:
        self._size, count = _pop_due(self._heap, self._size, self._done, now_ms, self._fired)
        self._live -= count
        return self._fired[:count]


def heap_steady() -> Result:
    return _steadily(_NumbaHeap())


def wheel_calls() -> Result:
    times_ms, victims = deadlines(MILLION).tolist(), doomed(MILLION).tolist()
    timer = NumbaWheelTimer[int]()
    with timed(MILLION) as result:
        add, cancel = timer.add, timer.cancel
        handles = [add(at_ms, number) for number, at_ms in enumerate(times_ms)]
        for number in victims:
            cancel(handles[number])
        result.fired = sum(timer.advance(SPAN_MS))
    return result


def heapq_calls() -> Result:
    times_ms, victims = deadlines(MILLION).tolist(), doomed(MILLION).tolist()
    heap: list[list[Any]] = []
    dead = 0

    def add(at_ms: int, number: int) -> list[Any]:
        heapq.heappush(heap, entry := [at_ms, number, True])
        return entry

    def cancel(entry: list[Any]) -> None:
        nonlocal dead
        entry[2], dead = False, dead + 1
        if 2 * dead > len(heap):
            heap[:], dead = [kept for kept in heap if kept[2]], 0
            heapq.heapify(heap)

    with timed(MILLION) as result:
        handles = [add(at_ms, number) for number, at_ms in enumerate(times_ms)]
        for number in victims:
            cancel(handles[number])
        due = (heapq.heappop(heap) for _ in range(len(heap)))
        result.fired = sum(entry[1] for entry in due if entry[2])
    return result


def _call_later(loop: asyncio.AbstractEventLoop) -> Result:
    """A loop has only the real clock, so its delays are cut to a hundredth."""
    delays_s, victims = (deadlines(MILLION) / 100_000).tolist(), doomed(MILLION).tolist()
    fired: list[int] = []
    with timed(MILLION) as result:
        add, note = loop.call_later, fired.append
        handles = [add(delay_s, note, number) for number, delay_s in enumerate(delays_s)]
        for number in victims:
            handles[number].cancel()
        loop.run_until_complete(asyncio.sleep(0.35))
    result.fired = sum(fired)
    return result


def asyncio_calls() -> Result:
    return _call_later(asyncio.new_event_loop())


def uvloop_calls() -> Result:
    import uvloop

    return _call_later(uvloop.new_event_loop())
