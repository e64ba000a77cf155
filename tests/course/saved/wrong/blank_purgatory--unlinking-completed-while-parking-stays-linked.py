"""A purgatory with no purge: an operation is unlinked from all its keys when it completes."""

from __future__ import annotations

import logging
import math
import threading
from collections.abc import Callable, Collection, Hashable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from purgatory_lab.timers import Clock, MonotonicClock, Timer, WheelTimer

log = logging.getLogger(__name__)


class DelayedOperation:
    def __init__(self, timeout_ms: float, lock: AbstractContextManager[Any] | None = None) -> None:
        self.timeout_ms = timeout_ms
        self.lock = threading.RLock() if lock is None else lock
        self.timed_by: DelayedOperationPurgatory | None = None
        self.timer_handle: Parking | None = None
        self._claim = threading.Lock()  # Taken once, by the winner, and never released.

    @property
    def is_completed(self) -> bool:
        return self._claim.locked()

    def force_complete(self) -> bool:
        if not self._claim.acquire(blocking=False):
            return False
        self.cancel()
        self.on_complete()
        return True

    def run(self) -> None:
        if self.force_complete():
            self.on_expiration()

    def cancel(self) -> None:
        if self.timed_by is not None:
            self.timed_by.cancel(self)

    def try_complete(self) -> bool:
        raise NotImplementedError

    def on_complete(self) -> None:
        raise NotImplementedError

    def on_expiration(self) -> None:
        pass


@dataclass(eq=False, slots=True)
class Parking:
    """Everywhere that a parked operation is linked."""

    keys: tuple[Hashable, ...]
    timeout: Any


class DelayedOperationPurgatory:
    def __init__(
        self,
        name: str,
        clock: Clock | None = None,
        timer: Callable[[], Timer] = WheelTimer,
        purge_interval: int = 1000,  # Unused: there is never anything to purge.
    ) -> None:
        self.name = name
        self.raise_errors = False
        self.watched = 0
        self.expired = 0
        self._clock = MonotonicClock() if clock is None else clock
        self._timer = timer()
        self._watchers: dict[Hashable, dict[Parking, DelayedOperation]] = {}
        self._guard = threading.Condition()  # Guards all the state, and wakes the reaper.
        self._asleep_until_ms = math.inf
        self._closed = False
        self._reaper: threading.Thread | None = None
        if clock is None:
            self._reaper = threading.Thread(target=self._reap, name=f"{name}-reaper", daemon=True)
            self._reaper.start()

    def __enter__(self) -> DelayedOperationPurgatory:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    @property
    def num_delayed(self) -> int:
        with self._guard:
            return len(self._timer)

    def next_wake_ms(self) -> int | None:
        with self._guard:
            return self._timer.next_wake_ms()

    def try_complete_else_watch(
        self, operation: DelayedOperation, keys: Collection[Hashable]
    ) -> bool:
        if not keys:
            raise ValueError("an operation needs at least one key")
        if self._try(operation):
            return True
        self._link(operation, tuple(dict.fromkeys(keys)))
        # An event, or a completion, may have come between the first try and the linking.
        return self._try(operation)

    def check_and_complete(self, key: Hashable) -> int:
        with self._guard:
            operations = list(self._watchers.get(key, {}).values())
        return sum(self._try(operation) for operation in operations)

    def cancel(self, operation: DelayedOperation) -> None:
        """Unlinks the operation from the timer and from every key, if it is still linked."""
        with self._guard:
            parking, operation.timer_handle = operation.timer_handle, None
            if parking is None:
                return
            self._timer.cancel(parking.timeout)
            for key in parking.keys:
                del self._watchers[key][parking]
                if not self._watchers[key]:
                    del self._watchers[key]
            self.watched -= len(parking.keys)

    def advance_clock(self) -> None:
        with self._guard:
            due = self._timer.advance(math.floor(self._clock.now_ms))
            self.expired += len(due)
        errors = []
        for operation in due:  # They have left the timer, so each must run even if one raises.
            try:
                operation.run()
            except Exception as error:
                log.exception("%s: a timeout failed", self.name)
                errors.append(error)
        if errors and self.raise_errors and threading.current_thread() is not self._reaper:
            raise errors[0]

    def close(self) -> None:
        with self._guard:
            self._closed = True
            self._guard.notify()
        if self._reaper is not None and self._reaper is not threading.current_thread():
            self._reaper.join()

    def _link(self, operation: DelayedOperation, keys: tuple[Hashable, ...]) -> None:
        deadline_ms = math.ceil(self._clock.now_ms + operation.timeout_ms)
        with self._guard:
            parking = Parking(keys, self._timer.add(deadline_ms, operation))
            for key in keys:
                self._watchers.setdefault(key, {})[parking] = operation
            self.watched += len(keys)
            operation.timer_handle = parking
            operation.timed_by = self
            if deadline_ms < self._asleep_until_ms:
                self._guard.notify()

    def _try(self, operation: DelayedOperation) -> bool:
        try:
            if not operation.is_completed:
                with operation.lock:
                    if not operation.is_completed and operation.try_complete():
                        return True
        except Exception:
            if self.raise_errors:
                raise
            log.exception("%s: a try failed", self.name)
        return False

    def _reap(self) -> None:
        while self._sleep_until_due():
            self.advance_clock()

    def _sleep_until_due(self) -> bool:
        """Returns False if the purgatory is closed instead."""
        with self._guard:
            while not self._closed:
                wake_ms = self._timer.next_wake_ms()
                self._asleep_until_ms = math.inf if wake_ms is None else wake_ms
                left_ms = self._asleep_until_ms - self._clock.now_ms
                if left_ms <= 0:
                    return True
                self._guard.wait(None if wake_ms is None else left_ms / 1000)
            return False
