from purgatory_lab.course import part_of


class HighWatermark(part_of.Partition):
    def next_high_watermark(self, now_ms: float) -> int:
        """Return the offset that the high watermark should have now.

        The partition calls it after an append, a follower's fetch or an ISR change, with its
        lock held. The lesson says whom the leader waits for, in the ISR and out of it, and when
        the mark stands still. It never falls. `self.min_isr` is min.insync.replicas.

            self.high_watermark.offset, self.log.end.offset   the mark now; the leader's log end
            self.followers   a dict from replica id to follower, which has an `end_offset`
            self.isr         a set of replica ids; it has the leader's, which `followers` lacks
            self.is_caught_up(follower, now_ms)
        """
        raise NotImplementedError  # about 7 lines
