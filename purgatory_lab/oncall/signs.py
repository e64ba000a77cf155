"""The causes in the drills, and what each one must show in a broker's metrics."""

from collections.abc import Mapping
from enum import Enum
from math import inf
from typing import NamedTuple

from purgatory_lab.oncall.evidence import STAGES, shown
from purgatory_lab.sim import Run

KINDS = ("Produce", "FetchConsumer", "FetchFollower")

Figures = Mapping[str, float]


def figures_of(run: Run) -> dict[str, float]:
    """All that a drill shows, and so all that may decide it."""
    report, seconds = run.report(), run.settings.duration_ms / 1000
    figures: dict[str, float] = {}
    for kind in KINDS:
        seen = report["requests"][kind]
        count, expired = seen["count"], seen["released"].get("deadline", 0)
        rate = count / seconds if kind == "Produce" else run.per_second(kind)
        figures[f"{kind} requests a second"] = round(rate, 1)
        figures[f"{kind} expired, in %"] = round(100 * expired / count) if count else 0
        figures |= {f"{kind} {stage} p99": run.timing(kind, stage).p99 or 0 for stage in STAGES[:3]}
    produced, consumed = (
        sum(request.size_bytes for request in run.trace.finished(kind)) / seconds / 1000
        for kind in KINDS[:2]
    )
    due = produced * run.settings.consumers  # each one reads every record
    produces, gauges = report["requests"]["Produce"], report["purgatories"]
    return figures | {
        "kB a second produced": round(produced, 1),
        "kB a second consumed": round(consumed, 1),
        "consumers keep up, in %": round(100 * consumed / due) if due else 100,
        "failed produces": produces["count"] - produces["errors"].get("NONE", 0),
        "partitions under min ISR": run.partitions_with_isr_below(run.settings.min_insync_replicas),
        "handlers idle, in %": round(100 * run.handler_idle()),
        "Produce NumDelayedOperations": gauges["Produce"]["NumDelayedOperations"]["last"],
        "Fetch PurgatorySize": gauges["Fetch"]["PurgatorySize"]["last"],
        "Fetch NumDelayedOperations": gauges["Fetch"]["NumDelayedOperations"]["last"],
    }


class Sign(NamedTuple):
    words: str
    figure: str
    least: float = 0
    most: float = inf

    def is_in(self, figures: Figures) -> bool:
        return self.least <= figures[self.figure] <= self.most

    @property
    def bound(self) -> str:
        return f"at least {self.least:,g}" if self.least else f"at most {self.most:,g}"

    def reading(self, figures: Figures) -> str:
        return f"{self.figure}: {shown(figures[self.figure])}"


_PRODUCES_WAIT = Sign("produces are parked for long", "Produce RemoteTimeMs p99", least=50)
_CONSUMERS_EXPIRE = Sign("nearly all consumer fetches expire", "FetchConsumer expired, in %", 90)
_NO_QUEUE = Sign("no fetch queues for a handler", "FetchFollower RequestQueueTimeMs p99", most=10)
_NONE_FAIL = Sign("produces succeed", "failed produces", most=0)


class Cause(Enum):
    """Its name on the form, and its signs. No drill has all the signs of two causes."""

    IDLE = (
        "Nothing: idle long polls",
        Sign("nothing is produced", "Produce requests a second", most=0),
        _CONSUMERS_EXPIRE,
        Sign("the lists are short", "Fetch PurgatorySize", most=999),
    )
    DEAD_ENTRIES = (
        "Nothing: finished requests' entries",
        Sign("the lists hold thousands of entries", "Fetch PurgatorySize", least=1000),
        Sign("few requests are waiting", "Fetch NumDelayedOperations", most=50),
    )
    MIN_BYTES = (
        "A consumer's minimum is not met",
        _CONSUMERS_EXPIRE,
        Sign("data flows out to consumers", "kB a second consumed", least=0.1),
        Sign("records are committed promptly", "Produce RemoteTimeMs p99", most=49),
    )
    NO_WAIT = (
        "A consumer does not long-poll",
        Sign("there is a flood of consumer fetches", "FetchConsumer requests a second", least=100),
        Sign("no consumer fetch is parked", "FetchConsumer RemoteTimeMs p99", most=0),
    )
    SMALL_SEGMENTS = (
        "A consumer gets one small segment a fetch",
        Sign("the consumer takes less than is produced", "consumers keep up, in %", most=80),
        Sign("its fetches do not expire", "FetchConsumer expired, in %", most=10),
        Sign("handlers have time to spare", "handlers idle, in %", least=50),
    )
    SLOW_FOLLOWER = (
        "A follower is slow",
        _PRODUCES_WAIT,
        _NO_QUEUE,
        _NONE_FAIL,
        Sign("appends wake the followers", "FetchFollower expired, in %", most=50),
        Sign("the leader's own work is quick", "Produce LocalTimeMs p99", most=10),
    )
    FOLLOWER_MIN_BYTES = (
        "The followers' minimum is not met",
        _PRODUCES_WAIT,
        Sign("nearly all followers' fetches expire", "FetchFollower expired, in %", least=90),
        _NONE_FAIL,
    )
    UNDER_MIN_ISR = (
        "The ISR is below its minimum",
        Sign("a partition is under min ISR", "partitions under min ISR", least=1),
        Sign("produces fail", "failed produces", least=1),
    )
    STARVED = (
        "Handlers are starved",
        Sign("handlers are hardly ever idle", "handlers idle, in %", most=10),
        Sign("fetches queue for a handler", "FetchFollower RequestQueueTimeMs p99", least=20),
    )
    SLOW_DISK = (
        "The leader's disk stalls",
        Sign("a handler spends long on a produce", "Produce LocalTimeMs p99", least=50),
        Sign("it spends little on a fetch", "FetchConsumer LocalTimeMs p99", most=10),
    )

    def __init__(self, words: str, *signs: Sign) -> None:
        self.words, self.signs = words, signs

    def missing_from(self, figures: Figures) -> Sign | None:
        return next((sign for sign in self.signs if not sign.is_in(figures)), None)


def causes_in(figures: Figures) -> list[Cause]:
    return [cause for cause in Cause if cause.missing_from(figures) is None]
