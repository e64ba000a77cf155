from purgatory_lab.course import part_of
from purgatory_lab.timers.timer import Task


class WheelAdvance(part_of.WheelTimer):
    def advance(self, now_ms: int) -> list[Task]:
        """Return the tasks that are due by `now_ms`, earliest first.

        The purgatory calls it, perhaps after a gap too long to go through tick by tick. `now_ms`
        never goes back, and `self.now_ms` ends up there. A wide bucket's entries are in no order.

            self.pop_bucket(now_ms)   the earliest queued bucket that is due by then, or None
            bucket.expiry_ms          when it came due
            bucket.take_all()         empty it, and return its entries; each has a `task`
            self.place(entry)         judging by `self.now_ms`: to a lower level, or to `self.due`

        `self.due` is a bucket too, and may hold entries already. `self.size` counts the pending.
        """
        raise NotImplementedError  # about 8 lines
