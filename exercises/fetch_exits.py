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
        raise NotImplementedError  # about 13 lines
