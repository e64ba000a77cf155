"""The default timer: the compiled flat wheel, fed one Python task at a time."""

from array import array
from typing import Generic

from purgatory_lab.timers.kernels import Kernels
from purgatory_lab.timers.nodes import MAX_TIME_MS, check_time
from purgatory_lab.timers.timer import Task

_BATCH = 1024


class NumbaWheelTimer(Generic[Task]):
    """Adds and cancels are only written down. They reach the wheel in one call each, when
    somebody needs it up to date. Handles are reserved ahead, so `add` can return one at once.
    """

    def __init__(self, *, kernels: Kernels | None = None) -> None:
        # Imported here, so that a program which uses another timer loads no compiler.
        from purgatory_lab.timers.flat_wheel import FlatWheel
        from purgatory_lab.timers.jit import compile_kernels

        self._wheel = FlatWheel(compile_kernels(kernels), capacity=_BATCH)
        self._tasks: dict[int, Task] = {}
        self._spare_handles: list[int] = []
        self._added = array("q")
        self._deadlines_ms = array("q")
        self._cancelled = array("q")

    def add(self, deadline_ms: int, task: Task) -> int:
        if deadline_ms > MAX_TIME_MS:  # tested here, because a call for every timer adds up
            check_time(deadline_ms)
        if not self._spare_handles:
            self._flush()
            self._spare_handles = self._wheel.reserve(_BATCH)[::-1].tolist()
        self._deadlines_ms.append(deadline_ms)
        handle = self._spare_handles.pop()
        self._added.append(handle)
        self._tasks[handle] = task
        return handle

    def cancel(self, handle: int) -> bool:
        if handle not in self._tasks:
            return False
        del self._tasks[handle]
        self._cancelled.append(handle)
        return True

    def advance(self, now_ms: int) -> list[Task]:
        self._flush()
        return list(map(self._tasks.pop, self._wheel.advance(now_ms).tolist()))

    def next_wake_ms(self) -> int | None:
        self._flush()
        return self._wheel.next_wake_ms()

    def __len__(self) -> int:
        return len(self._tasks)

    def _flush(self) -> None:
        # Adds go first: a timer can be added and cancelled between two flushes.
        if self._added:
            self._wheel.schedule(self._added, self._deadlines_ms)
            self._added, self._deadlines_ms = array("q"), array("q")
        if self._cancelled:
            self._wheel.cancel(self._cancelled)
            self._cancelled = array("q")
