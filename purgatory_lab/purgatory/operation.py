"""A request that waits for a condition or a timeout, and completes exactly once.

Locks:
- `lock` is held around each try. A `run` that takes it too never answers in the middle of one.
- `flag_lock` stands in for Java's compare-and-set. It is held for one test and one write, and
  nothing is called meanwhile, so all operations can share it.
"""

import threading
from abc import ABC, abstractmethod
from typing import Any, ClassVar

from purgatory_lab.purgatory.contract import OperationLock, Timeouts


class DelayedOperation(ABC):
    """Subclass it, and write `try_complete` and `on_complete`."""

    __slots__ = ("completed_flag", "lock", "timed_by", "timeout_ms", "timer_handle")

    flag_lock: ClassVar[OperationLock] = threading.Lock()

    def __init__(self, timeout_ms: float, lock: OperationLock | None = None) -> None:
        self.timeout_ms = timeout_ms
        self.lock: OperationLock = threading.RLock() if lock is None else lock
        self.completed_flag = False
        self.timed_by: Timeouts | None = None  # the timer sets these two
        self.timer_handle: Any = None

    @abstractmethod
    def try_complete(self) -> bool:
        """Return `self.force_complete()` if the condition holds, and False if not.

        It is called any number of times, so looking must do no harm.
        """

    @abstractmethod
    def on_complete(self) -> None:
        """Answer the request. Called once, by event or by timeout, on the winner's thread."""

    def on_expiration(self) -> None:
        """Called after `on_complete`, and only if the timeout won."""

    @property
    def is_completed(self) -> bool:
        """Whether somebody has won `force_complete`."""
        return self.completed_flag

    def force_complete(self) -> bool:
        """Complete now, whatever the condition says. True for the one caller that wins."""
        with self.flag_lock:
            if self.completed_flag:
                return False
            self.completed_flag = True
        self.cancel()
        self.on_complete()
        return True

    def run(self) -> None:
        """What happens at the deadline. The condition is not looked at again."""
        with self.lock:  # a try that is under way finishes first
            has_won = self.force_complete()
        if has_won:
            self.on_expiration()

    def cancel(self) -> None:
        """Take the operation out of its timer, if it is in one. This answers nothing."""
        if self.timed_by is not None:
            self.timed_by.cancel(self)

    def __repr__(self) -> str:
        state = "completed" if self.completed_flag else "not completed"
        return f"<{type(self).__name__}: {state}, timeout {self.timeout_ms:,} ms>"
