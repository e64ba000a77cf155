"""An acks=all produce whose records are in the leader's log, waiting to be committed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from purgatory_lab.broker.messages import Error, ProduceResponse, ProduceResult, TopicPartition
from purgatory_lab.purgatory import DelayedOperation


class ProduceBroker(Protocol):
    def produce_outcome(self, key: TopicPartition, required_offset: int) -> Error | None: ...

    def count_expired_produce(self, key: TopicPartition) -> None: ...


@dataclass(slots=True)
class ProduceStatus:
    """One partition's share of the request. `outcome` is None while it is pending."""

    key: TopicPartition
    base_offset: int = -1  # if it was refused, it has neither offset
    required_offset: int = -1  # one past its last record
    outcome: Error | None = None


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
