"""What a check is written with: it names a scenario, and says what it expects of it."""

import contextlib
import functools
import itertools
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from types import FrameType
from typing import Any, NoReturn

from purgatory_lab.broker.parts import Parts
from purgatory_lab.course.answer import Answer, Loaded
from purgatory_lab.course.assembly import assemble
from purgatory_lab.course.checker.generating import Case, Sight, shrink
from purgatory_lab.purgatory import DelayedOperationPurgatory
from purgatory_lab.purgatory.guards import Unwinding
from purgatory_lab.races import Race, Schedule, explore, replay
from purgatory_lab.races.primitives import WouldWaitForever
from purgatory_lab.races.schedule import Scenario
from purgatory_lab.races.tracing import OnLine
from purgatory_lab.timers import ManualClock

STEP_LIMIT_S = 5
COMPILE_LIMIT_S = 90

_RACES = "at most twice between lines, or once inside a line"
_LONG_RACES = "once, between lines or inside one"


class Wrong(Unwinding):
    """The answer is wrong. Not an Exception, so that the answer cannot catch it by accident."""

    def __init__(self, problem: str, schedule: Schedule | None = None, ask: str = "") -> None:
        self.problem, self.schedule, self.ask = problem, schedule, ask


@dataclass(frozen=True)
class LostRace:
    """All that it takes to run the failing schedule again."""

    scenario: Scenario
    watch: list[object]
    choices: list[int]
    split_lines: bool

    def replay(self, on_line: OnLine | None = None) -> None:
        replay(
            self.scenario, self.watch, self.choices, split_lines=self.split_lines, on_line=on_line
        )


class Monitor:
    """Follows a check as it goes: to stop one that hangs, to record one, or to debug one."""

    number = -1
    scenario = ""
    on_line: OnLine | None = None  # for the answer's lines, where the judge has the tracing

    def begin(self, scenario: str, limit_s: float) -> None:
        self.number += 1
        self.scenario = scenario

    def begin_schedule(self) -> None:
        """The scenario is a race, and one more order of its threads is about to be tried."""

    def begin_compiling(self) -> None:
        """From here on, the answer runs as machine code."""

    def lost(self, race: LostRace) -> None:
        """The race has a failing schedule."""


