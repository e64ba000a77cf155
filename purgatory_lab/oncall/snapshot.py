"""One broker's metrics at one moment, under Kafka's own names, whatever format they came in."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from purgatory_lab.runs.metrics import TIMINGS

BROKER = "broker"  # what a metric is "of" when it is not about one kind of request

# Each MBean type that matters here, and the names that matter under it.
MBEANS = {
    "RequestMetrics": (*TIMINGS, "RequestsPerSec", "ErrorsPerSec"),
    "RequestChannel": ("RequestQueueSize",),
    "DelayedOperationPurgatory": ("PurgatorySize", "NumDelayedOperations"),
    "DelayedFetchMetrics": ("ExpiresPerSec",),
    "DelayedProduceMetrics": ("ExpiresPerSec",),
    "DelayedRemoteFetchMetrics": ("ExpiresPerSec",),
    "DelayedRemoteListOffsetsMetrics": ("ExpiresPerSec",),
    "DelayedShareFetchMetrics": ("ExpiresPerSec",),
    "KafkaRequestHandlerPool": (
        "RequestHandlerAvgIdlePercent",
        "BrokerRequestHandlerAvgIdlePercent",
    ),
    "ReplicaManager": (
        "UnderReplicatedPartitions",
        "UnderMinIsrPartitionCount",
        "IsrShrinksPerSec",
    ),
    "SocketServer": ("NetworkProcessorAvgIdlePercent",),
    "KafkaController": ("OfflinePartitionsCount",),
    "BrokerTopicMetrics": (
        "BytesOutPerSec",
        *(
            f"{how}{kind}RequestsPerSec"
            for how in ("Total", "Failed")
            for kind in ("Produce", "Fetch")
        ),
    ),
}
# jmx_exporter's stock rules drop these endings.
_METRICS = {
    (kind.lower(), spelling.lower()): name
    for kind, names in MBEANS.items()
    for name in names
    for spelling in (name, name.removesuffix("PerSec"), name.removesuffix("Percent"))
}
STATS = {
    **{name: name for name in ("count", "min", "max", "mean", "value")},
    **{f"{rank}thpercentile": f"p{rank}" for rank in (50, 75, 95, 98, 99, 999)},
    "oneminuterate": "rate",
    "meanrate": "mean_rate",
}
# Prometheus's and jmx_exporter's own series, and the value that says a scrape failed.
FAILED_SCRAPE = {"up": 0, "jmx_scrape_error": 1}
_KNOWN_KINDS = """Produce Fetch FetchConsumer FetchFollower ShareFetch RemoteFetch RemoteListOffsets
JoinGroup SyncGroup OffsetCommit TxnOffsetCommit Heartbeat ConsumerGroupHeartbeat Rebalance
DeleteRecords ShareAcknowledge InitProducerId AddPartitionsToTxn EndTxn ListOffsets"""
_KINDS = {kind.lower(): kind for kind in _KNOWN_KINDS.split()}


class DumpError(ValueError):
    """The input cannot be read. The message names the cause."""


class Key(NamedTuple):
    metric: str
    of: str
    stat: str


@dataclass
class Snapshot:
    source: str
    values: dict[Key, float] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)  # what a request log adds to the figures
    is_log: bool = False  # then its counts cover the log, and not the broker's whole life
    broker: str = ""  # if its file tells brokers apart
    number: int = 1  # among that broker's samples
    when: str = ""
    since_last: dict[Key, float] | None = None  # what each count has gained since the one before

    def get(self, metric: str, of: str = BROKER, stat: str = "value") -> float | None:
        """None if it is missing, which is never the same as zero."""
        return self.values.get(Key(metric, of, stat))


def key_for(properties: Mapping[str, str], attribute: str) -> Key | None:
    """Takes an MBean's properties, with lower-case keys. None if it does not matter here."""
    kind = properties.get("type", "").lower()
    metric = _METRICS.get((kind, properties.get("name", "").lower()))
    stat = STATS.get(attribute.lower())
    if metric is None or stat is None or "topic" in properties:  # topics repeat the total
        return None
    if metric.endswith("IdlePercent") and stat == "count":  # nanoseconds
        return None
    of = {
        "requestmetrics": properties.get("request"),
        "delayedoperationpurgatory": properties.get("delayedoperation"),
        "delayedfetchmetrics": "Fetch" + properties.get("fetchertype", ""),
    }.get(kind, kind[7:-7] if kind.startswith("delayed") else BROKER)
    if not of or (metric == "ErrorsPerSec" and not properties.get("error")):
        return None
    of = _KINDS.get(of.lower(), of[:80])
    if metric == "ErrorsPerSec":
        of += "/" + properties.get("error", "")[:80].upper()
    return Key(metric, of, stat)


def is_gauge(kind: str, name: str) -> bool:
    metric = _METRICS.get((kind.lower(), name.lower()), "")
    return not metric.endswith(("TimeMs", "PerSec"))


def mbean_properties(name: str) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in name.partition(":")[2].split(","))
    return {key.strip().lower(): value.strip() for key, _, value in pairs}


def parse_number(text: str) -> float:
    """A decimal comma is read as a point, unless it could as well separate thousands."""
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise DumpError(
            f"in {text}, the comma could be a decimal comma or separate thousands. "
            "Write numbers with a decimal point and nothing else."
        )
    return float(re.sub(r" (?=\d{3}\b)", "", text).replace(",", "."))
