import threading
from typing import Any

from purgatory_lab.course import part_of
from purgatory_lab.purgatory.contract import OperationLock, Timeouts


class OperationState(part_of.DelayedOperation):
    def __init__(self, timeout_ms: float, lock: OperationLock | None = None) -> None:
        """Write down all that a purgatory needs to know.

        Other code uses these names:

            timeout_ms       how long it will wait
            completed_flag   whether it has been answered
            lock             the one given, if any, or else a new re-entrant one of its own
            timed_by         None, until a timer takes its timeout and writes itself in here
            timer_handle     None, until that timer keeps something in it
        """
        self.timeout_ms = timeout_ms
        self.lock: OperationLock = threading.RLock() if lock is None else lock
        self.completed_flag = False
        self.timed_by: Timeouts | None = None  # the timer sets these two
        self.timer_handle: Any = None

    @property
    def is_completed(self) -> bool:
        """How other code reads the flag, whatever locks it holds. So take none."""
        return self.completed_flag

    def cancel(self) -> None:
        """Drop the timeout, if one was started. This does not answer the request.

        Any thread calls it, at any time, often just after the operation has been completed.
        Take no lock: a timer's own `cancel(operation)` is safe, however often it is called.
        It takes the operation, and not the handle.
        """
        if self.timed_by is not None:
            self.timed_by.cancel(self)
            self.timer_handle = None


# It is told: or cleared it?
