import math
import threading

from purgatory_lab import DelayedOperation
from purgatory_lab.course import part_of
from purgatory_lab.timers import Clock, Timer


class SharedTimer(part_of.SystemTimer):
    def __init__(self, clock: Clock, wheel: Timer[DelayedOperation]) -> None:
        self.clock = clock
        self.wheel = wheel
        self.wakeup = threading.Condition()
        self.expired = 0
        self.promised = math.inf

    def add(self, operation: DelayedOperation) -> None:
        operation.cancel()
        deadline = math.ceil(self.clock.now_ms + operation.timeout_ms)
        with self.wakeup:
            operation.timer_handle = self.wheel.add(deadline, operation)
            operation.timed_by = self
            if deadline <= self.promised:
                self.promised = deadline
                self.wakeup.notify()

    def cancel(self, operation: DelayedOperation) -> None:
        with self.wakeup:
            self.wheel.cancel(operation.timer_handle)

    def take_due(self) -> list[DelayedOperation]:
        with self.wakeup:
            due = self.wheel.advance(math.floor(self.clock.now_ms))
            self.expired += len(due)
            return due

    def next_wake_ms(self) -> int | None:
        with self.wakeup:
            wake = self.wheel.next_wake_ms()
            self.promised = math.inf if wake is None else wake
            return wake

    def __len__(self) -> int:
        with self.wakeup:
            return len(self.wheel)


# It is told: It will be up in time for every one of these.
