"""Requests, their results and Kafka's error codes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from purgatory_lab.broker.config import MIB
from purgatory_lab.broker.log import Batch, Slice

ACKS_ALL = -1


class TopicPartition(NamedTuple):
    topic: str
    partition: int

    def __repr__(self) -> str:
        return f"{self.topic}-{self.partition}"


class Error(Enum):
    NONE = 0
    OFFSET_OUT_OF_RANGE = 1
    CORRUPT_MESSAGE = 2
    UNKNOWN_TOPIC_OR_PARTITION = 3
    LEADER_NOT_AVAILABLE = 5
    NOT_LEADER_OR_FOLLOWER = 6
    REQUEST_TIMED_OUT = 7
    MESSAGE_TOO_LARGE = 10
    OFFSET_METADATA_TOO_LARGE = 12
    NETWORK_EXCEPTION = 13
    INVALID_TOPIC_EXCEPTION = 17
    RECORD_LIST_TOO_LARGE = 18
    NOT_ENOUGH_REPLICAS = 19
    NOT_ENOUGH_REPLICAS_AFTER_APPEND = 20
    INVALID_REQUIRED_ACKS = 21
    ILLEGAL_GENERATION = 22
    INCONSISTENT_GROUP_PROTOCOL = 23
    INVALID_GROUP_ID = 24
    UNKNOWN_MEMBER_ID = 25
    INVALID_SESSION_TIMEOUT = 26
    REBALANCE_IN_PROGRESS = 27
    UNSUPPORTED_VERSION = 35
    TOPIC_ALREADY_EXISTS = 36
    INVALID_PARTITIONS = 37
    INVALID_REPLICATION_FACTOR = 38
    INVALID_REPLICA_ASSIGNMENT = 39
    INVALID_CONFIG = 40
    INVALID_REQUEST = 42
    POLICY_VIOLATION = 44
    OUT_OF_ORDER_SEQUENCE_NUMBER = 45
    INVALID_PRODUCER_EPOCH = 47
    TRANSACTIONAL_ID_AUTHORIZATION_FAILED = 53
    KAFKA_STORAGE_ERROR = 56
    FETCH_SESSION_ID_NOT_FOUND = 70
    FENCED_LEADER_EPOCH = 74
    UNKNOWN_LEADER_EPOCH = 75
    GROUP_MAX_SIZE_REACHED = 81
    FENCED_INSTANCE_ID = 82
    INVALID_RECORD = 87

    def __repr__(self) -> str:
        return self.name


class PartitionError(Exception):
    """One partition cannot serve its share of a request. The others still can."""

    def __init__(self, error: Error) -> None:
        super().__init__(error.name)
        self.error = error


@dataclass(frozen=True, slots=True)
class ProduceRequest:
    batches: Mapping[TopicPartition, Batch]
    acks: int = ACKS_ALL
    timeout_ms: int = 30_000


@dataclass(frozen=True, slots=True)
class ProduceResult:
    error: Error
    base_offset: int = -1


@dataclass(frozen=True, slots=True)
class FetchPartition:
    key: TopicPartition
    offset: int
    max_bytes: int = MIB
    leader_epoch: int | None = None
    log_start_offset: int = 0  # a follower's own


@dataclass(frozen=True, slots=True)
class FetchRequest:
    partitions: Sequence[FetchPartition]
    min_bytes: int = 1
    max_wait_ms: int = 500
    max_bytes: int = 50 * MIB
    replica_id: int | None = None  # None for a consumer


@dataclass(frozen=True, slots=True)
class FetchResult:
    error: Error
    high_watermark: int = -1
    records: Slice | None = None  # None with an error
    log_start_offset: int = -1

    @property
    def size_bytes(self) -> int:
        return self.records.size_bytes if self.records else 0


@dataclass(frozen=True, slots=True)
class DeleteResult:
    error: Error
    low_watermark: int = -1


Request = ProduceRequest | FetchRequest
ProduceResponse = dict[TopicPartition, ProduceResult]
FetchResponse = dict[TopicPartition, FetchResult]
Response = ProduceResponse | FetchResponse
