"""One broker's samples. Each is judged as it arrives, and only a few are kept whole."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from purgatory_lab.oncall.diagnosis import diagnose
from purgatory_lab.oncall.evidence import shown, tail
from purgatory_lab.oncall.finding import Finding, Severity
from purgatory_lab.oncall.snapshot import BROKER, Key, Snapshot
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


class _Climb(NamedTuple):
    """Where a purgatory's size last fell."""

    number: int
    at_s: float | None
    size: float


class History:
    def __init__(self) -> None:
        self.count = 0
        self.trends: dict[str, list[float | None]] = {}  # each point is the highest of `_stride`
        self.notes: dict[str, None] = {}
        self._stride = 1
        self._kept: dict[str, Snapshot] = {}  # by why it is kept
        self._troubles: dict[str, _Trouble] = {}
        self._climbs: dict[str, _Climb] = {}
        self._at_s: float | None = None

    @property
    def last(self) -> Snapshot:
        return self._kept["last"]

    def add(self, snapshot: Snapshot, at_s: float | None) -> None:
        self.count += 1
        snapshot.number, self._at_s = self.count, at_s
        before = self._kept.get("last")
        if before:
            snapshot.since_last = self._gains(before, snapshot)
        self._follow_sizes(before, snapshot)
        self._extend_trends(snapshot)
        for finding in diagnose(snapshot):
            if finding.severity is not Severity.OK:
                self._note(finding, snapshot)
        self._kept["last"] = snapshot
        if self.count <= _ALL_SHOWN:
            self._kept[f"early {self.count}"] = snapshot
        # The fullest is kept in case the very last was cut short.
        for why, measure in ("slowest", _slowness), ("fullest", lambda each: len(each.values)):
            if measure(snapshot) >= measure(self._kept.get(why, snapshot)):
                self._kept[why] = snapshot

    def shown(self) -> list[Snapshot]:
        if self.count == 1:
            return [self.last]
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
            replace(snapshot, source=f"{snapshot.source}, sample {number} of {self.count}")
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
        elif len(self.last.values) < len(trouble.worst.values):
            ending = "The last has fewer metrics, so it may not have ended."
        else:
            ending = "It has ended."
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
            hours = (self._at_s - climb.at_s) / 3600 if self._at_s and climb.at_s else None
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
        if any(value < before.values.get(key, 0) for key, value in counts.items()):
            if len(self.notes) < _MOST_SPELLS:
                self.notes[f"Its counters fell at sample {now.number:,}: it was restarted."] = None
            return counts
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
        if spells and spells[-1][1].number >= mark.number - 1:
            spells[-1] = spells[-1][0], mark
        else:
            spells[_MOST_SPELLS - 1 :] = [(mark, mark)]
            trouble.count += 1

    def _follow_sizes(self, before: Snapshot | None, now: Snapshot) -> None:
        for key, size in now.values.items():
            if key.metric == "PurgatorySize":
                has_fallen = before and size < before.values.get(key, 0)
                if has_fallen or key.of not in self._climbs:
                    self._climbs[key.of] = _Climb(now.number, self._at_s, size)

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
