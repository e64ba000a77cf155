"""The server's topics, and the cap on the memory that their records take."""

import re
import threading
from collections import deque
from collections.abc import Callable, Mapping

from purgatory_lab.broker import Batch, Error, ReplicaManager, TopicPartition
from purgatory_lab.runs.settings import Settings

MAX_TOPICS = 100
MAX_PARTITIONS = 100  # in a topic
MAX_STORED_BYTES = 256 * 1024 * 1024

_BATCH_OVERHEAD_BYTES = 400  # the Python objects around each one
_LEGAL_NAME = re.compile(r"(?!\.\.?\Z)[A-Za-z0-9._-]{1,249}")


class Store:
    def __init__(
        self,
        settings: Settings,
        broker: ReplicaManager,
        max_bytes: int,
        on_new_topic: Callable[[list[TopicPartition]], None],
    ) -> None:
        self.topics: dict[str, list[TopicPartition]] = {}
        self._settings, self._broker, self._max_bytes = settings, broker, max_bytes
        self._on_new_topic = on_new_topic
        self._lock = threading.Lock()
        self._sizes: dict[TopicPartition, int] = {}
        self._segments: deque[tuple[TopicPartition, int]] = deque()  # oldest first
        self._newest_segment: dict[TopicPartition, int] = {}

    def ensure_topic(self, name: str) -> Error:
        with self._lock:
            if name in self.topics:
                return Error.NONE
            if not _LEGAL_NAME.fullmatch(name):
                return Error.INVALID_TOPIC_EXCEPTION
            if len(self.topics) == MAX_TOPICS:
                return Error.POLICY_VIOLATION
            keys = [TopicPartition(name, number) for number in range(self._settings.partitions)]
            for key in keys:
                self._broker.create_partition(key, range(self._settings.replication_factor))
            self.topics[name] = keys
        self._on_new_topic(keys)
        return Error.NONE

    def make_room(self, batches: Mapping[TopicPartition, Batch]) -> bool:
        """Drop the oldest segments until these fit. False if only uncommitted records are left."""
        needed = sum(batch.size_bytes + _BATCH_OVERHEAD_BYTES for batch in batches.values())
        with self._lock:
            for _ in range(len(self._segments)):
                if sum(self._sizes.values()) + needed <= self._max_bytes:
                    return True
                key, segment = self._segments.popleft()
                if not self._drop(key, segment):
                    self._segments.append((key, segment))
            return sum(self._sizes.values()) + needed <= self._max_bytes

    def measure(self, key: TopicPartition) -> None:
        """After the partition's log has grown or shrunk."""
        with self._lock:
            if partition := self._broker.partitions.get(key):
                with partition.lock:
                    log = partition.log
                    self._sizes[key] = log.size_bytes + len(log.batches) * _BATCH_OVERHEAD_BYTES
                    if log.batches and self._newest_segment.get(key) != log.end.segment:
                        self._newest_segment[key] = log.end.segment
                        self._segments.append((key, log.end.segment))

    def _drop(self, key: TopicPartition, segment: int) -> bool:
        """Drop what is committed of that segment. Returns whether that was all of it."""
        partition = self._broker.partition(key)
        with partition.lock:
            log = partition.log
            end_offset = log.segment_end(segment)
            log.delete_before(min(end_offset, partition.high_watermark.offset))
            self._sizes[key] = log.size_bytes + len(log.batches) * _BATCH_OVERHEAD_BYTES
            if not log.batches:
                self._newest_segment.pop(key, None)
            return log.start_offset >= end_offset
