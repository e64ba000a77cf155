"""Rules that no lesson teaches. Each is a decorator, so that it can go around anybody's version
of a method: an answer that replaces the method still gets the guard."""

import functools
import math
import threading
from collections.abc import Callable, Collection, Hashable
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])

MAX_TIMEOUT_MS = 10**15
TIMEOUT, CANCEL = "its timeout", "cancel_for_key"  # at most one of them claims an operation

_advancing = threading.local()


class Unwinding(BaseException):
    """How a test or a debugger ends a thread. No guard takes it for a callback's error."""


def guard(wrap: Callable[[Any], Any]) -> Callable[[Method], Method]:
    """Make a decorator whose result remembers it, as `guard`."""

    def decorate(method: Method) -> Method:
        guarded: Any = functools.wraps(method)(wrap(method))
        guarded.guard = decorate
        return cast(Method, guarded)

    decorate.__name__ = wrap.__name__
    return decorate


@guard
def refuses_bad_timeout(init: Any) -> Any:
    """Refuse a timeout that no timer could hold, such as infinity."""

    def guarded(self: Any, timeout_ms: float, lock: Any = None) -> None:
        if not abs(timeout_ms) <= MAX_TIMEOUT_MS:
            raise ValueError(f"timeout_ms must be within ±{MAX_TIMEOUT_MS:,}, not {timeout_ms}")
        init(self, timeout_ms, lock)

    return guarded


@guard
def refuses_bad_parking(park: Any) -> Any:
    """Refuse an operation that no event could wake, or that no reaper would expire."""

    def guarded(self: Any, operation: Any, keys: Collection[Hashable]) -> Any:
        if isinstance(keys, (str, bytes)):
            raise TypeError(f"keys is a collection of keys: write [{keys!r}]")
        if not (keys := tuple(keys)):
            raise ValueError("an operation needs at least one key to watch")
        hash(keys)
        if type(operation.timeout_ms) is not int:
            math.ceil(self.clock.now_ms + operation.timeout_ms)  # better now than once watched
        if self.reaper.stopping:
            raise RuntimeError(f"the {self.name} purgatory is closed")
        operation.claimed_by, operation.keys_left = None, len(keys)
        completed = park(self, operation, keys)
        if operation.claimed_by is CANCEL:  # perhaps before there was a timeout to cancel
            operation.cancel()
        return completed

    return guarded


@guard
def survives_any_try(attempt: Any) -> Any:
    """Report what is no Exception too, such as SystemExit. Only Ctrl-C gets through. And leave
    alone an operation whose last key was cancelled after the caller took its snapshot."""

    def guarded(self: Any, operation: Any) -> Any:
        if not getattr(operation, "keys_left", True):
            return False
        try:
            return attempt(self, operation)
        except (Exception, KeyboardInterrupt, Unwinding):
            raise
        except BaseException as error:
            self.report(operation, error)
            return operation.is_completed

    return guarded


@guard
def claims_what_is_due(take_due: Any) -> Any:
    """From here on, `cancel_for_key` is too late for these operations."""

    def guarded(self: Any) -> Any:
        if due := take_due(self):
            with self.wakeup:
                due = [each for each in due if getattr(each, "claimed_by", None) is not CANCEL]
                for operation in due:
                    operation.claimed_by = TIMEOUT
            getattr(_advancing, "due", []).extend(due)
        return due

    return guarded


@guard
def survives_any_timeout(advance_clock: Any) -> Any:
    """If a callback raises what is no Exception, such as asyncio's CancelledError, expire the
    rest all the same: they have left the timer, so nobody else would."""

    def guarded(self: Any) -> None:
        outer, _advancing.due = vars(_advancing).get("due"), []
        try:
            advance_clock(self)
        except (Exception, Unwinding):
            raise
        except BaseException as error:
            _expire_the_rest(self, _advancing.due, error)
        finally:
            _advancing.due = outer
            if outer is None:
                del _advancing.due

    return guarded


def _expire_the_rest(purgatory: Any, due: list[Any], first_error: BaseException) -> None:
    failures: list[tuple[Any, BaseException]] = [("a timeout", first_error)]
    for operation in due:
        try:
            if not operation.is_completed:
                operation.run()
        except Unwinding:
            raise
        except BaseException as error:
            failures.append((operation, error))
    for operation, failure in failures:
        on_reaper = threading.current_thread() is purgatory.reaper.thread
        if isinstance(failure, KeyboardInterrupt) and not on_reaper:
            raise failure
        purgatory.report(operation, failure)


@guard
def waits_for_purge_ratio(purge_if_due: Any) -> Any:
    """Hold a purge back until `purge_ratio` times as many have finished as are waiting."""

    def guarded(self: Any) -> None:
        if not self.purge_ratio or self.estimate >= (1 + self.purge_ratio) * self.num_delayed:
            purge_if_due(self)

    return guarded
