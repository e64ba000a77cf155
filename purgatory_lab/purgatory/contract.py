"""All that a broker, a simulation or a server asks of a purgatory, and an operation of a timer.

Any class that does these things will serve, whatever is inside it.
"""

from collections.abc import Collection, Hashable
from typing import Any, Protocol


class OperationLock(Protocol):
    """An operation's lock: `threading.RLock`, or one that its maker gave it."""

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool: ...

    def release(self) -> None: ...

    def __enter__(self) -> object: ...

    def __exit__(self, kind: Any, error: Any, traceback: Any, /) -> None: ...


class Timeouts(Protocol):
    """Whoever starts an operation's timeout sets `operation.timed_by` to one of these."""

    def cancel(self, operation: Any) -> None:
        """Drop the operation's timeout. Once it has fired or been dropped, do nothing."""


class Purgatory(Protocol):
    """It is made as `Purgatory(name, clock=, timer=, purge_interval=)`. Any thread may call it."""

    name: str
    raise_errors: bool  # whether a callback's error is raised, or only logged

    def try_complete_else_watch(self, operation: Any, keys: Collection[Hashable]) -> bool:
        """Complete the operation now and return True, or park it and return False."""

    def check_and_complete(self, key: Hashable) -> int:
        """Try each operation that watches the key. Returns how many this call completed."""

    def advance_clock(self) -> None:
        """Run each operation whose deadline has come, earliest first, on this thread."""

    def next_wake_ms(self) -> int | None:
        """When to call `advance_clock` next: no later than any deadline. None if there is none."""

    @property
    def watched(self) -> int:
        """PurgatorySize: the entries that are held under all keys."""

    @property
    def num_delayed(self) -> int:
        """NumDelayedOperations: the operations that are still waiting."""

    @property
    def expired(self) -> int:
        """How many timeouts have ever come due."""

    def close(self) -> None:
        """Stop any thread of its own, and wait for it."""
