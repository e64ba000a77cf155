"""A timer joined to a clock and a lock, so that threads can share it.

One re-entrant lock guards the timer. `wakeup` is a condition on that same lock: a reaper that
holds it while it reads `next_wake_ms` and goes to sleep cannot miss an earlier deadline.
No callback runs under it.

A cancel only joins a queue, which is emptied before anybody reads the timer. If it took the lock,
a thread that completes and a thread that parks would hand the lock, and with it the interpreter,
back and forth for every operation.
"""

import math
import threading
from collections import deque
from typing import Any

from purgatory_lab.purgatory.operation import DelayedOperation
from purgatory_lab.timers import Clock, Timer

_MAX_QUEUED_CANCELS = 256


class SystemTimer:
    def __init__(self, clock: Clock, timer: Timer[DelayedOperation]) -> None:
        self._clock = clock
        self._timer = timer
        self._lock = threading.RLock()
        self.wakeup = threading.Condition(self._lock)
        self.expired = 0  # how many have ever come due
        self._promised_wake_ms = math.inf
        self._cancelled: deque[Any] = deque()
        self._cancel_timer = self._cancel  # bound once, not once for each operation

    def add(self, operation: DelayedOperation) -> None:
        """Start the operation's timeout from now, in place of any that it had."""
        if operation._cancel_timer is not None:
            operation.cancel()
        # Deadlines round up and the time rounds down, so nothing expires early.
        deadline_ms = math.ceil(self._clock.now_ms + operation.timeout_ms)
        self._lock.acquire()  # half the cost of `with`, on the path of every request
        try:
            operation._timer_handle = self._timer.add(deadline_ms, operation)
            operation._cancel_timer = self._cancel_timer
            if deadline_ms < self._promised_wake_ms:
                self._promised_wake_ms = deadline_ms
                self.wakeup.notify()
        finally:
            self._lock.release()

    def take_due(self) -> list[DelayedOperation]:
        """Remove and return the operations whose time is up, earliest first."""
        with self._lock:
            self._apply_cancels()
            due = self._timer.advance(math.floor(self._clock.now_ms))
            self.expired += len(due)
            return due

    def next_wake_ms(self) -> int | None:
        """When to call `take_due` next. An earlier deadline, added later, notifies `wakeup`."""
        with self._lock:
            self._apply_cancels()
            wake_ms = self._timer.next_wake_ms()
            self._promised_wake_ms = math.inf if wake_ms is None else wake_ms
            return wake_ms

    def __len__(self) -> int:
        with self._lock:
            self._apply_cancels()
            return len(self._timer)

    def _cancel(self, handle: Any) -> None:
        self._cancelled.append(handle)
        if len(self._cancelled) > _MAX_QUEUED_CANCELS:
            with self._lock:
                self._apply_cancels()

    def _apply_cancels(self) -> None:
        while self._cancelled:
            self._timer.cancel(self._cancelled.popleft())
