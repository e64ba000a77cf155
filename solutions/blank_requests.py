from collections.abc import Callable

from purgatory_lab import DelayedOperation
from purgatory_lab.broker import Error, FetchRequest, PartitionError, Position, ProduceResult
from purgatory_lab.broker.delayed_fetch import FetchBroker, FetchStatus
from purgatory_lab.broker.delayed_produce import ProduceBroker, ProduceStatus
from purgatory_lab.broker.messages import FetchResponse, ProduceResponse


class DelayedProduce(DelayedOperation):
    def __init__(
        self,
        timeout_ms: int,
        statuses: list[ProduceStatus],
        broker: ProduceBroker,
        respond: Callable[[ProduceResponse], None],
    ) -> None:
        super().__init__(timeout_ms)
        self.statuses = statuses
        self.broker = broker
        self.respond = respond

    def try_complete(self) -> bool:
        """Settle the partitions that can be, and complete once none is pending."""
        for status in self.statuses:
            if status.outcome is None:
                status.outcome = self.broker.produce_outcome(status.key, status.required_offset)
        if any(status.outcome is None for status in self.statuses):
            return False
        return self.force_complete()

    def on_complete(self) -> None:
        """Answer for every partition. One that is still pending has timed out."""
        response = {}
        for status in self.statuses:
            # Nothing is rolled back: records that time out here may still commit.
            error = Error.REQUEST_TIMED_OUT if status.outcome is None else status.outcome
            response[status.key] = ProduceResult(error, status.base_offset)
        self.respond(response)

    def on_expiration(self) -> None:
        """Count the partitions that timed out."""
        for status in self.statuses:
            if status.outcome is None:
                self.broker.count_expired_produce(status.key)


class DelayedFetch(DelayedOperation):
    def __init__(
        self,
        request: FetchRequest,
        statuses: list[FetchStatus],
        broker: FetchBroker,
        respond: Callable[[FetchResponse], None],
    ) -> None:
        super().__init__(request.max_wait_ms)
        self.request = request
        self.statuses = statuses
        self.broker = broker
        self.respond = respond

    def bytes_available(self, start: Position, end: Position, max_bytes: int) -> int:
        """What one partition offers. `end` is at `start`, or after it in the same segment."""
        if start.offset == end.offset:
            return 0  # around a roll, one offset is both the end of a segment and the next's start
        return min(end.byte - start.byte, max_bytes)

    def try_complete(self) -> bool:
        """Complete if there are enough bytes, or if waiting cannot help."""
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

    def on_complete(self) -> None:
        """Answer with whatever the log holds now."""
        self.respond(self.broker.read(self.request))

    def on_expiration(self) -> None:
        """Count followers' expiries apart from consumers'."""
        self.broker.count_expired_fetch(self.request.replica_id is not None)
