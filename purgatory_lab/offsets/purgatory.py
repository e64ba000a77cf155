"""Joins the chains to a flat wheel, and refuses a bad batch before anything has changed."""

import functools
from collections.abc import Set
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from purgatory_lab.offsets import chores
from purgatory_lab.offsets.chains import LINKS, OFFSET, WIDTH, head_of
from purgatory_lab.offsets.jit import compile_offset_kernels, compiled
from purgatory_lab.offsets.kernels import OffsetKernels
from purgatory_lab.timers import nodes
from purgatory_lab.timers.batches import as_handles, as_integers, as_whole_numbers
from purgatory_lab.timers.flat_wheel import FlatWheel
from purgatory_lab.timers.kernels import Kernels
from purgatory_lab.timers.nodes import MAX_TIME_MS, NODE_BITS, Array

MAX_KEYS = 10_000_000

_LARGE_BATCH = 10_000  # worth sorting, if it is out of order
_LOWEST = -(2**63)


@functools.cache
def _chores() -> Any:
    return SimpleNamespace(
        all_within=compiled(chores.all_within, 1, 2),
        any_reached=compiled(chores.any_reached, 3),
        any_never_given=compiled(chores.any_never_given, 3, 1),
        unchain_pending=compiled(chores.unchain_pending, 3),
        unchain_expired=compiled(chores.unchain_expired, 2),
    )


class OffsetPurgatory:
    """Waits for keys 0 to `keys` - 1, which start at offset 0. It is not thread-safe.

    Each handle leaves exactly once: from `reach`, from `advance`, or by `cancel`.
    """

    def __init__(
        self,
        keys: int,
        *,
        capacity: int = 64,
        kernels: OffsetKernels | None = None,
        wheel_kernels: Kernels | None = None,
    ) -> None:
        if not isinstance(keys, int | np.integer) or not 1 <= keys <= MAX_KEYS:
            raise ValueError(f"keys must be an integer from 1 to {MAX_KEYS:,}, not {keys!r}")
        if not isinstance(capacity, int | np.integer) or capacity < 1:
            raise ValueError(f"capacity must be an integer of at least 1, not {capacity!r}")
        # There is one key more, for the waits that were over when they were parked.
        self._keys = self._spare_key = int(keys)
        self._kernels, self._chores = kernels or compile_offset_kernels(), _chores()
        self._wheel = FlatWheel(wheel_kernels, self._keys + 1 + int(capacity))
        self._waiting, self._has_spares = 0, False
        self.chains: Array = np.zeros(0, np.int64)
        self._grow()
        heads = self._wheel.reserve(self._keys + 1)
        self.chains[heads * WIDTH + LINKS] = heads << NODE_BITS | heads

    @property
    def now_ms(self) -> int:
        return self._wheel.now_ms

    def park(self, keys: ArrayLike, offsets: ArrayLike, deadlines_ms: ArrayLike) -> Array:
        """Wait until each key reaches its offset, or until its deadline. Returns the handles."""
        keys, offsets = self._pairs(keys, offsets)
        deadlines = as_integers(deadlines_ms, "deadlines")
        if len(deadlines) != len(keys):
            raise ValueError(f"there are {len(keys):,} keys, but {len(deadlines):,} deadlines")
        if not self._chores.all_within(deadlines, _LOWEST, MAX_TIME_MS):
            nodes.check_time(deadlines.max())
        if self._chores.any_reached(self.chains, keys, offsets):
            waits = offsets > self.chains[head_of(keys) * WIDTH + OFFSET]
            keys, offsets = np.where(waits, keys, self._spare_key), offsets * waits
            deadlines, self._has_spares = np.where(waits, deadlines, MAX_TIME_MS), True
        handles = self._wheel.reserve(len(keys))
        self._wheel.schedule(handles, deadlines)
        self._grow()
        if len(keys) > _LARGE_BATCH and (offsets[1:] < offsets[:-1]).any():
            order = np.lexsort((offsets, keys))
            compiled(chores.merge_waits, 4)(
                self.chains, keys[order], offsets[order], handles[order]
            )
        else:
            self._kernels.chain(self.chains, keys, offsets, handles)
        self._waiting += len(handles)
        return handles

    def reach(self, keys: ArrayLike, offsets: ArrayLike) -> Array:
        """Those keys have come that far. Returns the handles of the waits that this ends."""
        keys, offsets = self._pairs(keys, offsets)
        if self._has_spares:
            keys, offsets = np.append(self._spare_key, keys), np.append(0, offsets)
            self._has_spares = False
        room = np.empty(self._waiting, np.int64)
        count = self._kernels.release(self._wheel.array, self.chains, keys, offsets, room)
        released = room[:count].copy()
        self._waiting -= self._wheel.cancel(released)
        return released

    def advance(self, now_ms: int) -> Array:
        """Returns the handles of the waits whose deadline has come, earliest first."""
        expired = self._wheel.advance(now_ms)
        self._chores.unchain_expired(self.chains, expired)
        self._waiting -= len(expired)
        return expired

    def cancel(self, handles: ArrayLike | Set[int]) -> int:
        """Drop those waits. Returns how many were still waiting."""
        batch, wheel = as_handles(handles), self._wheel.array
        if self._chores.any_never_given(wheel, self.chains, batch, head_of(self._spare_key) + 1):
            raise ValueError("a handle in the batch is not from this purgatory")
        self._chores.unchain_pending(wheel, self.chains, batch)
        cancelled = self._wheel.cancel(batch)
        self._waiting -= cancelled
        return cancelled

    def __len__(self) -> int:
        return self._waiting

    def __repr__(self) -> str:
        return f"<OffsetPurgatory at {self.now_ms} ms: {len(self):,} waiting, {self._keys:,} keys>"

    def _pairs(self, keys: ArrayLike, offsets: ArrayLike) -> tuple[Array, Array]:
        keys, offsets = as_whole_numbers(keys, "keys"), as_whole_numbers(offsets, "offsets")
        if len(keys) != len(offsets):
            raise ValueError(f"there are {len(keys):,} keys, but {len(offsets):,} offsets")
        if not self._chores.all_within(keys, 0, self._keys - 1):
            unknown = keys[(keys < 0) | (keys >= self._keys)][0]
            raise ValueError(f"the keys are 0 to {self._keys - 1:,}, and {unknown:,} is not one")
        return keys, offsets

    def _grow(self) -> None:
        """Keep a row for each of the wheel's nodes."""
        size = len(self._wheel.array) // nodes.WIDTH * WIDTH
        if size > len(self.chains):
            old, self.chains = self.chains, np.zeros(size, np.int64)
            self.chains[: len(old)] = old
