"""Where the time comes from. Every clock here starts at 0 and never goes back."""

import math
import time
from typing import Protocol


class Clock(Protocol):
    @property
    def now_ms(self) -> float: ...


class MonotonicClock:
    """Real time. Setting the computer's date does not move it (compare KAFKA-4051)."""

    def __init__(self) -> None:
        # perf_counter is monotonic too, and on Windows much finer than time.monotonic.
        self._origin_s = time.perf_counter()

    @property
    def now_ms(self) -> float:
        return (time.perf_counter() - self._origin_s) * 1000


class ManualClock:
    """Time that moves only when you move it."""

    def __init__(self) -> None:
        self._now_ms: float = 0

    @property
    def now_ms(self) -> float:
        return self._now_ms

    def advance(self, delta_ms: float) -> None:
        if not 0 <= delta_ms < math.inf:
            raise ValueError(f"a clock moves forward by a finite time, not by {delta_ms} ms")
        self._now_ms += delta_ms

    def __repr__(self) -> str:
        return f"<ManualClock at {self._now_ms:,} ms>"
