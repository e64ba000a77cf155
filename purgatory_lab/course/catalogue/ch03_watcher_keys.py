"""Chapter 3."""

import contextlib
import threading
from functools import partial
from typing import Any

from purgatory_lab.course.catalogue.cases.purgatory import survive_errors
from purgatory_lab.course.catalogue.ch02_delayed_operation import answer_with, broken_socket
from purgatory_lab.course.catalogue.whole import in_the_whole
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.course.exercise import Piece, Track, exercise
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


def _note_lock(operation: Probe) -> list[bool]:
    """For each failed try from now on, whether the operation's lock was held."""
    held: list[bool] = []
    lock: Any = operation.lock
    operation.after_failed_try = lambda: held.append(lock.locked())
    return held


@exercise(
    "Watcher lists",
    Piece(
        "Watchers",
        WatcherLists,
        about="""`self.lists` is a plain dict from a key to a list of operations.

        `self.lock` guards the dict and every list in it, and is not re-entrant. Any thread calls
        these methods, without holding it. An operation's `is_completed` is a property.
        """,
        add="""Put the operation at the end of the key's list.""",
        snapshot="""A copy of the key's list, which is empty if nobody watches the key.""",
        drop_completed="""Remove from the key's list each operation that `is_completed`.

        If none is left, remove the key too. The key may be one that nobody watches.
        """,
    ),
    hints=[
        "What should each method do with a key that is not in the dict? Only one of them may "
        "create it.",
        "One thread has found a key's list and is about to append. Another finds that list "
        "empty and removes the key. Where does the operation end up?",
        "Put each whole body under `with self.lock:`. In `drop_completed`, build a new list of "
        "those still waiting, then store it or remove the key.",
    ],
)
def check_watcher_lists(judge: Judge) -> None:
    watchers_class = judge.built(WatcherLists)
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

    drops, adds = "drops the completed", "adds another"
    for rival in [drops], [adds], ["reads the sizes"], [drops, adds]:
        _race_an_add(judge, watchers_class, rival)

    def against_a_sweep(text: str, method: str) -> Race:
        watchers, done = watchers_class(), Probe()
        watchers.add(KEY, done)
        done.force_complete()
        handler = thread((text, lambda: getattr(watchers, method)(KEY)))
        reaper = thread(("drops the completed", lambda: watchers.drop_completed(KEY)))
        return Race({"handler": handler, "reaper": reaper}, lambda: None)

    for text, method in ("takes a snapshot", "snapshot"), (drops, "drop_completed"):
        race = partial(against_a_sweep, text, method)
        judge.race(f"One thread {text} while another {drops}.", race, "")
    in_the_whole(judge)


def _race_an_add(judge: Judge, watchers_class: type[WatcherLists], rival: list[str]) -> None:
    def scenario() -> Race:
        watchers, done, fetch, other = watchers_class(), Probe(), Probe(), Probe()
        watchers.add(KEY if "drops the completed" in rival else "orders-1", done)
        done.force_complete()
        actions = {
            "drops the completed": lambda: watchers.drop_completed(KEY),
            "adds another": lambda: watchers.add(KEY, other),
            "reads the sizes": watchers.sizes,
        }
        added = {fetch, other} if "adds another" in rival else {fetch}

        def verdict() -> str | None:
            if added <= set(watchers.snapshot(KEY)):
                return None
            return "An operation was added, but is on no list. No event will ever find it."

        handler = thread(("adds a fetch", lambda: watchers.add(KEY, fetch)))
        second = thread(*((name, actions[name]) for name in rival))
        return Race({"handler": handler, "other thread": second}, verdict)

    ask = "Is the whole of each method under self.lock?"
    library = [WatcherLists.sizes] if "reads the sizes" in rival else []
    text = f"One thread adds an operation while another {', and then '.join(rival)}."
    judge.race(text, scenario, ask, *library)


