"""Kafka's 2015 purgatory benchmark, replayed in virtual time, counting work instead of timing."""

import math
import random
from collections import defaultdict
from collections.abc import Hashable

from purgatory_lab.purgatory import DelayedOperationPurgatory
from purgatory_lab.races.scenarios import Probe
from purgatory_lab.timers import HeapTimer, ManualClock

_LATENCIES_MS = {"few": (20, 60), "many": (200, 400)}  # the median and the 75th percentile
_PER_MS, _DURATION_MS, _TIMEOUT_MS = 25, 400, 200
_KEYS = (0, 1, 2)


def entries_scanned(
    purgatory_class: type[DelayedOperationPurgatory],
    case: str,
    idle: int = 0,
    purge_ratio: float = 0,
) -> float:
    """Watcher entries looked at by sweeps, for each request. `case` is "few" or "many" timeouts.

    `idle` other requests stay parked throughout. With those, the run is long enough to be swept.
    """
    median_ms, upper_ms = _LATENCIES_MS[case]
    sigma, dice = math.log(upper_ms / median_ms) / 0.67449, random.Random(0)
    clock, scanned = ManualClock(), 0
    purgatory = purgatory_class("Replay", clock=clock, timer=HeapTimer, purge_ratio=purge_ratio)
    drop_completed = purgatory.watchers.drop_completed

    def counting(key: Hashable) -> None:
        nonlocal scanned
        scanned += purgatory.watchers.sizes()[key]
        drop_completed(key)

    purgatory.watchers.drop_completed = counting  # type: ignore[method-assign]
    for _ in range(idle):
        purgatory.try_complete_else_watch(Probe(10**9), ["idle"])
    satisfied: dict[int, list[Probe]] = defaultdict(list)
    now_ms = 0
    while now_ms < _DURATION_MS or not scanned:
        for _ in range(_PER_MS):
            purgatory.try_complete_else_watch(request := Probe(_TIMEOUT_MS), _KEYS)
            if (latency_ms := dice.lognormvariate(math.log(median_ms), sigma)) < _TIMEOUT_MS:
                satisfied[now_ms + int(latency_ms)].append(request)
        for request in satisfied.pop(now_ms, ()):
            request.force_complete()
        clock.advance(1)
        purgatory.advance_clock()
        now_ms += 1
    return scanned / (now_ms * _PER_MS)
