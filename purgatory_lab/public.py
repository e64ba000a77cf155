"""The purgatory for other people's programs: the one that the course builds, made safe against
bad arguments, against any error in a callback, and against being dropped or closed while in use.
"""

import threading
import warnings
import weakref
from collections.abc import Callable, Collection, Hashable

from purgatory_lab.aio import Until
from purgatory_lab.purgatory import DelayedOperation
from purgatory_lab.purgatory import DelayedOperationPurgatory as TaughtPurgatory
from purgatory_lab.purgatory.purgatory import OperationTimer
from purgatory_lab.timers import Clock, MonotonicClock, NumbaWheelTimer

MAX_TIMEOUT_MS = 10**15


class DelayedOperationPurgatory(TaughtPurgatory):
    """A purge also waits until `purge_ratio` times as many have finished as are waiting, so an
    operation costs the same however many are parked. Kafka's rule is a ratio of 0."""

    def __init__(
        self,
        name: str,
        *,
        clock: Clock | None = None,
        timer: OperationTimer | Callable[[], OperationTimer] = NumbaWheelTimer,
        purge_interval: int = 1000,
        purge_ratio: float = 1,
    ) -> None:
        own_clock = MonotonicClock() if clock is None else clock
        super().__init__(name, clock=own_clock, timer=timer, purge_interval=purge_interval)
        self.purge_ratio = purge_ratio
        # The ids of operations that have left the timer, and are about to be run. The timer's
        # lock guards it.
        self.expiring: set[int] = set()
        if clock is None:
            # The thread holds the purgatory weakly, or a purgatory could never be dropped.
            advance_clock = weakref.WeakMethod(self.advance_clock)
            self.reaper.advance_clock = lambda: (advance_clock() or _do_nothing)()
            self.reaper.start(f"ExpirationReaper-{name}")

    def try_complete_else_watch(
        self, operation: DelayedOperation, keys: Collection[Hashable]
    ) -> bool:
        """Refuse, before anything has changed, what no event could wake or no timer could hold."""
        if isinstance(keys, (str, bytes)):
            raise TypeError(f"keys is a collection of keys: write [{keys!r}]")
        if not (keys := tuple(keys)):
            raise ValueError("an operation needs at least one key to watch")
        hash(keys)
        if not -MAX_TIMEOUT_MS <= (timeout_ms := operation.timeout_ms) <= MAX_TIMEOUT_MS:
            raise ValueError(f"timeout_ms must be within ±{MAX_TIMEOUT_MS:,}, not {timeout_ms}")
        _ = timeout_ms + 0.0  # a Decimal, say, cannot be added to the time
        if self.reaper.stopping:
            raise RuntimeError(f"the {self.name} purgatory is closed")
        completed = super().try_complete_else_watch(operation, keys)
        if self.reaper.stopping:  # `close` may have looked before it was on the lists
            self._expire([operation])
        return completed

    def check_and_complete(self, key: Hashable) -> int:
        """Leave alone what `cancel_for_key` has handed back since the snapshot was taken."""
        completed = 0
        for operation in self.watchers.snapshot(key):
            if not operation.is_completed:
                with operation.lock:
                    is_waiting = key in self.watchers.lists and not operation.is_completed
                    if is_waiting and self.attempt(operation):
                        completed += 1
        self.watchers.drop_completed(key)
        return completed

    def attempt(self, operation: DelayedOperation) -> bool:
        """Survive what is no Exception too, such as SystemExit. Only Ctrl-C gets through."""
        try:
            return operation.try_complete()
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            self.report(operation, error)
            return operation.is_completed

    def cancel_for_key(self, key: Hashable) -> list[DelayedOperation]:
        """Hand back nothing that another thread is about to answer, or is still parking."""
        withdrawn = []
        for operation in self.watchers.remove(key):
            if isinstance(operation, Until):  # only we can tell its task that the wait is over
                operation.run()
            elif not operation.is_completed:
                with operation.lock, self.timer.wakeup:
                    if operation.is_completed or id(operation) in self.expiring:
                        continue
                    if operation.timed_by is not None:
                        operation.cancel()
                        withdrawn.append(operation)
                    else:  # its park is not over, and so comes after this call
                        self.watchers.add(key, operation)
        return withdrawn

    def advance_clock(self) -> None:
        with self.timer.wakeup:
            due = self.timer.take_due()
            self.expiring.update(map(id, due))
        try:
            self._expire(due)
        finally:
            with self.timer.wakeup:
                self.expiring.difference_update(map(id, due))
        if self.estimate >= (1 + self.purge_ratio) * self.num_delayed:
            self.purge_if_due()

    def close(self) -> None:
        self.reaper.stop()
        self._expire([each for key in self.watchers.sizes() for each in self.watchers.remove(key)])

    def _expire(self, operations: list[DelayedOperation]) -> None:
        """Run every one, whatever the others raise: nobody else would."""
        failures = []
        for operation in operations:
            try:
                if not operation.is_completed:
                    operation.run()
            except BaseException as error:
                failures.append((operation, error))
        is_reaper = threading.current_thread() is self.reaper.thread
        for operation, failure in failures:
            if isinstance(failure, KeyboardInterrupt) and not is_reaper:
                raise failure
            self.report(operation, failure)

    def __del__(self) -> None:
        """If it is still open, warn, and let its reaper run until the last timeout has fired."""
        if hasattr(self, "reaper") and self.reaper.thread and not self.reaper.stopping:
            self.reaper.advance_clock = self._advance_until_empty
            message = f"the {self.name} purgatory was never closed"
            warnings.warn(message, ResourceWarning, stacklevel=2)

    def _advance_until_empty(self) -> None:
        self.advance_clock()
        if not self.num_delayed:
            self.reaper.stop()


def _do_nothing() -> None:
    pass
