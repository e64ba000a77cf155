"""Who is stuck where, for a folder that holds a workspace or a pack for each learner."""

import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.checker.verdict import Status, Verdict
from purgatory_lab.course.errors import CourseError, as_course_error
from purgatory_lab.course.exercise import Exercise
from purgatory_lab.course.workspace import packs, progress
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
    not_checked: str = ""  # the answers with no verdict, which count as neither passed nor failed
    out_of_date: str = ""  # those whose verdict came from another release's checks


def learners_in(folder: Path) -> list[Path]:
    if (folder / "exercises").is_dir():
        raise CourseError(f"{folder} is one workspace. Give the folder that holds all of them.")
    entries = (path for path in folder.iterdir() if not path.name.startswith((".", "__")))
    found = sorted(
        (path for path in entries if not path.is_file() or path.suffix.lower() == ".zip"),
        key=lambda path: path.name.casefold(),
    )
    if not 0 < len(found) <= MAX_LEARNERS:
        raise CourseError(
            f"{folder} holds {len(found):,} folders and packs, not 1 to {MAX_LEARNERS:,}."
        )
    return found


def learner_rows(learners: list[Path], recheck: bool = False) -> Iterator[LearnerRow]:
    """Only `recheck` runs their code. Answers that are alike are then checked once."""
    with tempfile.TemporaryDirectory() as cache, ThreadPoolExecutor(2) as pool:
        yield from pool.map(partial(_row_or_problem, Path(cache) if recheck else None), learners)


def _row_or_problem(cache: Path | None, folder: Path) -> LearnerRow:
    try:
        with as_course_error():
            return _row(cache, folder)
    except CourseError as error:
        return LearnerRow(folder.name, problem=str(error).partition("\n")[0])


def _row(cache: Path | None, folder: Path) -> LearnerRow:
    if folder.is_file():
        with tempfile.TemporaryDirectory() as temporary:
            return _row_of(cache, folder.stem, packs.read(folder).spread(Path(temporary)))
    places = (folder / DEFAULT_FOLDER, folder, *sorted(folder.iterdir()))
    root = next((place for place in places if (place / "exercises").is_dir()), None)
    if root is None:
        raise CourseError("there is no exercises/ folder here")
    return _row_of(cache, folder.name, Workspace(root))


def _row_of(cache: Path | None, learner: str, workspace: Workspace) -> LearnerRow:
    verdicts: dict[Exercise, Verdict] = {}
    not_checked, out_of_date = [], []
    for exercise in exercises().values():
        verdict, is_current = progress.stored(workspace, exercise)
        if cache:
            verdict, is_current = progress.inspect(workspace, exercise, cache), True
        if verdict is None:
            not_checked.append(exercise)
        elif verdict.status is not Status.NOT_STARTED:
            verdicts[exercise] = verdict
            out_of_date += [] if is_current else [exercise]
    failing = [e for e, verdict in verdicts.items() if verdict.status is Status.FAILED]
    row = LearnerRow(
        learner,
        passed=len(verdicts) - len(failing),
        failed=len(failing),
        chapter=max((e.chapter for e in (*verdicts, *not_checked)), default=None),
        not_checked=", ".join(e.name for e in not_checked),
        out_of_date=", ".join(e.name for e in out_of_date),
    )
    if not failing:
        return row
    last = failing[-1]
    summary = " ".join(verdicts[last].message.partition("\n\n")[0].split())
    return replace(row, stuck_on=last.name, hints=workspace.hints_seen(last), problem=summary[:400])
