"""A DeleteRecords that the leader has carried out, waiting for every follower to do the same."""

from collections.abc import Callable, Mapping
from typing import Protocol

from purgatory_lab.broker.messages import DeleteResult, Error, PartitionError, TopicPartition
from purgatory_lab.purgatory import DelayedOperation

DeleteResponse = dict[TopicPartition, DeleteResult]


class DeleteBroker(Protocol):
    def low_watermark(self, key: TopicPartition) -> int: ...


class DelayedDeleteRecords(DelayedOperation):
    def __init__(
        self,
        timeout_ms: int,
        targets: Mapping[TopicPartition, int],
        results: DeleteResponse,
        broker: DeleteBroker,
        respond: Callable[[DeleteResponse], None],
    ) -> None:
        super().__init__(timeout_ms)
        self.targets = targets
        self.results = results  # a partition is pending until it is in here
        self.broker = broker
        self.respond = respond

    def try_complete(self) -> bool:
        for key in self.targets.keys() - self.results.keys():
            try:
                low_watermark = self.broker.low_watermark(key)
            except PartitionError as failure:
                self.results[key] = DeleteResult(failure.error)
            else:
                if low_watermark >= self.targets[key]:
                    self.results[key] = DeleteResult(Error.NONE, low_watermark)
        return all(key in self.results for key in self.targets) and self.force_complete()

    def on_complete(self) -> None:
        self.respond(
            dict.fromkeys(self.targets, DeleteResult(Error.REQUEST_TIMED_OUT)) | self.results
        )
