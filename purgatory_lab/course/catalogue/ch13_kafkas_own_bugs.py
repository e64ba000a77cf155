"""Chapter 13. A fixed part must show no symptom, and still do all that its chapter asked."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable
from typing import Any

from purgatory_lab import DelayedOperation, WheelTimer
from purgatory_lab.broker import Error, PartitionError, ReplicaManager, TopicPartition
from purgatory_lab.broker.delayed_fetch import DelayedFetch
from purgatory_lab.course import part_of
from purgatory_lab.course.catalogue import incidents
from purgatory_lab.course.catalogue.ch03_watcher_keys import (
    check_check_and_complete,
    check_try_complete_else_watch,
    check_watcher_lists,
    park_all,
)
from purgatory_lab.course.catalogue.ch06_reaper import check_reaper_loop
from purgatory_lab.course.catalogue.ch08_delayed_fetch import check_fetch_exits
from purgatory_lab.course.catalogue.whole import in_the_whole
from purgatory_lab.course.checker.generating import Case
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.course.checker.story import P0, P1, TIMEOUT, Story
from purgatory_lab.course.exercise import Track, exercise, flawed
from purgatory_lab.purgatory import DelayedOperationPurgatory
from purgatory_lab.purgatory.reaper import Reaper
from purgatory_lab.purgatory.watchers import WatcherLists
from purgatory_lab.races.scenarios import Probe


class Housekeeping(part_of.DelayedOperationPurgatory):
    """Mixed into the purgatory of chapter 6, whose `estimate` and `num_delayed` still work.

    Finished operations must not pile up on any list, and the reaper must not sweep while no more
    than `self.purge_interval` of them have finished. `self.watchers.sizes()` has every key.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.finished: Counter[Hashable] = Counter()
        super().__init__(*args, **kwargs)

    def check_and_complete(self, key: Hashable) -> int:
        completed = super().check_and_complete(key)
        self.finished[key] += completed
        return completed

    def purge_if_due(self) -> None:
        """The reaper calls it after each advance of the clock, holding no lock."""
        for key, count in list(self.finished.items()):
            if count > self.purge_interval:
                self.watchers.drop_completed(key)
                del self.finished[key]


@exercise(
    "The heap that only grows",
    flawed(Housekeeping, DelayedOperationPurgatory, "purge_if_due"),
    hints=[
        "Each request watches a busy key and a quiet one. Which list holds the dead entries, "
        "and which key's count goes up?",
        "No count kept for one key can see a completion through another key, or a timeout. What"
        " does the purgatory as a whole know?",
    ],
    track=Track.OPTIONAL,
)
def check_bug_growing_heap(judge: Judge) -> None:
    judge.scenario("5,000 fetches watch a busy key and a quiet one. The busy one answers them all.")
    peak = incidents.growing_heap(judge.parts())["PurgatorySize, at its highest"]
    ask = "The purge interval is 1,000. What causes a sweep of the quiet key?"
    judge.require(peak <= 1001, "at most 1,001 dead entries", f"{peak:,}", ask)

    judge.scenario("The interval is 10. Fifty fetches, each on its own key, all time out.")
    purgatory, clock = judge.purgatory(interval=10)
    for number in range(50):
        park_all(purgatory, "a", f"orders-{number}")
    clock.advance(500)
    purgatory.advance_clock()
    ask = "An operation can finish with no event at all."
    judge.expect("keys left:", len(purgatory.watchers.sizes()), 0, ask)

    judge.scenario("The interval is 10. After a sweep, 200 fetches park, and 10 finish one by one.")
    swept: list[Hashable] = []
    purgatory.watchers.drop_completed = swept.append  # type: ignore[assignment, method-assign]
    waiting = park_all(purgatory, "a" * 200)
    for _ in range(10):
        waiting.pop().force_complete()
        purgatory.advance_clock()
    ask = "Sweep only when more than the interval have finished. A long list may be all alive."
    judge.expect("lists swept:", len(swept), 0, ask)

    judge.scenario("The interval is 10. With 189 fetches still parked, an 11th finishes.")
    waiting.pop().force_complete()
    purgatory.advance_clock()
    judge.require(swept, "a sweep", "none", "The dead pile up however many are alive.")
    judge.compare(_any_endings, 40)


