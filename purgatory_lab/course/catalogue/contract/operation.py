"""The operation alone."""

import threading
from types import SimpleNamespace
from typing import Any

from purgatory_lab.course.catalogue.contract.rig import Request
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.races import Race
from purgatory_lab.races.scenarios import thread


def completes_once(judge: Judge) -> None:
    """an operation completes once."""
    judge.scenario("An operation is made with a timeout of 500 ms.")
    base = judge.own("DelayedOperation")
    request = Request(base)
    operation = request.operation
    for name, value in ("timeout_ms", 500), ("is_completed", False), ("timed_by", None):
        judge.expect_attribute(operation, name, value, "See the contract's table for an operation.")

    judge.scenario("force_complete is called twice.")
    seen: list[object] = []
    request.during["on_complete"] = lambda: seen.append(operation.is_completed)
    results = [operation.force_complete(), operation.force_complete()]
    judge.expect("them to return", results, [True, False], "Exactly one caller wins.")
    judge.expect("the calls", request.calls, ["on_complete"], "Only the winner answers.")
    judge.expect("is_completed, during on_complete, to be", seen, [True])

    judge.scenario("An operation's on_complete calls force_complete again.")
    again = Request(base)
    again.during["on_complete"] = again.operation.force_complete
    again.operation.force_complete()
    judge.expect("the calls", again.calls, ["on_complete"], "When does it count as completed?")

    judge.scenario("A thread takes operation.lock twice over, and completes the operation.")
    operation = Request(base).operation
    with operation.lock, operation.lock:
        judge.expect("force_complete to return", operation.force_complete(), True)
    ask = "With no lock given, each operation makes its own."
    judge.require(operation.lock is not again.operation.lock, "two locks", "one, shared", ask)

    judge.scenario("An operation is given a lock, as `lock=`.")
    lock = threading.RLock()
    judge.require(Request(base, lock=lock).operation.lock is lock, "that lock", "another")


def times_out(judge: Judge) -> None:
    """the timeout path, and dropping a timeout."""
    base = judge.own("DelayedOperation")
    judge.scenario("The deadline comes, so run is called. The condition happens to hold.")
    request = Request(base)
    request.is_ready = True
    request.operation.run()
    request.operation.run()
    ask = "It completes, and then expires, once. The condition is not looked at."
    wanted = ["on_complete", "on_expiration"], 0
    judge.expect("the calls, and the tries:", (request.calls, request.tries), wanted, ask)

    judge.scenario("An operation has a `timed_by`. It is completed, and then its deadline comes.")
    timed = Request(base)

    def cancel(operation: Any) -> None:
        timed.calls.append("cancel" if operation is timed.operation else "a wrong cancel")

    timed.operation.timed_by, timed.operation.timer_handle = SimpleNamespace(cancel=cancel), 7
    timed.operation.force_complete()
    ask = "The winner calls timed_by.cancel(self), and then answers."
    judge.expect("the calls", timed.calls, ["cancel", "on_complete"], ask)
    timed.operation.run()
    judge.expect("expirations:", timed.calls.count("on_expiration"), 0, "Did the timeout win?")

    judge.scenario("cancel is called on an operation with no `timed_by`, and on one that has one.")
    timed = Request(base)
    timed.operation.cancel()
    timed.operation.timed_by = SimpleNamespace(cancel=cancel)
    timed.operation.cancel()
    judge.expect("the calls", timed.calls, ["cancel"], "It drops the timeout, and answers nothing.")

    judge.scenario("A subclass has no on_expiration of its own, and times out.")
    members = {"try_complete": lambda _: False, "on_complete": lambda _: None}
    type("Plain", (base,), members)(500).run()


def one_winner(judge: Judge) -> None:
    """an event and a timeout race for one operation."""

    def scenario() -> Race:
        request, won = Request(judge.own("DelayedOperation")), list[bool]()

        def verdict() -> str | None:
            winners = sum(map(bool, won)) + request.calls.count("on_expiration")
            if (request.answers, winners) == (1, 1):
                return None
            return f"It was answered {request.answers} times, and {winners} threads won."

        event = "completes it", lambda: won.append(request.operation.force_complete())
        timeout = "the deadline passes", request.operation.run
        return Race({"handler": thread(event), "reaper": thread(timeout)}, verdict)

    text = "A handler calls force_complete while the reaper calls run."
    judge.race(text, scenario, "Can a thread get in between the test and the write?")
