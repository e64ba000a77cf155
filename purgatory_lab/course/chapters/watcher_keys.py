"""Chapter 3."""

import logging
from typing import Any

from purgatory_lab.course.chapters.delayed_operation import answer_with, broken_socket
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.purgatory import DelayedOperationPurgatory
from purgatory_lab.purgatory.watchers import WatcherLists
from purgatory_lab.races import Race
from purgatory_lab.races.primitives import sleep
from purgatory_lab.races.scenarios import Probe, park_against_event, thread, two_events

KEY = "orders-0"

_LOCKED = "Is every call to self.attempt inside `with operation.lock:`?"


def park_all(purgatory: DelayedOperationPurgatory, names: str, *keys: str) -> list[Probe]:
    """Park an operation for each letter."""
    operations = [Probe(name=name) for name in names]
    for operation in operations:
        purgatory.try_complete_else_watch(operation, keys or [KEY])
    return operations


def survive_errors(purgatory: DelayedOperationPurgatory) -> list[logging.LogRecord]:
    """Make it log callbacks' errors, as a live one does. Returns what is logged from now on."""
    purgatory.raise_errors = False
    records: list[logging.LogRecord] = []
    logging.getLogger("purgatory_lab").filters = [lambda record: bool(records.append(record))]  # type: ignore[func-returns-value]
    return records


def _note_lock(operation: Probe) -> list[bool]:
    """For each failed try from now on, whether the operation's lock was held."""
    held: list[bool] = []
    lock: Any = operation.lock
    operation.after_failed_try = lambda: held.append(lock.locked())
    return held


def check_watcher_lists(judge: Judge) -> None:
    watchers_class = judge.parts().purgatory.watchers_class
    judge.scenario("a, b, c and d are added under orders-0, and a under orders-1 too.")
    watchers = watchers_class()
    a, b, c, d = operations = [Probe(name=name) for name in "abcd"]
    for operation in operations:
        watchers.add(KEY, operation)
    watchers.add("orders-1", a)
    judge.expect("list sizes", watchers.sizes(), {KEY: 4, "orders-1": 1}, "One list for each key.")
    judge.expect("a snapshot of", watchers.snapshot(KEY), operations, "Oldest first.")

    judge.scenario("A snapshot of orders-1 is taken, and then b is added there.")
    snapshot = watchers.snapshot("orders-1")
    watchers.add("orders-1", b)
    judge.expect("the snapshot still to be", snapshot, [a], "Is it a copy?")

    judge.scenario("A key that nobody watches is given to snapshot and drop_completed.")
    judge.expect("a snapshot of", watchers.snapshot("idle"), [])
    ask = "Every partition with an event would leave a key behind."
    judge.expect("the keys", sorted(map(str, watchers.sizes())), [KEY, "orders-1"], ask)
    watchers.drop_completed("idle")
    judge.expect("the keys", sorted(map(str, watchers.sizes())), [KEY, "orders-1"], ask)

    judge.scenario("orders-0 holds a, b, c and d. a and b complete, and drop_completed is called.")
    a.force_complete()
    b.force_complete()
    watchers.drop_completed(KEY)
    ask = "Removing from a list while you walk it skips the next item."
    judge.expect("it to hold", watchers.snapshot(KEY), [c, d], ask)

    judge.scenario("orders-1 holds only completed operations, and drop_completed is called.")
    watchers.drop_completed("orders-1")
    ask = "An empty list for each key ever used is a leak too."
    judge.expect("list sizes", watchers.sizes(), {KEY: 2}, ask)

    for rival in ("drops the completed", "adds another", "reads the sizes"):
        _race_an_add(judge, watchers_class, rival)

    def look_against_sweep() -> Race:
        watchers, done = watchers_class(), Probe()
        watchers.add(KEY, done)
        done.force_complete()
        handler = thread(("takes a snapshot", lambda: watchers.snapshot(KEY)))
        reaper = thread(("drops the completed", lambda: watchers.drop_completed(KEY)))
        return Race({"handler": handler, "reaper": reaper}, lambda: None)

    judge.race(
        "One thread takes a snapshot while another drops the completed.", look_against_sweep, ""
    )


def _race_an_add(judge: Judge, watchers_class: type[WatcherLists], rival: str) -> None:
    def scenario() -> Race:
        watchers, done, fetch, other = watchers_class(), Probe(), Probe(), Probe()
        watchers.add(KEY if rival == "drops the completed" else "orders-1", done)
        done.force_complete()
        actions = {
            "drops the completed": lambda: watchers.drop_completed(KEY),
            "adds another": lambda: watchers.add(KEY, other),
            "reads the sizes": watchers.sizes,
        }
        added = {fetch, other} if rival == "adds another" else {fetch}

        def verdict() -> str | None:
            if added <= set(watchers.snapshot(KEY)):
                return None
            return "An operation was added, but is on no list. No event will ever find it."

        handler = thread(("adds a fetch", lambda: watchers.add(KEY, fetch)))
        return Race({"handler": handler, "other thread": thread((rival, actions[rival]))}, verdict)

    ask = "Is the whole of each method under self.lock?"
    library = [WatcherLists.sizes] if rival == "reads the sizes" else []
    judge.race(f"One thread adds an operation while another {rival}.", scenario, ask, *library)


