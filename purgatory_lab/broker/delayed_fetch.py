"""A fetch, from a consumer or a follower, waiting for enough bytes to be worth sending."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from purgatory_lab.broker.log import Position
from purgatory_lab.broker.messages import (
    FetchPartition,
    FetchRequest,
    FetchResponse,
    PartitionError,
)
from purgatory_lab.purgatory import DelayedOperation


class FetchBroker(Protocol):
    def readable_end(self, wanted: FetchPartition, replica_id: int | None) -> Position: ...

    def read(self, request: FetchRequest) -> FetchResponse: ...

    def count_expired_fetch(self, from_follower: bool) -> None: ...


@dataclass(frozen=True, slots=True)
class FetchStatus:
    """One partition's share of the request, and where in the log it starts."""

    wanted: FetchPartition
    start: Position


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
