"""The learner's own code, for lessons and `--mine`. Text that has not passed is loaded only as
a draft, when that is asked for."""

import builtins
import contextlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from purgatory_lab.broker import Parts
from purgatory_lab.course.build import Answer, Program
from purgatory_lab.course.build.parts import TIMERS, limit_steps, limit_taught_methods, parts_from
from purgatory_lab.course.catalogue import chapters, exercise_named
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.exercise import END_OF_PART_ONE, Exercise
from purgatory_lab.course.notebook.credit import Credit
from purgatory_lab.course.notebook.panels import notebook_shell
from purgatory_lab.course.workspace import Workspace, progress
from purgatory_lab.course.workspace.choosing import (
    Choice,
    built_by,
    choose,
    pages_begun,
    with_pages,
)
from purgatory_lab.purgatory import DelayedOperationPurgatory
from purgatory_lab.purgatory.reaper import Reaper
from purgatory_lab.races.primitives import controlled
from purgatory_lab.races.step_limit import draft_files, limited
from purgatory_lab.timers import WheelTimer


@dataclass(frozen=True, kw_only=True)
class MyParts(Parts):
    credit: Credit = field(repr=False)

    def new_purgatory(self, *args: Any, **kwargs: Any) -> DelayedOperationPurgatory:
        self.credit.note_use()  # every broker, run and widget comes through here
        return super().new_purgatory(*args, **kwargs)


def my_parts(
    chapter: int = END_OF_PART_ONE,
    *,
    for_races: bool = False,
    draft: bool = False,
    timer: str | None = None,
) -> Parts:
    """The purgatory and broker as built up to that chapter: your answer for each exercise that
    has passed, and the library's for the rest. It says which is which.

    With `draft`, answers that fail are used too, uncompiled and under a step limit.
    `timer` is "heap", "wheel" or "numba": by default, the newest that has any of your code.
    With `for_races`, any lock that your files make is one that the race finder controls.
    """
    parts = parts_of(Workspace.open(), chapter, for_races=for_races, draft=draft, timer=timer)
    parts.credit.show()
    return parts


def my_answer(name: str, *, draft: bool = False, for_races: bool = False) -> Any:
    """What your file for the exercise defines if it has passed, and the solution's if not.

    With `draft`, it is yours even if it fails, uncompiled and under a step limit.
    With `for_races`, any lock that your file makes is one that the race finder controls.
    """
    exercise, workspace = exercise_named(name), Workspace.open()
    choice = choose(workspace, [exercise], draft)
    (answer,) = choice.answers or [Answer(exercise, exercise.solution)]
    Credit(workspace, choice, _whose_answer).show()
    with controlled() if for_races else contextlib.nullcontext():
        found = standing_alone(workspace, answer, draft)
    if exercise.defines not in found:
        raise CourseError(f"{exercise.file} does not define {exercise.defines} yet.")
    return found[exercise.defines]


def parts_of(
    workspace: Workspace,
    chapter: int | None = None,
    *,
    for_races: bool = False,
    draft: bool = False,
    timer: str | None = None,
) -> MyParts:
    chapter = max(chapters()) if chapter is None else chapter
    steps = built_by(chapter)
    pages = pages_begun(workspace, chapter, draft)
    if not timer and any(answer.exercise.defines == "WheelTimer" for answer in pages.answers):
        timer = "wheel"
    timer = timer or _usual_timer(workspace, steps, draft)
    if timer not in TIMERS:
        raise CourseError(f"timer is one of {', '.join(map(repr, TIMERS))}, not {timer!r}.")
    left_out = (*pages.failing, *pages.broken)  # to be named, whichever the timer
    wanted = [e for e in with_pages(steps, pages) if e in left_out or _timer_of(e) in (None, timer)]
    choice = choose(workspace, wanted, draft)
    with _loading(choice.answers, for_races):
        answers = _for_stepping(workspace, choice.answers) if for_races or draft else choice.answers
        parts = parts_from(_program(answers, draft), timer)
    return MyParts(**vars(parts), credit=Credit(workspace, choice, _whose, pages.not_started))


def _usual_timer(workspace: Workspace, steps: Sequence[Exercise], draft: bool) -> str:
    """The newest on which the learner has worked, or else the newest that there is."""
    by_timer = {kind: [e for e in steps if _timer_of(e) == kind] for kind in ("numba", "wheel")}
    known = [kind for kind, wanted in by_timer.items() if wanted]
    own = (kind for kind in known if choose(workspace, by_timer[kind], draft).answers)
    return next(own, [*known, "heap"][0])


def _loading(
    answers: Sequence[Answer], for_races: bool = False
) -> contextlib.AbstractContextManager[None]:
    """A lock that a draft makes as it loads reports a deadlock, where a real one would hang."""
    is_controlled = for_races or any(answer.is_draft for answer in answers)
    return controlled() if is_controlled else contextlib.nullcontext()


