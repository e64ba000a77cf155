"""One broker's samples. Each is judged as it arrives, and only a few are kept whole."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from purgatory_lab.oncall.diagnosis import diagnose
from purgatory_lab.oncall.evidence import produces_have_stopped, shown, tail
from purgatory_lab.oncall.finding import Finding, Severity
from purgatory_lab.oncall.snapshot import BROKER, Key, Snapshot
from purgatory_lab.oncall.timeline import Moment, Timeline, seconds_between
from purgatory_lab.runs.metrics import TIMINGS

_ALL_SHOWN = 3
_MOST_SPELLS = 3
_MOST_POINTS = 60
_TRENDS = {
    "Produce RemoteTimeMs p99": Key("RemoteTimeMs", "Produce", "p99"),
    "Produce LocalTimeMs p99": Key("LocalTimeMs", "Produce", "p99"),
    "Produce TotalTimeMs p99": Key("TotalTimeMs", "Produce", "p99"),
    "UnderMinIsrPartitionCount": Key("UnderMinIsrPartitionCount", BROKER, "value"),
    "UnderReplicatedPartitions": Key("UnderReplicatedPartitions", BROKER, "value"),
    "Fetch PurgatorySize": Key("PurgatorySize", "Fetch", "value"),
}
_OF_GAUGES = ("under_min_isr", "under_replicated", "offline_partitions", "crowded_purgatory")
_FAILED = "Failed produces since the sample before"


class _Mark(NamedTuple):
    number: int
    when: str


@dataclass
class _Trouble:
    """The runs of samples in which one kind of finding was made: the first few, and the latest."""

    worst: Snapshot
    severity: Severity
    spells: list[tuple[_Mark, _Mark]] = field(default_factory=list)
    count: int = 0
    is_over: bool = True

    def would_show_in(self, snapshot: Snapshot, code: str) -> bool:
        """Not in one that lacks its metrics, or that has no produce to be slow or to fail."""
        has_stopped = produces_have_stopped(snapshot) and not produces_have_stopped(self.worst)
        return not _lost(self.worst, snapshot) and (code in _OF_GAUGES or not has_stopped)


class _Climb(NamedTuple):
    """Where a purgatory's size last fell."""

    number: int
    moment: Moment
    size: float


