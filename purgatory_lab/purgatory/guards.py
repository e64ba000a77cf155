"""Rules that no lesson teaches. Each is a decorator, so that it can go around anybody's version
of a method: an answer that replaces the method still gets the guard."""

import functools
from collections.abc import Callable, Collection, Hashable
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])

MAX_TIMEOUT_MS = 10**15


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
        if self.reaper.stopping:
            raise RuntimeError(f"the {self.name} purgatory is closed")
        return park(self, operation, keys)

    return guarded


@guard
def waits_for_purge_ratio(purge_if_due: Any) -> Any:
    """Hold a purge back until `purge_ratio` times as many have finished as are waiting."""

    def guarded(self: Any) -> None:
        if not self.purge_ratio or self.estimate >= (1 + self.purge_ratio) * self.num_delayed:
            purge_if_due(self)

    return guarded
