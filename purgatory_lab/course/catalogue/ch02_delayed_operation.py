"""Chapter 2."""

import contextlib
import threading
from collections.abc import Callable
from typing import Any

from purgatory_lab.course import part_of
from purgatory_lab.course.catalogue.whole import in_the_whole
from purgatory_lab.course.checker.generating import Case
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.course.exercise import Piece, Track, exercise, on_its_own
from purgatory_lab.purgatory import DelayedOperation, DelayedOperationPurgatory
from purgatory_lab.races import Race
from purgatory_lab.races.primitives import sleep
from purgatory_lab.races.scenarios import Probe, event_against_timeout, probe, thread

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


def race_a_try(judge: Judge, new_ready_operation: Callable[[], DelayedOperation]) -> None:
    """A try that finds its condition true can still lose to the timeout."""

    def scenario() -> Race:
        operation, won = new_ready_operation(), list[bool]()

        def attempt() -> None:
            with operation.lock:
                won.append(bool(operation.try_complete()))

        threads = {
            "handler": thread(("tries it", attempt)),
            "reaper": thread(("completes it", lambda: won.append(operation.force_complete()))),
        }
        problem = "Exactly one thread completed it, and only that one may be told True."
        return Race(threads, lambda: None if sum(won) == 1 else problem)

    ask = "is_completed can change just after you read it. Return what force_complete returns."
    judge.race("Its condition holds, and it is tried just as its deadline passes.", scenario, ask)


@exercise(
    "What every parked request holds",
    Piece(
        "OperationState",
        DelayedOperation,
        __init__="""Write down all that a purgatory needs to know.

        Other code uses these names:

            timeout_ms       how long it will wait
            completed_flag   whether it has been answered
            lock             the one given, if any, or else a new re-entrant one of its own
            timed_by         None, until a timer takes its timeout and writes itself in here
            timer_handle     None, until that timer keeps something in it
        """,
        is_completed="""How other code reads the flag, whatever locks it holds. So take none.""",
        cancel="""Drop the timeout, if one was started. This does not answer the request.

        Any thread calls it, at any time, often just after the operation has been completed.
        Take no lock: a timer's own `cancel(operation)` is safe, however often it is called.
        It takes the operation, and not the handle. Only a timer changes the two that it sets.
        """,
    ),
    hints=[
        "A new operation is in no timer. What must `cancel` do then? And once it is in one, who "
        "is to be told, and about whom?",
        "With no lock given, each operation needs a new one. Which kind can a thread take again "
        "while it holds it: `threading.Lock()` or `threading.RLock()`?",
    ],
)
def check_operation_state(judge: Judge) -> None:
    class Waiting(judge.parts().operation):  # type: ignore[misc]
        def try_complete(self) -> bool:
            return False

        def on_complete(self) -> None:
            pass

    for timeout_ms in (500, 0.5):
        judge.scenario(f"An operation is made with a timeout of {timeout_ms} ms, and no lock.")
        operation: Any = Waiting(timeout_ms)
        wanted = {"timeout_ms": timeout_ms, "completed_flag": False, "timed_by": None}
        for name, value in {**wanted, "timer_handle": None, "is_completed": False}.items():
            judge.expect_attribute(operation, name, value)

    judge.scenario("A thread takes an operation's lock, and then takes it again.")
    lock: Any = getattr(operation, "lock", None)
    judge.require(hasattr(lock, "acquire"), "a lock", repr(lock), "With none given, make one.")
    ask = "Which kind of lock lets its holder in?"
    with lock:
        judge.require(lock.acquire(blocking=False), "to get it", "it would wait for ever", ask)
        lock.release()

    judge.scenario("Two operations are made with no lock, and a third is given one.")
    ask = "Trying one request should not hold up every other."
    judge.require(Waiting(500).lock is not lock, "a lock for each", "they share one", ask)
    judge.require(Waiting(500, lock).lock is lock, "the third to use that lock", "it has another")

    judge.scenario("An operation that is in no timer is cancelled, and then completed.")
    operation.cancel()
    judge.expect("is_completed to be", operation.is_completed, False, "Cancelling answers nothing.")
    operation.force_complete()
    judge.expect("is_completed to be", operation.is_completed, True, "Is it read afresh each time?")

    judge.scenario("A parked operation is cancelled.")
    operation, purgatory = _parked(judge)
    operation.cancel()
    ask = "The timer has set timed_by. Who has to be told?"
    judge.expect("timeouts still pending:", purgatory.num_delayed, 0, ask)
    judge.expect("the callbacks", operation.calls, [], "Cancelling answers nothing.")

    judge.scenario("A parked operation is completed: its flag is set, and then it is cancelled.")
    operation, purgatory = _parked(judge)
    operation.force_complete()
    ask = "That is when a timeout is no longer wanted. Does the flag matter to cancel?"
    judge.expect("timeouts still pending:", purgatory.num_delayed, 0, ask)

    judge.scenario("A timer has set timer_handle, but not yet timed_by, when cancel is called.")
    operation = Waiting(500)
    operation.timer_handle = 7
    operation.cancel()

    for name in ("lock", "flag_lock"):
        judge.scenario(f"is_completed and cancel are used while another thread holds self.{name}.")
        operation, _ = _parked(judge)
        setattr(operation, name, threading.Lock())
        ask = "That thread may be waiting for a lock that your caller holds."
        with judge.taken_elsewhere(getattr(operation, name), f"self.{name}", ask):
            operation.cancel()
            judge.expect("is_completed to be", operation.is_completed, False)
    in_the_whole(judge)


