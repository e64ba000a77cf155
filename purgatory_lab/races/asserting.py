"""The race finder as one assertion, for code that knows nothing of it."""

import contextlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from purgatory_lab.races.adopting import adopt
from purgatory_lab.races.primitives import StartsAThread, controlled
from purgatory_lab.races.schedule import Race, Scenario
from purgatory_lab.races.scheduler import step
from purgatory_lab.races.search import explore, replay
from purgatory_lab.races.tracing import files_of


class NotAVerdict(TypeError):
    """It gave something such as True, which could mean either outcome."""


def assert_no_race(scenario: Scenario, watch: Iterable[object], *, preemptions: int = 2) -> None:
    """Raise AssertionError, with the schedule, if any order of the scenario's threads fails.

    Threads are switched only in the files that define the scenario and what is in `watch`: up to
    `preemptions` times between lines, and then once inside a line. See docs/races.md for what it
    cannot see.
    """
    __tracebackhide__ = True
    watch = [*watch]
    under_test, files = files_of(watch), files_of([*watch, scenario])
    with contextlib.ExitStack() as undo:

        def adopted() -> Race:
            race = scenario()
            if not isinstance(race, Race) or len(race.threads) < 2:
                raise TypeError("a scenario returns a Race, with two or more threads")
            adopt(race.threads.values(), files, undo)
            threads = {name: partial(_in_its_turn, body) for name, body in race.threads.items()}
            return replace(race, threads=threads, verdict=lambda: _problem(race))

        with controlled():
            adopt(watch, files, undo)
        first = replay(adopted, files)
        if isinstance(first.error, StartsAThread):
            raise NotImplementedError(
                "the race finder cannot see a thread that the code starts. Give that thread's "
                "function to the Race, as one of its threads."
            ) from first.error
        if not first.problem and under_test.isdisjoint(each.file for each in first.steps):
            raise ValueError("no thread ran a line of the code in `watch`, so nothing was tested")
        for most, split_lines in (preemptions, False), (min(preemptions, 1), True):
            found = explore(adopted, files, preemptions=most, split_lines=split_lines)
            if found.failure:
                raise AssertionError(repr(found)) from found.failure.error


def _in_its_turn(body: Callable[[], object]) -> None:
    """Or whatever it does before its first watched line would come first in every order."""
    step("starts")
    body()


def _problem(race: Race) -> str | None:
    try:
        problem: object = race.verdict()
    except AssertionError as error:
        return str(error) or "An assertion in the verdict failed."
    if problem and not isinstance(problem, str):
        raise NotAVerdict(f"a verdict asserts, or returns what went wrong as text, not {problem!r}")
    return str(problem) if problem else None
