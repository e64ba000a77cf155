"""Holds delayed operations until an event or a timeout completes them.

A parked operation is in two places: on the watcher list of each of its keys, and in the timer.

Locks: an operation's lock may be held while the watcher lists' lock or the timer's is taken,
never the other way round. Call `check_and_complete` with no lock of your own held, because it
runs other requests' code on your thread (KAFKA-7697).
"""

import logging
from collections.abc import Callable, Collection, Hashable
from typing import ClassVar, Self

from purgatory_lab.purgatory.guards import (
    refuses_bad_parking,
    survives_any_timeout,
    survives_any_try,
    waits_for_purge_ratio,
)
from purgatory_lab.purgatory.leaving import start_reaper, wind_down, withdraw
from purgatory_lab.purgatory.operation import DelayedOperation
from purgatory_lab.purgatory.reaper import Reaper
from purgatory_lab.purgatory.system_timer import SystemTimer
from purgatory_lab.purgatory.watchers import WatcherLists
from purgatory_lab.timers import Clock, MonotonicClock, NumbaWheelTimer, Timer

logger = logging.getLogger("purgatory_lab")

OperationTimer = Timer[DelayedOperation]


class DelayedOperationPurgatory:
    """With no `clock`, it runs in real time on its own reaper thread until it is closed.
    With one, it starts no thread, and you call `advance_clock`.

    `timer` is a timer class, or an unused timer. A `purge_ratio` of 1 also holds a purge back
    until as many have finished as are waiting. Kafka's rule is a ratio of 0.
    """

    watchers_class: ClassVar[type[WatcherLists]] = WatcherLists
    timer_class: ClassVar[type[SystemTimer]] = SystemTimer
    reaper_class: ClassVar[type[Reaper]] = Reaper

    def __init__(
        self,
        name: str,
        *,
        clock: Clock | None = None,
        timer: OperationTimer | Callable[[], OperationTimer] = NumbaWheelTimer,
        purge_interval: int = 1000,
        purge_ratio: float = 0,
    ) -> None:
        self.name = name
        self.purge_interval = purge_interval
        self.purge_ratio = purge_ratio
        self.clock = MonotonicClock() if clock is None else clock
        self.timer = self.timer_class(self.clock, timer() if callable(timer) else timer)
        self.watchers = self.watchers_class()
        self.raise_errors = False
        # The operations pending at the last purge, plus those watched since. It has no lock:
        # a lost update only moves one purge a little.
        self.estimate = 0
        self.reaper = self.reaper_class(self.clock, self.timer, self.advance_clock)
        if clock is None:
            start_reaper(self)

    @refuses_bad_parking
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
                    if self.attempt(operation):
                        completed += 1
        self.watchers.drop_completed(key)
        return completed

    def cancel_for_key(self, key: Hashable) -> list[DelayedOperation]:
        """Drop the key, and return those of its operations that are unanswered and will now
        never time out. Their other keys still watch them."""
        return [each for each in self.watchers.remove(key) if withdraw(each, self.timer)]

    @survives_any_timeout
    def advance_clock(self) -> None:
        """Expire what is due, on this thread. Then purge, if that is due."""
        for operation in self.timer.take_due():
            try:
                operation.run()
            except Exception as error:
                self.report(operation, error)
        self.purge_if_due()

    @waits_for_purge_ratio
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

    @survives_any_try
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
        """Stop the reaper and wait for it. Operations that are still parked stay unanswered."""
        self.reaper.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def __del__(self) -> None:
        wind_down(self)

    def __repr__(self) -> str:
        return f"<{self.name} purgatory: {self.timer!r}, {len(self.watchers.lists)} keys>"