@exercise(
    "Complete exactly once",
    Piece(
        "ForceComplete",
        DelayedOperation,
        force_complete="""Complete the operation, unless it is complete already.

        Any number of threads call it, perhaps at once. Exactly one gets True, and only that
        thread runs `self.on_complete()`. The others get False. `on_complete` may raise, and that
        goes to your caller. So before it starts, `self.completed_flag` must be set and
        `self.cancel()` must have dropped the timeout.

        `self.flag_lock` is there to guard the flag. It is not re-entrant, all operations share
        it, and `on_complete` may go on to complete another operation.
        """,
    ),
    hints=[
        "Two threads both read the flag before either writes it. What keeps the second out "
        "until the first has written?",
        "Which steps must be under the lock, and which must not? Think of an `on_complete` that"
        " completes another operation.",
        "Under `with self.flag_lock:`, return False if the flag is set, and set it if not. "
        "After the block, cancel, answer and return True.",
    ],
    track=Track.SHORT,
)
def check_force_complete(judge: Judge) -> None:
    judge.scenario("force_complete is called on a parked operation.")
    operation, purgatory = _parked(judge)
    pending: list[int] = []
    answer_with(operation, lambda: pending.append(purgatory.num_delayed))
    won = operation.force_complete()
    judge.expect("the callbacks", operation.calls, ["on_complete"], "Who answers the request?")
    judge.expect("it to return", won, True, "How does the caller learn that it won?")
    judge.expect("is_completed to be", operation.is_completed, True, "Did you set the flag?")
    ask = "The timeout of a finished request still takes up room. Who cancels it?"
    judge.expect("timeouts still pending:", purgatory.num_delayed, 0, ask)
    judge.expect("timeouts pending during on_complete:", pending[0], 0, "What should come first?")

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

    def neighbours() -> Race:
        first, second = _parked(judge)[0], _parked(judge)[0]
        second.flag_lock = first.flag_lock  # type: ignore[misc]
        threads = {
            "first handler": thread(("completes one", first.force_complete)),
            "second handler": thread(("completes the other", second.force_complete)),
        }
        lost = "Each had one caller, but they were not answered once each."
        return Race(threads, lambda: None if first.answers == second.answers == 1 else lost)

    ask = "All operations share flag_lock. If it is busy, does that mean that yours has a winner?"
    judge.race("Two threads complete two different operations.", neighbours, ask)
    in_the_whole(judge)


