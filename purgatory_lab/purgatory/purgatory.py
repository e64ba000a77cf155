"""Holds delayed operations until an event or a timeout completes them.

A parked operation is in two places: on the watcher list of each of its keys, and in the timer.

Locks: an operation's lock may be held while the watcher lists' lock or the timer's is taken,
never the other way round. Call `check_and_complete` with no lock of your own held, because it
runs other requests' code on your thread (KAFKA-7697).
"""

import logging
from collections.abc import Callable, Collection, Hashable
from typing import Self

from purgatory_lab.purgatory.operation import DelayedOperation
from purgatory_lab.purgatory.reaper import Reaper
from purgatory_lab.purgatory.system_timer import SystemTimer
from purgatory_lab.purgatory.watchers import WatcherLists
from purgatory_lab.timers import Clock, MonotonicClock, NumbaWheelTimer, Timer

logger = logging.getLogger("purgatory_lab")

OperationTimer = Timer[DelayedOperation]


class ClosedLists(WatcherLists):
    """Those of a closed purgatory, where nothing would ever answer an operation."""

    def add(self, key: Hashable, operation: DelayedOperation) -> None:
        raise RuntimeError("the purgatory is closed")


class DelayedOperationPurgatory:
    """With no `clock`, it runs in real time on its own reaper thread until it is closed.
    With one, it starts no thread, and you call `advance_clock`.

    `timer` is a timer class, or an unused timer.
    """

    def __init__(
        self,
        name: str,
        *,
        clock: Clock | None = None,
        timer: OperationTimer | Callable[[], OperationTimer] = NumbaWheelTimer,
        purge_interval: int = 1000,
    ) -> None:
        self.name = name
        self.purge_interval = purge_interval
        self.clock = MonotonicClock() if clock is None else clock
        self.timer = SystemTimer(self.clock, timer() if callable(timer) else timer)
        self.watchers = WatcherLists()
        self.raise_errors = False
        # The operations pending at the last purge, plus those watched since. It has no lock:
        # a lost update only moves one purge a little.
        self.estimate = 0
        self.reaper = Reaper(self.clock, self.timer, self.advance_clock)
        if clock is None:
            self.reaper.start(f"ExpirationReaper-{name}")

    def try_complete_else_watch(
        self, operation: DelayedOperation, keys: Collection[Hashable]
    ) -> bool:
        """Complete the operation now and return True, or park it and return False."""
        with operation.lock:
            if self.attempt(operation):
                return True
            self.watch(operation, keys)
            # An event between the first try and the watch found nobody to wake. Look again.
            if self.attempt(operation):
                return True
        if not operation.is_completed:
            self.timer.add(operation)
            # Whoever completed it just now may have found no timer entry to cancel.
            if operation.is_completed:
                operation.cancel()
        return False

    def check_and_complete(self, key: Hashable) -> int:
        """Try each operation that watches the key. Returns how many this call completed."""
        completed = 0
        for operation in self.watchers.snapshot(key):
            if not operation.is_completed:
                with operation.lock:
                    # Its timeout may have won while we waited for the lock.
                    if not operation.is_completed and self.attempt(operation):
                        completed += 1
        self.watchers.drop_completed(key)
        return completed

    def cancel_for_key(self, key: Hashable) -> list[DelayedOperation]:
        """Drop the key, and return its unanswered operations, which will now never time out."""
        waiting = [op for op in self.watchers.remove(key) if not op.is_completed]
        for operation in waiting:
            operation.cancel()
        return waiting

    def advance_clock(self) -> None:
        """Expire what is due, on this thread. Then purge, if that is due."""
        for operation in self.timer.take_due():
            try:
                operation.run()
            except Exception as error:
                self.report(operation, error)
        self.purge_if_due()

    def purge_if_due(self) -> None:
        """Sweep every list, once enough operations have completed to make it worth while."""
        pending = self.num_delayed
        if self.estimate - pending > self.purge_interval:
            self.estimate = pending
            for key in self.watchers.sizes():
                self.watchers.drop_completed(key)

    @property
    def watched(self) -> int:
        """PurgatorySize: watcher entries, one per operation per key, completed ones included."""
        return sum(self.watchers.sizes().values())

    @property
    def num_delayed(self) -> int:
        """NumDelayedOperations: the operations that are really waiting."""
        return len(self.timer)

    @property
    def expired(self) -> int:
        """How many timeouts have ever come due."""
        return self.timer.expired

    def next_wake_ms(self) -> int | None:
        """With a clock of your own, this is when `advance_clock` is next worth calling."""
        return self.timer.next_wake_ms()

    def watch(self, operation: DelayedOperation, keys: Collection[Hashable]) -> None:
        """Add the operation to each key's list, and count it once in the estimate."""
        for key in keys:
            self.watchers.add(key, operation)
        self.estimate += 1

    def attempt(self, operation: DelayedOperation) -> bool:
        """Call `try_complete`, with the operation's lock already held, and survive its errors."""
        try:
            return operation.try_complete()
        except Exception as error:
            self.report(operation, error)
            return operation.is_completed

    def report(self, operation: DelayedOperation, error: BaseException) -> None:
        """Log a callback's error. Checks and simulations set `raise_errors`, to stop at it."""
        if self.raise_errors:
            raise error
        logger.error("%r raised in the %s purgatory", operation, self.name, exc_info=error)

    def close(self) -> None:
        """Stop the reaper, and answer whatever is still parked as if its deadline had come."""
        self.reaper.stop()
        watchers, self.watchers = self.watchers, ClosedLists()
        for key in watchers.sizes():
            for operation in watchers.remove(key):
                try:
                    operation.run()
                except Exception as error:
                    self.report(operation, error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{self.name} purgatory: {self.timer!r}, {len(self.watchers.lists)} keys>"