def _for_stepping(workspace: Workspace, answers: Sequence[Answer]) -> Sequence[Answer]:
    return [as_in_its_cell(workspace, each) for each in answers] if notebook_shell() else answers


def _built_ins(draft: bool) -> dict[str, Any]:
    if draft:
        return {"input": lambda *prompt: builtins.input(*prompt)}  # a picture has its own
    return {"breakpoint": lambda: None}  # one left in would stop every run


def _program(answers: Sequence[Answer], draft: bool) -> Program:
    drafts = [answer.exercise for answer in answers if answer.is_draft]
    draft_files.update(str(answer.path) for answer in answers if answer.is_draft)
    pages = [answer.exercise for answer in answers if answer.exercise.page]
    steps = [step for step in built_by(sys.maxsize) if not any(p.replaces(step) for p in pages)]
    taught = [piece for step in steps for piece in step.pieces if piece.is_mixin and drafts]
    program = Program(answers, {piece.owner.__module__ for piece in taught}, **_built_ins(draft))
    limit_taught_methods(program, taught)
    for page in (page for page in pages if page in drafts):
        for piece in page.pieces:
            assert page.page
            (ours,) = (kind for kind in page.page.classes if kind.__name__ == piece.defines)
            if (kind := program.version_of(ours)) is not ours:
                _limit_page(kind)
    return program


def _limit_page(kind: type) -> None:
    """A private method may be a thread's whole life, so those are left alone."""
    limit_steps(kind, (name for name in dir(kind) if not name.startswith("_")))


def standing_alone(workspace: Workspace, answer: Answer, draft: bool) -> dict[str, Any]:
    """The answer's classes and functions by name, for a notebook to use as they are."""
    (answer,) = _for_stepping(workspace, [answer]) if draft else [answer]
    exercise, found = answer.exercise, {}
    with _loading([answer]):
        if exercise.is_kernel and exercise.home:  # as it was checked: its compiled code is on disk
            names = vars(Program([answer], **_built_ins(draft)).module(exercise.home))
        else:
            names = answer.run(**_built_ins(draft))
    for piece in (piece for piece in exercise.pieces if piece.defines in names):
        found[piece.defines] = value = names[piece.defines]
        if not answer.is_draft:
            continue
        draft_files.add(str(answer.path))
        if not isinstance(value, type):
            found[piece.defines] = limited(value)
        elif piece.is_whole:
            _limit_page(value)
        else:
            limit_steps(value, dir(value))
    return found


def as_in_its_cell(workspace: Workspace, answer: Answer) -> Answer:
    """A copy whose lines have the cell's numbers, for tracebacks and steppers."""
    if answer.exercise.is_kernel and not answer.is_draft:
        return answer  # its compiled code is on disk already
    text = f"# %%exercise {answer.exercise.name}\n{answer.text}"
    return replace(
        answer, path=progress.cached_copy(answer.exercise, text, workspace.cache), text=text
    )


def _timer_of(exercise: Exercise) -> str | None:
    if exercise.is_kernel:
        return "numba"
    if exercise.page:
        return "wheel" if exercise.defines == "WheelTimer" else None
    return "wheel" if exercise.pieces[0].owner.__module__ == WheelTimer.__module__ else None


def _whose_answer(choice: Choice) -> list[str]:
    for answer in choice.answers:
        draft = ", a draft that fails its check" * answer.is_draft
        return [f"Using your {answer.exercise.name}{draft}."]
    (exercise,) = (*choice.not_started, *choice.failing, *choice.broken)
    why = ", because yours fails. Add draft=True to run yours" * bool(choice.failing)
    why += ", because yours cannot be run" * bool(choice.broken)
    return [f"Using the reference {exercise.name}{why}."]


def _whose(choice: Choice) -> list[str]:
    if not (choice.answers or choice.failing or choice.broken):
        why = ": you have not started the exercises that make them" * (not choice.is_overtaken)
        return [f"Using the library's parts{why}."]
    passed = [answer.exercise for answer in choice.answers if not answer.is_draft]
    reapers = [exercise for exercise in passed if exercise.pieces[0].owner is Reaper]
    groups = {
        "Yours: {}.": [exercise for exercise in passed if exercise not in reapers],
        "Yours, but only in real time, where there is a reaper thread: {}.": reapers,
        "Your drafts, which fail their checks: {}.": [
            answer.exercise for answer in choice.answers if answer.is_draft
        ],
        "The library's: {}.": choice.not_started,
        "The library's, because yours fails: {}. With draft=True, yours runs.": [
            exercise for exercise in choice.failing if not exercise.page
        ],
        "The library's, because yours cannot be run: {}.": [
            exercise for exercise in choice.broken if not exercise.page
        ],
        "Left out until it passes: {}.": [
            exercise for exercise in (*choice.failing, *choice.broken) if exercise.page
        ],
    }
    lines = [
        form.format(", ".join(e.name for e in group)) for form, group in groups.items() if group
    ]
    is_all_mine = not (choice.not_started or choice.failing or choice.broken)
    return [*lines, "The library's: none."] if is_all_mine else lines
