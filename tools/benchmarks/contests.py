"""Who contests whom, and to what goal. A contender is named MODULE.FUNCTION, or java.CASE.HEAP."""

import statistics
from dataclasses import dataclass

from tools.benchmarks.load import Result


@dataclass(frozen=True)
class Contest:
    label: str
    ours: str
    theirs: str
    goal: float | None = None  # times as fast


CONTESTS = {
    "batch": [
        Contest("A burst, against Kafka's wheel", "batches.wheel_burst", "java.wheel.4g", 5),
        Contest("The same, on a used wheel", "batches.used_wheel_burst", "java.wheel.4g"),
        Contest("A burst, against a numba heap", "batches.wheel_burst", "batches.heap_burst"),
    ],
    "steady": [
        Contest(
            "Steady load, against a numba heap", "batches.wheel_steady", "batches.heap_steady", 2.5
        )
    ],
    "calls": [
        Contest("A call each, against asyncio", "calls.wheel", "calls.asyncio_loop", 4),
        Contest("A call each, against uvloop", "calls.wheel", "calls.uvloop_loop", 4),
        Contest("A call each, against heapq", "calls.wheel", "calls.compacting_heapq", 1.5),
    ],
    "trickle": [
        Contest("A trickle, against HeapTimer", "calls.wheel_trickle", "calls.heap_trickle")
    ],
    "purgatory": [
        Contest("Purgatory, against a task each", "purgatories.purgatory", "purgatories.tasks", 5),
        Contest(
            "The same, sharing a lock", "purgatories.purgatory_shared_lock", "purgatories.tasks", 6
        ),
        Contest(
            "Own locks, garbage collector on",
            "purgatories.purgatory_collected",
            "purgatories.tasks_collected",
        ),
        Contest(
            "A million, against ours at 10,000",
            "purgatories.purgatory",
            "purgatories.hundred_small_runs",
            1 / 2.5,
        ),
    ],
    "2015": [
        Contest(
            f"2015, {case} timeouts, Kafka in {size}",
            f"saturation.{case}",
            f"java.{case}.{heap}",
            0.5,
        )
        for case in ("few", "many")
        for size, heap in (("200 MB", "200m"), ("4 GB", "4g"))
    ],
}
ALONE = {
    "scale": ["batches.ten_million"],
    "floor": ["saturation.few_with_no_purgatory"],
    "purge": ["purgatories.purge_kafka", "purgatories.purge_ratio"],
    "reaper": ["purgatories.reaper"],
    "lessons": ["browser.slider", "browser.run_all"],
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
        if goal := self.contest.goal:
            text += f", which {'meets' if self.ratio >= goal else 'misses'} the goal of {goal:g}"
        return f"{text}. Ours {middle(self.ours)}; theirs {middle(self.theirs)}."


def middle(results: list[Result]) -> str:
    """The round of median speed, in words."""
    result = sorted(results, key=lambda result: result.ns_each)[len(results) // 2]
    extras = {"bytes each": result.bytes_each, "ms longest pause": result.pause_ms}
    words = (f"{value:,.0f} {unit}" for unit, value in extras.items() if value)
    return ", ".join([f"{result.ns_each:,.0f} ns", *words])