@exercise(
    "Watch an operation, and try one safely",
    Piece(
        "WatchAndAttempt",
        DelayedOperationPurgatory,
        about="""The two steps that the next exercises are made of.""",
        watch="""File the operation so that each of its keys leads to it, and do no more.

        `self.watchers` is your lists, with their `add`. `self.estimate` goes up by one for
        each operation that is watched, however many keys it has. Chapter 6 will use it.
        """,
        attempt="""Call the operation's `try_complete`, and return whether that completed it.

        Your caller holds its lock, and found it not completed a moment ago. Its `try_complete` or
        its `on_complete` may raise any Exception. That is no fault of your caller's, who has
        other requests to try: pass it to `self.report(operation, error)`.
        """,
    ),
    hints=[
        "An operation watches three keys. How many lists does it go on, and by how much does the "
        "count of operations rise?",
        "A try raises. Either the condition raised, or it held and then `on_complete` raised. "
        "What should you return in each case, and what on the operation tells them apart?",
    ],
)
def check_watch_and_attempt(judge: Judge) -> None:
    judge.scenario("a is watched under three keys, and b under one of them.")
    purgatory, _ = judge.purgatory()
    a, b = Probe(name="a"), Probe(name="b")
    purgatory.watch(a, [KEY, "orders-1", "orders-2"])
    purgatory.watch(b, [KEY])
    wanted = {KEY: [a, b], "orders-1": [a], "orders-2": [a]}
    judge.expect("the lists", purgatory.watchers.lists, wanted, "Once under each of its keys.")
    judge.expect("an estimate of", purgatory.estimate, 2, "It counts operations, not entries.")

    judge.expect("timeouts started:", purgatory.num_delayed, 0, "That is for your caller to do.")

    judge.scenario("An operation is tried before it is ready, and again when it is.")
    a.lock = threading.Lock()
    with judge.taken_elsewhere(a.lock, "its lock", "Your caller has it. It may be a plain one."):
        results = [purgatory.attempt(a)]
        a.ready = True
        results.append(purgatory.attempt(a))
    judge.expect("it to return", results, [False, True], "What did try_complete say?")
    judge.expect("tries:", a.tries, 2, "One attempt is one try.")

    judge.scenario("While an operation is being tried, its timeout completes it.")
    b.after_failed_try = b.run
    judge.expect("it to return", purgatory.attempt(b), False, "Was it this try that completed it?")

    for error in (ConnectionError("the client has gone"), KeyError(7), AssertionError()):
        for callback, is_answered in ("try_complete", False), ("on_complete", True):
            judge.scenario(f"An operation is ready, and its {callback} raises {error!r}.")
            operation, logged = Probe(), survive_errors(purgatory)
            operation.ready = True
            setattr(operation, callback, partial(_raise, error))
            try:
                completed = purgatory.attempt(operation)
            except type(error):
                ask = "One request's error, of whatever kind, must not cost the others their try."
                judge.fail("the error to be reported", "it reached your caller", ask)
            judge.expect("errors reported:", len(logged), 1, "One that nobody sees is never fixed.")
            ask = "Is the operation complete after this error? Its flag is set before on_complete."
            judge.expect("it to return", completed, is_answered, ask)

    judge.scenario("Somebody presses Ctrl-C during a try.")
    operation = Probe()
    operation.after_failed_try = partial(_raise, KeyboardInterrupt())
    with contextlib.suppress(KeyboardInterrupt):
        purgatory.attempt(operation)
        judge.fail("KeyboardInterrupt to get through", "it was caught", "Catch only Exception.")

    def watch_against_check() -> Race:
        purgatory, fetch = judge.purgatory()[0], Probe()
        threads = {
            "handler": thread(("watches a fetch", lambda: purgatory.watch(fetch, [KEY]))),
            "other handler": thread(("checks its key", lambda: purgatory.check_and_complete(KEY))),
        }
        lost = "The fetch was watched, but is on no list. No event will ever find it."
        return Race(threads, lambda: None if purgatory.watched else lost)

    ask = "The lists have a lock. Which method takes it for you?"
    judge.race("One thread watches a key while another checks it.", watch_against_check, ask)
    in_the_whole(judge)


