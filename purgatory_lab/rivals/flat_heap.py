"""A compiled heap with FlatWheel's three batch methods, made as fast as we know how.

It takes shortcuts that the wheel does not. Its loops check no bounds, and it never reuses a
handle, so it keeps a byte for every timer it has ever had. An entry is one integer, a deadline
above a timer's number, so deadlines must be below 2**31 ms. A bad batch is refused whole.
"""

from collections.abc import Callable, Set
from typing import TypeVar, cast

import numba
import numpy as np
from numpy.typing import ArrayLike

from purgatory_lab.timers.batches import as_handles, as_integers, check_advance
from purgatory_lab.timers.handles import new_first_generation
from purgatory_lab.timers.nodes import Array

_CHILDREN = 4  # half as deep as a binary heap, and siblings lie side by side in memory
_HANDLE_BITS = 32
_HANDLE_MASK = 2**_HANDLE_BITS - 1
_REACH_MS = 2**31

_Kernel = TypeVar("_Kernel", bound=Callable[..., object])


def _compiled(kernel: _Kernel) -> _Kernel:
    try:
        return cast(_Kernel, numba.njit(cache=True)(kernel))
    except (RuntimeError, OSError):  # nowhere to keep a cache
        return cast(_Kernel, numba.njit(kernel))


class FlatHeap:
    """A cancel only marks its timer. The heap is compacted whenever half of it is dead."""

    def __init__(self, capacity: int = 64) -> None:
        self._heap: Array = np.empty(2 * capacity, np.int64)
        self._fired: Array = np.empty_like(self._heap)
        self._done: Array = np.zeros(16 * capacity, np.bool_)
        self._size = self._live = self._added = self._now_ms = 0
        self._first_handle = new_first_generation() << _HANDLE_BITS  # unlike any other heap's

    def add(self, deadlines_ms: ArrayLike) -> Array:
        deadlines = as_integers(deadlines_ms, "deadlines")
        count = len(deadlines)
        if not _all_within(deadlines, -_REACH_MS, _REACH_MS - 1):
            raise ValueError(f"the heap's deadlines must be within {_REACH_MS:,} ms of 0")
        if self._added + count > _HANDLE_MASK:
            raise ValueError(f"the heap has only {_HANDLE_MASK:,} handles to give out")
        if self._size + count > len(self._heap):
            self._heap = np.pad(self._heap, (0, self._size + count))
            self._fired = np.empty_like(self._heap)
        if self._added + count > len(self._done):
            self._done = np.pad(self._done, (0, self._added + count))
        handles = np.arange(first := self._first_handle + self._added, first + count)
        _push(self._heap, self._size, deadlines, self._added)
        self._size += count
        self._live += count
        self._added += count
        return handles

    def cancel(self, handles: ArrayLike | Set[int]) -> int:
        batch = as_handles(handles)
        if not _all_within(batch, self._first_handle, self._first_handle + self._added - 1):
            raise ValueError("a handle in the batch is not from this heap")
        cancelled = _mark(self._done, batch)
        self._live -= cancelled
        if self._size > 2 * self._live:
            self._size = _compact(self._heap, self._size, self._done)
        return cancelled

    def advance(self, now_ms: int) -> Array:
        """The due handles, earliest first."""
        check_advance(self._now_ms, now_ms)
        self._now_ms = now_ms = int(now_ms)
        self._size, count = _pop_due(self._heap, self._size, self._done, now_ms, self._fired)
        self._live -= count
        return self._fired[:count] + self._first_handle


@_compiled
def _all_within(values: Array, lowest: int, highest: int) -> bool:
    outside = 0
    for i in range(len(values)):
        outside += (values[i] < lowest) | (values[i] > highest)
    return outside == 0


@_compiled
def _push(heap: Array, size: int, deadlines_ms: Array, first_number: int) -> None:
    for i in range(len(deadlines_ms)):
        at, entry = size + i, deadlines_ms[i] << _HANDLE_BITS | first_number + i
        while at and heap[(at - 1) // _CHILDREN] > entry:
            heap[at], at = heap[(at - 1) // _CHILDREN], (at - 1) // _CHILDREN
        heap[at] = entry


@_compiled
def _sink(heap: Array, size: int, at: int, entry: int) -> None:
    while _CHILDREN * at + 1 < size:
        least = first = _CHILDREN * at + 1
        for child in range(first + 1, min(first + _CHILDREN, size)):
            least = child if heap[child] < heap[least] else least
        if heap[least] >= entry:
            break
        heap[at], at = heap[least], least
    heap[at] = entry


@_compiled
def _mark(done: Array, handles: Array) -> int:
    marked = 0
    for handle in handles:
        marked += not done[handle & _HANDLE_MASK]
        done[handle & _HANDLE_MASK] = True
    return marked


@_compiled
def _pop_due(heap: Array, size: int, done: Array, now_ms: int, fired: Array) -> tuple[int, int]:
    count = 0
    while size and heap[0] >> _HANDLE_BITS <= now_ms:
        handle, size = heap[0] & _HANDLE_MASK, size - 1
        _sink(heap, size, 0, heap[size])
        if not done[handle]:
            done[handle], fired[count] = True, handle
            count += 1
    return size, count


@_compiled
def _compact(heap: Array, size: int, done: Array) -> int:
    kept = 0
    for entry in heap[:size]:
        heap[kept] = entry
        kept += not done[entry & _HANDLE_MASK]
    for at in range((kept - 2) // _CHILDREN, -1, -1):
        _sink(heap, kept, at, heap[at])
    return kept