def _any_endings(judge: Judge, case: Case) -> None:
    """Any rule will do that keeps the docstring's two promises."""
    interval, ending = case.pick(10, 25, 40), case.pick("time out", "are completed by hand")
    keys, live = case.some(("orders-0", 0, "", None, ("logs", 2)), 1), case.number(0, 60)
    case.tell(
        f"The interval is {interval}, and {live} fetches are parked on {keys}. {3 * interval} more "
        f"park there and {ending}, one by one. Then the first {live} finish, one by one."
    )
    purgatory, clock = judge.purgatory(interval)
    waiting = [Probe(10**9) for _ in range(live)]
    for fetch in waiting:
        purgatory.try_complete_else_watch(fetch, keys)

    def most_dead() -> int:
        return max(sum(op.is_completed for op in purgatory.watchers.snapshot(k)) for k in keys)

    def finish(fetch: Probe, by_hand: bool) -> None:
        before = most_dead()
        if by_hand:
            fetch.force_complete()
        clock.advance(1)
        purgatory.advance_clock()
        dead = most_dead()
        ask = "Count operations, and not their entries. What does a sweep do to your count?"
        is_early = dead < before < interval
        judge.require(not is_early, "no sweep yet", f"one, when {before + 1} had finished", ask)
        ask = "Is every list swept, each time? Those that outlive a sweep may finish later."
        judge.require(dead <= 2 * interval, "a sweep by now", f"{dead} dead on one list", ask)

    for _ in range(3 * interval):
        purgatory.try_complete_else_watch(fetch := Probe(1), keys)
        finish(fetch, by_hand=ending != "time out")
    case.see("live fetches on a list:", len({*waiting} & {*purgatory.watchers.snapshot(keys[0])}))
    for fetch in waiting:
        finish(fetch, by_hand=True)


MAX_SLEEP_S = 0.2


class SleepyReaper(part_of.Reaper):
    def time_until(self, wake_ms: int | None) -> float:
        if wake_ms is None:
            return MAX_SLEEP_S
        return (wake_ms - self.clock.now_ms) / 1000

    def run(self) -> None:
        """The reaper thread's loop, as in chapter 6."""
        while not self.stopping:
            self.advance_clock()
            with self.timer.wakeup:
                delay = self.time_until(self.timer.next_wake_ms())
                self.timer.wakeup.wait(min(delay / 1000, MAX_SLEEP_S))


@exercise(
    "The idle broker that burns a core",
    flawed(SleepyReaper, Reaper, "run", fix={"min(delay / 1000, ": "min(delay, "}),
    hints=[
        "The fetch expires on time, so the reaper is not sleeping too long. With 500 ms to go, "
        "what number reaches `wait`?",
        "Write the unit beside every value. What unit does `time_until` return?",
    ],
    track=Track.OPTIONAL,
)
def check_bug_idle_cpu(judge: Judge) -> None:
    check_reaper_loop(judge)


class Parking(part_of.DelayedOperationPurgatory):
    def try_complete_else_watch(
        self, operation: DelayedOperation, keys: Collection[Hashable]
    ) -> bool:
        """As in chapter 3. There is at least one key. Each call of `watch` counts as one more
        operation, towards the next purge."""
        with operation.lock:
            for key in keys:
                if self.attempt(operation):
                    return True
                self.watch(operation, [key])
            if self.attempt(operation):
                return True
        self.timer.add(operation)
        if operation.is_completed:
            operation.cancel()
        return False


@exercise(
    "The fetch that costs its partitions squared",
    flawed(Parking, DelayedOperationPurgatory, "try_complete_else_watch"),
    hints=[
        "One try looks at every partition of the fetch. How many tries are there for a fetch on"
        " 1,000 partitions?",
        "How few tries can you make without losing a wake-up?",
    ],
    track=Track.OPTIONAL,
)
def check_bug_wide_fetch(judge: Judge) -> None:
    check_try_complete_else_watch(judge)


class TidyWatchers(part_of.WatcherLists):
    """As in chapter 3: `self.lock` guards `self.lists`, and a key with no watchers is removed."""

    def add(self, key: Hashable, operation: DelayedOperation) -> None:
        with self.lock:
            operations = self.lists.setdefault(key, [])
        operations.append(operation)

    def drop_completed(self, key: Hashable) -> None:
        with self.lock:
            operations = self.lists.get(key, [])
            operations[:] = [op for op in operations if not op.is_completed]
            if not operations:
                self.lists.pop(key, None)


