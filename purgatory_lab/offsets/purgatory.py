"""Owns the chains and a flat wheel. Each method is one of calls.py, and says why it refused."""

from collections.abc import Set
from typing import Any

import numba
import numpy as np
from numpy.typing import ArrayLike

from purgatory_lab.offsets import calls
from purgatory_lab.offsets.chains import LINKS, WIDTH, head_of, offset_of
from purgatory_lab.offsets.chores import chain_at_an_end, merge_waits, unchain_all
from purgatory_lab.offsets.jit import call, compiled
from purgatory_lab.offsets.kernels import OffsetKernels
from purgatory_lab.timers import nodes
from purgatory_lab.timers.batches import as_handles, as_integers, as_whole_numbers, check_advance
from purgatory_lab.timers.flat_wheel import FlatWheel
from purgatory_lab.timers.handles import DONE, GENERATIONS, NO_ROOM, REFUSED
from purgatory_lab.timers.jit import compile_kernels
from purgatory_lab.timers.kernels import Kernels
from purgatory_lab.timers.nodes import MAX_TIME_MS, NODE_BITS, Array, node_of

MAX_KEYS = 10_000_000

_INT64 = np.dtype(np.int64)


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
        if kernels and not wheel_kernels:  # a lesson's, whose generations count from 0
            wheel_kernels = compile_kernels()
        self._park, self._reach, self._advance, self._cancel = (
            call(body, kernels, wheel_kernels)
            for body in (calls.park, calls.reach, calls.advance, calls.cancel)
        )
        # A compiled call refuses any array but a flat one of int64, so it needs no look first.
        self._unchecked = None if wheel_kernels or numba.config.DISABLE_JIT else np.ndarray
        # There is one key more, for the spares: waits that were over when they were parked.
        self._keys = self._spare_key = int(keys)
        self._has_spares = False
        self._wheel = FlatWheel(wheel_kernels, self._keys + 1 + int(capacity))
        self.chains: Array = np.zeros(0, np.int64)
        self._make_room(0)
        heads = node_of(self._wheel.reserve(self._keys + 1))
        self.chains[heads * WIDTH + LINKS] = heads << NODE_BITS | heads

    @property
    def now_ms(self) -> int:
        return self._wheel.now_ms

    def park(self, keys: ArrayLike, offsets: ArrayLike, deadlines_ms: ArrayLike) -> Array:
        """Wait until each key reaches its offset, or until its deadline. Returns the handles."""
        if type(keys) is type(offsets) is type(deadlines_ms) is self._unchecked:
            try:
                return self._park_arrays(keys, offsets, deadlines_ms)
            except TypeError:
                pass
        return self._park_arrays(*_pairs(keys, offsets), as_integers(deadlines_ms, "deadlines"))

    def reach(self, keys: ArrayLike, offsets: ArrayLike) -> Array:
        """Those keys have come that far. Returns the handles of the waits that this ends."""
        if type(keys) is type(offsets) is self._unchecked and not self._has_spares:
            try:
                return self._reach_arrays(keys, offsets)
            except TypeError:
                pass
        pairs = _pairs(keys, offsets)
        return self._reach_arrays(*(self._with_spares(*pairs) if self._has_spares else pairs))

    def advance(self, now_ms: int) -> Array:
        """Returns the handles of the waits whose deadline has come, earliest first."""
        wheel = self._wheel
        check_advance(wheel.now_ms, now_ms)
        count = self._advance(wheel.array, self.chains, wheel.fired, now_ms)
        wheel.free += count
        return wheel.fired[:count].copy()

    def cancel(self, handles: ArrayLike | Set[int]) -> int:
        """Drop those waits. Returns how many were still waiting."""
        wheel = self._wheel
        generations = wheel.first_generation, wheel.takings // GENERATIONS
        count: int = self._cancel(wheel.array, self.chains, as_handles(handles), *generations)
        if count == REFUSED:
            raise ValueError("a handle in the batch is not from this purgatory")
        wheel.free += count
        return count

    def __len__(self) -> int:
        return len(self._wheel.fired) - self._wheel.free - self._keys - 1

    def __repr__(self) -> str:
        return f"<OffsetPurgatory at {self.now_ms} ms: {len(self):,} waiting, {self._keys:,} keys>"

    def _park_arrays(self, keys: Any, offsets: Any, deadlines_ms: Any) -> Array:
        wheel, handles = self._wheel, np.empty(count := len(keys), _INT64)
        outcome = self._park(
            wheel.array, self.chains, keys, offsets, deadlines_ms, handles, self._keys, wheel.free
        )
        if outcome == DONE:
            wheel.free -= count
            wheel.takings += 1
            return handles
        if outcome == NO_ROOM:
            self._make_room(count)
            return self._park_arrays(keys, offsets, deadlines_ms)
        if outcome == REFUSED:
            self._refuse(keys, offsets=offsets, deadlines=deadlines_ms)
            nodes.check_time(deadlines_ms.max())
        return self._sort_and_park(keys, offsets, deadlines_ms)

    def _reach_arrays(self, keys: Any, offsets: Any) -> Array:
        wheel = self._wheel
        count = self._reach(wheel.array, self.chains, keys, offsets, wheel.fired, self._keys)
        if count == REFUSED:
            self._refuse(keys, offsets=offsets)
        wheel.free += count
        return wheel.fired[:count].copy()

    def _refuse(self, keys: Array, **others: Array) -> None:
        for name, other in others.items():
            if len(other) != len(keys):
                raise ValueError(f"there are {len(keys):,} keys, but {len(other):,} {name}")
        for unknown in keys[(keys < 0) | (keys >= self._keys)]:
            raise ValueError(f"the keys are 0 to {self._keys - 1:,}, and {unknown:,} is not one")

    def _sort_and_park(self, keys: Array, offsets: Array, deadlines_ms: Array) -> Array:
        """A spare never expires, so its deadline is free to say which key it is of."""
        is_over = offsets <= self._offsets_of(head_of(keys))
        handles = self._wheel.add(np.where(is_over, MAX_TIME_MS - keys, deadlines_ms))
        spare_keys = np.full(is_over.sum(), self._spare_key, np.int64)
        compiled(chain_at_an_end)(self.chains, spare_keys, offsets[is_over], handles[is_over], 0)
        self._has_spares |= len(spare_keys) > 0
        order = np.lexsort((offsets, keys))
        order = order[~is_over[order]]
        compiled(merge_waits)(self.chains, keys[order], offsets[order], handles[order])
        return handles

    def _with_spares(self, keys: Array, offsets: Array) -> tuple[Array, Array]:
        """Move them to the front of their own keys' rings. Returns a batch that releases them."""
        self._refuse(keys, offsets=offsets)
        wheel = self._wheel
        count = compiled(unchain_all)(wheel.array, self.chains, self._spare_key, wheel.fired)
        handles = wheel.fired[:count]
        own_keys = MAX_TIME_MS - wheel.array[nodes.cell(handles, nodes.DEADLINE)]
        own_offsets = self._offsets_of(handles)
        order = np.lexsort((own_offsets, own_keys))
        last_first = (column[order[::-1]] for column in (own_keys, own_offsets, handles))
        compiled(chain_at_an_end)(self.chains, *last_first, 1)
        self._has_spares = False
        keys, offsets = np.append(keys, own_keys[order]), np.append(offsets, own_offsets[order])
        return keys, np.maximum(offsets, self._offsets_of(head_of(keys)))

    def _offsets_of(self, some_nodes: Any) -> Array:
        offsets: Array = offset_of(self.chains, some_nodes)
        return offsets

    def _make_room(self, count: int) -> None:
        """The chains keep a row for each of the wheel's nodes."""
        self._wheel.make_room(count)
        old, self.chains = (
            self.chains,
            np.zeros(len(self._wheel.array) // nodes.WIDTH * WIDTH, _INT64),
        )
        self.chains[: len(old)] = old


def _pairs(keys: ArrayLike, offsets: ArrayLike) -> tuple[Array, Array]:
    return as_whole_numbers(keys, "keys"), as_whole_numbers(offsets, "offsets")
