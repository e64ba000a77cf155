class WheelAdvance:
    def advance(self, now_ms: int) -> list[object]:
        """Move `self.now_ms` to `now_ms`. Return the due tasks, earliest first. About 8 lines.

        The purgatory calls it, perhaps after a long gap. `now_ms` never goes back.

            self.pop_bucket(now_ms)   the earliest queued bucket that is due by then, or None
            bucket.expiry_ms          when it came due
            bucket.take_all()         empty it, and return its entries; each has a `task`
            self.place(entry)         judging by `self.now_ms`: to a lower level, or to `self.due`

        `self.due` is a bucket too, and may hold entries already. `self.size` counts the pending.
        """
        raise NotImplementedError
