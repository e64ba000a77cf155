"""What a check is written with: it names a scenario, and says what it expects of it."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

from purgatory_lab.broker.parts import Parts
from purgatory_lab.course.assembly import assemble
from purgatory_lab.course.catalogue import Exercise
from purgatory_lab.purgatory import DelayedOperationPurgatory
from purgatory_lab.races import Race, Schedule, explore, replay
from purgatory_lab.races.schedule import Scenario
from purgatory_lab.timers import ManualClock

STEP_LIMIT_S = 5


class Wrong(BaseException):
    """The answer is wrong. Not an Exception, so that the answer cannot catch it by accident."""


class Raised(BaseException):
    """The answer raised in a race. The error is the cause, and the text is the schedule."""


class Judge:
    """`on_step` is told each scenario, and how long it may take, so that a hang can be named."""

    def __init__(
        self, exercise: Exercise, answer: Any, path: Path, on_step: Callable[[str, float], None]
    ) -> None:
        self.exercise = exercise
        self.answer = answer
        self.path = path
        self.raced = False
        self._on_step = on_step
        self._scenario = ""

    def parts(self, timer: str = "heap") -> Parts:
        """The answer among the library's parts."""
        return assemble({self.exercise.name: self.answer}, timer)

    def purgatory(self, interval: int = 1000) -> tuple[DelayedOperationPurgatory, ManualClock]:
        clock = ManualClock()
        return self.parts().new_purgatory("Fetch", clock, interval), clock

    def scenario(self, text: str, limit_s: float = STEP_LIMIT_S) -> None:
        self._scenario = text
        self._on_step(text, limit_s)

    def fail(self, expected: str, got: str, ask: str = "", drawing: str = "") -> NoReturn:
        facts = f"Expected: {expected}\nGot:      {got}"
        raise Wrong("\n\n".join(filter(None, (facts, drawing, ask))))

    def require(self, holds: object, expected: str, got: str, ask: str = "") -> None:
        if not holds:
            self.fail(expected, got, ask)

    def expect(self, what: str, got: object, wanted: object, ask: str = "") -> None:
        self.require(got == wanted, f"{what} {wanted!r}", repr(got)[:300], ask)

    def play(self, threads: Mapping[str, Callable[[], object]]) -> Schedule:
        """Run the threads once, in virtual time, each until it has to wait."""
        schedule = replay(lambda: Race(threads, lambda: None), [self.path])
        if schedule.problem:
            self._lost(schedule, "")
        return schedule

    def race(self, text: str, scenario: Scenario, ask: str, *also_watch: object) -> None:
        """Run the threads in every order, up to the bound that `PASSED_RACES` states."""
        self.raced = True
        for preemptions, split_lines in ((2, False), (1, True)):
            found = explore(
                scenario,
                [self.path, *also_watch],
                preemptions=preemptions,
                split_lines=split_lines,
                on_schedule=lambda: self.scenario(text),
            )
            if found.failure:
                self._lost(found.failure, ask)

    def lines_run(self, action: Callable[[], object], limit: int, ask: str) -> None:
        """Fail if the action runs more of the answer's lines than `limit`. Work is counted,
        not timed, so that a slow laptop gets the same verdict."""
        count, file = 0, str(self.path)

        def trace(frame: FrameType, event: str, arg: object) -> Any:
            nonlocal count
            count += event == "line"
            if count > limit:
                self.fail("a few steps", f"more than {limit:,} lines were run", ask)
            return trace if frame.f_code.co_filename == file else None

        sys.settrace(trace)
        try:
            action()
        finally:
            sys.settrace(None)

    def _lost(self, schedule: Schedule, ask: str) -> NoReturn:
        if schedule.error is not None:
            raise Raised(schedule.table()) from schedule.error
        raise Wrong("\n\n".join(filter(None, (schedule.problem, schedule.table(), ask))))


PASSED_RACES = (
    "Every scenario passed, with the threads in every order that interrupts them at most twice "
    "between lines, or once inside a line. That is evidence, not proof."
)
