"""Every setting of a run: its name, default and bounds."""

import math
from dataclasses import dataclass, field, fields
from typing import Any

from purgatory_lab.broker.config import MIB, BrokerConfig

INT_MAX = 2**31 - 1
LONG_MAX = 2**63 - 1


class SettingsError(ValueError):
    """A setting, or a file of them, cannot be used. The message names the cause."""


@dataclass(frozen=True)
class Rule:
    """What one setting means and may be. `words` are the values of one that is not a number."""

    role: str
    meaning: str
    low: float = 0
    high: float = INT_MAX
    whole: bool = True
    above_low: bool = False
    words: dict[str, Any] = field(default_factory=dict)

    @property
    def bounds(self) -> str:
        if self.words:
            return "one of " + ", ".join(self.words)
        kind = "a whole number" if self.whole else "a number"
        if self.above_low:
            return f"{kind} above {self.low} and at most {self.high}"
        return f"{kind} from {self.low} to {self.high}"

    def parse(self, name: str, given: object) -> Any:
        text = str(given).strip()
        if text.lower() in self.words:
            return self.words[text.lower()]
        number = math.nan if self.words else _number(text)
        in_bounds = self.low <= number <= self.high and not (self.above_low and number == self.low)
        if not in_bounds or (self.whole and number != int(number)):
            shown = text if len(text) <= 40 else text[:40] + "…"
            note = " A comment needs a line of its own." if "#" in text else ""
            raise SettingsError(f"{name} must be {self.bounds}, not {shown!r}.{note}")
        return int(number) if number == int(number) else number


def _number(text: str) -> float:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return math.nan


@dataclass(frozen=True, kw_only=True)
class Settings(BrokerConfig):
    """An attribute's name is its setting's, with underscores for dots."""

    duration_ms: int = 60_000
    seed: int = 0
    partitions: int = 1
    replication_factor: int = 3
    producers: int = 16
    produce_rate: float = 50
    produce_bytes: int = 1000
    consumers: int = 1
    follower_lag_ms: float = 0
    network_delay_ms: float = 1
    handler_ms: float = 0.1
    disk_stall_ms: float = 0
    handler_mode: str = "park"
    group_members: int = 0
    group_join_gap_ms: int = 1000
    group_crash_ms: int = 0
    delete_records_ms: int = 0
    num_io_threads: int = 8
    num_network_threads: int = 3
    queued_max_requests: int = 500
    replica_socket_timeout_ms: int = 30_000
    replica_fetch_wait_max_ms: int = 500
    replica_fetch_min_bytes: int = 1
    replica_fetch_max_bytes: int = MIB
    replica_fetch_response_max_bytes: int = 10 * MIB
    acks: int = -1
    request_timeout_ms: int = 30_000
    fetch_min_bytes: int = 1
    fetch_max_wait_ms: int = 500
    fetch_max_bytes: int = 50 * MIB
    max_partition_fetch_bytes: int = MIB
    session_timeout_ms: int = 45_000
    heartbeat_interval_ms: int = 3000
    max_poll_interval_ms: int = 300_000

    def __post_init__(self) -> None:
        for limit in ("replica.lag.time.max.ms", "replica.socket.timeout.ms"):
            if self.replica_fetch_wait_max_ms > self.get(limit):
                raise SettingsError(
                    f"replica.fetch.wait.max.ms ({self.replica_fetch_wait_max_ms}) "
                    f"must be at most {limit} ({self.get(limit)})."
                )
        shortest_ms, longest_ms = (
            self.group_min_session_timeout_ms,
            self.group_max_session_timeout_ms,
        )
        if self.group_members and not shortest_ms <= self.session_timeout_ms <= longest_ms:
            raise SettingsError(f"session.timeout.ms must be from {shortest_ms} to {longest_ms}.")

    def get(self, name: str) -> Any:
        return getattr(self, name.replace(".", "_"))

    def as_dict(self) -> dict[str, Any]:
        values = {f.name.replace("_", "."): getattr(self, f.name) for f in fields(self)}
        return values | {"acks": "all" if self.acks == -1 else self.acks}


