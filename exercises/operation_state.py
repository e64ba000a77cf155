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
        raise NotImplementedError  # about 5 lines

    @property
    def is_completed(self) -> bool:
        """How other code reads the flag, whatever locks it holds. So take none."""
        raise NotImplementedError  # 1 line

    def cancel(self) -> None:
        """Drop the timeout, if one was started. This does not answer the request.

        Any thread calls it, at any time, often just after the operation has been completed.
        Take no lock: a timer's own `cancel(operation)` is safe, however often it is called.
        It takes the operation, and not the handle. Only a timer changes the two that it sets.
        """
        raise NotImplementedError  # about 2 lines
