"""Chapter 1."""

import math
import threading
from collections.abc import Callable, Sequence
from functools import partial

from purgatory_lab.course.checker.generating import Case
from purgatory_lab.course.checker.judge import Judge, Twins
from purgatory_lab.course.exercise import Track, exercise, on_its_own
from purgatory_lab.races import Race
from purgatory_lab.races.primitives import now_ms, sleep
from purgatory_lab.races.scenarios import thread


class BlockingLog:
    def __init__(self) -> None:
        self.records: list[str] = []
        self.changed = threading.Condition()  # its lock guards `records`

    def append(self, record: str) -> None:
        """Add the record, and wake every waiting fetch.

        A producer's handler thread calls it, holding no lock.
        """
        with self.changed:
            self.records.append(record)
            self.changed.notify_all()

    def fetch(self, offset: int, max_wait_ms: float) -> list[str]:
        """Return a new list of the records from `offset` on.

        If there are none, wait until there are, or for `max_wait_ms`, and then return what
        there is. A consumer's handler thread calls it, holding no lock.
        """
        with self.changed:
            self.changed.wait_for(lambda: len(self.records) > offset, max_wait_ms / 1000)
            return self.records[offset:]


@exercise(
    "A blocking long poll",
    on_its_own(BlockingLog),
    hints=[
        "Which lock must you hold to call `wait` or `notify_all`? Could an append slip in "
        "between your look at `records` and your wait?",
        "Being woken does not mean that your record has come. If you wait again, how much of "
        "your time is left? And what unit does a Condition use?",
        "Inside `with self.changed:`, `self.changed.wait_for(predicate, seconds)` looks, waits,"
        " looks again and keeps track of the time.",
    ],
    track=Track.SHORT,
)
def check_long_poll(judge: Judge) -> None:
    judge.scenario("The log holds a, b and c. A consumer fetches from offset 1.")
    _poll(judge, "abc", [1], [], (["b", "c"], 0), "Do you look before you wait?")
    judge.scenario("The log is empty, and stays so. A consumer fetches, for up to 500 ms.")
    _poll(judge, "", [0], [], ([], 500), "A Condition counts in seconds.")
    judge.scenario("A consumer waits for up to 500 ms. A record is appended at 120 ms.")
    _poll(
        judge, "", [0], [120], (["x"], 120), "What tells the consumer, and can the append get in?"
    )
    judge.scenario("Three consumers wait at offset 1. One record is appended at 120 ms.")
    _poll(judge, "a", [1, 1, 1], [120], (["x"], 120), "How many waiters does your append wake?")
    judge.scenario("A consumer waits 500 ms for offset 2. Offsets 0 and 1 come at 120 and 300 ms.")
    ask = "A wake-up is not your record. And when you wait again, how much time is left?"
    _poll(judge, "", [2], [120, 180], ([], 500), ask)

    judge.scenario("A consumer fetches from offset 0, and then another record is appended.")
    log = judge.answer()
    log.append("a")
    records = log.fetch(0, 500)
    log.append("b")
    judge.expect("its list still to be", records, ["a"], "Did you hand out the log's own list?")

    def scenario() -> Race:
        log = judge.answer()
        answers: list[tuple[list[str], float]] = []

        def verdict() -> str | None:
            if answers == [(["a"], 0)]:
                return None
            return (
                "Lost wake-up: the record was appended at 0 ms, but the fetch returned "
                f"{answers[0][0]} at {answers[0][1]:g} ms."
            )

        consumer = thread(("fetches", lambda: answers.append((log.fetch(0, 500), now_ms()))))
        producer = thread(("appends", lambda: log.append("a")))
        return Race({"consumer": consumer, "producer": producer}, verdict)

    ask = "Can the append come between your look and your wait?"
    judge.race("A fetch and an append arrive together.", scenario, ask)
    judge.race_twins("append", _two_appends)
    judge.race_twins("fetch", _two_fetches)
    judge.compare(_any_polls, 80)


def _two_appends(judge: Judge) -> Twins:
    """Each has its own record."""
    log = judge.answer()
    return Twins(lambda n: log.append("ab"[n]), lambda: {"the records": log.fetch(0, 0)})


def _two_fetches(judge: Judge) -> Twins:
    """The log holds a and b. One fetches from offset 0, and the other from 1."""
    log, answers = judge.answer(), dict[str, object]()
    for record in "ab":
        log.append(record)
    return Twins(
        lambda n: answers.update({f"the answer from {n}": log.fetch(n, 500)}), answers.copy
    )


