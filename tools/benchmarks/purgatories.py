"""Whole purgatories: operations on 1,000 keys, nine in ten of them completed by an event."""

import asyncio
import gc
import itertools
import statistics
import threading
import time
from collections import defaultdict
from typing import Any

from purgatory_lab import DelayedOperation, DelayedOperationPurgatory, ManualClock
from tools.benchmarks.load import MILLION, Result, resident_bytes, timed

KEYS = 1000

_open_keys: set[int] = set()
_expired: list[int] = []


class Waiter(DelayedOperation):
    __slots__ = ("key",)
    key: int

    def try_complete(self) -> bool:
        return self.key in _open_keys and self.force_complete()

    def on_complete(self) -> None:
        pass

    def on_expiration(self) -> None:
        _expired.append(self.key)


def _park(purgatory: DelayedOperationPurgatory, count: int, timeout_ms: int) -> None:
    for key, keys in _in_turn([(key, (key,)) for key in range(KEYS)], count):
        operation = Waiter(timeout_ms)
        operation.key = key
        purgatory.try_complete_else_watch(operation, keys)


def _in_turn(items: Any, count: int) -> Any:
    return itertools.islice(itertools.cycle(items), count)


def purgatory(count: int = MILLION) -> Result:
    clock = ManualClock()
    waiting = DelayedOperationPurgatory("bench", clock=clock)
    before = resident_bytes()
    with timed(count) as result:
        _park(waiting, count, 30_000)
        result.bytes_each = (resident_bytes() - before) / count
        for key in filter(lambda key: key % 10, range(KEYS)):
            _open_keys.add(key)
            waiting.check_and_complete(key)
        clock.advance(30_000)
        waiting.advance_clock()
    result.fired = sum(_expired)
    return result


def tasks() -> Result:
    """A task for each, under asyncio.timeout, on a loop whose clock we move."""
    loop, now_s = asyncio.new_event_loop(), [0]
    loop.time = lambda: now_s[0]  # type: ignore[method-assign]
    watchers: dict[int, list[asyncio.Future[None]]] = defaultdict(list)

    async def wait(key: int) -> None:
        watchers[key].append(event := loop.create_future())
        try:
            async with asyncio.timeout(30):
                await event
        except TimeoutError:
            _expired.append(key)

    def settle() -> None:
        for _ in range(3):
            loop.run_until_complete(asyncio.sleep(0))

    before = resident_bytes()
    with timed(MILLION) as result:
        for key in _in_turn(range(KEYS), MILLION):
            loop.create_task(wait(key))
        settle()
        result.bytes_each = (resident_bytes() - before) / MILLION
        for key in filter(lambda key: key % 10, range(KEYS)):
            for event in watchers.pop(key):
                event.set_result(None)
        settle()
        now_s[0] = 31
        settle()
    result.fired = sum(_expired)
    return result


def _purging(ratio: float, churn: int) -> Result:
    """A million stay parked while others come and expire, a thousand to each advance."""
    clock = ManualClock()
    waiting = DelayedOperationPurgatory("bench", clock=clock, purge_ratio=ratio)
    gc.disable()
    _park(waiting, MILLION, 10**9)
    with timed(churn) as result:
        for _ in range(churn // 1001):
            _park(waiting, 1001, 1)
            clock.advance(1)
            start = time.perf_counter()
            waiting.advance_clock()
            result.pause_ms = max(result.pause_ms, (time.perf_counter() - start) * 1000)
    return result


def purge_kafka() -> Result:
    return _purging(0, 10_010)


def purge_ratio() -> Result:
    return _purging(1, 1_001_000)  # long enough for one sweep


def reaper() -> str:
    """How late a real reaper is with a million pending, and what it costs when nothing is due."""
    answered, late_ms = threading.Event(), []

    class Timed(Waiter):
        def on_expiration(self) -> None:
            late_ms.append((time.perf_counter() - start) * 1000 - self.timeout_ms)
            answered.set()

    gc.disable()
    with DelayedOperationPurgatory("bench") as waiting:
        _park(waiting, MILLION, 10**7)
        time.sleep(0.3)
        used_s = time.process_time()
        time.sleep(2)
        idle_share = (time.process_time() - used_s) / 2
        for timeout_ms in itertools.islice(itertools.cycle((1, 2, 5)), 1100):
            operation = Timed(timeout_ms)
            operation.key, start = 0, time.perf_counter()
            waiting.try_complete_else_watch(operation, (0,))
            answered.wait()
            answered.clear()
    cuts = statistics.quantiles(late_ms, n=100)
    return (
        f"With a million pending, the reaper is late by {cuts[49]:.1f} ms at the median, "
        f"{cuts[98]:.1f} at p99 and {max(late_ms):.0f} at worst. "
        f"Idle, it uses {idle_share:.2%} of a core."
    )
