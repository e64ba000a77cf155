"""Sorts the rows that a reader finds into brokers and samples."""

import math
from dataclasses import dataclass, field
from datetime import UTC, datetime

from purgatory_lab.oncall.history import History
from purgatory_lab.oncall.snapshot import DumpError, Key, Snapshot

MAX_BROKERS = 200
MAX_READINGS = 20_000

_MOST_IDLE = 2.01  # two pools added up. More than that is a count of nanoseconds


@dataclass
class Dump:
    """What one file held."""

    snapshots: list[Snapshot] = field(default_factory=list)
    histories: dict[str, History] = field(default_factory=dict)  # by broker
    damage: list[str] = field(default_factory=list)  # what could not be used
    notes: list[str] = field(default_factory=list)


@dataclass
class _Sample:
    round: int
    when: str
    at_s: float | None
    values: dict[Key, float] = field(default_factory=dict)
    seen: set[tuple[Key, str]] = field(default_factory=set)


class Collector:
    """A series that comes again starts that broker's next sample."""

    def __init__(self, source: str) -> None:
        self.dump, self.source = Dump(), source
        self._open: dict[str, _Sample] = {}
        self._now = _Sample(0, "", None)
        self._unreadable: list[int] = []
        self._unreadable_count = 0

    def note_time(self, time: str | float, *, starts_a_sample: bool = False) -> None:
        """The time of the rows that follow: as it was written, or a Unix time in s or ms."""
        at_s: float | None
        try:
            at_s = float(time) / (1000 if float(time) > 1e11 else 1)
            when = f"{datetime.fromtimestamp(at_s, UTC):%Y-%m-%d %H:%M:%S} UTC"
        except (ValueError, OverflowError, OSError):
            when, at_s = str(time)[:40], _seconds(str(time))
        self._now = _Sample(self._now.round + starts_a_sample, when, at_s)

    def add(self, key: Key, value: float, broker: str = "", version: str = "") -> None:
        if not math.isfinite(value):  # NaN is how an exporter says "no value"
            return
        if key.metric.endswith("IdlePercent") and value > _MOST_IDLE:
            return
        sample, now = self._open.get(broker), self._now
        if sample and ((key, version) in sample.seen or sample.round != now.round):
            self._close(broker)
        elif not sample and len(self._open) == MAX_BROKERS:
            raise DumpError(f"it holds more than the limit of {MAX_BROKERS} brokers.")
        if broker not in self._open:
            self._open[broker] = _Sample(now.round, now.when, now.at_s)
        sample = self._open[broker]
        if len(sample.seen) == MAX_READINGS:
            raise DumpError(f"one broker has more than the limit of {MAX_READINGS:,} readings.")
        sample.seen.add((key, version))
        # Kafka counts requests apart for each version of the protocol.
        sample.values[key] = sample.values.get(key, 0) + value

    def _close(self, broker: str) -> None:
        sample = self._open.pop(broker)
        name = f"{self.source} ({broker[:80]})" if broker else self.source
        snapshot = Snapshot(name, sample.values, broker=broker[:80], when=sample.when)
        if snapshot.broker not in self.dump.histories:
            self.dump.histories[snapshot.broker] = History()
        self.dump.histories[snapshot.broker].add(snapshot, sample.at_s)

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
        for broker in list(self._open):
            self._close(broker)
        for _, history in sorted(self.dump.histories.items()):
            self.dump.snapshots += history.shown()
        return self.dump


def _seconds(written: str) -> float | None:
    try:
        return datetime.fromisoformat(written).replace(tzinfo=UTC).timestamp()
    except ValueError:
        return None
