"""The learner's own code, for lessons and `--mine`. Text that has not passed is loaded only as
a draft, when that is asked for."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from unittest import mock

from purgatory_lab.broker import Parts
from purgatory_lab.course.answer import Answer, Loaded
from purgatory_lab.course.assembly import TIMERS, assemble
from purgatory_lab.course.catalogue import chapters, exercise_named, exercises
from purgatory_lab.course.checker.verdict import Status
from purgatory_lab.course.clashes import without_clashes
from purgatory_lab.course.credit import Credit
from purgatory_lab.course.drafts import limited
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.exercise import Exercise
from purgatory_lab.course.panels import notebook_shell
from purgatory_lab.course.workspace import Workspace, progress
from purgatory_lab.purgatory import DelayedOperationPurgatory
from purgatory_lab.purgatory.reaper import Reaper
from purgatory_lab.races.primitives import controlled
from purgatory_lab.timers import WheelTimer

END_OF_PART_ONE = 9


@dataclass
class Choice:
    """Whose code there is to run, for some exercises."""

    answers: list[Answer] = field(default_factory=list)
    not_started: list[Exercise] = field(default_factory=list)
    failing: list[Exercise] = field(default_factory=list)  # and could be run as drafts
    broken: list[Exercise] = field(default_factory=list)  # they do not load, or end the process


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
    `timer` is "heap", "wheel" or "numba": by default, the newest that the chapter has.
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
    if choice.answers:
        (answer,) = choice.answers
        line = f"Using your {exercise.name}{', a draft that fails its check' * answer.is_draft}."
    else:
        answer, line = Answer(exercise, exercise.solution), f"Using the reference {exercise.name}"
        if choice.failing:
            line += ", because yours fails. Add draft=True to run yours"
        line += ", because yours cannot be run." if choice.broken else "."
    Credit([line], workspace, {a.exercise: a.text for a in choice.answers}).show()
    with controlled() if for_races else contextlib.nullcontext():
        found = standing_alone(workspace, answer, draft)
    if exercise.defines not in found:
        raise CourseError(f"{exercise.file} does not define {exercise.defines} yet.")
    return found[exercise.defines]


def choose(workspace: Workspace, wanted: Iterable[Exercise], draft: bool = False) -> Choice:
    choice = Choice()
    for exercise in wanted:
        verdict, copy = progress.checked(workspace, exercise)
        if verdict.status is Status.NOT_STARTED:
            choice.not_started.append(exercise)
        elif copy is None or not verdict.can_run:
            choice.broken.append(exercise)
        elif verdict.status is Status.PASSED or draft:
            choice.answers.append(Answer(exercise, copy, verdict.status is Status.FAILED))
        else:
            choice.failing.append(exercise)
    return choice


def built_by(chapter: int) -> list[Exercise]:
    """The exercises, up to the end of that chapter, that are part of the broker."""
    if not isinstance(chapter, int):
        raise CourseError(f"a chapter is a number from 0 to {max(chapters())}, not {chapter!r}.")
    return [e for e in exercises().values() if e.carries_forward and e.chapter <= chapter]


def pages_begun(workspace: Workspace, chapter: int, draft: bool = False) -> Choice:
    """The blank pages, up to the end of that chapter."""
    pages = [e for e in exercises().values() if e.page and e.chapter <= chapter]
    return choose(workspace, pages, draft)


def with_pages(steps: Sequence[Exercise], pages: Choice) -> list[Exercise]:
    """The steps that no page replaces, and then each page that has been begun."""
    used = [answer.exercise for answer in pages.answers]
    kept = [step for step in steps if not any(page.replaces(step) for page in used)]
    return [*kept, *used, *pages.failing, *pages.broken]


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
    timer = timer or ("heap" if chapter < 4 else "wheel" if chapter == 4 else "numba")
    if timer not in TIMERS:
        raise CourseError(f"timer is one of {', '.join(map(repr, TIMERS))}, not {timer!r}.")
    left_out = (*pages.failing, *pages.broken)  # to be named, whichever the timer
    wanted = [e for e in with_pages(steps, pages) if e in left_out or _timer_of(e) in (None, timer)]
    choice = choose(workspace, wanted, draft)
    with controlled() if for_races else contextlib.nullcontext():
        loaded = load(workspace, choice.answers, for_stepping=for_races or draft, draft=draft)
    parts = assemble(loaded, timer, has_drafts=any(a.is_draft for a in choice.answers))
    texts = {answer.exercise: answer.text for answer in choice.answers}
    return MyParts(**vars(parts), credit=Credit(_whose(choice), workspace, texts))


def load(
    workspace: Workspace, answers: Sequence[Answer], *, for_stepping: bool, draft: bool
) -> Loaded:
    if for_stepping and notebook_shell():
        answers = [as_in_its_cell(workspace, answer) for answer in answers]
    given = {} if draft else {"breakpoint": lambda: None}  # one left in would stop every run
    loaded: dict[Any, Any] = {}
    for answer, text in without_clashes(answers).items():
        with _on_own_operation(loaded):
            for piece, found in answer.load(text, **given).items():
                if answer.is_draft and piece.is_whole:  # but not a thread's whole life
                    _limit(found, lambda name: not name.startswith("_"))
                is_function = not isinstance(found, type)
                loaded[piece] = limited(found) if answer.is_draft and is_function else found
    return loaded


@contextlib.contextmanager
def _on_own_operation(loaded: Loaded) -> Iterator[None]:
    """Once a blank page has defined DelayedOperation, that is the one that later pages import."""
    own = [kind for p, kind in loaded.items() if p.is_whole and p.defines == "DelayedOperation"]
    with contextlib.ExitStack() as stack:
        for home in ("", ".purgatory", ".purgatory.operation") if own else ():
            stack.enter_context(mock.patch(f"purgatory_lab{home}.DelayedOperation", own[0]))
        yield


def _limit(kind: type, is_wanted: Callable[[str], object] = bool) -> None:
    for name, member in inspect.getmembers(kind, _is_code):
        if is_wanted(name) and inspect.getattr_static(kind, name) is member:  # not a static method
            setattr(kind, name, limited(member))


def standing_alone(workspace: Workspace, answer: Answer, draft: bool) -> dict[str, Any]:
    """The answer's classes and functions by name, for a notebook to use as they are."""
    found = {}
    for piece, value in load(workspace, [answer], for_stepping=draft, draft=draft).items():
        if isinstance(value, type) and answer.is_draft and not piece.is_whole:
            _limit(value)
        elif inspect.isfunction(inspect.unwrap(value)) and not piece.is_kernel:
            value = _called_as(piece.written or piece.owner, value)
        found[piece.defines] = value
    return found


