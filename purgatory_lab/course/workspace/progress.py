"""The verdict on each answer in a workspace. A verdict belongs to the answer's exact bytes, and
to the checker that gave it, so a stored one that is stale or damaged is simply worked out again."""

import functools
import json
import shutil
from dataclasses import asdict
from pathlib import Path

from purgatory_lab.course.exercise import PACKAGE, Exercise
from purgatory_lab.course.checker.isolation import check_file
from purgatory_lab.course.source import Unreadable, decode, digest, same_code
from purgatory_lab.course.workspace.storage import read_if_there, write_atomically
from purgatory_lab.course.checker.verdict import Status, Verdict
from purgatory_lab.course.workspace.folder import Workspace


def check(workspace: Workspace, exercise: Exercise, *, retry_failed: bool = True) -> Verdict:
    return checked(workspace, exercise, retry_failed=retry_failed)[0]


def inspect(workspace: Workspace, exercise: Exercise, cache: Path) -> Verdict:
    """Check somebody else's answer. Nothing is written there, and no verdict there is trusted."""
    return checked(workspace, exercise, cache=cache)[0]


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
    try:
        data = workspace.read(exercise)
    except OSError as error:
        return Verdict(Status.FAILED, f"{exercise.file} cannot be read: {error.strerror}."), None
    if data is None:
        return Verdict(Status.NOT_STARTED, f"{exercise.file} is missing: `reset` brings it."), None
    try:
        text = decode(data)
    except Unreadable as error:
        return Verdict(Status.FAILED, f"{exercise.file} cannot be read: {error}."), None
    if cache is None:
        workspace.remember(exercise)
    return check_text(exercise, text, cache or workspace.cache, retry_failed)


def check_text(
    exercise: Exercise, text: str, cache: Path, retry_failed: bool = False
) -> tuple[Verdict, Path | None]:
    if is_starter(exercise, text):
        return Verdict(Status.NOT_STARTED, "The file still holds the starter."), None
    copy = cached_copy(exercise, text, cache)
    stored_at = copy.with_suffix(f".{_checker_digest()}.json")
    verdict = _stored(stored_at)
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
        return Verdict.from_json(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError, KeyError, RecursionError):
        return None


@functools.cache
def _checker_digest() -> str:
    return digest(b"".join(path.read_bytes() for path in sorted(PACKAGE.rglob("*.py"))))
