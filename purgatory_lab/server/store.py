"""The server's topics, and the cap on the memory that their records take."""

import logging
import re
import threading
from collections import deque
from collections.abc import Callable, Mapping

from purgatory_lab.broker import Batch, Error, Log, ReplicaManager, TopicPartition
from purgatory_lab.runs.settings import Settings
from purgatory_lab.server.batches import OVERHEAD_BYTES

MAX_TOPICS = 100
MAX_PARTITIONS = 100  # in a topic
MAX_REPLICAS = 5

_LEGAL_NAME = re.compile(r"(?!\.\.?\Z)[A-Za-z0-9._-]{1,249}")

logger = logging.getLogger("purgatory_lab")


class Store:
    def __init__(
        self,
        settings: Settings,
        broker: ReplicaManager,
        max_bytes: int,
        on_new_topic: Callable[[list[TopicPartition], int], None],
        on_drop: Callable[[], None],
    ) -> None:
        self.topics: dict[str, list[TopicPartition]] = {}
        self._settings, self._broker, self._max_bytes = settings, broker, max_bytes
        self._on_new_topic, self._on_drop = on_new_topic, on_drop
        self._has_dropped = False
        self._lock = threading.Lock()
        self._sizes: dict[TopicPartition, int] = {}
        self._ends: dict[TopicPartition, int] = {}
        self.min_isrs: dict[str, int] = {}  # of the topics that were given their own
        # Each append, oldest first: its partition, the offset after it, and its size.
        self._appends: deque[tuple[TopicPartition, int, int]] = deque()

    def create_topic(
        self,
        name: str,
        partitions: int = 0,
        replicas: int = 0,
        min_isr: int = 0,
        *,
        only_validate: bool = False,
    ) -> Error:
        """0 stands for the server's own setting."""
        replicas = replicas or self._settings.replication_factor
        with self._lock:
            if name in self.topics:
                return Error.TOPIC_ALREADY_EXISTS
            if not _LEGAL_NAME.fullmatch(name):
                return Error.INVALID_TOPIC_EXCEPTION
            if len(self.topics) == MAX_TOPICS:
                return Error.POLICY_VIOLATION
            if only_validate:
                return Error.NONE
            keys = [TopicPartition(name, n) for n in range(partitions or self._settings.partitions)]
            for key in keys:
                self._broker.create_partition(key, range(replicas))
                if min_isr:
                    self.min_isrs[name] = min_isr
                    self._broker.partition(key).min_isr = min(min_isr, replicas)
            self.topics[name] = keys
        self._on_new_topic(keys, replicas)
        return Error.NONE

    def make_room(self, batches: Mapping[TopicPartition, Batch]) -> bool:
        """Drop the oldest records until these fit. False if only uncommitted ones are left."""
        needed = sum(batch.size_bytes + OVERHEAD_BYTES for batch in batches.values())
        with self._lock:
            while (excess := sum(self._sizes.values()) + needed - self._max_bytes) > 0:
                # A little more, since cutting the front off a log takes time.
                if needed > self._max_bytes or not self._drop(excess + self._max_bytes // 64):
                    return False
                if not self._has_dropped:
                    self._has_dropped = True
                    logger.warning(
                        "Records have filled their %.0f MiB. From now on, the oldest are dropped.",
                        self._max_bytes / 2**20,
                    )
                self._on_drop()
            return True

    def measure(self, key: TopicPartition) -> None:
        """After the partition's log has grown or shrunk."""
        with self._lock:
            before = self._sizes.get(key, 0)
            if partition := self._broker.partitions.get(key):
                with partition.lock:
                    self._sizes[key], end = _size_of(partition.log), partition.log.end.offset
                if self._sizes[key] < before:
                    self._on_drop()
                if end > self._ends.get(key, 0):
                    self._ends[key] = end
                    self._appends.append((key, end, max(0, self._sizes[key] - before)))
            if len(self._appends) > 2 * self._max_bytes // OVERHEAD_BYTES:
                self._appends = deque(each for each in self._appends if self._is_stored(*each[:2]))

    def _is_stored(self, key: TopicPartition, end: int) -> bool:
        """A DeleteRecords may have removed it."""
        return self._broker.partition(key).log.start_offset < end

    def _drop(self, size_bytes: int) -> bool:
        """Drop about that much of what is committed. Returns whether there was any."""
        starts: dict[TopicPartition, int] = {}
        uncommitted = []
        while self._appends and size_bytes > 0:
            key, end, size = append = self._appends.popleft()
            if end > self._broker.partition(key).high_watermark.offset:
                uncommitted.append(append)
            elif self._is_stored(key, end):
                starts[key], size_bytes = end, size_bytes - size
        self._appends.extendleft(reversed(uncommitted))
        for key, start in starts.items():
            partition = self._broker.partition(key)
            with partition.lock:
                before = _size_of(partition.log)
                partition.log.delete_before(start)
                self._sizes[key] -= before - _size_of(partition.log)
        return bool(starts)


def _size_of(log: Log) -> int:
    return log.size_bytes + len(log.batches) * OVERHEAD_BYTES
