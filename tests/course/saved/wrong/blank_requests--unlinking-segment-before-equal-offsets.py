"""The two requests. A produce notes its timeouts as it answers, so the counts match the answer."""

from collections.abc import Callable, Hashable, Iterable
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
        self._broker = broker
        self._respond = respond
        self._timed_out: list[Hashable] = []

    def try_complete(self) -> bool:
        waiting = False
        for status in self._statuses:
            if status.outcome is None:
                status.outcome = self._broker.produce_outcome(status.key, status.required_offset)
                waiting |= status.outcome is None
        return not waiting and self.force_complete()

    def on_complete(self) -> None:
        response = {}
        for status in self._statuses:
            outcome = status.outcome
            if outcome is None:
                outcome = Error.REQUEST_TIMED_OUT
                self._timed_out.append(status.key)
            response[status.key] = ProduceResult(outcome, status.base_offset)
        self._respond(response)

    def on_expiration(self) -> None:
        for key in self._timed_out:
            self._broker.count_expired_produce(key)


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
        return self._is_ready() and self.force_complete()

    def on_complete(self) -> None:
        self._respond(self._broker.read(self._request))

    def on_expiration(self) -> None:
        self._broker.count_expired_fetch(self._request.replica_id is not None)

    def _is_ready(self) -> bool:
        offered = 0
        for status in self._statuses:
            start = status.start
            try:
                end = self._broker.readable_end(status.wanted, self._request.replica_id)
            except PartitionError:
                return True
            if start.offset > end.offset or start.segment < end.segment:
                return True
            if start.offset == end.offset:
                continue
            offered += min(end.byte - start.byte, status.wanted.max_bytes)
        return offered >= self._request.min_bytes
