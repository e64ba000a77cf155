from purgatory_lab.broker import PartitionError
from purgatory_lab.course import part_of


class FetchExits(part_of.DelayedFetch):
    def try_complete(self) -> bool:
        """Complete if the fetch has enough bytes, or if waiting cannot help.

        The purgatory calls it with `self.lock` held. For each status in `self.statuses`:

            start = status.start
            end = self.broker.readable_end(status.wanted, self.request.replica_id)
            self.bytes_available(start, end, status.wanted.max_bytes)

        Enough is `self.request.min_bytes` over all partitions. Waiting cannot help if, for any
        one of them, `readable_end` raises PartitionError; or `start.offset` is past `end.offset`;
        or there is something to read and `start.segment` is older (less) than `end.segment`.
        """
        total = 0
        for s in self.statuses:
            try:
                end = self.broker.readable_end(s.wanted, self.request.replica_id)
            except PartitionError:
                self.force_complete()
                return True
            start = s.start
            if start.offset > end.offset or (
                start.offset < end.offset and start.segment < end.segment
            ):
                return self.force_complete()
            total += self.bytes_available(start, end, s.wanted.max_bytes)
        return total >= self.request.min_bytes and self.force_complete()


# It is told: Look at every partition, and return what force_complete returns.