@exercise(
    "The watcher that nobody can find",
    flawed(
        TidyWatchers,
        WatcherLists,
        "add",
        "drop_completed",
        fix={"        operations.append": "            operations.append"},
    ),
    hints=[
        "In the schedule, is the list that `add` appends to still in the dict?",
        "Finding the list and appending to it must be one step, as far as `drop_completed` can "
        "tell.",
    ],
    track=Track.OPTIONAL,
)
def check_bug_lost_watcher(judge: Judge) -> None:
    check_watcher_lists(judge)


class FetchCondition(part_of.DelayedFetch):
    def try_complete(self) -> bool:
        """As in chapter 8."""
        total = 0
        for status in self.statuses:
            try:
                end = self.broker.readable_end(status.wanted, self.request.replica_id)
            except PartitionError:
                return self.force_complete()
            start = status.start
            if start.offset > end.offset or start.segment != end.segment:
                return self.force_complete()
            total += self.bytes_available(start, end, status.wanted.max_bytes)
        return total >= self.request.min_bytes and self.force_complete()


@exercise(
    "The long poll that will not wait",
    flawed(
        FetchCondition,
        DelayedFetch,
        "try_complete",
        fix={
            "if start.offset >": (
                "if start.offset == end.offset:\n                continue\n"
                "            if start.offset >"
            )
        },
    ),
    hints=[
        "The log has just rolled. Which segment does the high watermark name, and which does a "
        "fetch at that same offset name?",
        "The test on segments is needed for a consumer that is behind. What must be true of the"
        " offsets before it means anything?",
    ],
    track=Track.OPTIONAL,
)
def check_bug_spinning_consumer(judge: Judge) -> None:
    check_fetch_exits(judge)


class Timeouts:
    """A wheel joined to the machine's clocks. One thread uses it.

    `clocks.wall_ms()` is the date and time, in milliseconds since 1970.
    `clocks.monotonic_ms()` counts milliseconds from some moment, such as the last boot.
    """

    def __init__(self, clocks: Any) -> None:
        self.clocks = clocks
        self.wheel: WheelTimer[str] = WheelTimer()
        self.origin_ms = clocks.wall_ms()

    def add(self, name: str, timeout_ms: int) -> None:
        self.wheel.add(self.clocks.wall_ms() - self.origin_ms + timeout_ms, name)

    def take_due(self) -> list[str]:
        now_ms = self.clocks.wall_ms() - self.origin_ms
        return self.wheel.advance(max(now_ms, self.wheel.now_ms))


@exercise(
    "Someone set the clock",
    flawed(
        Timeouts,
        fix={
            "clocks.wall_ms() -": "clocks.monotonic_ms() -",
            "= clocks.wall_ms()": "= clocks.monotonic_ms()",
        },
    ),
    hints=[
        "A timeout is a length of time. Which of the two clocks can be used to measure one?",
        "The two clocks count from different moments, so a reading of one cannot be subtracted "
        "from a reading of the other.",
    ],
    track=Track.OPTIONAL,
)
def check_bug_clock_step(judge: Judge) -> None:
    for step_ms, change, ask in (
        (
            0,
            "nobody touches the date",
            "Do all three readings come from the same clock? Is each one fresh?",
        ),
        (-60_000, "the date is set back a minute", "Which clock can be set?"),
        (60_000, "the date is set forward a minute", "Which clock can be set?"),
    ):
        judge.scenario(f"A parks for 500 ms. At 100 ms {change}, and B parks for 500 ms.")
        expired_ms = list(incidents.clock_step(judge.answer, step_ms).values())
        judge.expect("A and B to expire at (ms)", expired_ms, [500, 600], ask)
    judge.compare(_any_dates)


