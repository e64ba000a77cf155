"""Kafka's 2015 purgatory benchmark, with no gaps between arrivals. As `saturation` in Peers.java.

One thread parks requests, a second completes those that are to beat their timeout, and the reaper
expires the rest. The figure is the elapsed time for each request parked.
"""

import gc
import heapq
import threading
import time
from collections.abc import Callable, Collection

from purgatory_lab import DelayedOperation, DelayedOperationPurgatory
from purgatory_lab.rivals.load_2015 import KEYS, TIMEOUT_MS, latencies_ms
from tools.benchmarks.load import MILLION, Result

_answered: list[None] = []  # append is atomic, and += is not


class Request(DelayedOperation):
    __slots__ = ("payload",)
    payload: bytes

    def try_complete(self) -> bool:
        return False

    def on_complete(self) -> None:
        _answered.append(None)


def _offer(case: str, park: Callable[[Request, Collection[int]], object]) -> Result:
    """Returns once the last request is parked, and the second thread has done its share."""
    samples = latencies_ms(case)
    latencies_s = [next(samples) / 1000 for _ in range(MILLION)]
    due: list[tuple[float, int, Request]] = []
    offered = threading.Event()

    def complete() -> None:
        while not offered.is_set() or due:
            time.sleep(0.001)
            now_s = time.perf_counter()
            while due and due[0][0] <= now_s:
                heapq.heappop(due)[2].force_complete()

    gc.disable()
    completer = threading.Thread(target=complete, daemon=True)
    completer.start()
    start, timeout_s = time.perf_counter(), TIMEOUT_MS / 1000
    for number, latency_s in enumerate(latencies_s):
        request = Request(TIMEOUT_MS)
        request.payload = bytes(100)
        if latency_s < timeout_s:
            heapq.heappush(due, (time.perf_counter() + latency_s, number, request))
        park(request, KEYS)
    elapsed_s = time.perf_counter() - start
    offered.set()
    completer.join()
    return Result(elapsed_s * 1e9 / MILLION)


def _saturate(case: str) -> Result:
    with DelayedOperationPurgatory("bench") as waiting:
        result = _offer(case, waiting.try_complete_else_watch)
        while waiting.num_delayed:
            time.sleep(0.01)
    result.fired = len(_answered)
    return result


def few() -> Result:
    return _saturate("few")


def many() -> Result:
    return _saturate("many")


def few_with_no_purgatory() -> Result:
    """What the benchmark's own Python costs, which no purgatory could get under."""
    return _offer("few", lambda request, keys: None)
