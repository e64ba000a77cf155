"""Owns the flat wheel's array, grows it, and calls the kernels a batch at a time."""

import numpy as np
from numpy.typing import ArrayLike

from purgatory_lab.timers import nodes
from purgatory_lab.timers.jit import compile_kernels
from purgatory_lab.timers.kernels import Kernels
from purgatory_lab.timers.nodes import FIRST_TIMER, WIDTH, Array, check_time


class FlatWheel:
    """A wheel of bare deadlines. Handles must be ones that this wheel gave out."""

    def __init__(self, kernels: Kernels | None = None, capacity: int = 64) -> None:
        if capacity < 1:
            raise ValueError(f"capacity must be at least 1, not {capacity}")
        self._kernels = kernels or compile_kernels()
        buckets = np.zeros((FIRST_TIMER, WIDTH), np.int64)
        buckets[1:, nodes.PREV] = buckets[1:, nodes.NEXT] = np.arange(1, FIRST_TIMER)
        self.array: Array = buckets.ravel()
        self._free = 0
        self._grow(capacity)

    @property
    def now_ms(self) -> int:
        return int(nodes.time_of(self.array))

    def add(self, deadlines_ms: ArrayLike) -> Array:
        """Start a timer for each deadline, and return their handles."""
        deadlines = np.ascontiguousarray(deadlines_ms, np.int64)
        check_time(deadlines.max(initial=0))
        handles = self.reserve(len(deadlines))
        self.schedule(handles, deadlines)
        return handles

    def reserve(self, count: int) -> Array:
        """Handles for `count` timers that have no deadline yet."""
        if count > self._free:
            self._grow(max(count - self._free, len(self._fired)))
        handles = np.zeros(count, np.int64)
        self._kernels.reserve(self.array, handles)
        self._free -= count
        return handles

    def schedule(self, handles: ArrayLike, deadlines_ms: ArrayLike) -> None:
        self._kernels.schedule(
            self.array,
            np.ascontiguousarray(handles, np.int64),
            np.ascontiguousarray(deadlines_ms, np.int64),
        )

    def cancel(self, handles: ArrayLike) -> int:
        """Cancel scheduled timers. Returns how many were still pending."""
        cancelled = self._kernels.cancel(self.array, np.ascontiguousarray(handles, np.int64))
        self._free += cancelled
        return cancelled

    def advance(self, now_ms: int) -> Array:
        """The handles of the timers that are due, earliest first."""
        check_time(now_ms)
        if now_ms < self.now_ms:
            raise ValueError(f"the time is {self.now_ms} ms, and cannot go back to {now_ms}")
        count = self._kernels.advance(self.array, now_ms, self._fired)
        self._free += count
        return self._fired[:count].copy()

    def next_wake_ms(self) -> int | None:
        if not nodes.is_empty(self.array, nodes.DUE):
            return self.now_ms
        bucket = int(nodes.first_queued(self.array))
        return None if bucket == nodes.NONE else int(nodes.deadline_of(self.array, bucket))

    def _grow(self, count: int) -> None:
        old = len(self.array) // WIDTH
        grown = np.zeros((old + count, WIDTH), np.int64)
        grown[:old] = self.array.reshape(old, WIDTH)
        grown[old:, nodes.NEXT] = np.arange(old + 1, old + count + 1)
        grown[-1, nodes.NEXT] = nodes.first_free(self.array)
        self.array = grown.ravel()
        nodes.set_first_free(self.array, old)
        self._free += count
        self._fired: Array = np.empty(old + count - FIRST_TIMER, np.int64)
