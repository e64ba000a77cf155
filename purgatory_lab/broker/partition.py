"""A partition as its leader sees it: the log, the followers, the ISR and the high watermark.

One re-entrant lock guards a partition. Nothing here touches a purgatory: a method returns
whether the high watermark rose, and the caller checks the purgatories once the lock is free.
"""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from purgatory_lab.broker.config import BrokerConfig
from purgatory_lab.broker.log import Batch, Log, Position
from purgatory_lab.broker.messages import (
    ACKS_ALL,
    Error,
    FetchPartition,
    FetchResult,
    PartitionError,
)
from purgatory_lab.broker.producer_state import ProducerStates


@dataclass(slots=True)
class Follower:
    """All that the leader knows of a follower, learned from its fetches alone."""

    last_caught_up_ms: float
    end_offset: int = -1
    start_offset: int = 0
    last_fetch_ms: float = 0
    leader_end_at_last_fetch: int = 0

    def record_fetch(self, offset: int, leader_end: int, now_ms: float) -> None:
        if offset >= leader_end:
            self.last_caught_up_ms = now_ms
        elif offset >= self.leader_end_at_last_fetch:
            # On a busy partition a healthy follower is always one fetch behind.
            self.last_caught_up_ms = max(self.last_caught_up_ms, self.last_fetch_ms)
        self.end_offset = offset
        self.last_fetch_ms = now_ms
        self.leader_end_at_last_fetch = leader_end