def _raise(error: BaseException) -> None:
    raise error


@exercise(
    "An event checks one key",
    Piece(
        "CheckAndComplete",
        DelayedOperationPurgatory,
        check_and_complete="""Try each unfinished operation on the key's list, oldest first.

        A handler calls it after an event, holding no lock. `self.watchers` has `snapshot` and
        `drop_completed`. To try an operation, hold `operation.lock` and call
        `self.attempt(operation)`: that returns whether it completed it, and survives its errors.

        Leave no completed operation on the list. Return how many this call completed.
        It does no harm to try one that has finished while you waited for its lock.
        """,
    ),
    hints=[
        "Trying an operation runs code that may park or complete others. Which list is safe to "
        "walk meanwhile?",
        "An operation on this list may have been completed through another key, or by its "
        "timeout. Should you try it? Should you count it?",
        "Loop over a snapshot. Skip the completed. Count each True from `self.attempt` under "
        "`with operation.lock:`. Drop the completed at the end.",
    ],
    track=Track.SHORT,
)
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
    judge.expect("entries left (b and e):", purgatory.watched, 2, "Who tidies up?")

    judge.scenario("b has been completed by its timeout, and orders-0 is checked.")
    b.run()
    tries = b.tries
    judge.expect("it to return", purgatory.check_and_complete(KEY), 0, "Did this call complete b?")
    judge.expect("more tries of b:", b.tries - tries, 0, "Why try one that has been answered?")
    ask = "Dead entries go even when this call completes nothing."
    judge.expect("entries left (e):", purgatory.watched, 1, ask)

    judge.scenario("a and b are parked. a is ready, and its on_complete completes b.")
    a, b = park_all(purgatory, "ab")
    a.ready, tries = True, b.tries
    answer_with(a, b.force_complete)
    purgatory.check_and_complete(KEY)
    ask = "An operation can finish after your snapshot. When do you look at is_completed?"
    judge.expect("more tries of b:", b.tries - tries, 0, ask)

    judge.scenario("a and b are parked, and neither is ready. While b is tried, a times out.")
    purgatory, _ = judge.purgatory()
    a, b = park_all(purgatory, "ab")
    b.after_failed_try = a.run
    purgatory.check_and_complete(KEY)
    ask = "An operation can finish after its turn. When do you drop the completed?"
    judge.expect("entries left (b):", purgatory.watched, 1, ask)

    judge.scenario("b is tried again, and meanwhile its timeout completes it.")
    b.after_failed_try = b.run
    judge.expect("it to return", purgatory.check_and_complete(KEY), 0, "Did this call complete b?")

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
    in_the_whole(judge)


@exercise(
    "Park without losing a wake-up",
    Piece(
        "TryCompleteElseWatch",
        DelayedOperationPurgatory,
        try_complete_else_watch="""Complete the operation now, or park it.

        Return True only if this very call completed it. A handler calls it once for each
        operation, holding no lock, while other handlers check keys. There is at least one key.

            self.attempt(operation)       try it, with `operation.lock` held
            self.watch(operation, keys)   put it on every key's list
            self.timer.add(operation)     start its timeout
            operation.cancel()            drop its timeout, if it has one
            operation.is_completed        whether anybody has completed it

        One that is ready on arrival is never watched. No event may be missed, and no completed
        operation may stay in the timer. No other thread completes it while you hold its lock.
        A few tries must do, however many keys there are.
        """,
    ),
    hints=[
        "An event comes after your try has failed and before the key is watched. It finds "
        "nobody to wake. Who looks at the condition again?",
        "Try, watch, try again, all under `operation.lock`. Only then start the timeout.",
        "Once it is watched, another thread can complete it just before `self.timer.add`, when "
        "there is no timeout to cancel yet. Look at `is_completed` after adding.",
    ],
    track=Track.SHORT,
)
def check_try_complete_else_watch(judge: Judge) -> None:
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
    in_the_whole(judge)
