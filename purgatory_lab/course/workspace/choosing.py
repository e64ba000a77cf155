"""Whose code there is to run: the learner's where it has passed, and ours for the rest."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from purgatory_lab.course.build import Answer
from purgatory_lab.course.catalogue import chapters, exercises
from purgatory_lab.course.checker.verdict import Status
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.exercise import Exercise
from purgatory_lab.course.workspace import progress
from purgatory_lab.course.workspace.folder import Workspace


@dataclass
class Choice:
    """Whose code there is to run, for some exercises."""

    answers: list[Answer] = field(default_factory=list)
    not_started: list[Exercise] = field(default_factory=list)
    failing: list[Exercise] = field(default_factory=list)  # and could be run as drafts
    broken: list[Exercise] = field(default_factory=list)  # they do not load, or end the process
    is_overtaken: bool = False  # some that were left out have been changed since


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
