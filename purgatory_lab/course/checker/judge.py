"""What a check is written with: it names a scenario, and says what it expects of it."""

import contextlib
import functools
import itertools
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from types import FrameType
from typing import Any, NamedTuple, NoReturn

from purgatory_lab.broker.parts import Parts
from purgatory_lab.course.build import Answer, Program
from purgatory_lab.course.build.pages import home_of
from purgatory_lab.course.build.parts import parts_from
from purgatory_lab.course.checker.generating import Case, Sight, shrink
from purgatory_lab.course.checker.work import Meter, metered
from purgatory_lab.failover import History
from purgatory_lab.purgatory import DelayedOperation, DelayedOperationPurgatory
from purgatory_lab.races import Race, Schedule, explore, replay
from purgatory_lab.races.primitives import WouldWaitForever
from purgatory_lab.races.scenarios import thread
from purgatory_lab.races.schedule import Scenario
from purgatory_lab.races.tracing import OnLine
from purgatory_lab.timers import ManualClock

STEP_LIMIT_S = 5
COMPILE_LIMIT_S = 90


class Wrong(BaseException):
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


class Twins(NamedTuple):
    call: Callable[[int], object]  # as thread 0, or as thread 1
    state: Callable[[], dict[str, object]]  # once both have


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

    def lost_records(self, story: History, parts: Parts) -> None:
        """Those parts lose a record in that story."""


def run_with_no_lock(operation: DelayedOperation) -> None:
    """The timeout path as Kafka 4.0 had it. A learner's own `run` may be this one."""
    if operation.force_complete():
        operation.on_expiration()


def _program_for(answer: Answer, meter: Meter | None) -> Program:
    """A request must not count on the library's `run`, which holds its lock for it."""
    is_request = (answer.exercise.home or "").startswith("purgatory_lab.broker.delayed_")
    copied = [DelayedOperation.__module__] * is_request
    program = Program([answer], copied, metered if meter else None, __meter__=meter)
    if is_request:
        program.version_of(DelayedOperation).run = run_with_no_lock
    return program


class Judge:
    def __init__(self, answer: Answer, monitor: Monitor, meter: Meter | None = None) -> None:
        self.path = answer.path
        self.monitor = monitor
        self.program = _program_for(answer, meter)
        self.sees_inside = not answer.exercise.page  # of a blank page, only the contract is known
        self.given, self._meter = answer, meter or Meter()
        self._compared: set[object] = set()
        self.preemptions: set[int] = set()  # how far each race's orders were tried
        self._progress = ""
        self.remark = ""  # for a verdict of "passed"
        self.exercise = exercise = answer.exercise
        self._parts = functools.cache(lambda timer: parts_from(self.program, timer))
        home = home_of(answer) if exercise.page else exercise.home
        self._names = vars(self.program.module(home)) if home else answer.run()
        self.answer: Any = self._names.get(exercise.defines)  # unless it is a few methods

    @functools.cached_property
    def counted(self) -> "Judge":
        """Make from this whatever `work` is to judge, so that built-ins' work is seen too."""
        return Judge(self.given, self.monitor, self._meter)

    def parts(self, timer: str = "heap") -> Parts:
        """The library's parts, with the answer in them."""
        return self._parts(timer)

    def built(self, library_code: Any) -> Any:
        """One of the library's classes or functions, with the answer in it."""
        return self.program.version_of(library_code)

    def purgatory(
        self, interval: int = 1000, timer: str = "heap"
    ) -> tuple[DelayedOperationPurgatory, ManualClock]:
        clock = ManualClock()
        return self.parts(timer).new_purgatory("Fetch", clock, interval), clock

    def scenario(self, text: str, limit_s: float = STEP_LIMIT_S) -> None:
        self.monitor.begin(self._progress + text, limit_s)

    def stages(self, *stages: Callable[["Judge"], None]) -> None:
        """Run each in turn. A failure says how many have passed, and the docstring of the next."""
        for done, stage in enumerate(stages):
            self._progress = f"{done} of {len(stages)} stages pass. Next: {stage.__doc__}\n"
            stage(self)

    def own(self, name: str) -> Any:
        """One of a blank page's classes. For a step, it is the class that the step is part of."""
        if self.sees_inside:
            return self.program.get(DelayedOperation.__module__.rpartition(".")[0], name)
        found = self._names.get(name)
        self.require(isinstance(found, type), f"a class called {name}", "the file has none yet")
        return found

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
        if not self.sees_inside:
            scenario, is_long = _with_nothing_shown(scenario), True
        self.preemptions.add(1 if is_long else 2)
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

    def race_twins(self, method: str, set_up: Callable[["Judge"], Twins]) -> None:
        """Two calls at once must leave what they leave when one follows the other."""
        text = f"Two threads call {method} at once. {set_up.__doc__}"
        self.scenario(text)
        in_turn = []
        for order in (0, 1), (1, 0):
            call, state = set_up(self)
            self.play({"thread": thread(*((method, functools.partial(call, n)) for n in order))})
            in_turn.append(state())

        def scenario() -> Race:
            call, state = set_up(self)

            def verdict() -> str | None:
                if (found := state()) in in_turn:
                    return None
                what = next(what for what in found if found[what] != in_turn[0][what])
                wanted = f"{what} to be {in_turn[0][what]}, as when one call follows the other"
                return f"Expected: {wanted}\nGot:      {found[what]}"

            threads = {
                f"{which} thread": thread((f"calls {method}", functools.partial(call, number)))
                for number, which in enumerate(("first", "second"))
            }
            return Race(threads, verdict)

        ask = "What do the two calls share? Is it read, or changed, outside the lock?"
        self.race(text, scenario, ask, is_long=True)

    def compare(self, run: Callable[["Judge", Case], None], count: int = 200) -> None:
        """Run generated cases on the solution and on the answer. They must see the same."""
        if run in self._compared:
            return
        self._compared.add(run)
        reference = Judge(Answer(self.exercise, self.exercise.solution), Monitor())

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

    def work(self, action: Callable[[], object], most: float, ask: str, usual: str = "") -> int:
        """The steps that the action takes, which may not be over `most`. A step is one of the
        answer's lines, or an item that a built-in goes through for it. Work is counted, not timed,
        so that a slow laptop gets the same verdict."""
        meter, file = self._meter, str(self.path)

        def check() -> None:
            self.require(meter.steps <= most, usual or "a few steps", f"over {most:,} steps", ask)

        def trace(frame: FrameType, event: str, arg: object) -> Any:
            meter.steps += event == "line"
            if event == "line" and self.monitor.on_line:
                self.monitor.on_line(frame)
            check()
            return trace

        outer, meter.steps = sys.gettrace(), 0
        sys.settrace(lambda frame, *_: trace if frame.f_code.co_filename == file else None)
        try:
            action()
        finally:
            sys.settrace(outer)
        check()
        return meter.steps

    def _lost(self, schedule: Schedule, ask: str) -> NoReturn:
        raise Wrong(schedule.problem or "", schedule, ask)


def _with_nothing_shown(scenario: Scenario) -> Scenario:
    return lambda: replace(scenario(), shared=dict)