class Judge:
    def __init__(self, answer: Answer, loaded: Loaded, monitor: Monitor) -> None:
        self.loaded = loaded
        self.answer: Any = loaded.get(answer.exercise.pieces[0])
        self.path = answer.path
        self.monitor = monitor
        self.raced = ""  # how far the threads' orders were tried
        self._progress = ""
        self._exercise = answer.exercise
        self._parts = functools.cache(lambda timer: assemble(loaded, timer))

    def parts(self, timer: str = "heap") -> Parts:
        """The answer among the library's parts."""
        return self._parts(timer)

    def purgatory(self, interval: int = 1000) -> tuple[DelayedOperationPurgatory, ManualClock]:
        clock = ManualClock()
        return self.parts().new_purgatory("Fetch", clock, interval), clock

    def scenario(self, text: str, limit_s: float = STEP_LIMIT_S) -> None:
        self.monitor.begin(self._progress + text, limit_s)

    def stages(self, *stages: Callable[["Judge"], None]) -> None:
        """Run each in turn. A failure says how many have passed, and the docstring of the next."""
        for done, stage in enumerate(stages):
            self._progress = f"{done} of {len(stages)} stages pass. Next: {stage.__doc__}\n"
            stage(self)

    def own(self, name: str) -> Any:
        """One of a blank page's classes."""
        found = [kind for piece, kind in self.loaded.items() if piece.defines == name]
        self.require(found, f"a class called {name}", "the file has none yet")
        return found[0]

    def fail(self, expected: str, got: str, ask: str = "", drawing: str = "") -> NoReturn:
        facts = f"Expected: {expected}\nGot:      {got}"
        raise Wrong("\n\n".join(filter(None, (facts, drawing, ask))))

    def require(self, holds: object, expected: str, got: str, ask: str = "") -> None:
        if not holds:
            self.fail(expected, got, ask)

    def expect(self, what: str, got: object, wanted: object, ask: str = "") -> None:
        self.require(got == wanted, f"{what} {wanted!r}", repr(got)[:300], ask)

    def expect_attribute(self, holder: object, name: str, wanted: object, ask: str = "") -> None:
        self.require(hasattr(holder, name), f"{name} to be {wanted!r}", "it was never set", ask)
        self.expect(f"{name} to be", getattr(holder, name), wanted, ask)

    @contextlib.contextmanager
    def taken_elsewhere(self, lock: Any, name: str, ask: str) -> Iterator[None]:
        """Hold a plain lock, and fail if the answer waits for it."""
        try:
            with lock:
                yield
        except WouldWaitForever:
            self.fail(f"it to go on while {name} is held", "it waits for that lock", ask)

    def play(self, threads: Mapping[str, Callable[[], object]]) -> Schedule:
        """Run the threads once, in virtual time, each until it has to wait."""
        schedule = replay(
            lambda: Race(threads, lambda: None), [self.path], on_line=self.monitor.on_line
        )
        if schedule.problem:
            self._lost(schedule, "")
        return schedule

    def race(
        self, text: str, scenario: Scenario, ask: str, *also_watch: object, is_long: bool = False
    ) -> None:
        """Run the threads in every order, up to a bound, which is lower if the race `is_long`."""
        self.raced = _LONG_RACES if is_long else self.raced or _RACES
        self.scenario(text)
        watch = [self.path, *also_watch]
        for preemptions, split_lines in ((1 if is_long else 2, False), (1, True)):
            found = explore(
                scenario,
                watch,
                preemptions=preemptions,
                split_lines=split_lines,
                on_schedule=self.monitor.begin_schedule,
            )
            if found.failure:
                self.monitor.lost(LostRace(scenario, watch, found.failure.choices, split_lines))
                self._lost(found.failure, ask)

    def compare(self, run: Callable[["Judge", Case], None], count: int = 200) -> None:
        """Run generated cases on the solution and on the answer. They must see the same."""
        solution = Answer(self._exercise, self._exercise.solution)
        reference = Judge(solution, solution.load(), Monitor())

        def failing(choices: list[int], dice: random.Random | None = None) -> Case | None:
            run(reference, case := Case(choices, dice))
            try:
                self._follow(run, case)
            except (Wrong, Exception):
                return case
            return None

        cases = (failing([], random.Random(seed)) for seed in range(count))
        if failures := [*itertools.islice(filter(None, cases), 20)]:
            self._follow(run, shrink(min(failures, key=lambda case: len(case.choices)), failing))
            raise Wrong("It went wrong once, but not when the same case was run again.")

    def _follow(self, run: Callable[["Judge", Case], None], wanted: Case) -> None:
        if len(wanted.story) > 1:
            self.scenario("".join(f"\n  {n}. {line}" for n, line in enumerate(wanted.story, 1)))
        else:
            self.scenario("".join(wanted.story))
        sights = iter(wanted.sights)

        def check(sight: Sight) -> None:
            when = f"after step {sight.lines}, " * (sight.lines < len(wanted.story))
            self.expect(when + sight.what, sight.value, next(sights).value, sight.ask)

        case = Case(wanted.choices)
        case.on_sight = check
        run(self, case)

    def lines_run(self, action: Callable[[], object], limit: int, ask: str) -> None:
        """Fail if the action runs more of the answer's lines than `limit`. Work is counted,
        not timed, so that a slow laptop gets the same verdict."""
        count, file = 0, str(self.path)

        def trace(frame: FrameType, event: str, arg: object) -> Any:
            nonlocal count
            count += event == "line"
            if event == "line" and self.monitor.on_line:
                self.monitor.on_line(frame)
            if count > limit:
                self.fail("a few steps", f"more than {limit:,} lines were run", ask)
            return trace

        outer = sys.gettrace()
        sys.settrace(lambda frame, *_: trace if frame.f_code.co_filename == file else None)
        try:
            action()
        finally:
            sys.settrace(outer)

    def _lost(self, schedule: Schedule, ask: str) -> NoReturn:
        raise Wrong(schedule.problem or "", schedule, ask)
