"""The 2015 benchmark in virtual time. It counts work, which is the same on every computer."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from purgatory_lab.purgatory import DelayedOperation, DelayedOperationPurgatory
from purgatory_lab.rivals.delay_queue import DelayQueue
from purgatory_lab.rivals.load_2015 import KEYS, TIMEOUT_MS, latencies_ms
from purgatory_lab.timers import ManualClock
from purgatory_lab.timers.wheel import Bucket, WheelTimer

_PER_MS, _DURATION_MS, _GIVE_UP_MS = 25, 600, 20_000


@dataclass(frozen=True)
class Work:
    """For each request."""

    scanned: float  # entries that sweeps looked at, on the watcher lists and in the timer
    pushes: float  # onto the timer's heap


class CountingWheel(WheelTimer[DelayedOperation]):
    """Kafka's wheel. Its heap holds buckets, and nothing sweeps it."""

    pushes = scanned = 0

    def enqueue(self, bucket: Bucket, expiry_ms: int) -> None:
        self.pushes += 1
        super().enqueue(bucket, expiry_ms)


class _Request(DelayedOperation):
    def try_complete(self) -> bool:
        return False

    def on_complete(self) -> None:
        pass


def replay(
    purgatory_class: type[DelayedOperationPurgatory],
    case: str,
    timer: DelayQueue | CountingWheel | None = None,
    *,
    idle: int = 0,
    purge_ratio: float = 0,
) -> Work:
    """25,000 requests a second, of which "few" or "many" time out, until there has been a sweep.

    The reaper looks once a millisecond. `idle` other requests stay parked throughout. A sweep
    also waits until `purge_ratio` times as many have finished as are waiting.
    """
    clock, latencies, scanned = ManualClock(), latencies_ms(case), 0
    timer = CountingWheel() if timer is None else timer
    purgatory = purgatory_class("Replay", clock=clock, timer=timer)
    interval, drop_completed = purgatory.purge_interval, purgatory.watchers.drop_completed

    def counting(key: Hashable) -> None:
        nonlocal scanned
        scanned += purgatory.watchers.sizes()[key]
        drop_completed(key)

    purgatory.watchers.drop_completed = counting  # type: ignore[method-assign]
    for _ in range(idle):
        purgatory.try_complete_else_watch(_Request(10**9), ["idle"])
    satisfied: dict[int, list[_Request]] = defaultdict(list)
    for now_ms in range(_GIVE_UP_MS):
        if scanned and now_ms >= _DURATION_MS:
            requests = now_ms * _PER_MS
            return Work((scanned + timer.scanned) / requests, timer.pushes / requests)
        for _ in range(_PER_MS):
            purgatory.try_complete_else_watch(request := _Request(TIMEOUT_MS), KEYS)
            if (latency_ms := next(latencies)) < TIMEOUT_MS:
                satisfied[now_ms + int(latency_ms)].append(request)
        for request in satisfied.pop(now_ms, ()):
            request.force_complete()
        clock.advance(1)
        purgatory.purge_interval = max(interval, int(purge_ratio * purgatory.num_delayed))
        purgatory.advance_clock()
    raise RuntimeError(f"no watcher list was swept in {_GIVE_UP_MS * _PER_MS:,} requests")
