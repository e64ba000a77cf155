"""When a broker reported, and when it did not."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from purgatory_lab.oncall.finding import Finding, Severity, doubt

_LOOKBACK_S = 300  # Prometheus repeats a series' last point for this long


class Moment(NamedTuple):
    when: str = ""
    at_s: float | None = None


def moment_of(time: str | float) -> Moment:
    """From a Unix time in s or ms, or from a date as it was written."""
    try:
        at_s = float(time) / (1000 if float(time) > 1e11 else 1)
        return Moment(f"{datetime.fromtimestamp(at_s, UTC):%Y-%m-%d %H:%M:%S} UTC", at_s)
    except (ValueError, OverflowError, OSError):
        when = str(time)[:40]
    try:
        return Moment(when, datetime.fromisoformat(when).replace(tzinfo=UTC).timestamp())
    except ValueError:
        return Moment(when)


def seconds_between(start: Moment, end: Moment) -> float:
    """0 if either is not known."""
    return 0 if start.at_s is None or end.at_s is None else end.at_s - start.at_s


def stopped_reporting(text: str) -> Finding:
    advice = "Next, see whether it is running, and whether it can be scraped."
    return Finding(Severity.WARNING, "stopped_reporting", f"{text} {advice}")


class Timeline:
    def __init__(self) -> None:
        self.count = 0
        self.last = Moment()
        self.heard = Moment()  # later than `last` if a sample's rows were read one by one
        self.steps_s: Counter[int] = Counter()
        self._widest = Moment(), Moment()
        self._changed = Moment()
        self._changes = 0
        self._slowest_change_s = 0.0

    def add(self, moment: Moment, is_repeat: bool) -> None:
        if (step_s := round(seconds_between(self.last, moment))) > 0:
            self.steps_s[step_s] += 1
            if step_s > seconds_between(*self._widest):
                self._widest = self.last, moment
        if not is_repeat:
            if self._changes > 1:  # the first sample may be part of the way to the next scrape
                took_s = seconds_between(self._changed, moment)
                self._slowest_change_s = max(self._slowest_change_s, took_s)
            self._changed, self._changes = moment, self._changes + 1
        self.count, self.last = self.count + 1, moment

    def silences(self, end: Moment, most: int, all_steps_s: Counter[int]) -> Iterator[Finding]:
        """Takes the whole file's last moment, its greatest number of samples, and its steps."""
        steps_s = self.steps_s if max(self.steps_s.values(), default=0) > 1 else all_steps_s
        step_s = max(sorted(steps_s), key=steps_s.__getitem__, default=_LOOKBACK_S)
        if missed := int(seconds_between(self.heard, end) // step_s):
            yield stopped_reporting(
                f"It stopped reporting after {self.count:,} of {self.count + missed:,} samples: "
                f"there is nothing from {self.last.when} to {end.when}."
            )
        elif self.last.at_s is None and self.count < most:
            yield doubt(f"It is in only {self.count:,} of {most:,} samples, so it may be down.")
        gap_s = round(seconds_between(*self._widest))
        if gap_s >= 1.9 * step_s and (steps_s[step_s] > 1 or gap_s % step_s == 0):
            before, after = self._widest
            yield doubt(f"It did not report between {before.when} and {after.when}.")
        still_s = seconds_between(self._changed, self.last)
        if still_s > min(_LOOKBACK_S, 2 * self._slowest_change_s or _LOOKBACK_S):
            yield doubt(
                f"None of its figures has changed since {self._changed.when}. It may have "
                "stopped reporting then, and its last points are being repeated."
            )
