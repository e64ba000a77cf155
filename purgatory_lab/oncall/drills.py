"""Chapter 10's drills: a simulated broker with something wrong, or with nothing wrong."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from purgatory_lab.broker import Error, Parts
from purgatory_lab.broker.config import MIB
from purgatory_lab.oncall.signs import Cause
from purgatory_lab.sim import Run, simulate
from purgatory_lab.timers import HeapTimer


@dataclass(frozen=True)
class Drill:
    cause: Cause
    settings: Mapping[str, float]
    levers: Mapping[str, tuple[int, ...]]  # settings to try, each starting at its first value
    goal: str = ""  # a healthy broker has none
    is_met: Callable[[Run], bool] = field(repr=False, default=bool)
    near_misses: Mapping[Cause, str] = field(default_factory=dict)  # true, but not the whole story

    def run(self, changes: Mapping[str, object] | None = None) -> Run:
        start = {name: values[0] for name, values in self.levers.items()}
        base = {"duration.ms": 6000, "produce.rate": 20}
        return simulate(
            {**base, **self.settings, **start, **(changes or {})}, Parts(timer=HeapTimer)
        )


def _produces_within(limit_ms: int) -> Callable[[Run], bool]:
    def is_met(run: Run) -> bool:
        last_second = [
            r for r in run.trace.finished("Produce") if r.sent_ms > run.settings.duration_ms - 1000
        ]
        return bool(last_second) and all(
            request.error is Error.NONE and request.sent_ms - request.created_ms <= limit_ms
            for request in last_second
        )

    return is_met


def _delivers_within(limit_ms: int) -> Callable[[Run], bool]:
    return lambda run: (p99 := run.delivery().p99) is not None and p99 <= limit_ms


_THREADS = {"num.io.threads": (8, 16, 64)}
_WAIT = {"fetch.max.wait.ms": (500, 100, 2000)}
_PURGE = {"fetch.purgatory.purge.interval.requests": (1000, 100, 10)}
_QUICK = "at the end of the run, produces succeed within 50 ms", _produces_within(50)

DRILLS = (
    Drill(
        Cause.IDLE,
        {"produce.rate": 0},
        _THREADS | _WAIT,
    ),
    Drill(
        Cause.SLOW_FOLLOWER,
        {},
        {"min.insync.replicas": (2, 1), "follower.lag.ms": (200, 50, 5)} | _THREADS,
        *_QUICK,
    ),
    Drill(
        Cause.DEAD_ENTRIES,
        {"produce.rate": 0, "consumers": 0, "partitions": 20, "duration.ms": 60_000},
        _THREADS | _PURGE,
        near_misses={
            Cause.IDLE: "The followers' long polls are idle, but only two of them are waiting. "
            "What are the thousands?"
        },
    ),
    Drill(
        Cause.MIN_BYTES,
        {"duration.ms": 10_000},
        _THREADS | {"fetch.min.bytes": (1_000_000, 100_000, 1), "fetch.max.wait.ms": (2000, 500)},
        "records are delivered within 100 ms",
        _delivers_within(100),
    ),
    Drill(Cause.SLOW_DISK, {}, _THREADS | {"disk.stall.ms": (300, 100, 10)} | _WAIT, *_QUICK),
    Drill(
        Cause.NO_WAIT,
        {"produce.rate": 2, "duration.ms": 3000},
        {"fetch.max.wait.ms": (0, 10, 500), "fetch.min.bytes": (1, 100_000)},
        "the consumer sends under 10 fetches a second, and gets records within 100 ms",
        lambda run: run.per_second("FetchConsumer") < 10 and _delivers_within(100)(run),
    ),
    Drill(
        Cause.FOLLOWER_MIN_BYTES,
        {},
        {"fetch.min.bytes": (1, 100_000), "replica.fetch.min.bytes": (100_000, 10_000, 1)}
        | _THREADS,
        *_QUICK,
    ),
    Drill(
        Cause.STARVED,
        {"handler.ms": 20, "produce.rate": 30, "consumers": 4},
        {"queued.max.requests": (500, 5000), "num.io.threads": (2, 4, 16)},
        "at the end of the run, produces succeed within 150 ms",
        _produces_within(150),
    ),
    Drill(
        Cause.SMALL_SEGMENTS,
        {"network.delay.ms": 50, "replication.factor": 1, "produce.bytes": 1_000_000},
        {
            "max.partition.fetch.bytes": (16 * MIB, 50 * MIB),
            "log.segment.bytes": (MIB, 2 * MIB, 1024 * MIB),
        },
        "records are delivered within 300 ms",
        _delivers_within(300),
    ),
    Drill(
        Cause.UNDER_MIN_ISR,
        {"replica.lag.time.max.ms": 1000},
        {
            "request.timeout.ms": (2000, 30_000),
            "min.insync.replicas": (3, 2),
            "follower.lag.ms": (60_000, 5),
        },
        *_QUICK,
        near_misses={
            Cause.SLOW_FOLLOWER: "It did begin with a follower, which has stopped. But a slow "
            "follower only delays produces, and these are refused. What refuses them?"
        },
    ),
)
