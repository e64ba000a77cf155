"""Chapter 0."""

from purgatory_lab.course.checker.generating import Case
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.course.exercise import Track, exercise, on_its_own


def wait_ms(data_at_ms: float | None, max_wait_ms: float) -> float:
    """How long a fetch that arrives at time 0 waits for its answer.

    Its data arrives at `data_at_ms`. That is negative if the data was there already, and None
    if it never comes. Either way, the fetch waits no longer than `max_wait_ms`.
    """
    if data_at_ms is None:
        return max_wait_ms
    return min(max(data_at_ms, 0), max_wait_ms)


@exercise(
    "How long a long poll waits",
    on_its_own(wait_ms),
    hints=[
        "There are four cases: the data never comes, was there already, comes in time, or comes"
        " too late. What is the wait in each?",
        "Deal with None first. For the rest, the wait is never below 0 and never above "
        "`max_wait_ms`: `min` and `max` can say that.",
    ],
    track=Track.SHORT,
)
def check_warm_up(judge: Judge) -> None:
    for data_at_ms, max_wait_ms, wanted, when, ask in (
        (120, 500, 120, "arrives at 120 ms", "It is answered the moment that its data is there."),
        (900, 500, 500, "arrives at 900 ms", "Which comes first, the data or the deadline?"),
        (None, 300, 300, "never arrives", "What ends the wait if no data does?"),
        (-40, 500, 0, "arrived 40 ms before it", "Can a wait be negative?"),
        (0, 500, 0, "arrives at 0 ms", "Is 0 the same as None?"),
    ):
        judge.scenario(f"A fetch may wait {max_wait_ms} ms, and its data {when}.")
        judge.expect("a wait of", judge.answer(data_at_ms, max_wait_ms), wanted, ask)
    judge.compare(_any_wait)


def _any_wait(judge: Judge, case: Case) -> None:
    max_wait_ms = case.pick(500, 0, 0.5, 60_000, case.number(1, 10**6))
    data_at_ms = case.pick(None, 0, max_wait_ms, case.number(0, 10**6) / case.pick(1, 4, -1, -4))
    case.tell(f"A fetch may wait {max_wait_ms:,} ms, and data_at_ms is {data_at_ms}.")
    ask = "It is never below 0, nor above max_wait_ms. Fractions count."
    case.see("a wait of", judge.answer(data_at_ms, max_wait_ms), ask)
