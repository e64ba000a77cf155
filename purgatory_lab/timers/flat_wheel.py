"""Owns the flat wheel's array, grows it, and calls the kernels a batch at a time."""

import reprlib
from collections.abc import Set

import numpy as np
from numpy.typing import ArrayLike

from purgatory_lab.timers import nodes, tuning
from purgatory_lab.timers.batches import NUMBER, as_handles, as_integers
from purgatory_lab.timers.jit import compile_kernels
from purgatory_lab.timers.kernels import Kernels
from purgatory_lab.timers.nodes import FIRST_TIMER, WIDTH, Array, check_time

_LARGE = 2**20  # nodes


class FlatWheel:
    """A wheel of bare deadlines. Handles must be ones that this wheel gave out."""

    def __init__(self, kernels: Kernels | None = None, capacity: int = 64) -> None:
        if isinstance(kernels, int):
            raise TypeError(f"give the capacity by name: FlatWheel(capacity={kernels})")
        if not isinstance(capacity, int | np.integer) or capacity < 1:
            raise ValueError(f"capacity must be an integer of at least 1, not {capacity!r}")
        self._kernels = kernels or compile_kernels()
        self._kernels_are_trusted = kernels is None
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
        deadlines = as_integers(deadlines_ms, "deadlines")
        if len(deadlines):
            check_time(deadlines[deadlines.argmax()])
        tuning.sort_free_list(self.array, len(deadlines), self._free)
        handles = self.reserve(len(deadlines))
        self._kernels.schedule(self.array, handles, deadlines)
        return handles

    def reserve(self, count: int) -> Array:
        """Handles for `count` timers that have no deadline yet."""
        if count > self._free:
            size = len(self._fired)  # a large wheel grows by an eighth, to leave little unused
            self._grow(max(count - self._free, min(size, _LARGE), size // 8))
        handles = np.zeros(count, np.int64)
        self._kernels.reserve(self.array, handles)
        self._free -= count
        return handles

    def schedule(self, handles: ArrayLike, deadlines_ms: ArrayLike) -> None:
        self._kernels.schedule(
            self.array, as_handles(handles), as_integers(deadlines_ms, "deadlines")
        )

    def cancel(self, handles: ArrayLike | Set[int]) -> int:
        """Cancel scheduled timers. Returns how many were still pending."""
        batch = as_handles(handles)
        try:
            cancelled = self._kernels.cancel(self.array, batch)
        except (IndexError, ValueError) as error:
            if not self._kernels_are_trusted:
                raise
            raise ValueError(
                "a handle in the batch is not from this wheel; those before it are cancelled"
            ) from error
        self._free += cancelled
        return cancelled

    def advance(self, now_ms: int) -> Array:
        """The handles of the timers that are due, earliest first."""
        if not isinstance(now_ms, NUMBER):
            raise TypeError(f"now_ms must be a number, not {reprlib.repr(now_ms)}")
        check_time(now_ms)
        if not now_ms >= nodes.time_of(self.array):
            raise ValueError(f"the time is {self.now_ms} ms, and cannot go back to {now_ms}")
        count = self._kernels.advance(self.array, now_ms, self._fired)
        self._free += count
        return self._fired[:count].copy()

    def next_wake_ms(self) -> int | None:
        if not nodes.is_empty(self.array, nodes.DUE):
            return self.now_ms
        bucket = int(nodes.first_queued(self.array))
        return None if bucket == nodes.NONE else int(nodes.deadline_of(self.array, bucket))

    def __repr__(self) -> str:
        return f"<FlatWheel at {self.now_ms} ms: {self._free} of {len(self._fired)} nodes free>"

    def _grow(self, count: int) -> None:
        old = len(self.array) // WIDTH
        grown = tuning.blank_rows(old + count)
        grown[:old] = self.array.reshape(old, WIDTH)
        grown[old:, nodes.NEXT] = np.arange(old + 1, old + count + 1)
        grown[-1, nodes.NEXT] = nodes.first_free(self.array)
        self.array = grown.ravel()
        nodes.set_first_free(self.array, old)
        self._free += count
        self._fired: Array = np.empty(old + count - FIRST_TIMER, np.int64)
