"""Follows one partition's log through a run, so that a picture can show it."""

import threading
from collections import deque
from collections.abc import Callable

from purgatory_lab.broker import ReplicaManager
from purgatory_lab.broker.messages import ProduceRequest, Request, TopicPartition
from purgatory_lab.runs.trace import FollowerState, LogState, RequestTrace


class LogWatch:
    """With no `key`, it follows whichever partition was written to last."""

    def __init__(
        self,
        broker: ReplicaManager,
        now_ms: Callable[[], float],
        key: TopicPartition | None = None,
        most: int | None = None,
    ) -> None:
        self._broker, self._now_ms = broker, now_ms
        self._key, self._roams = key, key is None
        self._lock = threading.Lock()
        self._states: deque[LogState] = deque(maxlen=most)
        self.note_log()

    def states(self) -> list[LogState]:
        with self._lock:
            return list(self._states)

    def note_request(self, request: Request, trace: RequestTrace) -> None:
        """Write down what it would wait for. Call it just before the broker gets the request."""
        if isinstance(request, ProduceRequest):
            trace.timeout_ms = request.timeout_ms
        else:
            trace.timeout_ms, trace.min_bytes = request.max_wait_ms, request.min_bytes
        if self._roams and trace.keys and (isinstance(request, ProduceRequest) or not self._key):
            self._key = trace.keys[0]
        if trace.keys != (self._key,) or not (found := self._broker.partitions.get(trace.keys[0])):
            return
        with found.lock:
            if isinstance(request, ProduceRequest):
                trace.offset = found.log.end.offset + request.batches[trace.keys[0]].records
            else:
                trace.offset = request.partitions[0].offset
                trace.byte = found.log.bytes_before(trace.offset)

    def note_log(self) -> None:
        key = self._key
        if key is None or not (partition := self._broker.partitions.get(key)):
            return
        with partition.lock, self._lock:
            log, mark, isr = partition.log, partition.high_watermark.offset, partition.isr
            followers = (
                FollowerState(number, follower.end_offset, number in isr)
                for number, follower in partition.followers.items()
            )
            end = log.end.offset
            facts = key, end, mark, log.bytes_before(end), log.bytes_before(mark), (*followers,)
            if not self._states or self._states[-1][1:] != facts:
                self._states.append(LogState(self._now_ms(), *facts))