RULES = {
    "duration.ms": Rule("run", "virtual time to run", 1),
    "seed": Rule("run", "the same seed gives the same run", -LONG_MAX - 1, LONG_MAX),
    "partitions": Rule("run", "partitions of the one topic, all led by broker 0", 1, 10_000),
    "replication.factor": Rule("run", "copies of each partition, the leader's included", 1, 100),
    "producers": Rule("run", "producer connections", 0, 100_000),
    "produce.rate": Rule("run", "produces a second in all (Poisson)", 0, 10**7, whole=False),
    "produce.bytes": Rule("run", "size of a produce's one batch", 1),
    "consumers": Rule("run", "consumers, each reading every partition", 0, 100_000),
    "follower.lag.ms": Rule(
        "run", "the last follower's pause between getting records and fetching again", whole=False
    ),
    "network.delay.ms": Rule("run", "one way, on every connection", whole=False),
    "handler.ms": Rule("run", "a handler's work on one request", whole=False, above_low=True),
    "disk.stall.ms": Rule("run", "how long appends stall, once every second", 0, 1000, whole=False),
    "handler.mode": Rule(
        "run",
        "whether a request that must wait keeps its handler",
        words={"park": "park", "block": "block"},
    ),
    "group.members": Rule("run", "members of a consumer group, who fetch nothing", 0, 100),
    "group.join.gap.ms": Rule("run", "time between one member's start and the next's"),
    "group.crash.ms": Rule("run", "when the first member crashes; 0 is never"),
    "delete.records.ms": Rule("run", "when all committed records are deleted; 0 is never"),
    "num.io.threads": Rule("broker", "handler threads", 1),
    "num.network.threads": Rule("broker", "threads that read requests and write responses", 1),
    "queued.max.requests": Rule("broker", "queue length at which network threads stall", 1),
    "min.insync.replicas": Rule("broker", "smallest ISR that can commit", 1),
    "log.segment.bytes": Rule("broker", "size at which the log starts a new segment", MIB),
    "broker.fetch.max.bytes": Rule("broker", "the broker's cap on any fetch response", 1024),
    "replica.lag.time.max.ms": Rule(
        "broker", "how long a follower may trail and stay in the ISR", 0, LONG_MAX
    ),
    "replica.socket.timeout.ms": Rule("broker", "only bounds replica.fetch.wait.max.ms"),
    "replica.fetch.wait.max.ms": Rule("broker", "longest wait of a follower's fetch"),
    "replica.fetch.min.bytes": Rule("broker", "bytes that release a follower's fetch"),
    "replica.fetch.max.bytes": Rule("broker", "a follower's limit for each partition"),
    "replica.fetch.response.max.bytes": Rule("broker", "a follower's limit for one response"),
    "producer.purgatory.purge.interval.requests": Rule(
        "broker", "completed produces tolerated before a purge", -INT_MAX - 1
    ),
    "fetch.purgatory.purge.interval.requests": Rule(
        "broker", "completed fetches tolerated before a purge", -INT_MAX - 1
    ),
    "delete.records.purgatory.purge.interval.requests": Rule(
        "broker", "completed deletions tolerated before a purge", -INT_MAX - 1
    ),
    "group.initial.rebalance.delay.ms": Rule("broker", "how long a new group waits for members"),
    "group.min.session.timeout.ms": Rule("broker", "shortest session that a member may ask for"),
    "group.max.session.timeout.ms": Rule("broker", "longest session that a member may ask for"),
    "acks": Rule(
        "producer", "what a produce waits for", words={"all": -1, "-1": -1, "0": 0, "1": 1}
    ),
    "request.timeout.ms": Rule("producer", "longest wait of an acks=all produce"),
    "fetch.min.bytes": Rule("consumer", "bytes that release a consumer's fetch"),
    "fetch.max.wait.ms": Rule("consumer", "longest wait of a consumer's fetch"),
    "fetch.max.bytes": Rule("consumer", "a consumer's limit for one response"),
    "max.partition.fetch.bytes": Rule("consumer", "a consumer's limit for each partition"),
    "session.timeout.ms": Rule("consumer", "how long a member may be silent"),
    "heartbeat.interval.ms": Rule("consumer", "time between a member's heartbeats"),
    "max.poll.interval.ms": Rule("consumer", "longest wait of a rebalance", 1),
}

ALIASES = {
    "fetch.wait.max.ms": "fetch.max.wait.ms",
    "consumer.fetch.max.bytes": "fetch.max.bytes",
    "producer.request.timeout.ms": "request.timeout.ms",
}

# What a broker calls the settings that have another name here.
BROKER_NAMES = {
    "num.partitions": "partitions",
    "default.replication.factor": "replication.factor",
    "fetch.max.bytes": "broker.fetch.max.bytes",
}

# Kafka's own, and close to the subject, so not refused as unknown. Nothing here reads them.
UNUSED = {
    "broker.session.timeout.ms": Rule("broker", ""),
    "delivery.timeout.ms": Rule("producer", ""),
    "max.in.flight.requests.per.connection": Rule("producer", "", 1),
}


def isr_check_period_ms(settings: Settings) -> int:
    return max(1, settings.replica_lag_time_max_ms // 2)
