"""A timer joined to a clock and a lock, so that threads can share it.

One re-entrant lock guards everything here. `wakeup` is a condition on that same lock: a reaper
that holds it while it reads `next_wake_ms` and goes to sleep cannot miss an earlier deadline.
No callback runs under it.
"""

import math
import threading

from purgatory_lab.purgatory.operation import DelayedOperation
from purgatory_lab.timers import Clock, Timer


class SystemTimer:
    def __init__(self, clock: Clock, wheel: Timer[DelayedOperation]) -> None:
        self.clock = clock
        self.wheel = wheel
        self.lock = threading.RLock()
        self.wakeup = threading.Condition(self.lock)
        self.expired = 0  # how many have ever come due
        self.promised_wake_ms = math.inf  # the reaper will look by then, with no notify

    def add(self, operation: DelayedOperation) -> None:
        """Start the operation's timeout from now, in place of any that it had."""
        operation.cancel()
        # Deadlines round up and the time rounds down, so nothing expires early.
        deadline_ms = math.ceil(self.clock.now_ms + operation.timeout_ms)
        with self.lock:
            operation.timer_handle = self.wheel.add(deadline_ms, operation)
            operation.timed_by = self
            if deadline_ms < self.promised_wake_ms:
                self.promised_wake_ms = deadline_ms
                self.wakeup.notify()

    def cancel(self, operation: DelayedOperation) -> None:
        """Drop the operation's timeout. Once it has fired or been dropped, this does nothing."""
        with self.lock:
            self.wheel.cancel(operation.timer_handle)

    def take_due(self) -> list[DelayedOperation]:
        """Remove and return the operations whose time is up, earliest first."""
        with self.lock:
            due = self.wheel.advance(math.floor(self.clock.now_ms))
            self.expired += len(due)
            return due

    def next_wake_ms(self) -> int | None:
        """When to call `take_due` next. An earlier deadline, added later, notifies `wakeup`."""
        with self.lock:
            wake_ms = self.wheel.next_wake_ms()
            self.promised_wake_ms = math.inf if wake_ms is None else wake_ms
            return wake_ms

    def __len__(self) -> int:
        """How many timeouts have neither fired nor been dropped."""
        with self.lock:
            return len(self.wheel)

    def __repr__(self) -> str:
        return f"<SystemTimer: {len(self.wheel)} pending, {self.expired} expired>"
