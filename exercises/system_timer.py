import math
import threading

from purgatory_lab import DelayedOperation
from purgatory_lab.course import part_of
from purgatory_lab.timers import Clock, Timer


class SharedTimer(part_of.SystemTimer):
    """What a purgatory knows as `self.timer`. Handlers and the reaper all call it.

    A wheel is not safe to share, and takes only whole milliseconds. `clock.now_ms` has
    fractions, and so may a timeout. No operation may expire early, or a whole 2 ms late.
    """

    def __init__(self, clock: Clock, wheel: Timer[DelayedOperation]) -> None:
        """Others use two attributes. Any more that you need are up to you.

        `wakeup` is a Condition. Its lock guards the wheel, and the reaper calls your methods
        while it holds that lock. `expired` counts the timeouts that have ever come due.
        """
        raise NotImplementedError  # about 6 lines

    def add(self, operation: DelayedOperation) -> None:
        """Start the operation's timeout from now, in place of any that it had.

        Afterwards `operation.cancel()` must lead to your `cancel`: see `timed_by`, above. There
        is `operation.timer_handle` to keep a handle in.

        The reaper sleeps on `wakeup`, until the time that `next_wake_ms` last gave it. Wake it
        if that would be too late for this operation, and let it sleep if not.
        """
        raise NotImplementedError  # about 8 lines

    def cancel(self, operation: DelayedOperation) -> None:
        """Drop the operation's timeout. It may have fired or been dropped already."""
        raise NotImplementedError  # about 2 lines

    def take_due(self) -> list[DelayedOperation]:
        """Remove and return the operations whose time is up, earliest first."""
        raise NotImplementedError  # about 4 lines

    def next_wake_ms(self) -> int | None:
        """Tell the reaper when the wheel next needs it, or None for never."""
        raise NotImplementedError  # about 4 lines

    def __len__(self) -> int:
        """How many timeouts have neither fired nor been dropped."""
        raise NotImplementedError  # about 2 lines
