"""What a race is, what one run of it leaves behind, and how that reads as text."""

import itertools
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

_TABLE_WIDTH = 92
_MAX_ROWS = 40
_EDGE_ROWS = 5  # what a longer table keeps of each end of a thread's turn


@dataclass(frozen=True)
class Race:
    """Named threads, and a verdict: a sentence on what went wrong, or None.

    `shared` gives the variables and locks to show beside the threads. It must take no lock.
    """

    threads: Mapping[str, Callable[[], object]]
    verdict: Callable[[], str | None]
    shared: Callable[[], Mapping[str, object]] = dict


Scenario = Callable[[], Race]  # called for each schedule, to build fresh state


@dataclass(frozen=True, slots=True)
class Step:
    """A line of watched code, or a remark if `line` is None."""

    thread: int
    text: str
    line: int | None = None
    continued: bool = False  # the thread had already run the first part of this line
    file: str = field(default="", compare=False)
    is_aside: bool = False  # the scheduler's own remark, such as "wakes"

    def label(self, lines_above: int = 0) -> str:
        if self.line is None:
            return f"({self.text})"
        return f"{self.line + lines_above}: {'…rest of ' if self.continued else ''}{self.text}"


@dataclass(frozen=True, slots=True)
class Decision:
    chosen: int
    runnable: tuple[int, ...]
    running: int | None  # the thread that could have carried on: to choose another preempts it


@dataclass
class Schedule:
    names: list[str]
    steps: list[Step] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    problem: str | None = None
    error: BaseException | None = None  # what a thread raised, if that is the problem
    next_steps: dict[int, Step] = field(default_factory=dict)  # if stopped early: who can run

    @property
    def choices(self) -> list[int]:
        return [decision.chosen for decision in self.decisions]

    @property
    def preemptions(self) -> int:
        return sum(d.running not in (None, d.chosen) for d in self.decisions)

    def rows(self) -> list[Step]:
        """The steps, with the pieces of a line that ran without a break put together."""
        rows: list[Step] = []
        for step in self.steps:
            same_thread = bool(rows) and rows[-1].thread == step.thread
            if not (same_thread and (step.continued or step == rows[-1])):
                rows.append(step)
        return rows

    def table(self, lines_above: int = 0) -> str:
        """One column a thread, time running down. `lines_above` is added to each line's number."""
        width = _TABLE_WIDTH // max(2, len(self.names))
        lines = ["".join(name.ljust(width) for name in self.names)]
        lines.append("".join(("-" * (width - 2)).ljust(width) for _ in self.names))
        rows = self.rows()
        if len(rows) > _MAX_ROWS:
            rows = _around_switches(rows)
        for step in rows[:_MAX_ROWS]:
            pieces = textwrap.wrap(step.label(lines_above), width - 2, subsequent_indent="    ")
            lines.extend(" " * width * step.thread + piece for piece in pieces)
        if len(rows) > _MAX_ROWS:
            lines.append(f"… and {len(rows) - _MAX_ROWS} more steps")
        return "\n".join(line.rstrip() for line in lines)


def _around_switches(rows: list[Step]) -> list[Step]:
    """A race is decided where one thread gives way to another."""
    kept: list[Step] = []
    for thread, steps in itertools.groupby(rows, lambda step: step.thread):
        turn = list(steps)
        if (middle := len(turn) - 2 * _EDGE_ROWS) > 1:
            turn[_EDGE_ROWS:-_EDGE_ROWS] = [Step(thread, f"… {middle} steps …", is_aside=True)]
        kept += turn
    return kept
