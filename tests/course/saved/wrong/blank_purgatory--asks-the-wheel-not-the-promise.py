import logging
import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable
from typing import Any, ClassVar, Self

from purgatory_lab import NumbaWheelTimer
from purgatory_lab.timers import Clock, MonotonicClock, Timer


class DelayedOperation(ABC):
    """Subclass it, and write `try_complete` and `on_complete`."""

    flag_lock: ClassVar[Any] = threading.Lock()

    def __init__(self, timeout_ms: float, lock: Any = None) -> None:
        self.timeout_ms = timeout_ms
        self.lock = threading.RLock() if lock is None else lock
        self.completed_flag = False
        self.timed_by: Any = None  # the timer sets these two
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
        if self.force_complete():
            self.on_expiration()

    def cancel(self) -> None:
        """Take the operation out of its timer, if it is in one. This answers nothing."""
        if self.timed_by is not None:
            self.timed_by.cancel(self)

    def __repr__(self) -> str:
        state = "completed" if self.completed_flag else "not completed"
        return f"<{type(self).__name__}: {state}, timeout {self.timeout_ms:,} ms>"


class WatcherLists:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.lists: dict[Hashable, list[DelayedOperation]] = {}

    def add(self, key: Hashable, operation: DelayedOperation) -> None:
        """Put the operation at the end of the key's list."""
        with self.lock:
            self.lists.setdefault(key, []).append(operation)

    def snapshot(self, key: Hashable) -> list[DelayedOperation]:
        """A copy of the key's list, oldest first, to walk with no lock held."""
        with self.lock:
            return list(self.lists.get(key, ()))

    def drop_completed(self, key: Hashable) -> None:
        """Remove the key's completed operations, and the key itself if none is left."""
        with self.lock:
            waiting = [op for op in self.lists.get(key, ()) if not op.is_completed]
            if waiting:
                self.lists[key] = waiting
            else:
                self.lists.pop(key, None)

    def remove(self, key: Hashable) -> list[DelayedOperation]:
        """Forget the key, and return what was on its list."""
        with self.lock:
            return self.lists.pop(key, [])

    def sizes(self) -> dict[Hashable, int]:
        """The length of each key's list, as they all stood at one moment."""
        with self.lock:
            return {key: len(operations) for key, operations in self.lists.items()}

    def __repr__(self) -> str:
        return f"<WatcherLists: {self.lists}>"


class SystemTimer:
    def __init__(self, clock: Clock, wheel: Timer[DelayedOperation]) -> None:
        self.clock = clock
        self.wheel = wheel
        self.lock = threading.RLock()
        self.wakeup = threading.Condition(self.lock)
        self.expired = 0  # how many have ever come due
        self.promised_wake_ms = math.inf  # the reaper will look by then, with no notify

    def add(self, operation: DelayedOperation) -> None:
        """Start the operation's timeout from now, in place of any that it had."""
        operation.cancel()
        # Deadlines round up and the time rounds down, so nothing expires early.
        deadline_ms = math.ceil(self.clock.now_ms + operation.timeout_ms)
        with self.lock:
            wake_ms = self.wheel.next_wake_ms()
            operation.timer_handle = self.wheel.add(deadline_ms, operation)
            operation.timed_by = self
            if wake_ms is None or deadline_ms < wake_ms:
                self.wakeup.notify()

    def cancel(self, operation: DelayedOperation) -> None:
        """Drop the operation's timeout. Once it has fired or been dropped, this does nothing."""
        with self.lock:
            self.wheel.cancel(operation.timer_handle)

    def take_due(self) -> list[DelayedOperation]:
        """Remove and return the operations whose time is up, earliest first."""
        with self.lock:
            due = self.wheel.advance(math.floor(self.clock.now_ms))
            self.expired += len(due)
            return due

    def next_wake_ms(self) -> int | None:
        """When to call `take_due` next. An earlier deadline, added later, notifies `wakeup`."""
        with self.lock:
            wake_ms = self.wheel.next_wake_ms()
            self.promised_wake_ms = math.inf if wake_ms is None else wake_ms
            return wake_ms

    def __len__(self) -> int:
        """How many timeouts have neither fired nor been dropped."""
        with self.lock:
            return len(self.wheel)

    def __repr__(self) -> str:
        return f"<SystemTimer: {len(self.wheel)} pending, {self.expired} expired>"


MAX_SLEEP_MS = 200


class Reaper:
    def __init__(self, clock: Clock, timer: SystemTimer, advance_clock: Callable[[], None]) -> None:
        self.clock = clock
        self.timer = timer
        self.advance_clock = advance_clock
        self.stopping = False
        self.thread: threading.Thread | None = None

    def run(self) -> None:
        """Advance the clock whenever it is worth it, until told to stop."""
        while True:
            self.advance_clock()
            with self.timer.wakeup:
                if self.stopping:
                    return
                wake_ms = self.timer.next_wake_ms()
                sleep_ms = MAX_SLEEP_MS if wake_ms is None else wake_ms - self.clock.now_ms
                if sleep_ms > 0:
                    self.timer.wakeup.wait(min(sleep_ms, MAX_SLEEP_MS) / 1000)

    def start(self, name: str) -> None:
        self.thread = threading.Thread(target=self.run, name=name, daemon=True)
        self.thread.start()

    def stop(self) -> None:
        """Make `run` return, and wait until it has. A callback may call this too."""
        with self.timer.wakeup:
            self.stopping = True
            self.timer.wakeup.notify()
        if self.thread is not None and self.thread is not threading.current_thread():
            self.thread.join()

    def __repr__(self) -> str:
        return f"<Reaper: {'stopping' if self.stopping else 'not stopping'}>"


class DelayedOperationPurgatory:
    """With no `clock`, it runs in real time on its own reaper thread until it is closed.
    With one, it starts no thread, and you call `advance_clock`.

    `timer` is a function that returns a new timer.
    """

    watchers_class: ClassVar[type[WatcherLists]] = WatcherLists
    timer_class: ClassVar[type[SystemTimer]] = SystemTimer
    reaper_class: ClassVar[type[Reaper]] = Reaper

    def __init__(
        self,
        name: str,
        *,
        clock: Clock | None = None,
        timer: Callable[[], Timer[Any]] = NumbaWheelTimer,
        purge_interval: int = 1000,
    ) -> None:
        self.name = name
        self.purge_interval = purge_interval
        self.clock = MonotonicClock() if clock is None else clock
        self.timer = self.timer_class(self.clock, timer())
        self.watchers = self.watchers_class()
        self.raise_errors = False
        # The operations pending at the last purge, plus those watched since. It has no lock:
        # a lost update only moves one purge a little.
        self.estimate = 0
        self.reaper = self.reaper_class(self.clock, self.timer, self.advance_clock)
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
                    if self.attempt(operation):
                        completed += 1
        self.watchers.drop_completed(key)
        return completed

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
        logging.getLogger("purgatory_lab").error(
            "%r raised in the %s purgatory", operation, self.name, exc_info=error
        )

    def close(self) -> None:
        """Stop the reaper and wait for it. Operations that are still parked stay unanswered."""
        self.reaper.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{self.name} purgatory: {self.timer!r}, {len(self.watchers.lists)} keys>"


# It is told: The wheel's next wake-up has changed since the reaper asked. What was the reaper
