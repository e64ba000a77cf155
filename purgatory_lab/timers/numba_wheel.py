"""The default timer: the compiled flat wheel, fed one Python task at a time."""

import itertools
from array import array
from typing import Any, Generic

from purgatory_lab.timers.kernels import Kernels
from purgatory_lab.timers.nodes import MAX_TIME_MS, NODE_BITS, NODE_MASK, check_time
from purgatory_lab.timers.timer import Task

_BATCH = 1024
_NO_TASK = object()


class NumbaWheelTimer(Generic[Task]):
    """Adds and cancels are only written down. They reach the wheel in one call each, when
    somebody needs it up to date. Handles are reserved ahead, so `add` can return one at once.

    `add` and `cancel` run once for each timer, so they call no helper that they can do without.
    """

    def __init__(self, *, kernels: Kernels | None = None) -> None:
        # Imported here, so that a program which uses another timer loads no compiler.
        from purgatory_lab.timers.flat_wheel import FlatWheel
        from purgatory_lab.timers.jit import compile_kernels

        self._wheel = FlatWheel(compile_kernels(kernels), capacity=_BATCH)
        self._size = 0
        self._tasks: list[Any] = []  # by node: 8 bytes each, where a dictionary takes about 40
        self._deadlines_ms = array("q")  # for the first handles of `_reserved`
        self._cancelled = array("q")
        self._reserve()

    def add(self, deadline_ms: int, task: Task) -> int:
        if deadline_ms > MAX_TIME_MS:
            check_time(deadline_ms)
        if not self._spare_handles:
            self._reserve()
        self._deadlines_ms.append(deadline_ms)
        handle = self._spare_handles.pop()
        self._tasks[handle & NODE_MASK] = task
        self._size += 1
        return handle

    def cancel(self, handle: int) -> bool:
        node = handle & NODE_MASK
        if self._tasks[node] is _NO_TASK or self._generations[node] != handle >> NODE_BITS:
            return False
        self._tasks[node] = _NO_TASK
        self._size -= 1
        self._cancelled.append(handle)
        return True

    def advance(self, now_ms: int) -> list[Task]:
        self._flush()
        due = []
        for handle in self._wheel.advance(now_ms).tolist():
            node = handle & NODE_MASK
            due.append(self._tasks[node])
            self._tasks[node] = _NO_TASK
        self._size -= len(due)
        return due

    def next_wake_ms(self) -> int | None:
        self._flush()
        return self._wheel.next_wake_ms()

    def __len__(self) -> int:
        return self._size

    def _reserve(self) -> None:
        self._flush()
        self._reserved = self._wheel.reserve(_BATCH)
        self._spare_handles: list[int] = self._reserved[::-1].tolist()
        self._generations = self._wheel.generations()  # the wheel may have grown
        self._tasks += itertools.repeat(_NO_TASK, len(self._generations) - len(self._tasks))

    def _flush(self) -> None:
        # Adds go first: a timer can be added and cancelled between two flushes.
        if added := len(self._deadlines_ms):
            self._wheel.schedule(self._reserved[:added], self._deadlines_ms)
            self._reserved, self._deadlines_ms = self._reserved[added:], array("q")
        if self._cancelled:
            self._wheel.cancel(self._cancelled)
            self._cancelled = array("q")
