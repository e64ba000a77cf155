"""Spots a batch that an idempotent producer has sent before. The partition's lock guards it."""

from collections import deque

from purgatory_lab.broker.log import Batch, Stamp
from purgatory_lab.broker.messages import Error, PartitionError

MAX_PRODUCERS = 1000  # for each partition; the one unheard for longest is forgotten

_REMEMBERED = 5  # as many requests as a producer may have in flight
_SEQUENCES = 2**31


class ProducerStates:
    def __init__(self) -> None:
        # For each producer, its latest batches: stamp, number of records, first offset.
        self._recent: dict[int, deque[tuple[Stamp, int, int]]] = {}

    def offset_if_repeated(self, batch: Batch) -> int | None:
        """Where the batch was stored before, or None if it is next. Any other is refused."""
        stamp = batch.stamp
        if stamp is None or stamp.producer_id not in self._recent:
            return None
        recent = self._recent[stamp.producer_id]
        for earlier, records, offset in recent:
            if (earlier, records) == (stamp, batch.records):
                return offset
        last, records, _ = recent[-1]
        if stamp.epoch < last.epoch:
            raise PartitionError(Error.INVALID_PRODUCER_EPOCH)
        expected = (last.sequence + records) % _SEQUENCES if stamp.epoch == last.epoch else 0
        if stamp.sequence != expected:
            raise PartitionError(Error.OUT_OF_ORDER_SEQUENCE_NUMBER)
        return None

    def remember(self, batch: Batch, offset: int) -> None:
        if batch.stamp is not None:
            producer_id = batch.stamp.producer_id
            recent = self._recent.pop(producer_id, None) or deque(maxlen=_REMEMBERED)
            recent.append((batch.stamp, batch.records, offset))
            self._recent[producer_id] = recent
            if len(self._recent) > MAX_PRODUCERS:
                del self._recent[next(iter(self._recent))]
