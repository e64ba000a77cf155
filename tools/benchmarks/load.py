"""The work that contenders share, and what each reports."""

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import psutil

MILLION = 1_000_000
SPAN_MS = 30_000


@dataclass
class Result:
    ns_each: float = 0  # processor time, unless the contender says otherwise
    fired: int = 0  # a checksum of which timers fired: rivals must agree on it
    bytes_each: float = 0
    pause_ms: float = 0


def deadlines(count: int) -> Any:
    """From 1 to 30,000 ms, scattered. Peers.java has the same formula."""
    return np.arange(count, dtype=np.int64) * 2654435761 % 2**32 % SPAN_MS + 1


def doomed(count: int) -> Any:
    """The nine in ten that are cancelled."""
    return np.flatnonzero(np.arange(count) % 10)


def resident_bytes() -> int:
    return psutil.Process().memory_info().rss


@contextmanager
def timed(count: int) -> Iterator[Result]:
    """The garbage collector is off, as under `timeit`."""
    result = Result()
    gc.disable()
    start = time.process_time()
    yield result
    result.ns_each = (time.process_time() - start) * 1e9 / count