def _any_polls(judge: Judge, case: Case) -> None:
    log, threads = judge.answer(), dict[str, Callable[[], object]]()
    answers: dict[str, tuple[list[str], str]] = {}

    def consume(name: str, at_ms: int, offset: int, wait_ms: float) -> None:
        sleep(at_ms / 1000)
        answers[name] = log.fetch(offset, wait_ms), f"at {round(now_ms() * 2) / 2:,g} ms"

    def produce(at_ms: int, record: str) -> None:
        sleep(at_ms / 1000)
        log.append(record)

    for step in case.steps(4):
        at_ms = 100 * case.number(0, 30) + 5 * step  # so that no two things happen together
        if case.pick(True, False):
            name, offset = f"consumer {step + 1}", case.number(0, 3)
            wait_ms = case.pick(100, 0, 500, 2.5, 1500, 60_000)
            case.tell(f"At {at_ms:,} ms, {name} fetches from {offset}, for {wait_ms:,} ms.")
            threads[name] = partial(consume, name, at_ms, offset, wait_ms)
        else:
            record = case.pick("a", "b", "")
            case.tell(f"At {at_ms:,} ms, {record!r} is appended.")
            threads[f"producer {step + 1}"] = partial(produce, at_ms, record)
    judge.play(threads)
    ask = "Each fetch has its own offset and max_wait_ms, and gets a list of its own."
    case.see("the answers", answers, ask)


def _poll(
    judge: Judge,
    present: str,
    offsets: Sequence[int],
    gaps_ms: Sequence[int],
    wanted: tuple[list[str], int],
    ask: str,
) -> None:
    log = judge.answer()
    for record in present:
        log.append(record)
    answers = []

    def consume(offset: int) -> None:
        answers.append((log.fetch(offset, 500), now_ms()))

    def produce() -> None:
        for gap_ms in gaps_ms:
            sleep(gap_ms / 1000)
            log.append("x")

    consumers = {f"consumer {n + 1}": partial(consume, offset) for n, offset in enumerate(offsets)}
    schedule = judge.play({**consumers, "producer": produce})
    for records, at_ms in answers:
        judge.require(
            records == wanted[0] and abs(at_ms - wanted[1]) < 0.2,
            f"{wanted[0]} at {wanted[1]} ms",
            f"{records} at {at_ms:,g} ms",
            ask,
        )
    naps = sum(step.text.startswith("its time is up") for step in schedule.steps)
    ask = "That is polling. Let the Condition wake you."
    judge.require(naps <= 4, "the consumer to sleep until woken", f"it woke {naps} times", ask)


def threads_needed(requests_per_s: float, wait_ms: float, work_ms: float) -> int:
    """The fewest whole threads that can keep up with a steady load.

    Each request keeps its thread while it waits and while it is worked on. The check allows for
    the last digit of a float.
    """
    held_ms = wait_ms + work_ms
    return math.ceil(requests_per_s * held_ms / 1000)


@exercise(
    "Little's law",
    on_its_own(threads_needed),
    hints=[
        "For how many seconds does one request keep a thread? How many more requests arrive in "
        "that time?",
        "Multiply the rate by the time that a thread is held, in seconds. Part of a thread is a"
        " whole thread: `math.ceil`.",
    ],
)
def check_threads_needed(judge: Judge) -> None:
    for rate, wait_ms, work_ms, wanted, ask in (
        (2000, 500, 0, 1000, "What unit are the times in? Is a whole number rounded up?"),
        (4000, 0, 2, 8, "Is a thread free while it works?"),
        (100, 250, 50, 30, "A request keeps its thread through both."),
        (10, 100, 1, 2, "On average 1.01 are busy. Can one thread keep up?"),
        (1, 1000, 0.5, 2, "On average 1.0005 are busy. Can one thread keep up?"),
        (0, 500, 1, 0, "How many threads does no load keep busy?"),
    ):
        judge.scenario(f"{rate:,} requests a second each wait {wait_ms} ms and work {work_ms} ms.")
        judge.expect("threads:", judge.answer(rate, wait_ms, work_ms), wanted, ask)
    judge.compare(_any_load)


def _any_load(judge: Judge, case: Case) -> None:
    rate, wait_ms, work_ms = (case.number(0, 10**5) / case.pick(1, 4) for _ in range(3))
    case.tell(f"{rate:,} requests a second each wait {wait_ms:,} ms and work {work_ms:,} ms.")
    busy = rate * (wait_ms + work_ms) / 1000
    if busy == 0 or busy % 1:  # on a whole number, a right sum in floats can fall either side
        ask = "How many are busy on average? Part of a thread is a whole thread."
        case.see("threads:", judge.answer(rate, wait_ms, work_ms), ask)
