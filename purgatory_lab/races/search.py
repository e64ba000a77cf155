"""Tries every schedule with no preemption, then with one, and so on up to a bound.

To preempt is to switch away from a thread that could have carried on. Most real races need
one or two, so this finds them early. Finding none is evidence, not proof.
"""

import functools
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from purgatory_lab.races.primitives import controlled
from purgatory_lab.races.schedule import Scenario, Schedule
from purgatory_lab.races.scheduler import OnPause, Scheduler
from purgatory_lab.races.tracing import OnLine, files_of, tracer_for

MAX_SCHEDULES = 200_000
_STEPS_SPENT_SHORTENING = 40_000


class TooManySchedules(RuntimeError):
    pass


@dataclass(frozen=True, repr=False)
class Exploration:
    schedules: int
    preemptions: int
    failure: Schedule | None

    def __repr__(self) -> str:
        if self.failure:
            return f"{self.failure.problem}\n\n{self.failure.table()}"
        switches = "1 preemption" if self.preemptions == 1 else f"{self.preemptions} preemptions"
        return f"No failure in any schedule with at most {switches}."


def replay(
    scenario: Scenario,
    watch: Iterable[object],
    choices: Sequence[int] = (),
    *,
    stop: bool = False,
    split_lines: bool = False,
    on_line: OnLine | None = None,
    on_pause: OnPause | None = None,
) -> Schedule:
    """Run one schedule: at each step, the thread whose number is next in `choices`.

    `on_line` is called just before each watched line runs, and may take as long as it likes.
    `on_pause` is called before each choice, while every thread stands still.
    """
    files = files_of(watch)
    tracer = functools.partial(tracer_for, files=files, split_lines=split_lines, on_line=on_line)
    # Python 3.12 gives opcode events only once some frame has asked for them.
    sys._getframe().f_trace_opcodes = split_lines
    with controlled():
        race = scenario()
        schedule = Scheduler(choices, stop, on_line is not None, on_pause).run(race, tracer)
        if schedule.problem is None and not schedule.next_steps:
            schedule.problem = race.verdict()
    return schedule


def explore(
    scenario: Scenario,
    watch: Iterable[object],
    *,
    preemptions: int = 2,
    split_lines: bool = False,
    on_schedule: Callable[[], None] = lambda: None,
) -> Exploration:
    """Look for the shortest failing schedule among those with the fewest preemptions.

    Threads can be switched before each line of the functions and classes in `watch`, and with
    `split_lines` between the reads and writes of one line. Other code runs without a break,
    unless it has to wait.
    """
    files = files_of(watch)
    tried = 0
    level: list[tuple[list[int], int, int]] = [([], 0, 0)]  # choices, how many to keep, then this
    for used in range(preemptions + 1):
        next_level = []
        failures: list[Schedule] = []
        budget = _STEPS_SPENT_SHORTENING
        while level and budget > 0:
            earlier, keep, then = level.pop()
            prefix = [*earlier[:keep], then] if tried else []
            on_schedule()
            schedule = replay(scenario, files, prefix, split_lines=split_lines)
            tried += 1
            if tried > MAX_SCHEDULES:
                raise TooManySchedules(f"over {MAX_SCHEDULES:,} schedules: lower the bound")
            if schedule.problem:
                failures.append(schedule)
            if failures:
                budget -= len(schedule.steps)
            choices = schedule.choices
            for position in range(len(prefix), len(choices)):
                decision = schedule.decisions[position]
                others = [(choices, position, t) for t in decision.runnable if t != decision.chosen]
                if decision.running is None:
                    level += others
                elif used < preemptions:
                    next_level += others
        if failures:
            return Exploration(tried, used, min(failures, key=lambda s: len(s.rows())))
        level = next_level
    return Exploration(tried, preemptions, None)
