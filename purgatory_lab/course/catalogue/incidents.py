"""Chapter 13's incidents, replayed. Each gives the figures that an operator would have seen.
The notebook shows them, and the checks start from the same replays."""

import math
import threading
from collections.abc import Callable, Sequence
from typing import Any

from purgatory_lab.broker import Parts
from purgatory_lab.course.catalogue.real_time import ReaperAndHandler
from purgatory_lab.course.checker.judge import run_with_no_lock
from purgatory_lab.course.checker.story import P0, Reply, Story
from purgatory_lab.purgatory import DelayedOperation, DelayedOperationPurgatory
from purgatory_lab.races import Race, replay
from purgatory_lab.races.scenarios import Probe, thread, two_events
from purgatory_lab.races.schedule import Scenario
from purgatory_lab.timers import HeapTimer, ManualClock

Figures = dict[str, Any]


def growing_heap(parts: Parts) -> Figures:
    """5,000 fetches each watch a busy partition and a quiet one, and the busy one answers all."""
    purgatory = parts.new_purgatory("Fetch", ManualClock())
    peak = 0
    for _ in range(5000):
        fetch = Probe()
        purgatory.try_complete_else_watch(fetch, ["busy", "quiet"])
        fetch.ready = True
        purgatory.check_and_complete("busy")
        purgatory.advance_clock()
        peak = max(peak, purgatory.watched)
    return {"PurgatorySize, at its highest": peak, "NumDelayedOperations": purgatory.num_delayed}


def idle_cpu(parts: Parts) -> Figures:
    """One fetch waits out its 500 ms on an idle broker."""
    shifts: list[ReaperAndHandler] = []

    def scenario() -> Race:
        shifts.append(ReaperAndHandler(parts, Probe(500), stops_at_ms=500, give_up_after=1000))
        return Race(shifts[0].threads, lambda: None)

    replay(scenario, [idle_cpu])
    looks_ms = shifts[0].looks_ms
    return {"reaper wake-ups in the first 100 ms": sum(at_ms < 100 for at_ms in looks_ms)}


def wide_fetch(parts: Parts) -> Figures:
    """One fetch is parked. Each try looks at all of its partitions."""
    figures = {}
    for partitions in (10, 100, 1000):
        fetch = Probe()
        purgatory = parts.new_purgatory("Fetch", ManualClock())
        purgatory.try_complete_else_watch(fetch, range(partitions))
        figures[f"look-ups, for {partitions:,} partitions"] = fetch.tries * partitions
    return figures


def spinning_consumer(parts: Parts) -> Figures:
    """The log has rolled, and nothing is new. A consumer polls for 10 s (1 ms round trip)."""
    story = Story(parts, log_segment_bytes=100)
    story.commit(P0)
    story.append(P0)
    waits_ms = []
    while (sent_ms := story.clock.now_ms) < 10_000:
        reply = story.fetch(P0, offset=1)
        if not reply.answers:
            story.at(sent_ms + 500)
        waits_ms.append(story.clock.now_ms - sent_ms)
        story.at(story.clock.now_ms + 1)
    return {"fetches": len(waits_ms), "RemoteTimeMs, at its highest": max(waits_ms)}


class MachineClocks:
    def __init__(self) -> None:
        self.elapsed_ms = 0
        self.step_ms = 0

    def wall_ms(self) -> int:
        return 1_700_000_000_000 + self.elapsed_ms + self.step_ms

    def monotonic_ms(self) -> int:
        return 12_345 + self.elapsed_ms


def clock_step(timeouts_class: Any, step_ms: int = -60_000) -> Figures:
    """Fetch A parks for 500 ms. At 100 ms the date is set back a minute, and B parks for 500 ms."""
    clocks = MachineClocks()
    timeouts = timeouts_class(clocks)
    timeouts.add("A", 500)
    expired_ms = {"A": math.inf, "B": math.inf}
    for clocks.elapsed_ms in (*range(700), *range(700, 61_000, 100)):
        if clocks.elapsed_ms == 100:
            clocks.step_ms = step_ms
            timeouts.add("B", 500)
        expired_ms.update(dict.fromkeys(timeouts.take_due(), clocks.elapsed_ms))
    return {f"{name} expires at (ms)": at_ms for name, at_ms in expired_ms.items()}


def move_partition(parts: Parts) -> tuple[Story, Reply, Reply]:
    story = Story(parts)
    produce, fetch = story.produce(P0), story.fetch(P0)
    story.at(100)
    story.event(f"{P0!r} is moved to other brokers", "by the move")
    story.broker.stop_replica(P0)
    return story, produce, fetch