@exercise(
    "The timeout path",
    Piece(
        "TimeoutPath",
        DelayedOperation,
        run="""The deadline has come: complete the operation, whatever its condition.

        The timer's thread calls it, holding no lock. An event may have completed the operation
        already, or be doing so now. If the timeout wins, and only then, call
        `self.on_expiration()` after the request has been answered.

        A handler may be inside `try_complete`, holding `self.lock`. The check allows you to
        answer meanwhile. Can you make the timeout wait for that try instead?
        """,
    ),
    hints=[
        "You have already written the one place where a winner is chosen. How does it tell you "
        "that you won?",
        "`is_completed` can change just after you read it. The value that `force_complete()` "
        "returns cannot.",
    ],
    track=Track.SHORT,
)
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

    def during_a_try() -> Race:
        operation, _ = _parked(judge)

        def attempt() -> None:
            with operation.lock:
                sleep(1)

        threads = {
            "handler": thread(("holds its lock for a long try, which fails", attempt)),
            "reaper": thread(("the deadline passes", operation.run)),
        }
        return Race(threads, lambda: None if operation.answers else "It was never answered.")

    ask = "The timer calls run only once. Does a thread that holds the lock always complete it?"
    judge.race("The deadline passes while a handler is trying the operation.", during_a_try, ask)
    in_the_whole(judge)


class AckWait(part_of.DelayedOperation):
    """A write that waits until every follower has copied it. Mixed into a DelayedOperation."""

    def __init__(
        self, required_offset: int, offsets: dict[str, int], respond: Callable[[list[str]], None]
    ) -> None:
        super().__init__(timeout_ms=30_000)
        self.required_offset = required_offset  # a follower at or past this has the write
        self.offsets = offsets  # each follower's progress: the broker's own, kept up to date
        self.respond = respond

    def try_complete(self) -> bool:
        """Unless some follower lacks the write, complete the operation.

        It is called any number of times, by one thread at a time, whether or not anything has
        changed. Return True only if this very call completed the operation.
        """
        if all(offset >= self.required_offset for offset in self.offsets.values()):
            return self.force_complete()
        return False

    def on_complete(self) -> None:
        """Call `self.respond` with a list of the followers that lack the write.

        It is called once, by event or by timeout. An empty list means success.
        """
        missing = [name for name, offset in self.offsets.items() if offset < self.required_offset]
        self.respond(missing)


@exercise(
    "A condition that is safe to ask twice",
    on_its_own(AckWait),
    hints=[
        "If `try_complete` is called five times while nothing changes, should the fifth call "
        "know about the other four?",
        "Work the answer out afresh from `self.offsets` each time, and change nothing. When the"
        " condition holds, who decides whether this call is the winner?",
        "`try_complete` returns `self.force_complete()` or False, and never responds. "
        "`on_complete` looks at `self.offsets` again, because a timeout leads there too.",
    ],
)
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
    race_a_try(judge, lambda: kind(1000, {"a": 1000}, responses.append))
    judge.compare(_any_followers)


def _any_followers(judge: Judge, case: Case) -> None:
    kind: Any = type("AckWait", (judge.answer, DelayedOperation), {})
    required, responses = case.pick(5, 0, 1, 2**40), list[list[str]]()
    offsets = dict.fromkeys(case.some(("a", "b", "c", "", "broker-10", "f")), 0)
    required = required if offsets else min(required, 5)  # any large number may stand for "all"
    operation = kind(required, offsets, responses.append)
    case.tell(f"The write needs offset {required:,}, and the followers are at {offsets}.")
    for _ in case.steps(3):
        for name in offsets:
            offsets[name] = max(offsets[name], required + case.pick(-1, 0, 0, 7))
        is_tried = not case.one_in(4)
        case.tell(f"They move on to {offsets}{', and the write is tried' * is_tried}.")
        if is_tried:
            ask = "Every follower counts, wherever it stands in the dict."
            case.see("the try to return", operation.try_complete(), ask)
    case.tell("Its deadline passes.")
    operation.run()
    case.see("responses:", [*map(sorted, responses)], "One, with every follower that lacks it.")
