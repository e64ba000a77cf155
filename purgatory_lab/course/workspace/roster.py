"""Who is stuck where, for a folder that holds one workspace for each learner."""

import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from purgatory_lab.course.workspace import progress
from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.errors import CourseError, as_course_error
from purgatory_lab.course.checker.verdict import Status
from purgatory_lab.course.workspace.folder import DEFAULT_FOLDER, Workspace

MAX_LEARNERS = 1000


@dataclass(frozen=True)
class LearnerRow:
    """The counts are None if the workspace could not be read."""

    learner: str
    passed: int | None = None
    failed: int | None = None
    chapter: int | None = None  # the furthest that they have begun
    stuck_on: str = ""  # the last exercise that fails
    hints: int | None = None  # how many they have seen for it
    problem: str = ""


def learners_in(folder: Path) -> list[Path]:
    if (folder / "exercises").is_dir():
        raise CourseError(f"{folder} is one workspace. Give the folder that holds all of them.")
    entries = (path for path in folder.iterdir() if not path.name.startswith((".", "__")))
    found = sorted(
        (path for path in entries if not path.is_file() or path.suffix.lower() == ".zip"),
        key=lambda path: path.name.casefold(),
    )
    if not 0 < len(found) <= MAX_LEARNERS:
        raise CourseError(f"{folder} holds {len(found):,} folders, not 1 to {MAX_LEARNERS:,}.")
    return found


def learner_rows(learners: list[Path]) -> Iterator[LearnerRow]:
    """Answers that are alike are checked once, since the whole class shares one cache."""
    with tempfile.TemporaryDirectory() as cache, ThreadPoolExecutor(2) as pool:
        yield from pool.map(partial(_row_or_problem, Path(cache)), learners)


def _row_or_problem(cache: Path, folder: Path) -> LearnerRow:
    try:
        with as_course_error():
            return _row(cache, folder)
    except CourseError as error:
        return LearnerRow(folder.name, problem=str(error).partition("\n")[0])


def _row(cache: Path, folder: Path) -> LearnerRow:
    if folder.is_file():
        raise CourseError("this is a zip file: unpack it into a folder")
    places = (folder / DEFAULT_FOLDER, folder, *sorted(folder.iterdir()))
    root = next((place for place in places if (place / "exercises").is_dir()), None)
    if root is None:
        raise CourseError("there is no exercises/ folder here")
    workspace = Workspace(root)
    verdicts = [(e, progress.inspect(workspace, e, cache)) for e in exercises().values()]
    begun = [e.chapter for e, verdict in verdicts if verdict.status is not Status.NOT_STARTED]
    failing = [(e, verdict) for e, verdict in verdicts if verdict.status is Status.FAILED]
    counts = (folder.name, len(begun) - len(failing), len(failing), max(begun, default=None))
    if not failing:
        return LearnerRow(*counts)
    exercise, verdict = failing[-1]
    summary = " ".join(verdict.message.partition("\n\n")[0].split())
    return LearnerRow(*counts, exercise.name, workspace.hints_seen(exercise), summary[:400])