def moved_partition(parts: Parts) -> Figures:
    """A produce and a fetch are parked. At 100 ms their partition is moved to other brokers."""
    story, produce, fetch = move_partition(parts)
    story.at(30_000)
    return {
        "Produce RemoteTimeMs": produce.answers[0][0],
        "Produce error": produce.errors[P0],
        "Fetch RemoteTimeMs": fetch.answers[0][0],
    }


def lost_watcher(parts: Parts) -> Scenario:
    """A fetch is parked while another handler checks the same key. Its data comes afterwards."""

    def scenario() -> Race:
        purgatory, fetch = parts.new_purgatory("Fetch", ManualClock()), Probe()

        def verdict() -> str | None:
            fetch.ready = True
            if purgatory.check_and_complete("orders-0"):
                return None
            return "Later its data comes, and that event's check finds no fetch on the key."

        park = thread(("parks", lambda: purgatory.try_complete_else_watch(fetch, ["orders-0"])))
        check = thread(("checks the key", lambda: purgatory.check_and_complete("orders-0")))
        return Race({"fetch handler": park, "produce handler": check}, verdict)

    return scenario


def stuck_produce(parts: Parts) -> Scenario:
    """A produce waits for two followers. Each one's fetch checks it, on a different handler."""
    return two_events(parts.purgatory)


def frozen_handlers(appender_class: Any, keys: tuple[str, str] = ("p0", "p1")) -> Scenario:
    """A fetch waits for 200 bytes from two partitions. Two handlers append 100 each."""

    def scenario() -> Race:
        appender = appender_class()
        locks: dict[str, Any] = {"p0": threading.RLock(), "p1": threading.RLock()}
        unguarded: list[str] = []

        class Sizes(dict[str, int]):
            def __getitem__(self, key: str) -> int:
                unguarded.extend([] if locks[key].locked() else [key])
                return super().__getitem__(key)

        appender.sizes, appender.locks = Sizes(p0=0, p1=0), locks
        purgatory = DelayedOperationPurgatory("Fetch", clock=ManualClock(), timer=HeapTimer)
        purgatory.raise_errors = True
        appender.fetch_purgatory = purgatory

        class Fetch(Probe):
            def try_complete(self) -> bool:
                total = sum(map(appender.size_of, appender.sizes))
                return total >= 200 and self.force_complete()

        fetch: Any = Fetch()
        fetch.lock.name = "the fetch's lock"
        for key, lock in locks.items():
            lock.name = f"locks[{key!r}]"
        purgatory.try_complete_else_watch(fetch, list(appender.sizes))

        def verdict() -> str | None:
            if unguarded:
                return (
                    f"The size of {unguarded[0]} was read without its lock, which it still needs."
                )
            if (total := sum(appender.sizes.values())) != 200:
                return f"200 bytes were appended, but the logs hold {total}."
            return None if fetch.answers else "The bytes are there, but the fetch was not woken."

        def append(key: str) -> Callable[[], None]:
            return thread((f"appends to {key}", lambda: appender.append(key, 100)))

        return Race({"first handler": append(keys[0]), "second handler": append(keys[1])}, verdict)

    return scenario


class SharedPartition:
    def __init__(self) -> None:
        self.records: list[str] = []
        self.claims = 0
        self.misuse = ""

    def claim(self) -> bool:
        was_free, self.claims = not self.claims, 1
        return was_free

    def release(self) -> None:
        self._require_claim("released")
        self.claims = 0

    def read(self) -> list[str]:
        self._require_claim("read")
        return self.records.copy()

    def _require_claim(self, verb: str) -> None:
        if not self.claims:
            self.misuse = f"The partition was {verb} by a fetch that had no claim on it."


def as_in_kafka_4_0(fetch_class: Any) -> Any:
    """The class, on a base whose timeout path does not take the operation's lock."""
    older = type("Older", (DelayedOperation,), {"run": run_with_no_lock})
    return type(fetch_class.__name__, (fetch_class, older), {})


def stranded_claim(fetch_class: Any, records: Sequence[str] = ("a job",)) -> Scenario:
    """A share fetch is parked. A record arrives just as it times out."""
    kind = as_in_kafka_4_0(fetch_class)

    def scenario() -> Race:
        clock, partition, answers = ManualClock(), SharedPartition(), list[list[str]]()
        purgatory = Parts(timer=HeapTimer).new_purgatory("ShareFetch", clock)
        purgatory.try_complete_else_watch(kind(partition, answers.append), ["jobs"])
        partition.records = list(records)
        clock.advance(500)

        def verdict() -> str | None:
            if len(answers) != 1:
                return f"The fetch was answered {len(answers)} times."
            if partition.claims:
                return "The fetch has been answered, and its claim will never be released."
            return partition.misuse or None

        check = thread(("checks the key", lambda: purgatory.check_and_complete("jobs")))
        reap = thread(("the deadline passes", purgatory.advance_clock))
        return Race({"handler": check, "reaper": reap}, verdict)

    return scenario
