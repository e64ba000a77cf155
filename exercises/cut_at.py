from purgatory_lab.broker.replica import AskLeader
from purgatory_lab.course import part_of


class CutAt(part_of.Replica):
    def cut_at(self, ask_leader: AskLeader) -> int:
        """Return the offset from which this follower drops its records.

        It is called before the first fetch from a new leader, and after a restart. The follower
        must keep exactly the records that the leader has too. The caller cuts, so change nothing.

            self.epochs           a list: the epoch of the record at each offset of this log
            self.high_watermark   the latest that this broker has heard of
            self.end_of(epoch)    (the latest epoch in this log that is not above that one,
                                  the offset at which its records end), or else (-1, 0)
            ask_leader(epoch)     the same, of the leader's log; ask as often as you need
        """
        raise NotImplementedError  # about 7 lines