class Partition:
    """The first of `replicas` is this broker. It starts as the leader, with a full ISR."""

    def __init__(self, replicas: Sequence[int], config: BrokerConfig, now_ms: float = 0) -> None:
        self.lock = threading.RLock()
        self.log = Log(config.log_segment_bytes)
        self.high_watermark = self.log.end
        self.followers = {replica_id: Follower(now_ms) for replica_id in replicas[1:]}
        self.isr = set(replicas)
        self.min_isr = min(config.min_insync_replicas, len(replicas))
        self.is_leader = True
        self.leader_epoch = 0
        self.may_change_isr: Callable[[set[int]], bool] = lambda isr: True  # asks the controller
        self._config = config
        self._producers = ProducerStates()
        self._idle: tuple[Position | None, int, FetchResult] = None, 0, FetchResult(Error.NONE)

    def append(self, batch: Batch, acks: int, now_ms: float) -> tuple[int, bool]:
        """Returns the batch's first offset, and whether the high watermark rose."""
        with self.lock:
            if not self.is_leader:
                raise PartitionError(Error.NOT_LEADER_OR_FOLLOWER)
            if acks == ACKS_ALL and len(self.isr) < self.min_isr:
                raise PartitionError(Error.NOT_ENOUGH_REPLICAS)
            if batch.size_bytes > self._config.log_segment_bytes:
                raise PartitionError(Error.RECORD_LIST_TOO_LARGE)
            if (offset := self._producers.offset_if_repeated(batch)) is not None:
                return offset, False
            offset = self.log.append(batch)
            self._producers.remember(batch, offset)
            return offset, self._raise_high_watermark(now_ms)

    def delete_before(self, offset: int) -> int:
        """-1 stands for the high watermark. Returns the offset that was meant."""
        with self.lock:
            if not self.is_leader:
                raise PartitionError(Error.NOT_LEADER_OR_FOLLOWER)
            offset = self.high_watermark.offset if offset == -1 else offset
            if not 0 <= offset <= self.high_watermark.offset:
                raise PartitionError(Error.OFFSET_OUT_OF_RANGE)
            self.log.delete_before(offset)
            return offset

    def low_watermark(self) -> int:
        """The lowest log start among all the replicas, in the ISR or not."""
        with self.lock:
            if not self.is_leader:
                raise PartitionError(Error.NOT_LEADER_OR_FOLLOWER)
            return min([self.log.start_offset, *(f.start_offset for f in self.followers.values())])

    def readable_end(self, wanted: FetchPartition, replica_id: int | None) -> Position:
        """How far this reader may see: a follower everything, a consumer what is committed."""
        with self.lock:
            if wanted.leader_epoch is not None and wanted.leader_epoch != self.leader_epoch:
                stale = wanted.leader_epoch < self.leader_epoch
                raise PartitionError(
                    Error.FENCED_LEADER_EPOCH if stale else Error.UNKNOWN_LEADER_EPOCH
                )
            if replica_id is None:
                return self.high_watermark
            if not self.is_leader or replica_id not in self.followers:
                raise PartitionError(Error.NOT_LEADER_OR_FOLLOWER)
            return self.log.end

    def read(
        self, wanted: FetchPartition, replica_id: int | None, max_bytes: int, at_least_one: bool
    ) -> FetchResult:
        with self.lock:
            end, log, mark = self.readable_end(wanted, replica_id), self.log, self.high_watermark
            is_idle = wanted.offset == mark.offset == log.end.offset
            # Most partitions of a wide fetch have nothing new, time after time.
            if is_idle and self._idle[0] is log.end and self._idle[1] == log.start_offset:
                return self._idle[2]
            if not log.start_offset <= wanted.offset <= log.end.offset:
                raise PartitionError(Error.OFFSET_OUT_OF_RANGE)
            records = log.read(wanted.offset, end.offset, max_bytes, at_least_one)
            result = FetchResult(Error.NONE, mark.offset, records, log.start_offset)
            if is_idle:
                self._idle = log.end, log.start_offset, result
            return result

    def record_follower_fetch(self, replica_id: int, offset: int, now_ms: float) -> bool:
        """A fetch from `offset` says "I have everything before it": Kafka's only acknowledgement.

        Returns whether the high watermark rose.
        """
        with self.lock:
            follower = self.followers[replica_id]
            changed = offset != follower.end_offset
            follower.record_fetch(offset, self.log.end.offset, now_ms)
            is_ready = replica_id not in self.isr and offset >= self.high_watermark.offset
            if is_ready and self.may_change_isr(self.isr | {replica_id}):
                self.isr.add(replica_id)
                changed = True
            return changed and self._raise_high_watermark(now_ms)

    def shrink_isr(self, now_ms: float) -> bool:
        """Drop the followers that are not caught up. Returns whether the high watermark rose."""
        with self.lock:
            behind = {i for i, f in self.followers.items() if not self.is_caught_up(f, now_ms)}
            if not self.is_leader or not behind & self.isr:
                return False
            if not self.may_change_isr(self.isr - behind):
                return False
            self.isr -= behind
            return self._raise_high_watermark(now_ms)

    def set_isr(self, isr: set[int], now_ms: float) -> bool:
        """The controller's word: whom it leaves out is not waited for. Returns whether the high
        watermark rose."""
        with self.lock:
            for replica_id in self.isr - isr:
                self.followers[replica_id] = Follower(last_caught_up_ms=-math.inf)
            self.isr = set(isr)
            return self._raise_high_watermark(now_ms)

    def make_follower(self) -> None:
        with self.lock:
            self.is_leader = False
            self.leader_epoch += 1

    def is_caught_up(self, follower: Follower, now_ms: float) -> bool:
        return (
            follower.end_offset == self.log.end.offset
            or now_ms - follower.last_caught_up_ms <= self._config.replica_lag_time_max_ms
        )

    def next_high_watermark(self, now_ms: float) -> int:
        """The offset that the high watermark should have now. The lock is held."""
        if len(self.isr) < self.min_isr:
            return self.high_watermark.offset
        lowest = self.log.end.offset
        for replica_id, follower in self.followers.items():
            # Without waiting for one that is about to rejoin, it might never catch the mark.
            if replica_id in self.isr or self.is_caught_up(follower, now_ms):
                lowest = min(lowest, follower.end_offset)
        return max(lowest, self.high_watermark.offset)

    def produce_outcome(self, required_offset: int) -> Error | None:
        """What to tell an acks=all producer, or None if it must wait. The lock is held."""
        if not self.is_leader:
            return Error.NOT_LEADER_OR_FOLLOWER
        if self.high_watermark.offset < required_offset:
            return None
        if len(self.isr) < self.min_isr:
            return Error.NOT_ENOUGH_REPLICAS_AFTER_APPEND
        return Error.NONE

    def __repr__(self) -> str:
        offsets = f"log end {self.log.end.offset}, high watermark {self.high_watermark.offset}"
        return f"<Partition: {offsets}, ISR {sorted(self.isr)}>"

    def _raise_high_watermark(self, now_ms: float) -> bool:
        offset = self.next_high_watermark(now_ms)
        if offset == self.high_watermark.offset:
            return False
        self.high_watermark = self.log.position(offset)
        return True
