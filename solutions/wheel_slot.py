from purgatory_lab.course import part_of


class WheelSlot(part_of.WheelTimer):
    """A level has `self.slots` slots, each `tick_ms` wide, and the time is `self.now_ms`.
    All are whole numbers, of any size. A deadline is always later than now. No lock is needed.
    """

    def fits(self, deadline_ms: int, tick_ms: int) -> bool:
        """Whether this level reaches as far as the deadline.

        It covers the tick that now falls in, and the `self.slots - 1` ticks after that.
        """
        return deadline_ms // tick_ms < self.now_ms // tick_ms + self.slots

    def locate(self, deadline_ms: int, tick_ms: int) -> tuple[int, int]:
        """Return the deadline's slot, and the time at which that slot comes due.

        Tick 0 starts at time 0 and uses slot 0. A slot comes due when its tick starts.
        """
        ticks = deadline_ms // tick_ms
        return ticks % self.slots, ticks * tick_ms
