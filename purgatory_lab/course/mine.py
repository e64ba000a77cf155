"""The learner's own code, for lessons and `--mine`. Only text that has passed is ever loaded."""

import contextlib
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from purgatory_lab.broker.parts import Parts
from purgatory_lab.course.assembly import assemble
from purgatory_lab.course.catalogue import Exercise, exercise_named, exercises
from purgatory_lab.course.source import run_file
from purgatory_lab.course.workspace import Workspace
from purgatory_lab.course.workspace.progress import passed_copy
from purgatory_lab.races.primitives import controlled

END_OF_PART_ONE = 9
LAST_CHAPTER = 13


_credits_given: set[str] = set()


def my_parts(chapter: int = END_OF_PART_ONE, *, for_races: bool = False) -> Parts:
    """The purgatory and broker as built up to that chapter: your answer for each exercise that
    has passed, and the library's for the rest. It prints which is which.

    With `for_races`, any lock that your files make is one that the race finder controls.
    """
    parts, credit = parts_of(Workspace.open(), chapter, for_races)
    if credit in _credits_given and credit.startswith("Yours"):
        credit = "Using the same parts as before."
    _credits_given.add(credit)
    print(credit)
    return parts


def my_answer(name: str) -> Any:
    """What your file for the exercise defines if it has passed, and the solution's if not."""
    exercise = exercise_named(name)
    copy = passed_copy(Workspace.open(), exercise)
    print(f"Using {'your' if copy else 'the reference'} {exercise.name}.")
    return load(exercise, copy or exercise.solution)


def load(exercise: Exercise, path: Path) -> Any:
    return run_file(path)[exercise.defines]


def parts_of(
    workspace: Workspace, chapter: int = LAST_CHAPTER, for_races: bool = False
) -> tuple[Parts, str]:
    """The parts, and a few lines that say whose they are."""
    timer = "heap" if chapter < 4 else "wheel" if chapter == 4 else "numba"
    unused = "wheel" if timer == "numba" else None
    wanted = [
        exercise
        for exercise in exercises().values()
        if exercise.carries_forward and exercise.chapter <= chapter and exercise.part != unused
    ]
    answers = {}
    for exercise in wanted:
        if copy := passed_copy(workspace, exercise):
            with controlled() if for_races else contextlib.nullcontext():
                answers[exercise.name] = load(exercise, copy)
    rest = [exercise.name for exercise in wanted if exercise.name not in answers]
    if not answers:
        credit = "Using the library's parts: none of yours has passed yet."
    else:
        credit = _listed("Yours", answers) + "\n" + _listed("The library's", rest)
    return assemble(answers, timer), credit


def _listed(owner: str, names: Iterable[str]) -> str:
    return textwrap.fill(f"{owner}: {', '.join(names) or 'none'}.", 100, subsequent_indent="  ")