class History:
    def __init__(self) -> None:
        self.timeline = Timeline()
        self.doubts: dict[str, str] = {}  # one of each kind
        self.trends: dict[str, list[float | None]] = {}  # each point is the highest of `_stride`
        self.notes: dict[str, None] = {}
        self._stride = 1
        self._kept: dict[str, Snapshot] = {}  # by why it is kept
        self._troubles: dict[str, _Trouble] = {}
        self._climbs: dict[str, _Climb] = {}

    @property
    def count(self) -> int:
        return self.timeline.count

    @property
    def last(self) -> Snapshot:
        return self._kept["last"]

    def add(self, snapshot: Snapshot, moment: Moment) -> None:
        snapshot.number, before = self.count + 1, self._kept.get("last")
        is_repeat = False
        if before and seconds_between(self.timeline.last, moment) < 0:
            self.doubts["order"] = "Its samples are not in order of time. Put the oldest first."
        elif before and before.values == snapshot.values:
            # Prometheus answers each step with the latest scrape, so this may be the same one.
            snapshot.since_last = before.since_last
            is_repeat = any(value for key, value in before.values.items() if key.stat == "count")
        elif before:
            snapshot.since_last = self._gains(before, snapshot)
        if before and (lost := _lost(before, snapshot)):
            self.doubts["lost"] = (
                f"Sample {snapshot.number:,} is partial. It lacks {len(lost):,} of the figures "
                f"in the one before, such as {' '.join(min(lost))}."
            )
        self.timeline.add(moment, is_repeat)
        self._follow_sizes(before, snapshot)
        self._extend_trends(snapshot)
        faults = [each for each in diagnose(snapshot) if each.severity is not Severity.OK]
        for finding in faults:
            self._note(finding, snapshot)
        # Slowness with no known cause has not ended just because a cause is known now.
        ongoing = {code for finding in faults for code in (finding.code, "undecided")}
        for code, trouble in self._troubles.items():
            if code not in ongoing and not trouble.is_over:
                trouble.is_over = trouble.would_show_in(snapshot, code)
        self._kept["last"] = snapshot
        if self.count <= _ALL_SHOWN:
            self._kept[f"early {self.count}"] = snapshot
        # The fullest is kept in case the very last was cut short.
        for why, measure in ("slowest", _slowness), ("fullest", lambda each: len(each.values)):
            if measure(snapshot) >= measure(self._kept.get(why, snapshot)):
                self._kept[why] = snapshot

    def shown(self, source: str, broker: str) -> list[Snapshot]:
        if self.count == 1:
            return [replace(self.last, source=source, broker=broker)]
        kept = [
            s for why, s in self._kept.items() if self.count <= _ALL_SHOWN or "early" not in why
        ]
        by_number = {s.number: s for s in (*kept, *(t.worst for t in self._troubles.values()))}
        if len(by_number) < self.count:
            self.notes[
                f"All {self.count:,} samples were judged. Shown are the first with each kind of "
                "trouble, the one with the slowest produces, and the last."
            ] = None
        return [
            replace(snapshot, source=f"{source}, sample {number} of {self.count}", broker=broker)
            for number, snapshot in sorted(by_number.items())
        ]

    def course_of(self, code: str) -> str:
        """When that kind of trouble began, and whether it has ended."""
        if self.count == 1 or not (trouble := self._troubles.get(code)):
            return ""
        spells = " and ".join(_worded(*spell) for spell in trouble.spells)
        more = f", {trouble.count:,} spells in all" * (trouble.count > len(trouble.spells))
        if trouble.spells[-1][1].number == self.count:
            ending = "It had not ended by the last."
        elif trouble.is_over:
            ending = "It has ended."
        else:
            ending = "Later samples cannot show whether it goes on."
        return f" Of {self.count:,} samples, this was so in {spells}{more}. {ending}"

    def ended(self) -> list[str]:
        troubles = self._troubles.items()
        return [code for code, each in troubles if each.spells[-1][1].number < self.count]

    def leaks(self) -> dict[str, Finding]:
        """For each purgatory that has grown for longer than a purge should take."""
        found = {}
        for name, climb in self._climbs.items():
            size = self.last.get("PurgatorySize", name) or 0
            waiting = self.last.get("NumDelayedOperations", name)
            samples = self.count - climb.number + 1
            hours = seconds_between(climb.moment, self.timeline.last) / 3600 or None
            is_long = samples >= 6 if hours is None else samples >= 3 and hours >= 1
            if is_long and size >= max(10_000, 1.5 * climb.size, 10 * (waiting or 0)):
                span = f"{samples:,} samples" if hours is None else f"{shown(hours)} hours"
                beside = "" if waiting is None else f", with {shown(waiting)} requests waiting"
                found[name] = Finding(
                    Severity.WARNING,
                    "purgatory_never_falls",
                    f"{name} PurgatorySize went from {shown(climb.size)} to {shown(size)} in "
                    f"{span}, and never fell{beside}. Purges should make it a sawtooth. Next, "
                    "look at the purge interval, at the ExpirationReaper threads, and at the heap.",
                )
        return found

    def _gains(self, before: Snapshot, now: Snapshot) -> dict[Key, float] | None:
        counts = {key: value for key, value in now.values.items() if key.stat == "count"}
        fell = {key for key, value in counts.items() if value < before.values.get(key, 0)}
        if 2 * len(fell) > sum(1 for key, value in counts.items() if value or key in fell):
            if len(self.notes) < _MOST_SPELLS:
                self.notes[f"Its counters fell at sample {now.number:,}: it was restarted."] = None
            return counts
        if odd := fell | {key for key in before.values.keys() - counts if key.stat == "count"}:
            self.doubts["fell"] = (
                f"At sample {now.number:,}, {' '.join(min(odd))} fell or went missing, with no "
                "sign of a restart. The samples may be partial, or of different brokers."
            )
        if fell:
            return None
        # A kind of error has no series until it first happens. Any other gap is in the file.
        had_counts = any(key.stat == "count" for key in before.values)
        gains = {
            key: value - before.values.get(key, 0)
            for key, value in counts.items()
            if key in before.values or (key.metric == "ErrorsPerSec" and had_counts)
        }
        if any(gains.get(key := Key(t, "Produce", "count")) == 0 < counts[key] for t in TIMINGS):
            self.notes["No produce came between some samples, so their percentiles are old."] = None
        return gains

    def _note(self, finding: Finding, snapshot: Snapshot) -> None:
        trouble = self._troubles.setdefault(finding.code, _Trouble(snapshot, finding.severity))
        if finding.severity is Severity.PROBLEM and trouble.severity is not Severity.PROBLEM:
            trouble.worst, trouble.severity = snapshot, finding.severity
        mark, spells = _Mark(snapshot.number, snapshot.when), trouble.spells
        if not trouble.is_over:
            spells[-1] = spells[-1][0], mark
        else:
            spells[_MOST_SPELLS - 1 :] = [(mark, mark)]
            trouble.count, trouble.is_over = trouble.count + 1, False

    def _follow_sizes(self, before: Snapshot | None, now: Snapshot) -> None:
        for key, size in now.values.items():
            if key.metric == "PurgatorySize":
                has_fallen = before and size < before.values.get(key, 0)
                if has_fallen or key.of not in self._climbs:
                    self._climbs[key.of] = _Climb(now.number, self.timeline.last, size)

    def _extend_trends(self, snapshot: Snapshot) -> None:
        figures = {name: snapshot.values.get(key) for name, key in _TRENDS.items()}
        errors = [
            gain * (key.of != "Produce/NONE")
            for key, gain in (snapshot.since_last or {}).items()
            if key.of.startswith("Produce/")
        ]
        figures[_FAILED] = sum(errors) if errors else None
        is_full = self.count > self._stride * _MOST_POINTS
        self._stride *= 1 + is_full
        for name, value in figures.items():
            points = self.trends.setdefault(name, [])
            if is_full:
                points[:] = map(_higher, points[::2], points[1::2])
            points.append(
                _higher(points.pop(), value) if (self.count - 1) % self._stride else value
            )


def _lost(before: Snapshot, now: Snapshot) -> set[Key]:
    """Kafka makes a meter when it first counts something, so one can go with a restart."""
    return {key for key in before.values.keys() - now.values.keys() if "PerSec" not in key.metric}


def _higher(a: float | None, b: float | None) -> float | None:
    return b if a is None else a if b is None else max(a, b)


def _slowness(snapshot: Snapshot) -> float:
    figures = filter(None, (tail(snapshot, timing, "Produce") for timing in TIMINGS))
    return max((figure.value for figure in figures), default=0)


def _worded(first: _Mark, last: _Mark) -> str:
    if first == last:
        return f"sample {first.number:,}{f' ({first.when})' * bool(first.when)}"
    times = f" (from {first.when} to {last.when})" * bool(first.when)
    return f"samples {first.number:,} to {last.number:,}{times}"
