import math
import threading

from purgatory_lab import DelayedOperation
from purgatory_lab.course import part_of
from purgatory_lab.timers import Clock, Timer


class SharedTimer(part_of.SystemTimer):
    """What a purgatory knows as `self.timer`. Handlers and the reaper all call it.

    `clock.now_ms` has fractions, and so may a timeout. No operation may expire early, and
    none later than the wheel's whole milliseconds force it to. The wheel may be any of our
    timers, so use only these, and never from two threads at once:

        wheel.add(deadline_ms, task)   returns a handle
        wheel.cancel(handle)           harmless if it has fired or been cancelled
        wheel.advance(now_ms)          returns the due tasks, earliest first
        wheel.next_wake_ms(), len(wheel)
    """

    def __init__(self, clock: Clock, wheel: Timer[DelayedOperation]) -> None:
        """Keep both arguments under their own names. Others use two more attributes.

        `wakeup` is a Condition. Its lock guards the wheel, and the reaper calls your methods
        while it holds that lock. `expired` counts the timeouts that have ever come due. Any
        more that you need are up to you.
        """
        self.clock = clock
        self.wheel = wheel
        self.lock = threading.RLock()
        self.wakeup = threading.Condition(self.lock)
        self.expired = 0  # how many have ever come due
        self.promised_wake_ms = math.inf  # the reaper will look by then, with no notify

    def add(self, operation: DelayedOperation) -> None:
        """Start the operation's timeout from now, in place of any that it had, in any timer.

        `operation.cancel()` calls `operation.timed_by.cancel(operation)`, unless `timed_by` is
        None. Make that lead here. `operation.timer_handle` is None until you keep a handle in it.

        The reaper sleeps on `wakeup`, until the time that `next_wake_ms` last gave it. Wake it
        if that would be too late for this operation, and let it sleep if not.
        """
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
        """Drop the operation's timeout. It may have fired or been dropped already.

        Leave `timed_by` as it is: another thread may have tested it, and be about to use it.
        """
        with self.lock:
            self.wheel.cancel(operation.timer_handle)

    def take_due(self) -> list[DelayedOperation]:
        """Remove and return the operations whose time is up, earliest first."""
        with self.lock:
            due = self.wheel.advance(math.floor(self.clock.now_ms))
            self.expired += len(due)
            return due

    def next_wake_ms(self) -> int | None:
        """Tell the reaper when the wheel next needs it, or None for never."""
        with self.lock:
            wake_ms = self.wheel.next_wake_ms()
            self.promised_wake_ms = math.inf if wake_ms is None else wake_ms
            return wake_ms

    def __len__(self) -> int:
        """How many timeouts have neither fired nor been dropped."""
        with self.lock:
            return len(self.wheel)
