"""One broker's metrics at one moment, under Kafka's own names, whatever format they came in."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from purgatory_lab.runs.metrics import TIMINGS

MAX_BROKERS = 200
MAX_READINGS = 20_000
BROKER = "broker"  # what a metric is "of" when it is not about one kind of request

_MOMENTS_SHOWN = 3

# Each MBean type that matters here, and the names that matter under it.
MBEANS = {
    "RequestMetrics": (*TIMINGS, "RequestsPerSec", "ErrorsPerSec"),
    "RequestChannel": ("RequestQueueSize",),
    "DelayedOperationPurgatory": ("PurgatorySize", "NumDelayedOperations"),
    "DelayedFetchMetrics": ("ExpiresPerSec",),
    "DelayedProduceMetrics": ("ExpiresPerSec",),
    "KafkaRequestHandlerPool": ("RequestHandlerAvgIdlePercent",),
    "ReplicaManager": (
        "UnderReplicatedPartitions",
        "UnderMinIsrPartitionCount",
        "IsrShrinksPerSec",
    ),
    "SocketServer": ("NetworkProcessorAvgIdlePercent",),
    "KafkaController": ("OfflinePartitionsCount",),
    "BrokerTopicMetrics": ("BytesOutPerSec",),
}
# jmx_exporter's stock rules drop these endings.
_METRICS = {
    (kind.lower(), spelling.lower()): name
    for kind, names in MBEANS.items()
    for name in names
    for spelling in (name, name.removesuffix("PerSec"), name.removesuffix("Percent"))
}
_STATS = {
    **{name: name for name in ("count", "min", "max", "mean", "value")},
    **{f"{rank}thpercentile": f"p{rank}" for rank in (50, 75, 95, 98, 99, 999)},
    "oneminuterate": "rate",
    "meanrate": "mean_rate",
}
_KINDS = {kind.lower(): kind for kind in ("Produce", "Fetch", "FetchConsumer", "FetchFollower")}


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

    def get(self, metric: str, of: str = BROKER, stat: str = "value") -> float | None:
        """None if it is missing, which is never the same as zero."""
        return self.values.get(Key(metric, of, stat))


@dataclass
class Dump:
    """What one file held."""

    snapshots: list[Snapshot] = field(default_factory=list)
    damage: list[str] = field(default_factory=list)  # what could not be used
    notes: list[str] = field(default_factory=list)


def key_for(properties: Mapping[str, str], attribute: str) -> Key | None:
    """Takes an MBean's properties, with lower-case keys. None if it does not matter here."""
    kind = properties.get("type", "").lower()
    metric = _METRICS.get((kind, properties.get("name", "").lower()))
    stat = _STATS.get(attribute.lower())
    if metric is None or stat is None or "topic" in properties:  # topics repeat the total
        return None
    if metric == "RequestHandlerAvgIdlePercent" and stat == "count":  # nanoseconds
        return None
    of = {
        "requestmetrics": properties.get("request"),
        "delayedoperationpurgatory": properties.get("delayedoperation"),
        "delayedfetchmetrics": "Fetch" + properties.get("fetchertype", ""),
        "delayedproducemetrics": "Produce",
    }.get(kind, BROKER)
    if not of:
        return None
    of = _KINDS.get(of.lower(), of[:80])
    if metric == "ErrorsPerSec":
        of += "/" + properties.get("error", "")[:80].upper()
    return Key(metric, of, stat)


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
    return float(text.replace(",", "."))


class Collector:
    """Sorts values into snapshots. A series that comes again starts that broker's next moment."""

    def __init__(self, source: str) -> None:
        self.dump = Dump()
        self._source = source
        self._brokers: dict[str, _Moments] = {}
        self._unreadable: list[int] = []
        self._unreadable_count = 0

    def add(self, key: Key, value: float, broker: str = "", version: str = "") -> None:
        if not math.isfinite(value):  # NaN is how an exporter says "no value"
            return
        if broker not in self._brokers:
            if len(self._brokers) == MAX_BROKERS:
                raise DumpError(f"it holds more than the limit of {MAX_BROKERS} brokers.")
            self._brokers[broker] = _Moments()
        self._brokers[broker].add(key, value, version)

    def skip(self, line_number: int, ended: bool = True) -> None:
        """A line that cannot be used. If no line break ended it, it was cut off."""
        if not ended:
            self.dump.damage.append(f"Line {line_number:,}, the last, is cut off and was left out.")
            return
        self._unreadable_count += 1
        self._unreadable = [*self._unreadable, line_number][:3]

    def doubt_last_line(self) -> None:
        self.dump.notes.append("The last line has no line break: is its value whole?")

    def finish(self) -> Dump:
        if self._unreadable:
            self.dump.damage.append(
                f"Lines that could not be read were left out: {self._unreadable_count:,}, "
                f"starting at line {', '.join(map(str, self._unreadable))}."
            )
        for broker, moments in self._brokers.items():
            name = f"{self._source} ({broker[:80]})" if broker else self._source
            for number, values in moments.chosen().items():
                label = (
                    name if moments.count == 1 else f"{name}, sample {number} of {moments.count}"
                )
                self.dump.snapshots.append(Snapshot(label, values))
            if moments.count > 1 and _produces_stood_still(list(moments.chosen().values())):
                note = "No produce came between these samples, so its percentiles may be old."
                self.dump.notes.append(note)
            if moments.count > _MOMENTS_SHOWN:
                note = "the one with the slowest produces, and the last, are shown"
                self.dump.notes.append(f"Of {moments.count:,} samples, {note}.")
        return self.dump


def _produces_stood_still(moments: list[dict[Key, float]]) -> bool:
    keys = (Key(name, "Produce", "count") for name in TIMINGS)
    counts = ([values.get(key) for values in moments] for key in keys)
    return any(len(seen) > 1 and seen[0] and len(set(seen)) == 1 for seen in counts)


class _Moments:
    def __init__(self) -> None:
        self.count = 1
        self._seen: set[tuple[Key, str]] = set()
        self._kept: dict[int, dict[Key, float]] = {1: {}}

    def add(self, key: Key, value: float, version: str) -> None:
        if (key, version) in self._seen:
            if len(self._kept) > _MOMENTS_SHOWN:
                self._kept = self._worst_and_last()
            self.count += 1
            self._kept[self.count], self._seen = {}, set()
        if len(self._seen) == MAX_READINGS:
            raise DumpError(f"one broker has more than the limit of {MAX_READINGS:,} readings.")
        self._seen.add((key, version))
        values = self._kept[self.count]
        # Kafka counts requests apart for each version of the protocol.
        values[key] = values.get(key, 0) + value

    def chosen(self) -> dict[int, dict[Key, float]]:
        return self._kept if self.count <= _MOMENTS_SHOWN else self._worst_and_last()

    def _worst_and_last(self) -> dict[int, dict[Key, float]]:
        """The last whole one is kept too, if the very last was cut short."""

        def slowness(number: int) -> tuple[float, int]:
            times = (self._kept[number].get(Key(name, "Produce", "p99"), 0) for name in TIMINGS)
            return max(times), number

        fullest = max(self._kept, key=lambda number: (len(self._kept[number]), number))
        return {
            n: self._kept[n] for n in sorted({max(self._kept, key=slowness), fullest, self.count})
        }
