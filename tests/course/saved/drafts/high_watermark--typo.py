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
        if len(self.isr) < self.min_isr:
            return self.high_watermark.offset
        lowest = self.log.last.offset
        for replica_id, follower in self.followers.items():
            # Without waiting for one that is about to rejoin, it might never catch the mark.
            if replica_id in self.isr or self.is_caught_up(follower, now_ms):
                lowest = min(lowest, follower.end_offset)
        return max(lowest, self.high_watermark.offset)


# It is told: Your code raised AttributeError
