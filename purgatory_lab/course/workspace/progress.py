"""The verdict on each answer in a workspace. A verdict belongs to the answer's exact bytes, and
to the checker that gave it, so a stored one that is stale or damaged is simply worked out again."""

import functools
import json
import shutil
from dataclasses import asdict
from pathlib import Path

from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.checker.isolation import check_file
from purgatory_lab.course.checker.verdict import Status, Verdict
from purgatory_lab.course.exercise import END_OF_PART_ONE, HAS_COMPILER, PACKAGE, Exercise
from purgatory_lab.course.workspace.folder import Workspace
from purgatory_lab.course.workspace.source import Unreadable, decode, digest, same_code
from purgatory_lab.course.workspace.storage import read_if_there, write_atomically

_DAMAGE = (OSError, ValueError, TypeError, KeyError, RecursionError)
_STARTER = Verdict(Status.NOT_STARTED, "The file still holds the starter.")


def check(workspace: Workspace, exercise: Exercise, *, retry_failed: bool = True) -> Verdict:
    return checked(workspace, exercise, retry_failed=retry_failed)[0]


def inspect(workspace: Workspace, exercise: Exercise, cache: Path) -> Verdict:
    """Check somebody else's answer. Nothing is written there, and no verdict there is trusted."""
    return checked(workspace, exercise, cache=cache)[0]


def stored(workspace: Workspace, exercise: Exercise) -> tuple[Verdict | None, bool]:
    """The verdict on the answer as it is now, if there is one, and whether it came from this
    release's checks. Nothing is run or written."""
    text = _text(workspace, exercise)
    if isinstance(text, Verdict):
        return text, True
    if is_starter(exercise, text):
        return _STARTER, True
    folder = workspace.cache / digest(text.encode())
    if verdict := _stored(folder / f"{exercise.name}.{_checker_digest()}.json"):
        return verdict, True
    others = sorted(folder.glob(f"{exercise.name}.*.json"), key=lambda at: -at.lstat().st_mtime)
    return next(filter(None, map(_stored_by_any_release, others)), None), False


def passed_copy(workspace: Workspace, exercise: Exercise) -> Path | None:
    verdict, copy = checked(workspace, exercise)
    return copy if verdict.status is Status.PASSED else None


def is_starter(exercise: Exercise, text: str) -> bool:
    return same_code(text, decode(exercise.starter.read_bytes()))


def checked(
    workspace: Workspace,
    exercise: Exercise,
    *,
    retry_failed: bool = False,
    cache: Path | None = None,
) -> tuple[Verdict, Path | None]:
    """The verdict, and a file that holds exactly the text judged, whatever an editor does next."""
    text = _text(workspace, exercise)
    if isinstance(text, Verdict):
        return text, None
    if cache is None:
        workspace.remember(exercise)
        if exercise.in_own_broker and retry_failed and not is_starter(exercise, text):
            _gather_company(workspace)
    return check_text(exercise, text, cache or workspace.cache, retry_failed)


def _gather_company(workspace: Workspace) -> None:
    """See `Answer.company`."""
    for step in exercises().values():
        if step.carries_forward and step.chapter <= END_OF_PART_ONE and not step.is_kernel:
            path = workspace.cache / "company" / f"{step.name}.py"
            if copy := passed_copy(workspace, step):
                write_atomically(path, copy.read_bytes())
            else:
                path.unlink(missing_ok=True)


def _text(workspace: Workspace, exercise: Exercise) -> str | Verdict:
    """The answer, or the verdict on a file that holds none."""
    try:
        data = workspace.read(exercise)
        if data is None:
            return Verdict(Status.NOT_STARTED, f"{exercise.file} is missing: `reset` brings it.")
        return decode(data)
    except OSError as error:
        return Verdict(Status.FAILED, f"{exercise.file} cannot be read: {error.strerror}.")
    except Unreadable as error:
        return Verdict(Status.FAILED, f"{exercise.file} cannot be read: {error}.")


def check_text(
    exercise: Exercise, text: str, cache: Path, retry_failed: bool = False
) -> tuple[Verdict, Path | None]:
    if is_starter(exercise, text):
        return _STARTER, None
    copy = cached_copy(exercise, text, cache)
    stored_at = copy.with_suffix(f".{_checker_digest()}.json")
    verdict = _stored(stored_at)
    if verdict and verdict.is_partial and HAS_COMPILER:  # a browser's
        verdict = None
    if verdict is None or (retry_failed and verdict.status is Status.FAILED):
        shutil.rmtree(copy.with_name("__pycache__"), ignore_errors=True)  # it may be damaged
        verdict = check_file(exercise, copy)
        write_atomically(stored_at, json.dumps(asdict(verdict)).encode())
    return verdict, copy


def cached_copy(exercise: Exercise, text: str, cache: Path) -> Path:
    source = text.encode()
    copy = cache / digest(source) / f"{exercise.name}.py"
    if read_if_there(copy) != source:
        write_atomically(copy, source)
    return copy


def _stored(path: Path) -> Verdict | None:
    try:
        return Verdict.from_json(json.loads(read_if_there(path) or b""))
    except _DAMAGE:
        return None


def _stored_by_any_release(path: Path) -> Verdict | None:
    try:
        fields = json.loads(read_if_there(path) or b"")
        return Verdict(Status(fields["status"]), str(fields["message"]))
    except _DAMAGE:
        return None


@functools.cache
def _checker_digest() -> str:
    """The same in a checkout, a wheel and a browser, so that a pack's verdicts hold in each."""
    paths = sorted(PACKAGE.rglob("*.py"), key=Path.as_posix)
    return digest(b"".join(path.read_bytes() for path in paths if "_material" not in path.parts))
