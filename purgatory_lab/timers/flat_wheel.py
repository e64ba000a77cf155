"""Owns the flat wheel's array, grows it, and calls the kernels a batch at a time."""

import reprlib
from collections.abc import Set
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from purgatory_lab.timers import nodes
from purgatory_lab.timers.jit import compile_kernels
from purgatory_lab.timers.kernels import Kernels
from purgatory_lab.timers.nodes import FIRST_TIMER, WIDTH, Array, check_time

_INT64 = np.dtype(np.int64)
_NUMBER = (int, float, np.integer, np.floating)
_CACHE_LINE_BYTES = 64
_FITS_IN_CACHE = 10_000  # timers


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
        self._released = 0  # since the free list was last in order
        self._grow(capacity)

    @property
    def now_ms(self) -> int:
        return int(nodes.time_of(self.array))

    def add(self, deadlines_ms: ArrayLike) -> Array:
        """Start a timer for each deadline, and return their handles."""
        deadlines = _integers(deadlines_ms, "deadlines")
        if len(deadlines):
            check_time(deadlines[deadlines.argmax()])  # a tenth of what max() costs to call
        if len(deadlines) > _FITS_IN_CACHE:
            self._sort_free_list_for(len(deadlines))
        handles = self.reserve(len(deadlines))
        self._kernels.schedule(self.array, handles, deadlines)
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
        self._kernels.schedule(self.array, _handles(handles), _integers(deadlines_ms, "deadlines"))

    def cancel(self, handles: ArrayLike | Set[int]) -> int:
        """Cancel scheduled timers. Returns how many were still pending."""
        batch = _handles(handles)
        try:
            cancelled = self._kernels.cancel(self.array, batch)
        except (IndexError, ValueError) as error:
            if not self._kernels_are_trusted:
                raise
            raise ValueError(
                "a handle in the batch is not from this wheel; those before it are cancelled"
            ) from error
        self._free += cancelled
        self._released += cancelled
        return cancelled

    def advance(self, now_ms: int) -> Array:
        """The handles of the timers that are due, earliest first."""
        if not isinstance(now_ms, _NUMBER):
            raise TypeError(f"now_ms must be a number, not {reprlib.repr(now_ms)}")
        check_time(now_ms)
        if not now_ms >= nodes.time_of(self.array):
            raise ValueError(f"the time is {self.now_ms} ms, and cannot go back to {now_ms}")
        count = self._kernels.advance(self.array, now_ms, self._fired)
        self._free += count
        self._released += count
        return self._fired[:count].copy()

    def next_wake_ms(self) -> int | None:
        if not nodes.is_empty(self.array, nodes.DUE):
            return self.now_ms
        bucket = int(nodes.first_queued(self.array))
        return None if bucket == nodes.NONE else int(nodes.deadline_of(self.array, bucket))

    def _sort_free_list_for(self, count: int) -> None:
        """Following a shuffled list waits for memory at every node. If `count` is a good part of
        the wheel, it is quicker to go through the whole array and chain the list in order."""
        if min(count, self._released) < len(self._fired) // 4:
            return
        rows = self.array.reshape(-1, WIDTH)
        free = FIRST_TIMER + np.flatnonzero(rows[FIRST_TIMER:, nodes.PREV] == nodes.NONE)
        if 0 < len(free) == self._free:  # or else some are reserved, and only look free
            rows[free[:-1], nodes.NEXT], rows[free[-1], nodes.NEXT] = free[1:], nodes.NONE
            nodes.set_first_free(self.array, free[0])
            self._released = 0

    def _grow(self, count: int) -> None:
        old = len(self.array) // WIDTH
        grown = _blank_rows(old + count)
        grown[:old] = self.array.reshape(old, WIDTH)
        grown[old:, nodes.NEXT] = np.arange(old + 1, old + count + 1)
        grown[-1, nodes.NEXT] = nodes.first_free(self.array)
        self.array = grown.ravel()
        nodes.set_first_free(self.array, old)
        self._free += count
        self._fired: Array = np.empty(old + count - FIRST_TIMER, np.int64)


def _blank_rows(count: int) -> Array:
    """Rows that begin on a cache line. As numpy places them, every other one can lie across two."""
    memory = np.zeros(count * WIDTH * _INT64.itemsize + _CACHE_LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE_BYTES
    return memory[start : start - _CACHE_LINE_BYTES].view(np.int64).reshape(count, WIDTH)


def _handles(values: Any) -> Array:
    array = np.asarray(values)
    if array.dtype.kind == "O" and isinstance(values, Set):  # or a dictionary's keys
        return _handles(list(values))
    if array.dtype.kind == "f" and (array != array.round()).any():
        raise ValueError(f"handles must be whole numbers, not {reprlib.repr(values)}")
    return _integers(array, "handles")


def _integers(values: ArrayLike, name: str) -> Array:
    """The values as the kernels take them. A fraction rounds up, so that nothing fires early."""
    array = np.asarray(values)
    if array.dtype == _INT64 and array.ndim == 1 and array.flags.carray:
        return array
    if array.ndim > 1 or not _holds_numbers(array):
        raise ValueError(f"{name} must be a flat list of numbers, not {reprlib.repr(values)}")
    if not (np.abs(array.astype(float)) < 2.0**63).all():
        raise ValueError(f"{name} must be finite, and fit in 64 bits")
    return np.array(-(-array // 1) if array.dtype.kind in "fO" else array, np.int64, ndmin=1)


def _holds_numbers(array: Array) -> bool:
    if array.dtype.kind == "O":  # a set, say, or an integer too large for numpy
        return all(isinstance(item, _NUMBER) for item in array.flat)
    return array.dtype.kind in "iuf"
