"""What the purgatory asks of a timer."""

from typing import Any, Protocol, TypeVar

Task = TypeVar("Task")


class Timer(Protocol[Task]):
    """Keeps tasks until their deadlines, which are whole milliseconds.

    A timer reads no clock, takes no lock and runs nothing. It is told the time, and hands
    back what is due.
    """

    def add(self, deadline_ms: int, task: Task) -> Any:
        """Keep the task, and return a handle that cancels it."""

    def cancel(self, handle: Any) -> bool:
        """Forget the handle's task. False, with no effect, if it has fired or been cancelled."""

    def advance(self, now_ms: int) -> list[Task]:
        """Remove and return the tasks whose deadline is at or before `now_ms`, earliest first.

        `now_ms` is never less than in the call before. No order is promised among equal
        deadlines, nor among tasks that were already due when they were added.
        """

    def next_wake_ms(self) -> int | None:
        """When `advance` is next worth calling: no later than any pending task falls due.

        It may be earlier, or in the past. None means that there is nothing to wait for.
        """

    def __len__(self) -> int:
        """How many tasks have neither fired nor been cancelled."""
