"""What happened to each request. Metrics and figures read this and nothing else."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

from purgatory_lab.broker.messages import (
    Error,
    FetchResult,
    ProduceRequest,
    Request,
    Response,
    TopicPartition,
)


class Kind(StrEnum):
    PRODUCE = "Produce"
    CONSUMER = "FetchConsumer"
    FOLLOWER = "FetchFollower"


class Release(StrEnum):
    """What let a request be answered."""

    AT_ONCE = "ready on reaching a handler"
    APPEND = "released by an append"
    HIGH_WATERMARK = "released by a follower's fetch"
    ISR_SHRINK = "released when the ISR shrank"
    DEADLINE = "expired"


@dataclass(slots=True, eq=False)
class RequestTrace:
    """One request's life. A time is NaN until it has come."""

    kind: Kind
    client: str
    keys: tuple[TopicPartition, ...]
    created_ms: float  # the client wanted to send it
    read_ms: float = math.nan  # read from the socket: the broker's timings start here
    taken_ms: float = math.nan  # a handler took it from the request queue
    waiting_ms: float = math.nan  # the handler's own work on it ended
    handled_ms: float = math.nan  # the handler was free again
    answered_ms: float = math.nan  # its response was ready
    sent_ms: float = math.nan  # a network thread wrote the response
    received_ms: float = math.nan  # the client had it
    handler: int = -1
    release: Release | None = None
    released_by: "RequestTrace | None" = field(default=None, repr=False)
    error: Error = Error.NONE  # the first among its partitions
    size_bytes: int = 0  # records sent or returned
    timeout_ms: int = 0
    min_bytes: int = 0  # a fetch's
    # If it is for the one log that the trace follows:
    offset: int = -1  # where a fetch starts, or the high watermark that a produce needs
    byte: int = 0  # how many bytes of the log come before a fetch's offset

    @property
    def finished(self) -> bool:
        return not math.isnan(self.sent_ms)

    @property
    def remote_ms(self) -> float:
        return self.answered_ms - self.handled_ms


def kind_and_keys(request: Request) -> tuple[Kind, tuple[TopicPartition, ...]]:
    if isinstance(request, ProduceRequest):
        return Kind.PRODUCE, tuple(request.batches)
    kind = Kind.CONSUMER if request.replica_id is None else Kind.FOLLOWER
    return kind, tuple(wanted.key for wanted in request.partitions)


def first_error(response: Response) -> Error:
    return next((r.error for r in response.values() if r.error is not Error.NONE), Error.NONE)


def record_bytes(request: Request, response: Response) -> int:
    if isinstance(request, ProduceRequest):
        return sum(batch.size_bytes for batch in request.batches.values())
    return sum(r.size_bytes for r in response.values() if isinstance(r, FetchResult))


@dataclass(slots=True)
class Totals:
    """Counts since the start, for a broker that runs too long to keep every request."""

    answers: Counter[tuple[Kind, Error]] = field(default_factory=Counter)
    expired: Counter[Kind] = field(default_factory=Counter)
    bytes_out: int = 0
    busy_ms: float = 0

    def add(self, request: RequestTrace) -> None:
        self.answers[request.kind, request.error] += 1
        self.expired[request.kind] += request.release is Release.DEADLINE
        self.bytes_out += request.size_bytes if request.kind is Kind.CONSUMER else 0

    def copy(self) -> "Totals":
        return replace(self, answers=self.answers.copy(), expired=self.expired.copy())


class Doing(StrEnum):
    JOINING = "joining"
    SYNCING = "syncing"
    CONSUMING = "consuming"
    CRASHED = "crashed"
    EVICTED = "evicted"


@dataclass(frozen=True, slots=True)
class MemberEvent:
    at_ms: float
    member: int
    doing: Doing
    generation: int


@dataclass(frozen=True, slots=True)
class Deletion:
    partition: int
    waited_ms: float
    error: str


@dataclass(slots=True)
class Gauge:
    """A value over time, stored as its changes."""

    times_ms: list[float] = field(default_factory=lambda: [0.0])
    values: list[int] = field(default_factory=lambda: [0])

    def set(self, now_ms: float, value: int) -> None:
        if value != self.values[-1]:
            self.times_ms.append(now_ms)
            self.values.append(value)

    @property
    def last(self) -> int:
        return self.values[-1]

    @property
    def max(self) -> int:
        return max(self.values)


@dataclass(slots=True)
class PurgatoryTrace:
    watched: Gauge = field(default_factory=Gauge)
    num_delayed: Gauge = field(default_factory=Gauge)
    expired: int = 0


@dataclass(frozen=True, slots=True)
class IsrChange:
    at_ms: float
    partition: int
    isr: list[int]


class FollowerState(NamedTuple):
    number: int
    end: int  # as far as the leader knows
    in_isr: bool


class LogState(NamedTuple):
    at_ms: float
    key: TopicPartition
    end: int
    high_watermark: int
    bytes_written: int
    bytes_committed: int
    followers: tuple[FollowerState, ...]


@dataclass(slots=True)
class Trace:
    requests: list[RequestTrace] = field(default_factory=list)
    purgatories: dict[str, PurgatoryTrace] = field(
        default_factory=lambda: {"Fetch": PurgatoryTrace(), "Produce": PurgatoryTrace()}
    )
    isr_changes: list[IsrChange] = field(default_factory=list)
    request_queue: Gauge = field(default_factory=Gauge)
    client_backlog: Gauge = field(default_factory=Gauge)  # produces with no free connection
    delivery_ms: list[float] = field(default_factory=list)  # from producer to consumer, per batch
    group_events: list[MemberEvent] = field(default_factory=list)
    deletions: list[Deletion] = field(default_factory=list)
    totals: Totals | None = None  # if `requests` has only the recent ones
    logs: list[LogState] = field(default_factory=list)  # one partition's, each time it changed

    def finished(self, kind: str) -> list[RequestTrace]:
        """The answered requests of one kind. `Fetch` is both halves, as in Kafka's metrics."""
        kinds = (Kind.CONSUMER, Kind.FOLLOWER) if kind == "Fetch" else (Kind(kind),)
        return [request for request in self.requests if request.kind in kinds and request.finished]
