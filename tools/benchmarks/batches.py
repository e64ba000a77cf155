"""Compiled timers, called in batches: in one burst, and under a steady load."""

from collections import deque
from collections.abc import Callable

import numpy as np

from purgatory_lab.rivals.flat_heap import FlatHeap
from purgatory_lab.timers.flat_wheel import FlatWheel
from purgatory_lab.timers.nodes import Array, node_of
from tools.benchmarks.load import MILLION, SPAN_MS, Result, deadlines, doomed, timed

_ROUNDS = 6  # the best one counts, as in Peers.java
_PER_MS, _CANCEL_AFTER_MS, _MEASURED_MS = 400, 1000, 12_000

Timer = FlatWheel | FlatHeap


def _burst(timer: Timer, count: int) -> Result:
    times_ms, victims = deadlines(count), doomed(count)
    with timed(count) as result:
        handles = timer.add(times_ms)
        timer.cancel(handles[victims])
        fired = timer.advance(SPAN_MS)
    result.fired = int(np.flatnonzero(np.isin(handles, fired)).sum())
    return result


def _best_burst(new_timer: Callable[[], Timer]) -> Result:
    return min((_burst(new_timer(), MILLION) for _ in range(_ROUNDS)), key=lambda r: r.ns_each)


def wheel_burst() -> Result:
    return _best_burst(lambda: FlatWheel(capacity=MILLION))


def heap_burst() -> Result:
    return _best_burst(lambda: FlatHeap(MILLION))


def ten_million() -> Result:
    wheel = FlatWheel(capacity=10 * MILLION)
    result = _burst(wheel, 10 * MILLION)
    result.bytes_each = wheel.array.nbytes / (10 * MILLION)
    return result


def _steadily(timer: Timer) -> Result:
    """Each millisecond: 400 added, and 360 of those from a second ago cancelled.

    The first 30 s fill it up, untimed, and note which timer fired when. After that, only how many.
    """
    timeouts_ms = deadlines(_PER_MS * 997).reshape(-1, _PER_MS)
    victims, recent = doomed(_PER_MS), deque[Array]()

    def tick(now_ms: int) -> Array:
        recent.append(timer.add(timeouts_ms[now_ms % 997] + now_ms))
        if len(recent) > _CANCEL_AFTER_MS:
            timer.cancel(recent.popleft()[victims])
        return timer.advance(now_ms)

    numbers, checksum = np.zeros(SPAN_MS * _PER_MS, np.int64), 0
    for now_ms in range(SPAN_MS):
        fired = tick(now_ms)
        numbers[node_of(recent[-1])] = np.arange(_PER_MS) + now_ms * _PER_MS
        checksum += int(numbers[node_of(fired)].sum()) * now_ms
    with timed(_MEASURED_MS * _PER_MS) as result:
        for now_ms in range(SPAN_MS, SPAN_MS + _MEASURED_MS):
            checksum += len(tick(now_ms)) * now_ms
    result.fired = checksum
    return result


def wheel_steady() -> Result:
    return _steadily(FlatWheel(capacity=2 * MILLION))


def heap_steady() -> Result:
    return _steadily(FlatHeap(2 * MILLION))
