"""Sums up a request log as it streams past, in memory that does not grow with it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

from purgatory_lab.broker import Error
from purgatory_lab.oncall.readers.log_records import Record, records
from purgatory_lab.oncall.readers.text import Line
from purgatory_lab.oncall.snapshot import Collector, DumpError, Key, Snapshot

MAX_KINDS = 200
SHORT_FETCHES = "FetchesExpiredBelowMinBytes"  # ours: only a log can count these

_ERRORS = {error.value: error.name for error in Error if error is not Error.NONE}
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


def read(lines: Iterable[Line], collector: Collector, source: str) -> None:
    histograms: dict[str, dict[str, Histogram]] = defaultdict(lambda: defaultdict(Histogram))
    counts: Counter[tuple[str, str]] = Counter()
    examples: dict[str, Record] = {}
    for record in records(lines, collector):
        for name, value in record.times_ms.items():
            histograms[record.kind][name].add(value)
        if len(histograms) > MAX_KINDS:
            raise DumpError(f"it holds more than the limit of {MAX_KINDS} kinds of request.")
        for code in record.error_codes & _ERRORS.keys():
            counts["ErrorsPerSec", f"{record.kind}/{_ERRORS[code]}"] += 1
        if record.kind == "Produce":
            slowest = examples.get("Produce", record)
            examples["Produce"] = max(slowest, record, key=lambda r: r.times_ms["TotalTimeMs"])
        elif record.kind.startswith("Fetch") and record.max_wait_ms:
            expired = record.times_ms.get("RemoteTimeMs", 0) >= 0.95 * record.max_wait_ms
            counts["ExpiresPerSec", record.kind] += expired
            short = expired and (record.min_bytes or 0) > 1
            if record.has_records is not None:
                counts[SHORT_FETCHES, record.kind] += short and record.has_records
            if short and record.has_records is not False:
                examples[record.kind] = record
    values = {
        Key(name, kind, stat): value
        for kind, timings in histograms.items()
        for name, histogram in timings.items()
        for stat, value in histogram.statistics().items()
    } | {Key(*name, "count"): count for name, count in counts.items()}
    if values:
        remarks = [_remark(record) for record in examples.values()]
        collector.dump.snapshots.append(Snapshot(source, values, remarks, is_log=True))


def _remark(record: Record) -> str:
    client = f'client "{record.client[:100]}"'
    if record.kind == "Produce":
        return f"The slowest produce took {record.times_ms['TotalTimeMs']:,g} ms, for {client}."
    return (
        f"A {record.kind} from {client} asked for {record.min_bytes:,.0f} bytes, "
        f"and waited out its {record.max_wait_ms:,.0f} ms."
    )
