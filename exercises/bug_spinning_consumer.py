from purgatory_lab.broker import PartitionError
from purgatory_lab.course import part_of


class FetchCondition(part_of.DelayedFetch):
    def try_complete(self) -> bool:
        """As in chapter 8."""
        total = 0
        for status in self.statuses:
            try:
                end = self.broker.readable_end(status.wanted, self.request.replica_id)
            except PartitionError:
                return self.force_complete()
            start = status.start
            if start.offset > end.offset or start.segment != end.segment:
                return self.force_complete()
            total += self.bytes_available(start, end, status.wanted.max_bytes)
        return total >= self.request.min_bytes and self.force_complete()
