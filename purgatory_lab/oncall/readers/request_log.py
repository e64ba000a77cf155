"""Sums up a request log as it streams past, in memory that does not grow with it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

from purgatory_lab.oncall import error_codes
from purgatory_lab.oncall.collector import MAX_BROKERS, Collector
from purgatory_lab.oncall.evidence import SHORT_FETCHES
from purgatory_lab.oncall.finding import SLOW_WAIT_MS
from purgatory_lab.oncall.readers.log_records import Record
from purgatory_lab.oncall.snapshot import DumpError, Key, Snapshot

MAX_KINDS = 200

_MOST_NAMES = 1000
_PER_MILLE = {"p50": 500, "p95": 950, "p99": 990, "p999": 999}


class Histogram:
    """Buckets 1% wide. Each remembers its largest value, so a percentile is one that occurred."""

    def __init__(self) -> None:
        self._buckets: dict[int, tuple[int, float]] = {}
        self._mean = 0.0
        self.count = 0

    def add(self, value: float) -> None:
        index = int(100 * math.log(min(max(value, 0.001), 1e9)))
        count, largest = self._buckets.get(index, (0, value))
        self._buckets[index] = count + 1, max(largest, value)
        self.count += 1
        self._mean += (value - self._mean) / self.count

    def statistics(self) -> dict[str, float]:
        figures, seen = {"count": self.count, "mean": round(self._mean, 3)}, 0
        for _, (count, largest) in sorted(self._buckets.items()):
            seen += count
            for name, per_mille in _PER_MILLE.items():
                if seen * 1000 >= self.count * per_mille:
                    figures.setdefault(name, largest)
            figures["max"] = largest
        return figures


class _Affected:
    """Who sent the slow or failed requests of one kind, and when."""

    def __init__(self) -> None:
        self.count, self._first, self._last = 0, "", ""
        self._names: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, record: Record) -> None:
        self.count += 1
        self._first, self._last = self._first or record.when, record.when or self._last
        acks = [] if record.acks is None else ["all" if record.acks == -1 else f"{record.acks:g}"]
        for label, names in ("Topics", record.topics), ("Clients", [record.client]), ("acks", acks):
            counts = self._names[label]
            counts.update(
                n[:100] for n in sorted(names) if n[:100] in counts or len(counts) < _MOST_NAMES
            )

    def worded(self, kind: str, total: int) -> str:
        lists = (
            f" {label}: {', '.join(f'{name} ({count:,})' for name, count in counts.most_common(5))}"
            f"{f', and {len(counts) - 5:,} more' * (len(counts) > 5)}."
            for label, counts in self._names.items()
            if counts
        )
        span = f" The first was at {self._first}, and the last at {self._last}." * bool(self._first)
        return f"Slow or failed: {self.count:,} of {total:,} {kind} requests.{''.join(lists)}{span}"


class _Broker:
    def __init__(self) -> None:
        self._histograms: dict[str, dict[str, Histogram]] = defaultdict(
            lambda: defaultdict(Histogram)
        )
        self._counts: Counter[tuple[str, str]] = Counter()
        self._examples: dict[str, Record] = {}
        self._affected: dict[str, _Affected] = defaultdict(_Affected)
        self._until = ""

    def add(self, record: Record) -> None:
        kind, total_ms = record.kind, record.times_ms["TotalTimeMs"]
        self._until = record.when or self._until
        for name, value in record.times_ms.items():
            self._histograms[kind][name].add(value)
        if len(self._histograms) > MAX_KINDS:
            raise DumpError(f"it holds more than the limit of {MAX_KINDS} kinds of request.")
        errors = {error_codes.name_of(code) for code in record.error_codes if -1 <= code < 1000}
        self._counts.update(("ErrorsPerSec", f"{kind}/{name}") for name in errors - {"NONE"})
        is_slow = kind in ("Produce", "OffsetCommit") and total_ms >= SLOW_WAIT_MS
        if kind == "Produce":
            slowest = self._examples.get(kind, record)
            self._examples[kind] = max(slowest, record, key=lambda r: r.times_ms["TotalTimeMs"])
        elif kind.startswith("Fetch") and record.max_wait_ms:
            expired = record.times_ms.get("RemoteTimeMs", 0) >= 0.95 * record.max_wait_ms
            self._counts["ExpiresPerSec", kind] += expired
            short = expired and (record.min_bytes or 0) > 1
            if record.has_records is not None:
                is_slow = short and record.has_records
                self._counts[SHORT_FETCHES, kind] += is_slow
            if short and record.has_records is not False:
                self._examples[kind] = record
        if is_slow or errors - error_codes.ROUTINE:
            self._affected[kind].add(record)

    def snapshot(self, source: str, broker: str) -> Snapshot:
        values = {
            Key(name, kind, stat): value
            for kind, timings in self._histograms.items()
            for name, histogram in timings.items()
            for stat, value in histogram.statistics().items()
        } | {Key(*name, "count"): count for name, count in self._counts.items()}
        remarks = [*map(_remark, self._examples.values())]
        for kind, affected in self._affected.items():
            remarks.append(affected.worded(kind, self._histograms[kind]["TotalTimeMs"].count))
        if self._affected and self._until:
            remarks.append(f"The log ends at {self._until}.")
        name = f"{source} ({broker})" if broker else source
        return Snapshot(name, values, remarks, is_log=True, broker=broker)


def read(records: Iterable[Record], collector: Collector) -> None:
    brokers: dict[str, _Broker] = defaultdict(_Broker)
    name = ""
    for record in records:
        if record.broker and "" in brokers:
            brokers[record.broker[:80]] = brokers.pop("")
        name = record.broker[:80] or name  # one that names none belongs with its neighbours
        brokers[name].add(record)
        if len(brokers) > MAX_BROKERS:
            raise DumpError(f"it holds more than the limit of {MAX_BROKERS} brokers.")
    for name, broker in sorted(brokers.items()):
        snapshot = broker.snapshot(collector.source, name * (len(brokers) > 1))
        collector.dump.snapshots.append(snapshot)


def _remark(record: Record) -> str:
    client = f'client "{record.client[:100]}"'
    if record.kind == "Produce":
        return f"The slowest produce took {record.times_ms['TotalTimeMs']:,g} ms, for {client}."
    return (
        f"A {record.kind} from {client} asked for {record.min_bytes:,.0f} bytes, "
        f"and waited out its {record.max_wait_ms:,.0f} ms."
    )
