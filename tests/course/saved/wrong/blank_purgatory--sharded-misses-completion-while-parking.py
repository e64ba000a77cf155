"""A purgatory with sharded watcher lists, whose operations complete under their own lock."""

from __future__ import annotations

import logging
import math
import threading
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass
from typing import Any

from purgatory_lab.timers import Clock, MonotonicClock, Timer, WheelTimer

log = logging.getLogger(__name__)

SHARDS = 16


class DelayedOperation:
    def __init__(self, timeout_ms: float, lock: threading.RLock | None = None) -> None:
        self.timeout_ms = timeout_ms
        self.lock = threading.RLock() if lock is None else lock
        self.is_completed = False
        self.timed_by: Any = None
        self.timer_handle: Any = None

    def try_complete(self) -> bool:
        raise NotImplementedError

    def on_complete(self) -> None:
        raise NotImplementedError

    def on_expiration(self) -> None:
        pass

    def force_complete(self) -> bool:
        if self.is_completed:
            return False
        with self.lock:
            if self.is_completed:
                return False
            self.is_completed = True
            self.cancel()
            self.on_complete()
            return True

    def run(self) -> None:
        if self.force_complete():
            self.on_expiration()

    def cancel(self) -> None:
        if self.timed_by is not None:
            self.timed_by.cancel(self)


@dataclass(eq=False, slots=True)
class _Ticket:
    """One stay in the purgatory, with all that it takes to undo it."""

    operation: DelayedOperation
    keys: tuple[Hashable, ...]
    timeout: Any = None


class _Shard:
    """The watcher lists of some of the keys. Each is a dict, used as an ordered set."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._lists: dict[Hashable, dict[_Ticket, None]] = {}
        self.size = 0

    def watch(self, key: Hashable, ticket: _Ticket) -> None:
        with self._lock:
            self._lists.setdefault(key, {})[ticket] = None
            self.size += 1

    def unwatch(self, key: Hashable, ticket: _Ticket) -> None:
        with self._lock:
            tickets = self._lists.get(key, {})
            if ticket in tickets:
                del tickets[ticket]
                self.size -= 1
                if not tickets:
                    del self._lists[key]

    def watching(self, key: Hashable) -> list[_Ticket]:
        with self._lock:
            return list(self._lists.get(key, ()))


class DelayedOperationPurgatory:
    """A completion unlinks the operation from all of its keys, so there is nothing to purge."""

    def __init__(
        self,
        name: str,
        clock: Clock | None = None,
        timer: Callable[[], Timer] = WheelTimer,
        purge_interval: int = 1000,
    ) -> None:
        self.name = name
        self.raise_errors = False
        self.expired = 0
        self._clock = MonotonicClock() if clock is None else clock
        self._shards = [_Shard() for _ in range(SHARDS)]
        self._timer = timer()
        self._timer_lock = threading.Condition(threading.Lock())
        self._asleep_until_ms = -math.inf
        self._closed = False
        self._reaper: threading.Thread | None = None
        if clock is None:
            self._reaper = threading.Thread(target=self._reap, name=f"reaper-{name}", daemon=True)
            self._reaper.start()

    def __enter__(self) -> DelayedOperationPurgatory:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    @property
    def watched(self) -> int:
        return sum(shard.size for shard in self._shards)

    @property
    def num_delayed(self) -> int:
        with self._timer_lock:
            return len(self._timer)

    def try_complete_else_watch(
        self, operation: DelayedOperation, keys: Collection[Hashable]
    ) -> bool:
        if self._try(operation):
            return True
        ticket = _Ticket(operation, tuple(dict.fromkeys(keys)))
        for key in ticket.keys:
            self._shard(key).watch(key, ticket)
        deadline_ms = math.ceil(self._clock.now_ms + operation.timeout_ms)
        with self._timer_lock:
            ticket.timeout = self._timer.add(deadline_ms, operation)
            if deadline_ms < self._asleep_until_ms:
                self._timer_lock.notify()
        operation.timer_handle = ticket
        operation.timed_by = self
        return self._try(operation)  # For an event that came before the watch.

    def check_and_complete(self, key: Hashable) -> int:
        shard = self._shard(key)
        completed = 0
        for ticket in shard.watching(key):
            completed += self._try(ticket.operation)
            if ticket.operation.is_completed:
                shard.unwatch(key, ticket)
        return completed

    def cancel(self, operation: DelayedOperation) -> None:
        ticket = operation.timer_handle
        with self._timer_lock:
            self._timer.cancel(ticket.timeout)
        for key in ticket.keys:
            self._shard(key).unwatch(key, ticket)

    def advance_clock(self) -> None:
        with self._timer_lock:
            due = self._timer.advance(math.floor(self._clock.now_ms))
            self.expired += len(due)
        errors = []
        for operation in due:  # They have left the timer, so each must run, whatever is raised.
            try:
                self._call(operation.run)
            except Exception as error:
                errors.append(error)
        if errors:
            raise errors[0]

    def next_wake_ms(self) -> int | None:
        with self._timer_lock:
            return self._timer.next_wake_ms()

    def close(self) -> None:
        with self._timer_lock:
            self._closed = True
            self._timer_lock.notify()
        if self._reaper not in (None, threading.current_thread()):
            self._reaper.join()

    def _shard(self, key: Hashable) -> _Shard:
        return self._shards[hash(key) % SHARDS]

    def _try(self, operation: DelayedOperation) -> bool:
        if operation.is_completed:
            return False
        with operation.lock:
            return not operation.is_completed and self._call(operation.try_complete)

    def _call(self, code: Callable[[], object]) -> bool:
        try:
            return bool(code())
        except Exception:
            if self.raise_errors:
                raise
            log.exception("An operation failed in purgatory %s", self.name)
            return False

    def _reap(self) -> None:
        while self._sleep():
            try:
                self.advance_clock()
            except Exception:
                log.exception("An operation failed in the reaper of %s", self.name)

    def _sleep(self) -> bool:
        """Wait until the timer needs advancing. False if the purgatory was closed first."""
        with self._timer_lock:
            while not self._closed:
                wake_ms = self._timer.next_wake_ms()
                if wake_ms is None:
                    self._asleep_until_ms = math.inf
                    self._timer_lock.wait()
                elif (left_ms := wake_ms - self._clock.now_ms) > 0:
                    self._asleep_until_ms = wake_ms
                    self._timer_lock.wait(min(left_ms / 1000, threading.TIMEOUT_MAX))
                else:
                    return True
            return False
