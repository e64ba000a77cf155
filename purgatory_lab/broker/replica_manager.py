"""Serves produces and fetches, parks those that must wait, and wakes them on events.

A purgatory is never checked with a partition's lock held: a check runs other requests' code,
which takes other partitions' locks (KAFKA-7697).
"""

import threading
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from purgatory_lab.broker.config import BrokerConfig
from purgatory_lab.broker.delayed_delete import DelayedDeleteRecords, DeleteResponse
from purgatory_lab.broker.delayed_fetch import DelayedFetch, FetchStatus
from purgatory_lab.broker.delayed_produce import DelayedProduce, ProduceStatus
from purgatory_lab.broker.log import Batch, Position
from purgatory_lab.broker.messages import (
    ACKS_ALL,
    DeleteResult,
    Error,
    FetchPartition,
    FetchRequest,
    FetchResponse,
    FetchResult,
    PartitionError,
    ProduceRequest,
    ProduceResult,
    Request,
    Response,
    TopicPartition,
)
from purgatory_lab.broker.partition import Partition
from purgatory_lab.purgatory import Purgatory
from purgatory_lab.timers import Clock

Respond = Callable[[Response], None]


class ReplicaManager:
    def __init__(
        self,
        config: BrokerConfig,
        clock: Clock,
        produce_purgatory: Purgatory,
        fetch_purgatory: Purgatory,
        delete_purgatory: Purgatory,
    ) -> None:
        self.config = config
        self.clock = clock
        self.produce_purgatory = produce_purgatory
        self.fetch_purgatory = fetch_purgatory
        self.delete_purgatory = delete_purgatory
        self.partitions: dict[TopicPartition, Partition] = {}
        self.expired_produces: Counter[TopicPartition] = Counter()
        self.expired_fetches: Counter[str] = Counter()
        self.on_isr_change: Callable[[TopicPartition, list[int]], None] = lambda key, isr: None
        self._moved_away: set[TopicPartition] = set()
        self._appends: deque[tuple[TopicPartition, bool]] = deque()
        self._counter_lock = threading.Lock()

    # Requests

    def handle(self, request: Request, respond: Respond) -> None:
        """Call `respond` exactly once: before returning, or later from whoever completes it."""
        try:
            if isinstance(request, ProduceRequest):
                self.handle_produce(request, respond)
            else:
                self.handle_fetch(self._within_limits(request), respond)
        finally:
            self._drain_appends()

    def delete_records(
        self,
        offsets: Mapping[TopicPartition, int],
        timeout_ms: int,
        respond: Callable[[DeleteResponse], None],
    ) -> None:
        """Delete what is before each offset, and respond once the followers have too."""
        targets, results = {}, {}
        for key, offset in offsets.items():
            try:
                targets[key] = self.partition(key).delete_before(offset)
            except PartitionError as failure:
                results[key] = DeleteResult(failure.error)
        if targets:
            operation = DelayedDeleteRecords(timeout_ms, targets, results, self, respond)
            self.delete_purgatory.try_complete_else_watch(operation, targets.keys())
        else:
            respond(results)

    def handle_produce(self, request: ProduceRequest, respond: Respond) -> None:
        """Append every batch. Then answer, or park until the records are committed."""
        statuses = []
        for key, batch in request.batches.items():
            try:
                base_offset = self.append(key, batch, request.acks)
            except PartitionError as failure:
                statuses.append(ProduceStatus(key, outcome=failure.error))
            else:
                statuses.append(ProduceStatus(key, base_offset, base_offset + batch.records))
        if request.acks == ACKS_ALL and any(status.outcome is None for status in statuses):
            operation = DelayedProduce(request.timeout_ms, statuses, self, respond)
            self.produce_purgatory.try_complete_else_watch(operation, request.batches.keys())
        else:
            results = {}
            for status in statuses:
                error = status.outcome or Error.NONE
                results[status.key] = ProduceResult(error, status.base_offset)
            respond(results)

    def append(self, key: TopicPartition, batch: Batch, acks: int) -> int:
        """Write the batch to the partition's log, and return its first offset. The purgatories
        hear of it when the request's own work is over."""
        if acks not in (0, 1, ACKS_ALL):
            raise PartitionError(Error.INVALID_REQUIRED_ACKS)
        base_offset, rose = self.partition(key).append(batch, acks, self.clock.now_ms)
        self._appends.append((key, rose))
        return base_offset

    def _drain_appends(self) -> None:
        """Kafka's action queue: an append's checks wait until the request holds no lock."""
        for _ in range(len(self._appends)):
            try:
                key, rose = self._appends.popleft()
            except IndexError:  # another handler took it
                return
            self.after_append(key, rose)

    def _within_limits(self, request: FetchRequest) -> FetchRequest:
        max_bytes = min(request.max_bytes, self.config.broker_fetch_max_bytes)
        if max_bytes >= max(request.max_bytes, request.min_bytes):
            return request
        return replace(request, max_bytes=max_bytes, min_bytes=min(request.min_bytes, max_bytes))

    def handle_fetch(self, request: FetchRequest, respond: Respond) -> None:
        """Read once. Then answer with what was read, or park until there is more."""
        response = self.read(request)
        statuses = []
        for wanted in request.partitions:
            records = response[wanted.key].records
            if records is not None:
                statuses.append(FetchStatus(wanted, records.start))
                if request.replica_id is not None:
                    self.record_follower_fetch(request.replica_id, wanted)
        all_readable = 0 < len(statuses) == len(request.partitions)
        size_bytes = sum(result.size_bytes for result in response.values())
        if all_readable and size_bytes < request.min_bytes and request.max_wait_ms > 0:
            operation = DelayedFetch(request, statuses, self, respond)
            self.fetch_purgatory.try_complete_else_watch(operation, response.keys())
        else:
            respond(response)

    def record_follower_fetch(self, replica_id: int, wanted: FetchPartition) -> None:
        """Note how far the follower has come. If that commits records, wake their waiters."""
        partition = self.partitions.get(wanted.key)
        if partition is None:  # stopped since the read
            return
        with partition.lock:
            follower = partition.followers[replica_id]
            start_moved = follower.start_offset != wanted.log_start_offset
            follower.start_offset = wanted.log_start_offset
            was_in_isr = replica_id in partition.isr
            rose = partition.record_follower_fetch(replica_id, wanted.offset, self.clock.now_ms)
            if not was_in_isr and replica_id in partition.isr:
                self.on_isr_change(wanted.key, sorted(partition.isr))
        if rose:
            self.after_high_watermark_rose(wanted.key)
        if start_moved:
            self.delete_purgatory.check_and_complete(wanted.key)

    # Which event checks which purgatory

    def after_append(self, key: TopicPartition, high_watermark_rose: bool) -> None:
        """Followers can read the new records. Produces care only if the mark rose."""
        if high_watermark_rose:
            self.produce_purgatory.check_and_complete(key)
        self.fetch_purgatory.check_and_complete(key)

    def after_high_watermark_rose(self, key: TopicPartition) -> None:
        """More records are committed."""
        self.fetch_purgatory.check_and_complete(key)
        self.produce_purgatory.check_and_complete(key)

    def after_leadership_lost(self, key: TopicPartition) -> None:
        """Nothing that waits on this partition can succeed here any more."""
        self.produce_purgatory.check_and_complete(key)
        self.fetch_purgatory.check_and_complete(key)

    # What a controller, or a schedule, tells the broker

    def create_partition(self, key: TopicPartition, replicas: Sequence[int]) -> None:
        if key in self.partitions:
            raise ValueError(f"{key!r} exists already")
        self.partitions[key] = Partition(replicas, self.config, self.clock.now_ms)

    def shrink_isrs(self) -> None:
        """Due every half of replica.lag.time.max.ms."""
        for key, partition in list(self.partitions.items()):
            with partition.lock:
                size = len(partition.isr)
                rose = partition.shrink_isr(self.clock.now_ms)
                if len(partition.isr) < size:
                    self.on_isr_change(key, sorted(partition.isr))
            if rose:
                self.after_high_watermark_rose(key)

    def make_follower(self, key: TopicPartition) -> None:
        self.partition(key).make_follower()
        self.after_leadership_lost(key)

    def stop_replica(self, key: TopicPartition) -> None:
        """The partition has been reassigned to other brokers."""
        self.forget_partition(key)
        self.after_leadership_lost(key)

    def forget_partition(self, key: TopicPartition) -> None:
        """From now on, whoever asks for it is told NOT_LEADER_OR_FOLLOWER."""
        self.partition(key)
        self._moved_away.add(key)
        del self.partitions[key]

    # What the delayed operations ask

    def partition(self, key: TopicPartition) -> Partition:
        partition = self.partitions.get(key)
        if partition is not None:
            return partition
        if key in self._moved_away:
            raise PartitionError(Error.NOT_LEADER_OR_FOLLOWER)
        raise PartitionError(Error.UNKNOWN_TOPIC_OR_PARTITION)

    def produce_outcome(self, key: TopicPartition, required_offset: int) -> Error | None:
        try:
            partition = self.partition(key)
        except PartitionError as failure:
            return failure.error
        with partition.lock:
            return partition.produce_outcome(required_offset)

    def low_watermark(self, key: TopicPartition) -> int:
        return self.partition(key).low_watermark()

    def readable_end(self, wanted: FetchPartition, replica_id: int | None) -> Position:
        return self.partition(wanted.key).readable_end(wanted, replica_id)

    def read(self, request: FetchRequest) -> FetchResponse:
        """Read each partition in order, until the request's byte budget is spent."""
        response: FetchResponse = {}
        read_bytes, room_bytes = 0, max(0, request.max_bytes)
        for wanted in request.partitions:
            limit = wanted.max_bytes if wanted.max_bytes < room_bytes else room_bytes
            try:
                partition = self.partition(wanted.key)
                result = partition.read(wanted, request.replica_id, limit, read_bytes == 0)
            except PartitionError as failure:
                known = self.partitions.get(wanted.key)
                start = known.log.start_offset if known else -1
                response[wanted.key] = FetchResult(failure.error, log_start_offset=start)
            else:
                response[wanted.key] = result
                if size_bytes := result.size_bytes:
                    read_bytes += size_bytes
                    room_bytes = max(0, room_bytes - size_bytes)
        return response

    def count_expired_produce(self, key: TopicPartition) -> None:
        with self._counter_lock:
            self.expired_produces[key] += 1

    def count_expired_fetch(self, from_follower: bool) -> None:
        with self._counter_lock:
            self.expired_fetches["follower" if from_follower else "consumer"] += 1

    def __repr__(self) -> str:
        return f"<ReplicaManager of {list(self.partitions)}>"
