"""The default timer: the compiled flat wheel, fed one Python task at a time."""

import itertools
from array import array
from typing import TYPE_CHECKING, Any, Generic

from purgatory_lab.timers.nodes import MAX_TIME_MS, NODE_MASK, WIDTH, check_time
from purgatory_lab.timers.timer import Task

if TYPE_CHECKING:
    from purgatory_lab.timers.kernels import Kernels

_BATCH = 1024


class NumbaWheelTimer(Generic[Task]):
    """Adds and cancels are only written down. They reach the wheel in one call each, when
    somebody needs it up to date. Handles are reserved ahead, so `add` can return one at once.

    `add` and `cancel` run once for each timer, so they call no helper that they can do without.
    """

    def __init__(self, *, kernels: "Kernels | None" = None) -> None:
        """`kernels` are run as they are: `compile_kernels` makes compiled ones."""
        # Imported here, so that a program which uses another timer loads no compiler.
        from purgatory_lab.timers.flat_wheel import FlatWheel
        from purgatory_lab.timers.jit import compile_kernels

        self._wheel = FlatWheel(kernels or compile_kernels(), capacity=_BATCH)
        self._in_wheel = 0
        # By node, which takes 16 bytes a timer where a dictionary by handle takes about 40.
        self._handles: list[int | None] = []
        self._tasks: list[Any] = []
        # Unsigned, because Python appends to such an array in half the time.
        self._deadlines_ms = array("Q")  # for the first handles of `_reserved`
        self._cancelled = array("Q")
        self._reserve()

    def add(self, deadline_ms: int, task: Task) -> int:
        if not 0 <= deadline_ms <= MAX_TIME_MS:
            check_time(deadline_ms)
            deadline_ms = max(deadline_ms, 0)
        if not self._spare_handles:
            self._reserve()
        self._deadlines_ms.append(deadline_ms)
        handle = self._spare_handles.pop()
        node = handle & NODE_MASK
        self._handles[node] = handle
        self._tasks[node] = task
        return handle

    def cancel(self, handle: int) -> bool:
        node = handle & NODE_MASK
        if self._handles[node] != handle:
            return False
        self._handles[node] = self._tasks[node] = None
        self._cancelled.append(handle)
        return True

    def advance(self, now_ms: int) -> list[Task]:
        self._flush()
        due = []
        for handle in self._wheel.advance(now_ms).tolist():
            node = handle & NODE_MASK
            due.append(self._tasks[node])
            self._handles[node] = self._tasks[node] = None
        self._in_wheel -= len(due)
        return due

    def next_wake_ms(self) -> int | None:
        self._flush()
        return self._wheel.next_wake_ms()

    def __len__(self) -> int:
        return self._in_wheel + len(self._deadlines_ms) - len(self._cancelled)

    def __repr__(self) -> str:
        return f"<NumbaWheelTimer: {len(self)} pending at {self._wheel.now_ms} ms>"

    def _reserve(self) -> None:
        self._flush()
        self._reserved = self._wheel.reserve(_BATCH)
        self._spare_handles: list[int] = self._reserved[::-1].tolist()
        grown_by = len(self._wheel.array) // WIDTH - len(self._tasks)
        self._handles += itertools.repeat(None, grown_by)
        self._tasks += itertools.repeat(None, grown_by)

    def _flush(self) -> None:
        # Adds go first: a timer can be added and cancelled between two flushes.
        if added := len(self._deadlines_ms):
            self._wheel.schedule_unchecked(self._reserved[:added], _signed(self._deadlines_ms))
            self._reserved, self._deadlines_ms = self._reserved[added:], array("Q")
            self._in_wheel += added
        if self._cancelled:
            self._wheel.cancel_unchecked(_signed(self._cancelled))
            self._in_wheel -= len(self._cancelled)
            self._cancelled = array("Q")


def _signed(notes: "array[int]") -> memoryview:
    return memoryview(notes).cast("B").cast("q")
