"""Chapters 0 and 1."""

from collections.abc import Sequence
from functools import partial

from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.races import Race
from purgatory_lab.races.primitives import now_ms, sleep
from purgatory_lab.races.scenarios import thread


def check_warm_up(judge: Judge) -> None:
    for data_at_ms, max_wait_ms, wanted, when, ask in (
        (120, 500, 120, "arrives at 120 ms", "Why wait on once the data is there?"),
        (900, 500, 500, "arrives at 900 ms", "Which comes first, the data or the deadline?"),
        (None, 300, 300, "never arrives", "What ends the wait if no data does?"),
        (-40, 500, 0, "arrived 40 ms before it", "Can a wait be negative?"),
        (0, 500, 0, "arrives at 0 ms", "Is 0 the same as None?"),
    ):
        judge.scenario(f"A fetch may wait {max_wait_ms} ms, and its data {when}.")
        judge.expect("a wait of", judge.answer(data_at_ms, max_wait_ms), wanted, ask)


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