def as_in_its_cell(workspace: Workspace, answer: Answer) -> Answer:
    """A copy whose lines have the cell's numbers, for tracebacks and steppers."""
    if answer.exercise.is_kernel and not answer.is_draft:
        return answer  # its compiled code is on disk already
    text = f"# %%exercise {answer.exercise.name}\n{answer.text}"
    return replace(answer, path=progress.cached_copy(answer.exercise, text, workspace.cache))


def _is_code(member: object) -> bool:
    return inspect.isfunction(member) or (isinstance(member, property) and not member.fset)


def _called_as(reference: Any, function: Any) -> Any:
    """A lesson uses the starter's names for the parameters, and an answer may have its own."""
    starters = inspect.signature(reference)
    if list(inspect.signature(function).parameters) == list(starters.parameters):
        return function

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if kwargs and kwargs.keys() <= starters.parameters.keys():
            return function(*starters.bind(*args, **kwargs).args)
        return function(*args, **kwargs)

    return call


def _timer_of(exercise: Exercise) -> str | None:
    if exercise.is_kernel:
        return "numba"
    if exercise.page:
        return "wheel" if exercise.defines == "WheelTimer" else None
    return "wheel" if exercise.pieces[0].owner.__module__ == WheelTimer.__module__ else None


def _whose(choice: Choice) -> list[str]:
    if not (choice.answers or choice.failing or choice.broken):
        return ["Using the library's parts: you have not started the exercises that make them."]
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
