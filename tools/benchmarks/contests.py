"""Who contests whom. A contender is named MODULE.FUNCTION, or java.CASE."""

import statistics
from dataclasses import dataclass

from tools.benchmarks.load import Result


@dataclass(frozen=True)
class Contest:
    label: str
    ours: str
    theirs: str


CONTESTS = {
    "offsets": [
        Contest("Offsets, one waiting, against Kafka", "offsets.one", "java.one"),
        Contest("Offsets, ten waiting, against Kafka", "offsets.ten", "java.ten"),
        Contest("Offsets, mixed load, against Kafka", "offsets.mixed", "java.mixed"),
        Contest("Offsets, a call each, against Kafka", "offsets.one_at_a_time", "java.one"),
        Contest(
            "Offsets, a call each, against objects", "offsets.one_at_a_time", "offsets.objects"
        ),
        Contest("Python objects, against Kafka", "offsets.objects", "java.one"),
    ],
    "purgatory": [
        Contest("Python objects, against a task each", "purgatories.purgatory", "purgatories.tasks")
    ],
    "batch": [
        Contest("A burst, against Kafka's wheel", "batches.wheel_burst", "java.wheel"),
        Contest("A burst, against a numba heap", "batches.wheel_burst", "batches.heap_burst"),
        Contest("Steady load, against a numba heap", "batches.wheel_steady", "batches.heap_steady"),
    ],
    "calls": [
        Contest("A call each, against asyncio", "calls.wheel", "calls.asyncio_loop"),
        Contest("A call each, against uvloop", "calls.wheel", "calls.uvloop_loop"),
        Contest("A call each, against heapq", "calls.wheel", "calls.compacting_heapq"),
        Contest("A trickle, against HeapTimer", "calls.wheel_trickle", "calls.heap_trickle"),
    ],
}
ALONE = {
    "offsets": ["offsets.thousand", "offsets.ten_million"],
    "batch": ["batches.ten_million"],
    "commands": ["commands.parked_fetches", "commands.explain", "commands.simulate"],
    "purge": ["purgatories.purge_kafka", "purgatories.purge_ratio"],
    "reaper": ["purgatories.reaper"],
    "lessons": ["browser.slider", "browser.run_all", "browser.first_verdict"],
}


@dataclass(frozen=True)
class Outcome:
    """Both sides' results, round by round."""

    contest: Contest
    ours: list[Result]
    theirs: list[Result]

    def __post_init__(self) -> None:
        if len({result.fired for result in self.ours + self.theirs}) > 1:
            raise ValueError(f"they did not all fire the same timers: {self}")

    @property
    def ratios(self) -> list[float]:
        return sorted(b.ns_each / a.ns_each for a, b in zip(self.ours, self.theirs, strict=True))

    @property
    def ratio(self) -> float:
        return statistics.median(self.ratios)

    def describe(self) -> str:
        text = f"{self.contest.label}: {self.ratio:.2f} times as fast"
        text += f" ({self.ratios[0]:.2f} to {self.ratios[-1]:.2f})"
        return f"{text}. Ours {middle(self.ours)}; theirs {middle(self.theirs)}."


def middle(results: list[Result]) -> str:
    """The round of median speed, in words."""
    result = sorted(results, key=lambda result: result.ns_each)[len(results) // 2]
    extras = {"bytes each": result.bytes_each, "ms longest pause": result.pause_ms}
    words = (f"{value:,.0f} {unit}" for unit, value in extras.items() if value)
    return ", ".join([f"{result.ns_each:,.0f} ns", *words])
