"""Timers from Python, with one call for each."""

import asyncio
import heapq
from typing import Any

from purgatory_lab import HeapTimer, NumbaWheelTimer
from purgatory_lab.timers import Timer
from tools.benchmarks.load import MILLION, SPAN_MS, Result, deadlines, doomed, timed


def wheel() -> Result:
    times_ms, victims = deadlines(MILLION).tolist(), doomed(MILLION).tolist()
    timer = NumbaWheelTimer[int]()
    with timed(MILLION) as result:
        add, cancel = timer.add, timer.cancel
        handles = [add(at_ms, number) for number, at_ms in enumerate(times_ms)]
        for number in victims:
            cancel(handles[number])
        result.fired = sum(timer.advance(SPAN_MS))
    return result


def compacting_heapq() -> Result:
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


def asyncio_loop() -> Result:
    return _call_later(asyncio.new_event_loop())


def uvloop_loop() -> Result:
    import uvloop

    return _call_later(uvloop.new_event_loop())


def _trickle(timer: Timer[int], count: int = 200_000) -> Result:
    """One 500 ms timer each millisecond, with an advance after each: nothing to batch."""
    with timed(count) as result:
        for now_ms in range(count):
            handle = timer.add(now_ms + 500, now_ms)
            if now_ms % 10:
                timer.cancel(handle)
            result.fired += sum(timer.advance(now_ms))
    return result


def wheel_trickle() -> Result:
    return _trickle(NumbaWheelTimer())


def heap_trickle() -> Result:
    return _trickle(HeapTimer())