def check_check_and_complete(judge: Judge) -> None:
    judge.scenario("a, b, c and d watch orders-0, and e orders-1. All but b are ready.")
    purgatory, _ = judge.purgatory()
    a, b, c, d = park_all(purgatory, "abcd")
    (e,) = park_all(purgatory, "e", "orders-1")
    answered: list[str] = []
    for operation in (a, c, d, e):
        operation.ready = True
        answer_with(operation, lambda name=operation.name: answered.append(name))  # type: ignore[misc]
    held = _note_lock(b)
    count = purgatory.check_and_complete(KEY)
    ask = "Each one on this key's list gets a try, oldest first, and no other does."
    judge.expect("a check of orders-0 to answer", answered, ["a", "c", "d"], ask)
    judge.expect("it to return", count, 3, "How many did this call complete?")
    judge.require(all(held), "b's lock held for its try", "it was not held", _LOCKED)
    judge.expect("the list to hold", purgatory.watchers.snapshot(KEY), [b], "Who tidies up?")

    judge.scenario("b has been completed by its timeout, and orders-0 is checked.")
    b.run()
    tries = b.tries
    judge.expect("it to return", purgatory.check_and_complete(KEY), 0, "Did this call complete b?")
    judge.expect("more tries of b:", b.tries - tries, 0, "Why try one that has been answered?")
    ask = "Dead entries go even when this call completes nothing."
    judge.expect("the list to hold", purgatory.watchers.snapshot(KEY), [], ask)

    judge.scenario("A key that nobody watches is checked.")
    judge.expect("it to return", purgatory.check_and_complete("idle"), 0)

    judge.scenario("a and b are ready. a's on_complete parks c on the same key, and then raises.")
    purgatory, _ = judge.purgatory()
    a, b = park_all(purgatory, "ab")
    a.ready = b.ready = True
    answer_with(a, lambda: park_all(purgatory, "c"))
    answer_with(a, broken_socket)
    survive_errors(purgatory)
    purgatory.check_and_complete(KEY)
    judge.expect("answers to b:", b.answers, 1, "One request's error must not cost another.")
    judge.expect("entries left (c):", purgatory.watched, 1, "Was c thrown out with the rest?")

    kind = judge.parts().purgatory
    ask = "Whoever holds the lock may have looked just before the event. Who looks after it?"
    judge.race("Two handlers check one parked produce.", two_events(kind), ask)

    judge.scenario("One handler is paused for a minute inside a try. Another brings the event.")
    purgatory, _ = judge.purgatory()
    (slow,) = park_all(purgatory, "a")
    slow.after_failed_try = lambda: sleep(60)

    def bring_the_event() -> None:
        sleep(1)
        slow.ready = True
        purgatory.check_and_complete(KEY)

    judge.play(
        {"first handler": lambda: purgatory.check_and_complete(KEY), "second": bring_the_event}
    )
    judge.expect("answers sent:", slow.answers, 1, "If you give up on the lock, who tries it?")

    def both_find_it_ready() -> Race:
        purgatory, _ = judge.purgatory()
        (operation,) = park_all(purgatory, "a")
        operation.ready = True
        counts: list[int] = []
        check = thread(("checks", lambda: counts.append(purgatory.check_and_complete(KEY))))
        return Race(
            {"first handler": check, "second handler": check},
            lambda: None if sum(counts) == 1 else f"One was completed, but they return {counts}.",
        )

    ask = "Count what the try returns, not what is_completed says afterwards."
    judge.race("Two handlers check one operation that is ready.", both_find_it_ready, ask)


def check_try_complete_else_watch(judge: Judge) -> None:
    judge_parking(judge)
    judge.scenario("An operation is offered with no keys.")
    try:
        judge.purgatory()[0].try_complete_else_watch(Probe(), [])
    except ValueError:
        return
    judge.fail("a ValueError", "it was parked", "What event could ever wake it?")


def judge_parking(judge: Judge) -> None:
    judge.scenario("An operation is ready when it arrives.")
    purgatory, _ = judge.purgatory()
    operation = Probe()
    operation.ready = True
    judge.expect("it to return", purgatory.try_complete_else_watch(operation, [KEY]), True)
    judge.expect("answers sent:", operation.answers, 1)
    ask = "Most requests never need to wait. Try before you watch."
    judge.expect("watcher entries:", purgatory.watched, 0, ask)
    judge.expect("timeouts pending:", purgatory.num_delayed, 0, ask)

    judge.scenario("An operation on 1,000 keys is not ready.")
    operation = Probe()
    held = _note_lock(operation)
    keys = [f"orders-{n}" for n in range(1000)]
    judge.expect("it to return", purgatory.try_complete_else_watch(operation, keys), False)
    judge.expect("watcher entries:", purgatory.watched, 1000, "Once under each key.")
    judge.expect("timeouts pending:", purgatory.num_delayed, 1, "What if no event ever comes?")
    ask = "Each try looks at every partition. How few will do?"
    judge.require(operation.tries <= 3, "a couple of tries", f"{operation.tries:,} tries", ask)
    judge.require(all(held), "its lock held for every try", "a try without it", _LOCKED)
    ask = "Call self.watch once, with all the keys: the purge relies on its count."
    judge.expect("operations counted as watched:", purgatory.estimate, 1, ask)

    judge.scenario("The data arrives at 0 ms, just after the first try has failed.")
    purgatory, _ = judge.purgatory()
    late = Probe()
    late.after_failed_try = lambda: setattr(late, "ready", True)
    completed = purgatory.try_complete_else_watch(late, [KEY])
    judge.require(
        late.answers == 1,
        "an answer at 0 ms",
        "it is parked, and will be answered at 500 ms by its timeout",
        "The event came before the key was watched, so it woke nobody. Who looks again?",
    )
    judge.expect("it to return", completed, True, "This call completed it.")
    judge.expect("timeouts pending:", purgatory.num_delayed, 0, "It has been answered.")

    judge.race(
        "One handler parks a fetch while another appends its data.",
        park_against_event(judge.parts().purgatory),
        "Between which two of your lines did the other handler get in? What did it find there?",
    )
