"""Chapter 13. A mended part must show no symptom, and still do all that its chapter asked."""

from collections.abc import Hashable

from purgatory_lab.broker import Error
from purgatory_lab.course.chapters import delayed_fetch, incidents, reaper, watcher_keys
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.course.checker.story import P0


def check_bug_growing_heap(judge: Judge) -> None:
    judge.scenario("5,000 fetches watch a busy key and a quiet one. The busy one answers them all.")
    peak = incidents.growing_heap(judge.parts())["PurgatorySize, at its highest"]
    ask = "The purge interval is 1,000. What causes a sweep of the quiet key?"
    judge.require(peak <= 1001, "at most 1,001 dead entries", f"{peak:,}", ask)

    judge.scenario("The interval is 10. Fifty fetches, each on its own key, all time out.")
    purgatory, clock = judge.purgatory(interval=10)
    for number in range(50):
        watcher_keys.park_all(purgatory, "a", f"orders-{number}")
    clock.advance(500)
    purgatory.advance_clock()
    ask = "An operation can finish with no event at all."
    judge.expect("keys left:", len(purgatory.watchers.sizes()), 0, ask)

    judge.scenario("The interval is 10. After a sweep, 200 fetches park, and 10 finish one by one.")
    swept: list[Hashable] = []
    purgatory.watchers.drop_completed = swept.append  # type: ignore[assignment, method-assign]
    waiting = watcher_keys.park_all(purgatory, "a" * 200)
    for _ in range(10):
        waiting.pop().force_complete()
        purgatory.advance_clock()
    ask = "Long lists are not the trouble if they are alive. This sweep would run on every tick."
    judge.expect("lists swept:", len(swept), 0, ask)

    judge.scenario("The interval is 10. With 189 fetches still parked, an 11th finishes.")
    waiting.pop().force_complete()
    purgatory.advance_clock()
    judge.require(swept, "a sweep", "none", "The dead pile up however many are alive.")


def check_bug_idle_cpu(judge: Judge) -> None:
    reaper.check_reaper_loop(judge)


def check_bug_wide_fetch(judge: Judge) -> None:
    watcher_keys.judge_parking(judge)


def check_bug_lost_watcher(judge: Judge) -> None:
    watcher_keys.check_watcher_lists(judge)


def check_bug_spinning_consumer(judge: Judge) -> None:
    delayed_fetch.check_fetch_exits(judge)


def check_bug_clock_step(judge: Judge) -> None:
    for step_ms, change, ask in (
        (0, "nobody touches the date", "Do all three readings come from the same clock?"),
        (-60_000, "the date is set back a minute", "Which clock can be set?"),
        (60_000, "the date is set forward a minute", "Which clock can be set?"),
    ):
        judge.scenario(f"A parks for 500 ms. At 100 ms {change}, and B parks for 500 ms.")
        expired_ms = list(incidents.clock_step(judge.answer, step_ms).values())
        judge.expect("A and B to expire at (ms)", expired_ms, [500, 600], ask)


def check_bug_stuck_produce(judge: Judge) -> None:
    watcher_keys.check_check_and_complete(judge)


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


def check_bug_moved_partition(judge: Judge) -> None:
    for waiter in range(2):
        judge.scenario("A produce and a fetch are parked. At 100 ms their partition is moved away.")
        story, *replies = incidents.move_partition(judge.parts())
        ask = "Was its purgatory checked, once the partition had gone?"
        story.expect(judge, replies[waiter], 100, "by the move", ask)
        judge.expect("the errors", replies[waiter].errors, {P0: Error.NOT_LEADER_OR_FOLLOWER})
