import threading
from typing import Any

from purgatory_lab.course import part_of
from purgatory_lab.purgatory.contract import Lock, Timeouts


class OperationState(part_of.DelayedOperation):
    def __init__(self, timeout_ms: float, lock: Lock | None = None) -> None:
        """Write down all that a purgatory needs to know.

        Other code uses these names:

            timeout_ms       how long it will wait
            completed_flag   whether it has been answered
            lock             held around each try, which can lead back to this very operation.
                             Requests that look at the same data may be given one to share.
            timed_by         the timer that holds its timeout, once there is one
            timer_handle     for that timer's own use
        """
        self.timeout_ms = timeout_ms
        self.lock: Lock = threading.RLock() if lock is None else lock
        self.completed_flag = False
        self.timed_by: Timeouts | None = None  # the timer sets these two
        self.timer_handle: Any = None

    @property
    def is_completed(self) -> bool:
        """How other code reads the flag."""
        return self.completed_flag

    def cancel(self) -> None:
        """Drop the timeout, if one was started. This does not answer the request.

        A timer drops an operation's timeout with its own `cancel(operation)`.
        """
        if self.timed_by is not None:
            self.timed_by.cancel(self)