def _any_dates(judge: Judge, case: Case) -> None:
    timeouts = judge.answer(clocks := incidents.MachineClocks())
    for step in case.steps(5):
        timeout_ms, step_ms = case.number(1, 10**6), case.number(0, 10**8) * case.pick(1, -1)
        wait_ms = case.pick(timeout_ms, timeout_ms - 1, case.number(0, 10**6))
        case.tell(
            f"op{step} parks for {timeout_ms:,} ms, the date is moved by {step_ms:,} ms, "
            f"and {wait_ms:,} ms pass."
        )
        timeouts.add(f"op{step}", timeout_ms)
        clocks.step_ms += step_ms
        clocks.elapsed_ms += wait_ms
        if not case.one_in(3):
            case.tell("take_due is called.")
            ask = "Which clock can be set? Does every name that leaves the wheel reach the caller?"
            case.see("these to be due:", sorted(timeouts.take_due()), ask)


class PoliteCheck(part_of.DelayedOperationPurgatory):
    def check_and_complete(self, key: Hashable) -> int:
        """As in chapter 3."""
        completed = 0
        for operation in self.watchers.snapshot(key):
            # If the lock is taken, somebody is trying this operation already.
            if not operation.is_completed and operation.lock.acquire(blocking=False):
                try:
                    completed += self.attempt(operation)
                finally:
                    operation.lock.release()
        self.watchers.drop_completed(key)
        return completed


@exercise(
    "The produce that everyone has, and nobody answers",
    flawed(PoliteCheck, DelayedOperationPurgatory, "check_and_complete"),
    hints=[
        "The comment is true: somebody is trying the operation. Did they look before the event,"
        " or after it?",
        "Each event needs a try that starts after it. What is the simplest way to get your turn?",
    ],
    track=Track.OPTIONAL,
)
def check_bug_stuck_produce(judge: Judge) -> None:
    check_check_and_complete(judge)


class Appender:
    """`self.sizes[key]` is the size of a partition's log, and `self.locks[key]`, an RLock,
    guards it. A parked fetch's `try_complete` calls `size_of` for each of its partitions."""

    sizes: dict[str, int]
    locks: dict[str, Any]
    fetch_purgatory: DelayedOperationPurgatory

    def size_of(self, key: str) -> int:
        with self.locks[key]:
            return self.sizes[key]

    def append(self, key: str, size_bytes: int) -> None:
        """Grow the log, and release the fetches that wait for it. Its caller holds no lock."""
        with self.locks[key]:
            self.sizes[key] += size_bytes
            self.fetch_purgatory.check_and_complete(key)


@exercise(
    "The handlers that never come back",
    flawed(Appender, fix={"            self.fetch_purgatory": "        self.fetch_purgatory"}),
    hints=[
        "List the locks that each handler holds, and the one it wants. Whose code is asking for"
        " the second lock?",
        "The append needs its lock. Does the check of the purgatory?",
    ],
    track=Track.OPTIONAL,
)
def check_bug_frozen_handlers(judge: Judge) -> None:
    for keys, where, ask in (
        (
            ("p0", "p1"),
            "one each",
            "A check runs other requests' code. What do you hold meanwhile?",
        ),
        (("p0", "p0"), "both to the first", "The write to the log still needs its lock."),
    ):
        text = f"A fetch waits for 200 bytes from two partitions. Two handlers append 100, {where}."
        judge.race(text, incidents.frozen_handlers(judge.answer, keys), ask)


class Reassignment(part_of.ReplicaManager):
    """Mixed into the broker of chapter 9, with its `produce_purgatory` and `fetch_purgatory`."""

    def stop_replica(self, key: TopicPartition) -> None:
        """The controller has moved the partition to other brokers. Its caller holds no lock.

        After `forget_partition`, anything that asks about it gets NOT_LEADER_OR_FOLLOWER.
        """
        self.forget_partition(key)


@exercise(
    "The partition moved, and nobody told the waiters",
    flawed(
        Reassignment,
        ReplicaManager,
        "stop_replica",
        fix={
            "self.forget_partition(key)": (
                "self.forget_partition(key)\n"
                "        self.produce_purgatory.check_and_complete(key)\n"
                "        self.fetch_purgatory.check_and_complete(key)"
            )
        },
    ),
    hints=[
        "The parked requests would give the right error if they were tried. What causes a try?",
        "Two purgatories hold requests for this partition. Should they be checked before it is "
        "forgotten, or after?",
    ],
    track=Track.OPTIONAL,
)
def check_bug_moved_partition(judge: Judge) -> None:
    for waiter in range(2):
        judge.scenario("A produce and a fetch are parked. At 100 ms their partition is moved away.")
        story, *replies = incidents.move_partition(judge.parts())
        ask = "Was its purgatory checked, once the partition had gone?"
        story.expect(judge, replies[waiter], 100, "by the move", ask)
        judge.expect("the errors", replies[waiter].errors, {P0: Error.NOT_LEADER_OR_FOLLOWER})

    judge.scenario("A produce waits for two partitions. One is moved away, and the other is stuck.")
    story = Story(judge.parts())
    reply = story.produce(P0, P1)
    story.event(f"{P0!r} is moved to other brokers", "by the move")
    story.broker.stop_replica(P0)
    story.expect(judge, reply, 30_000, TIMEOUT, "It still waits for one, so it needs its timeout.")
    in_the_whole(judge)


