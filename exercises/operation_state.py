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
        raise NotImplementedError  # about 5 lines

    @property
    def is_completed(self) -> bool:
        """How other code reads the flag."""
        raise NotImplementedError  # 1 line

    def cancel(self) -> None:
        """Drop the timeout, if one was started. This does not answer the request.

        A timer drops an operation's timeout with its own `cancel(operation)`.
        """
        raise NotImplementedError  # about 2 lines
