"""Chapter 13's incidents as a learner sees them: on the flawed code, and on their fixed code."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from purgatory_lab.course.build import Answer, Program
from purgatory_lab.course.build.parts import parts_from
from purgatory_lab.course.catalogue import exercise_named, incidents
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.exercise import Exercise
from purgatory_lab.course.workspace import Workspace
from purgatory_lab.course.workspace.progress import passed_copy
from purgatory_lab.races import explore
from purgatory_lab.races.primitives import controlled


def show_symptom(name: str) -> None:
    """Run the incident on the flawed code, and on yours too once it has passed."""
    exercise = exercise_named(name)
    if not exercise.name.startswith("bug_"):
        raise CourseError(f"{exercise.name} is not one of chapter 13's bugs.")
    incident = getattr(incidents, exercise.name.removeprefix("bug_"))
    print(inspect.getdoc(incident))
    print("\nWith the bug:", symptom(exercise, exercise.starter), sep="\n")
    if copy := passed_copy(Workspace.open(), exercise):
        print("\nWith your fix:", symptom(exercise, copy), sep="\n")


def symptom(exercise: Exercise, path: Path) -> str:
    incident: Callable[[Any], Any] = getattr(incidents, exercise.name.removeprefix("bug_"))
    with controlled():
        answer = Answer(exercise, path)
        given = parts_from(Program([answer]), "heap") if exercise.home else None
        outcome = incident(given or answer.run()[exercise.defines])
    if callable(outcome):
        return repr(explore(outcome, [path]))
    width = max(map(len, outcome))
    return "\n".join(f"  {name:<{width}}  {_shown(value)}" for name, value in outcome.items())


def _shown(value: object) -> str:
    return f"{value:,.0f}" if isinstance(value, int | float) else repr(value)
