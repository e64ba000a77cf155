"""Sorts the rows that a reader finds into brokers and samples."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from purgatory_lab.oncall.finding import Finding, doubt
from purgatory_lab.oncall.history import History
from purgatory_lab.oncall.series import Origin, Series, by_origin, names_of, readings, written
from purgatory_lab.oncall.snapshot import FAILED_SCRAPE, DumpError, Snapshot
from purgatory_lab.oncall.timeline import Moment, seconds_between, stopped_reporting

MAX_BROKERS = 200
MAX_READINGS = 20_000

_MOST_IDLE = 2.01  # two pools added up. More than that is a count of nanoseconds


@dataclass
class Dump:
    """What one file held."""

    snapshots: list[Snapshot] = field(default_factory=list)
    histories: dict[str, History] = field(default_factory=dict)  # by broker
    gaps: dict[str, list[Finding]] = field(default_factory=dict)  # what each one's data lacks
    damage: list[str] = field(default_factory=list)  # what could not be used
    partial: str = ""  # how its source said that it had left something out
    notes: list[str] = field(default_factory=list)


@dataclass
class _Sample:
    round: int
    moment: Moment
    heard: Moment
    rows: dict[Series, float] = field(default_factory=dict)
    twin: str = ""  # the name of a series that it holds twice


class Collector:
    """A series that comes again starts that broker's next sample."""

    def __init__(self, source: str) -> None:
        self.dump, self.source = Dump(), source
        self._open: dict[str, _Sample] = {}
        self._histories: dict[Origin, History] = defaultdict(History)
        self._failed: dict[str, tuple[str, Moment]] = {}  # each broker's last scrape that did
        self._round, self._now, self._end = 0, Moment(), Moment()
        self._unreadable: list[int] = []
        self._unreadable_count = 0

    def note_time(self, moment: Moment, *, starts_a_sample: bool = False) -> None:
        """The time of the rows that follow, if any do."""
        self._round, self._now = self._round + starts_a_sample, moment
        if moment.at_s is not None and seconds_between(self._end, moment) >= 0:
            self._end = moment

    def add(self, series: Series, value: float) -> None:
        metric, broker = series.key.metric, series.broker
        if metric in FAILED_SCRAPE:
            if value == FAILED_SCRAPE[metric]:
                self._failed[broker] = metric, self._now
                _refuse_too_many(len(self._failed))
            return
        if not math.isfinite(value):  # NaN is how an exporter says "no value"
            return
        if metric.endswith("IdlePercent") and value > _MOST_IDLE:
            return
        if (sample := self._open.get(broker)) and sample.round != self._round:
            self._close(broker)
        elif sample and series in sample.rows:
            # A scrape lists a family's series together, so the next does not begin inside one.
            first, latest = next(iter(sample.rows)), next(reversed(sample.rows))
            if first.name != series.name == latest.name and sample.moment == self._now:
                sample.twin, series = series.name, series._replace(version=f"#{len(sample.rows)}")
            else:
                self._close(broker)
        if broker not in self._open:
            self._open[broker] = _Sample(self._round, self._now, self._now)
            _refuse_too_many(len(self._open))
        sample = self._open[broker]
        if len(sample.rows) == MAX_READINGS:
            raise DumpError(f"one broker has more than the limit of {MAX_READINGS:,} readings.")
        sample.rows[series], sample.heard = value, self._now

    def _close(self, broker: str) -> None:
        sample = self._open.pop(broker)
        for origin, rows in by_origin(sample.rows).items():
            history = self._histories[origin]
            _refuse_too_many(len(self._histories))
            history.add(Snapshot("", readings(rows), when=sample.moment.when), sample.moment)
            history.timeline.heard = sample.heard
            if odd := next((series for series in rows if series.labels), None):
                history.doubts["label"] = (
                    f"A label was not understood, so its figures may mean something else: "
                    f"{written(odd.labels[:3])}, on {odd.name[:200]}. Next, see which of the "
                    "exporter's rules adds it."
                )
            if sample.twin:
                history.doubts["twin"] = (
                    f"One scrape has {sample.twin[:200]} twice, with the same labels. The "
                    "exporter's rules have dropped what tells the two apart."
                )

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
        timelines = [history.timeline for history in self._histories.values()]
        most = max([self._round, *(timeline.count for timeline in timelines)])
        steps_s = sum((timeline.steps_s for timeline in timelines), Counter[int]())
        for origin, name in names_of(sorted(self._histories)).items():
            history = self.dump.histories[name] = self._histories[origin]
            self.dump.snapshots += history.shown(self._named(name), name)
            self.dump.gaps[name] = [
                *history.timeline.silences(self._end, most, steps_s),
                *map(doubt, history.doubts.values()),
            ]
            if origin.broker in self._failed:
                self.dump.gaps[name].append(doubt(_failure(*self._failed[origin.broker])))
        heard = {origin.broker for origin in self._histories}
        for broker, (metric, moment) in self._failed.items():
            if heard and broker not in heard and metric == "up":
                self.dump.snapshots.append(Snapshot(self._named(broker[:200]), broker=broker))
                self.dump.gaps[broker] = [stopped_reporting(_failure(metric, moment))]
        return self.dump

    def _named(self, broker: str) -> str:
        return f"{self.source} ({broker})" if broker else self.source


def _failure(metric: str, moment: Moment) -> str:
    when = f" at {moment.when}" * bool(moment.when)
    return f"Its scrape failed{when}: {metric} is {FAILED_SCRAPE[metric]}."


def _refuse_too_many(brokers: int) -> None:
    if brokers > MAX_BROKERS:
        raise DumpError(f"it holds more than the limit of {MAX_BROKERS} brokers.")
