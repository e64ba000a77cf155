"""Owns the flat wheel's array, grows it, and calls the kernels a batch at a time."""

import functools
import sys
from collections.abc import Callable, Set
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from purgatory_lab.timers import nodes, tuning
from purgatory_lab.timers.batches import as_handles, as_integers, check_advance
from purgatory_lab.timers.code_cache import njit_cached
from purgatory_lab.timers.handles import (
    DONE,
    GENERATIONS,
    REFUSED,
    RESERVED,
    all_were_scheduled,
    claim_reserved,
    new_first_generation,
)
from purgatory_lab.timers.jit import as_one_call, by_name, compile_kernels, signature_of
from purgatory_lab.timers.kernels import Kernels, cancel_timers, reserve_nodes, schedule_timers
from purgatory_lab.timers.nodes import FIRST_TIMER, WIDTH, Array, check_time

_LARGE = 2**20  # nodes


class FlatWheel:
    """A wheel of bare deadlines. It refuses a bad batch whole, before anything has changed."""

    def __init__(self, kernels: Kernels | None = None, capacity: int = 64) -> None:
        if isinstance(kernels, int):
            raise TypeError(f"give the capacity by name: FlatWheel(capacity={kernels})")
        if not isinstance(capacity, int | np.integer) or capacity < 1:
            raise ValueError(f"capacity must be an integer of at least 1, not {capacity!r}")
        self._kernels, self._given = kernels or compile_kernels(), kernels
        # A lesson brings its own kernels, and shows generations that count from 0.
        self.first_generation = 0 if kernels else new_first_generation()
        self.takings = 0  # from the free list. None of them uses a node twice
        buckets = np.zeros((FIRST_TIMER, WIDTH), np.int64)
        buckets[1:, nodes.PREV] = buckets[1:, nodes.NEXT] = np.arange(1, FIRST_TIMER)
        self.array: Array = buckets.ravel()
        self.free = 0
        self._grow(capacity)

    @property
    def now_ms(self) -> int:
        return int(nodes.time_of(self.array))

    def add(self, deadlines_ms: ArrayLike) -> Array:
        """Start a timer for each deadline, and return their handles."""
        deadlines = _as_deadlines(deadlines_ms)
        if self.takings:  # or else the free list is still in order
            tuning.sort_free_list(self.array, len(deadlines), self.free)
        handles = self._room_for(len(deadlines))
        _call(_add, self._given)(self.array, handles, deadlines)
        return handles

    def reserve(self, count: int) -> Array:
        """Handles for `count` timers that have no deadline yet."""
        handles = self._room_for(count)
        self._kernels.reserve(self.array, handles)
        self.array[nodes.cell(handles, nodes.DEADLINE)] = RESERVED
        return handles

    def schedule(self, handles: ArrayLike, deadlines_ms: ArrayLike) -> None:
        batch, deadlines = as_handles(handles), _as_deadlines(deadlines_ms)
        if len(batch) != len(deadlines):
            raise ValueError(f"there are {len(batch):,} handles, but {len(deadlines):,} deadlines")
        if _call(_schedule, self._given)(self.array, batch, deadlines) == REFUSED:
            raise ValueError("a handle in the batch is not reserved on this wheel, or comes twice")

    def cancel(self, handles: ArrayLike | Set[int]) -> int:
        """Cancel scheduled timers. Returns how many were still pending."""
        generations = self.first_generation, self.takings // GENERATIONS
        cancelled: int = _call(_cancel, self._given)(self.array, as_handles(handles), *generations)
        if cancelled == REFUSED:
            raise ValueError("a handle in the batch is not from this wheel, or has no deadline yet")
        self.free += cancelled
        return cancelled

    def advance(self, now_ms: int) -> Array:
        """The handles of the timers that are due, earliest first."""
        check_advance(self.now_ms, now_ms)
        count = self._kernels.advance(self.array, now_ms, self.fired)
        self.free += count
        return self.fired[:count].copy()

    def next_wake_ms(self) -> int | None:
        if not nodes.is_empty(self.array, nodes.DUE):
            return self.now_ms
        bucket = int(nodes.first_queued(self.array))
        return None if bucket == nodes.NONE else int(nodes.deadline_of(self.array, bucket))

    def __repr__(self) -> str:
        return f"<FlatWheel at {self.now_ms} ms: {self.free} of {len(self.fired)} nodes free>"

    # For an owner that knows its batch to be good, and should not pay to have it checked again

    def schedule_unchecked(self, handles: Array, deadlines_ms: ArrayLike) -> None:
        self._kernels.schedule(self.array, handles, np.asarray(deadlines_ms))

    def cancel_unchecked(self, handles: ArrayLike) -> None:
        self.free += self._kernels.cancel(self.array, np.asarray(handles))

    def make_room(self, count: int) -> None:
        if count > self.free:
            size = len(self.fired)  # a large wheel grows by an eighth, to leave little unused
            self._grow(max(count - self.free, min(size, _LARGE), size // 8))

    def _room_for(self, count: int) -> Array:
        """For the handles of that many nodes, which the caller then takes."""
        handles = np.zeros(count, np.int64)
        self.make_room(count)
        self.free -= count
        self.takings += 1
        return handles

    def _grow(self, count: int) -> None:
        old = len(self.array) // WIDTH
        grown = tuning.blank_rows(old + count)
        grown[:old] = self.array.reshape(old, WIDTH)
        grown[old:, nodes.NEXT] = np.arange(old + 1, old + count + 1)
        grown[old:, nodes.GENERATION] = self.first_generation
        grown[-1, nodes.NEXT] = nodes.first_free(self.array)
        self.array = grown.ravel()
        nodes.set_first_free(self.array, old)
        self.free += count
        self.fired: Array = np.empty(old + count - FIRST_TIMER, np.int64)


def _add(wheel: Array, handles: Array, deadlines_ms: Array) -> None:
    reserve_nodes(wheel, handles)
    schedule_timers(wheel, handles, deadlines_ms)


def _schedule(wheel: Array, handles: Array, deadlines_ms: Array) -> int:
    if not claim_reserved(wheel, handles):
        return REFUSED
    schedule_timers(wheel, handles, deadlines_ms)
    return DONE


def _cancel(wheel: Array, handles: Array, first_generation: int, wraps: int) -> int:
    if not all_were_scheduled(wheel, handles, first_generation, wraps):
        return REFUSED
    return cancel_timers(wheel, handles)


@functools.lru_cache(maxsize=64)
def _call(body: Any, given: Kernels | None) -> Callable[..., Any]:
    """With the library's own kernels, a method crosses into compiled code once."""
    checks = (
        f for f in (claim_reserved, all_were_scheduled) if f.__name__ in body.__code__.co_names
    )
    pieces = {check.__name__: njit_cached(check, signature_of(check)) for check in checks}
    sources = () if given else (sys.modules[f.__module__] for f in (cancel_timers, claim_reserved))
    return as_one_call(body, pieces | by_name(given or compile_kernels()), *sources)


def _as_deadlines(deadlines_ms: ArrayLike) -> Array:
    deadlines = as_integers(deadlines_ms, "deadlines")
    if len(deadlines):
        check_time(deadlines[deadlines.argmax()])
    return deadlines
