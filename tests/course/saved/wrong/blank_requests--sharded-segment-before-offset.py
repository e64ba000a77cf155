"""The two delayed requests. The produce keeps a list of the partitions that it still waits for."""

from collections.abc import Callable, Iterable
from typing import Any

from purgatory_lab import DelayedOperation
from purgatory_lab.broker import Error, PartitionError, ProduceResult

Respond = Callable[[Any], None]


class DelayedProduce(DelayedOperation):
    def __init__(
        self, timeout_ms: float, statuses: Iterable[Any], broker: Any, respond: Respond
    ) -> None:
        super().__init__(timeout_ms)
        self._statuses = list(statuses)
        self._waiting = [status for status in self._statuses if status.outcome is None]
        self._broker = broker
        self._respond = respond

    def try_complete(self) -> bool:
        for status in self._waiting:
            if status.outcome is None:
                status.outcome = self._broker.produce_outcome(status.key, status.required_offset)
        self._waiting = [status for status in self._waiting if status.outcome is None]
        return not self._waiting and self.force_complete()

    def on_complete(self) -> None:
        response = {}
        for status in self._statuses:
            error = Error.REQUEST_TIMED_OUT if status.outcome is None else status.outcome
            response[status.key] = ProduceResult(error, status.base_offset)
        self._respond(response)

    def on_expiration(self) -> None:
        for status in self._waiting:
            self._broker.count_expired_produce(status.key)


class DelayedFetch(DelayedOperation):
    def __init__(
        self, request: Any, statuses: Iterable[Any], broker: Any, respond: Respond
    ) -> None:
        super().__init__(request.max_wait_ms)
        self._request = request
        self._statuses = list(statuses)
        self._broker = broker
        self._respond = respond

    def try_complete(self) -> bool:
        total = 0
        for status in self._statuses:
            offered = self._offered(status)
            if offered is None:
                return self.force_complete()
            total += offered
        return total >= self._request.min_bytes and self.force_complete()

    def on_complete(self) -> None:
        self._respond(self._broker.read(self._request))

    def on_expiration(self) -> None:
        self._broker.count_expired_fetch(self._request.replica_id is not None)

    def _offered(self, status: Any) -> int | None:
        """The bytes that a partition counts for, or None if it ends the wait."""
        try:
            end = self._broker.readable_end(status.wanted, self._request.replica_id)
        except PartitionError:
            return None
        start = status.start
        if start.offset > end.offset or start.segment < end.segment:
            return None
        if start.offset == end.offset:
            return 0
        return min(end.byte - start.byte, status.wanted.max_bytes)