class ShareFetch(DelayedOperation):
    """One fetch at a time may read the partition. `partition.claim()` is True if this fetch may,
    and it must then call `partition.release()`, once. It must hold no claim while it is parked.

    The purgatory holds `self.lock` around `try_complete`. The timeout path takes no such lock.
    A handler that was already on its way may still try a fetch that has just completed.
    """

    def __init__(self, partition: Any, respond: Callable[[list[str]], None]) -> None:
        super().__init__(timeout_ms=500)
        self.partition, self.respond = partition, respond
        self.has_claim = False

    def try_complete(self) -> bool:
        self.has_claim = self.partition.claim()
        if self.has_claim and self.partition.read():
            return self.force_complete()
        self.give_back()
        return False

    def on_complete(self) -> None:
        self.respond(self.partition.read() if self.has_claim else [])
        self.give_back()

    def give_back(self) -> None:
        if self.has_claim:
            self.has_claim = False
            self.partition.release()


@exercise(
    "The partition that nobody can read",
    flawed(
        ShareFetch,
        fix={
            "    def try_complete(self) -> bool:\n": (
                "    def force_complete(self) -> bool:\n"
                "        with self.lock:\n"
                "            return super().force_complete()\n\n"
                "    def try_complete(self) -> bool:\n"
                "        if self.is_completed:\n"
                "            return False\n"
            )
        },
    ),
    hints=[
        "The try takes a claim, and counts on `on_complete` to give it back. In the schedule, has "
        "`on_complete` run already?",
        "Both threads use `has_claim`. Which lock could keep the timeout out while a try is under "
        "way? And what should a try do if it gets that lock after the timeout has won?",
    ],
    track=Track.OPTIONAL,
)
def check_bug_stranded_claim(judge: Judge) -> None:
    kind = incidents.as_in_kafka_4_0(judge.answer)
    judge.scenario("A share fetch parks. Records come, while another fetch has the claim. It ends.")
    partition, answers = incidents.SharedPartition(), list[list[str]]()
    purgatory, _ = judge.purgatory()
    purgatory.try_complete_else_watch(kind(partition, answers.append), ["jobs"])
    judge.expect("claims held while it is parked:", partition.claims, 0)
    partition.records, partition.claims = ["a job"], 1
    purgatory.check_and_complete("jobs")
    judge.expect("answers, and claims, meanwhile:", (answers, partition.claims), ([], 1))
    partition.claims = 0
    completed = purgatory.check_and_complete("jobs")
    judge.expect("answers, and claims, afterwards:", (answers, partition.claims), ([["a job"]], 0))
    returns = "A try returns True only if it was this call that completed the fetch."
    judge.expect("that check to count", completed, 1, f"{returns} So does force_complete.")

    judge.scenario("A record comes. The fetch times out. A handler that was on its way tries it.")
    partition, answers = incidents.SharedPartition(), []
    fetch = kind(partition, answers.append)
    partition.records = ["a job"]
    fetch.run()
    with fetch.lock:
        has_won = fetch.try_complete()
    ask = "A claim that is taken after on_complete has run will never be released."
    judge.expect("answers, and claims:", (len(answers), partition.claims), (1, 0), ask)
    judge.expect("the late try to return", bool(has_won), False, returns)

    for records, event in (["a job"], "A record arrives"), ([], "Its key is checked, in vain,"):
        ask = "Can on_complete run in the middle of a try?"
        race = incidents.stranded_claim(judge.answer, records)
        judge.race(f"A share fetch is parked. {event} just as it times out.", race, ask)
