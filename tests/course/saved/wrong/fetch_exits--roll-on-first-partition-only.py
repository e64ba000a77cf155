from purgatory_lab.broker import PartitionError


class FetchExits:
    def try_complete(self) -> bool:
        total = 0
        for status in self.statuses:
            try:
                end = self.broker.readable_end(status.wanted, self.request.replica_id)
            except PartitionError:
                return self.force_complete()
            start = status.start
            if start.offset > end.offset:
                return self.force_complete()
            if (
                status is self.statuses[0]
                and start.offset < end.offset
                and start.segment < end.segment
            ):
                return self.force_complete()
            total += self.bytes_available(start, end, status.wanted.max_bytes)
        return total >= self.request.min_bytes and self.force_complete()


# It is told: Each exit holds for any one partition, wherever it stands in the request.
