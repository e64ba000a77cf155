from purgatory_lab.course import part_of


class HighWatermark(part_of.Partition):
    def next_high_watermark(self, now_ms: float) -> int:
        """Return the offset that the high watermark should have now.

        The partition calls it after an append, a follower's fetch or an ISR change, with its
        lock held. The mark is the lowest log end among the leader, the followers in the ISR and
        any other follower that is caught up. It never falls, and it stays where it is while the
        ISR has fewer than `self.min_isr` members.

            self.high_watermark.offset, self.log.end.offset   the mark now; the leader's log end
            self.followers   a dict from replica id to follower, which has an `end_offset`
            self.isr         a set of replica ids; it has the leader's, which `followers` lacks
            self.is_caught_up(follower, now_ms)
        """
        raise NotImplementedError  # about 7 lines
