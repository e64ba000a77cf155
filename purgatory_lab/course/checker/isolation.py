"""Checks an answer away from its caller, and gives a verdict even if it runs away or crashes.

This guards against accidents. It is no sandbox: the answer runs with the learner's rights.
"""

from pathlib import Path
from typing import NoReturn

from purgatory_lab.course.build.answer import Answer
from purgatory_lab.course.checker.messages import Wording
from purgatory_lab.course.checker.outcome import MAX_CHECK_S, MAX_MEMORY_BYTES, Outcome
from purgatory_lab.course.checker.verdict import Status, Verdict
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.exercise import Exercise

_STOPPED = {
    "silence": "It did not finish, and was stopped. Is there a loop or a wait that never ends?",
    "memory": f"It was stopped at {MAX_MEMORY_BYTES // 1024**2:,} MiB. What keeps growing?",
    "time": f"It was stopped after {MAX_CHECK_S} s.",
}


def isolated(exercise: Exercise, path: Path) -> Outcome:
    """The browser edition has no processes, and puts a function of its own in this place."""
    from purgatory_lab.course.checker.process import in_a_process

    return in_a_process(exercise, path)


def check_file(exercise: Exercise, path: Path) -> Verdict:
    """Raises CourseError if what went wrong says nothing about the answer."""
    state, stacks, stopped_for, was_killed = isolated(exercise, path)
    if "verdict" in state:
        return Verdict.from_json(state["verdict"])
    if "mishap" in state:
        _no_verdict(state["mishap"])
    if "scenario" not in state:
        _no_verdict(stacks.strip().rpartition("\n")[2] or "it could not start")
    crash = stacks.partition("Fatal Python error")[2] or stacks.partition("Windows fatal")[2]
    if not stopped_for and not crash and was_killed:
        _no_verdict("something else ended its process. Is the machine short of memory?")
    cause = "It ended the process that was checking it."
    if crash:
        cause = f"It crashed Python itself ({crash.splitlines()[0].partition(': ')[2]})."
    problem = f"Scenario: {state['scenario']}\n{_STOPPED.get(stopped_for, cause)}"
    in_file, in_cell = (
        problem + Wording(Answer(exercise, path), in_cell).point_at(stacks)
        for in_cell in (False, True)
    )
    can_run = bool(stopped_for) and state["number"] != 0  # a step limit can stop what ran away
    return Verdict(Status.FAILED, in_file, in_cell, state["number"], can_run)


def _no_verdict(cause: str) -> NoReturn:
    raise CourseError(
        f"the check could not be done, which is no fault of your answer: {cause}\n"
        "Mend that and check again. `purgatory-lab doctor` may help."
    )
