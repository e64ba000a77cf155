"""Chapter 2."""

import contextlib
from collections.abc import Callable
from typing import Any

from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.purgatory import DelayedOperation, DelayedOperationPurgatory
from purgatory_lab.races.scenarios import Probe, event_against_timeout, probe

_TOGETHER = "The data arrives on one thread just as the deadline passes on another."


def _parked(judge: Judge) -> tuple[Probe, DelayedOperationPurgatory]:
    purgatory, _ = judge.purgatory()
    operation = probe(judge.parts().operation)
    purgatory.try_complete_else_watch(operation, ["orders-0"])
    return operation, purgatory


def answer_with(operation: Probe, action: Callable[[], object]) -> None:
    """Make the operation's on_complete do this too."""
    record = operation.on_complete

    def on_complete() -> None:
        record()
        action()

    operation.on_complete = on_complete  # type: ignore[method-assign]


def broken_socket() -> None:
    raise ConnectionError("the client has gone")


def check_force_complete(judge: Judge) -> None:
    judge.scenario("force_complete is called on a parked operation.")
    operation, purgatory = _parked(judge)
    won = operation.force_complete()
    judge.expect("the callbacks", operation.calls, ["on_complete"], "Who answers the request?")
    judge.expect("it to return", won, True, "How does the caller learn that it won?")
    judge.expect("is_completed to be", operation.is_completed, True, "Did you set the flag?")
    ask = "The timeout of a finished request still takes up room. Who cancels it?"
    judge.expect("timeouts still pending:", purgatory.num_delayed, 0, ask)

    judge.scenario("force_complete is called a second time.")
    won = operation.force_complete()
    judge.expect("answers sent:", operation.answers, 1, "Is the flag looked at?")
    judge.expect("it to return", won, False, "Only one caller wins.")

    judge.scenario("on_complete raises, and force_complete is called again.")
    operation, purgatory = _parked(judge)
    answer_with(operation, broken_socket)
    for _ in range(2):
        with contextlib.suppress(ConnectionError):
            operation.force_complete()
    judge.expect("answers sent:", operation.answers, 1, "When is the flag set: before, or after?")
    judge.expect("timeouts still pending:", purgatory.num_delayed, 0, "What should come first?")

    judge.scenario("on_complete completes another operation, which shares flag_lock.")
    operation, other = _parked(judge)[0], _parked(judge)[0]
    other.flag_lock = operation.flag_lock  # type: ignore[misc]
    answer_with(operation, other.force_complete)
    operation.force_complete()
    judge.expect("answers to the other:", other.answers, 1, "Each operation has its own flag.")

    ask = "What keeps a second thread out between your test of the flag and your write?"
    judge.race(_TOGETHER, event_against_timeout(judge.parts().operation), ask)


def check_timeout_path(judge: Judge) -> None:
    both = ["on_complete", "on_expiration"]
    judge.scenario("The deadline passes for an operation that is still waiting.")
    operation, _ = _parked(judge)
    operation.run()
    judge.expect("the callbacks", operation.calls, both, "on_complete answers, and it comes first.")
    judge.expect("is_completed to be", operation.is_completed, True, "Who sets the flag?")

    judge.scenario("The deadline passes for an operation that an event has completed.")
    operation, _ = _parked(judge)
    operation.force_complete()
    operation.run()
    judge.expect("the callbacks", operation.calls, ["on_complete"], "Did this request expire?")

    judge.scenario("The condition has come true unnoticed, and then the deadline passes.")
    operation, _ = _parked(judge)
    operation.ready = True
    operation.run()
    ask = (
        "The timeout path does not look at the condition. A missed event should show as an expiry."
    )
    judge.expect("the callbacks", operation.calls, both, ask)

    ask = "What you read from is_completed may be out of date one line later. What cannot be?"
    judge.race(_TOGETHER, event_against_timeout(judge.parts().operation), ask)


def check_try_complete(judge: Judge) -> None:
    kind: Any = type("AckWait", (judge.answer, DelayedOperation), {})
    responses: list[list[str]] = []

    judge.scenario("The write needs offset 1000. Follower a is there, b is at 999. Five tries.")
    offsets = {"a": 1000, "b": 999}
    operation = kind(1000, offsets, responses.append)
    results = [operation.try_complete() for _ in range(5)]
    ask = "Nothing changed between the tries. Does every follower have it? Does looking count?"
    judge.expect("the tries to return", results, [False] * 5, ask)
    judge.expect("responses:", responses, [], "Only on_complete responds.")
    ask = "That dict is the broker's, and other operations read it."
    judge.expect("offsets to stay", offsets, {"a": 1000, "b": 999}, ask)

    judge.scenario("The write needs offset 1000. Follower a is there, and b moves on to 1002.")
    offsets["b"] = 1002
    judge.expect("the try to return", operation.try_complete(), True, "At or past it is enough.")
    judge.expect("responses:", responses, [[]], "One response, with nobody missing.")
    ask = "Who sets the flag? Without it, the timeout will answer again."
    judge.expect("is_completed to be", operation.is_completed, True, ask)

    judge.scenario("The operation has completed, and is tried once more.")
    ask = "Did this call complete it? force_complete knows."
    judge.expect("the try to return", operation.try_complete(), False, ask)

    judge.scenario("The write needs offset 1000, and times out with a at 4, b at 1000, c at 999.")
    responses.clear()
    offsets = {"a": 0, "b": 0, "c": 0}
    operation = kind(1000, offsets, responses.append)
    operation.try_complete()
    offsets.update(a=4, b=1000, c=999)
    operation.run()
    ask = "on_complete runs on a timeout too, with no try just before it."
    judge.expect("responses:", [sorted(names) for names in responses], [["a", "c"]], ask)

    judge.scenario("There are no followers.")
    operation = kind(1000, {}, responses.append)
    judge.expect("the try to return", operation.try_complete(), True, "Whom would it wait for?")
