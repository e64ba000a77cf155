from purgatory_lab.broker import PartitionError
from purgatory_lab.course import part_of


class FetchExits(part_of.DelayedFetch):
    def try_complete(self) -> bool:
        """Complete if the fetch has enough bytes, or if waiting cannot help.

        The purgatory calls it with `self.lock` held, any number of times. The lesson's table has
        the three cases in which waiting cannot help. Return True only if this call completed it.

            self.request.min_bytes                        enough, over all of its partitions
            self.statuses                                 each has `wanted`, and its `start`
            self.broker.readable_end(wanted, replica_id)  a Position; it may raise PartitionError
            self.request.replica_id                       who is asking
            self.bytes_available(start, end, max_bytes)   the limit is `wanted.max_bytes`
        """
        total = 0
        for status in self.statuses:
            try:
                end = self.broker.readable_end(status.wanted, self.request.replica_id)
            except PartitionError:
                return self.force_complete()  # the reread will report it
            start = status.start
            if start.offset > end.offset:
                return self.force_complete()
            if start.offset < end.offset and start.segment < end.segment:
                return self.force_complete()  # a read stays in one segment, and this one is full
            total += self.bytes_available(start, end, status.wanted.max_bytes)
        return total >= self.request.min_bytes and self.force_complete()
