"""Waits for offsets, in rounds: a wait on each of 1,000 keys, then an event on each, then 1 ms.

With `depth` waiting on a key, round r parks for offset r + depth, and reaches r + 1. In the mixed
load a tenth have a timeout of 5 ms, which comes first, and a tenth ask for an offset 5 lower.
Peers.java has the same loop. The checksum is of how many left in which round, and by which way.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from purgatory_lab import DelayedOperation, DelayedOperationPurgatory, ManualClock
from purgatory_lab.offsets import OffsetPurgatory
from purgatory_lab.timers.nodes import Array
from tools.benchmarks.load import MILLION, SPAN_MS, Result, resident_bytes, timed

KEYS = 1000

_TRIES = 6  # the best one counts, as in Peers.java
_EXPIRY_WEIGHT = 1009
_keys = np.arange(KEYS)

Round = tuple[Array, Array, Array]  # offsets to wait for, deadlines, offsets reached


def _rounds(depth: int, mixed: bool, count: int) -> Iterator[Round]:
    for number in range(count):
        kinds = (_keys + number) % 10 if mixed else np.full(KEYS, 2)
        deadlines_ms = number + np.where(kinds == 0, 5, SPAN_MS)
        yield number + depth - 5 * (kinds == 1), deadlines_ms, np.full(KEYS, number + 1)


def _batched(depth: int, mixed: bool) -> Result:
    """The first `depth` rounds fill it up, untimed."""
    waits = OffsetPurgatory(KEYS, capacity=(depth + 1) * KEYS)
    rounds = [*enumerate(_rounds(depth, mixed, depth + MILLION // KEYS), 1)]

    def run(some: list[tuple[int, Round]]) -> int:
        checksum = 0
        for now_ms, (wanted, deadlines_ms, reached) in some:
            waits.park(_keys, wanted, deadlines_ms)
            checksum += now_ms * len(waits.reach(_keys, reached))
            checksum += now_ms * len(waits.advance(now_ms)) * _EXPIRY_WEIGHT
        return checksum

    run(rounds[:depth])
    with timed(MILLION) as result:
        result.fired = run(rounds[depth:])
    return result


def _best(depth: int, mixed: bool = False) -> Callable[[], Result]:
    return lambda: min((_batched(depth, mixed) for _ in range(_TRIES)), key=lambda r: r.ns_each)


one, ten, thousand, mixed = _best(1), _best(10), _best(1000), _best(10, mixed=True)


def one_at_a_time() -> Result:
    """The load of `one`, with a call for each wait and each event."""
    waits, keys = OffsetPurgatory(KEYS, capacity=2 * KEYS), list(_keys.reshape(-1, 1))
    with timed(MILLION + KEYS) as result:
        for number in range(1 + MILLION // KEYS):
            offset, deadline_ms = np.array([number + 1]), np.array([number + SPAN_MS])
            for key in keys:
                waits.park(key, offset, deadline_ms)
            released = sum(len(waits.reach(key, offset)) for key in keys)
            result.fired += (number + 1) * released * (number > 0)
            waits.advance(number + 1)
    return result


def objects() -> Result:
    """The load of `one`, on the purgatory of Python objects."""
    reached, clock = [0] * KEYS, ManualClock()

    class Wait(DelayedOperation):
        __slots__ = ("key", "offset")
        key: int
        offset: int

        def try_complete(self) -> bool:
            return reached[self.key] >= self.offset and self.force_complete()

        def on_complete(self) -> None:
            pass

    purgatory = DelayedOperationPurgatory("bench", clock=clock)
    with timed(MILLION + KEYS) as result:
        for number in range(1 + MILLION // KEYS):
            for key in range(KEYS):
                wait = Wait(SPAN_MS)
                wait.key, wait.offset = key, number + 1
                purgatory.try_complete_else_watch(wait, (key,))
            for key in range(KEYS):
                reached[key] = number + 1
                result.fired += (number + 1) * purgatory.check_and_complete(key) * (number > 0)
            clock.advance(1)
            purgatory.advance_clock()
    return result


def ten_million() -> Result:
    """It starts small and grows. The time is for parking alone."""
    waits: Any = OffsetPurgatory(KEYS)
    before = resident_bytes()
    with timed(10 * MILLION) as result:
        for number in range(10 * MILLION // KEYS):
            waits.park(_keys, np.full(KEYS, number + 1), np.full(KEYS, SPAN_MS + number))
    result.bytes_each = (resident_bytes() - before) / len(waits)
    return result
