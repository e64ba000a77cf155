"""The exercises and chapters, and where the course's own files are."""

import difflib
import functools
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from purgatory_lab.course.errors import CourseError

PACKAGE = Path(__file__).resolve().parent.parent


@dataclass(frozen=True, kw_only=True)
class Exercise:
    name: str
    chapter: int
    title: str
    defines: str  # the class or function that the file must define
    hints: Sequence[str]
    part: str | None = None  # what it is mixed into, if anything
    methods: Sequence[str] = ()  # what it replaces there

    @property
    def file(self) -> str:
        return f"exercises/{self.name}.py"

    @property
    def starter(self) -> Path:
        return material() / self.file

    @property
    def solution(self) -> Path:
        return material() / "solutions" / f"{self.name}.py"

    @property
    def carries_forward(self) -> bool:
        """Whether it becomes part of the learner's broker. A mended bug does not."""
        return self.part is not None and not self.name.startswith("bug_")


def material() -> Path:
    """The folder that holds notebooks/, exercises/ and solutions/, in a wheel or a checkout."""
    packaged = PACKAGE / "_material"
    return packaged if packaged.is_dir() else PACKAGE.parent


@functools.cache
def exercises() -> dict[str, Exercise]:
    table = tomllib.loads((PACKAGE / "course" / "exercises.toml").read_text(encoding="utf-8"))
    return {name: Exercise(name=name, **fields) for name, fields in table.items()}


def exercise_named(given: str) -> Exercise:
    """Takes a name, or the path that a shell completed it to."""
    name = given.replace("\\", "/").rpartition("/")[2].removesuffix(".py")
    if name in exercises():
        return exercises()[name]
    nearest = difflib.get_close_matches(name[:80].lower(), exercises(), 1, 0)[0]
    raise CourseError(f"no exercise is called {given[:80]!r}. The nearest is {nearest}.")


def chapters() -> dict[int, str]:
    """Each chapter's notebook, relative to a workspace."""
    notebooks = sorted((material() / "notebooks").glob("[0-9][0-9]_*.ipynb"))
    return {int(path.name[:2]): f"notebooks/{path.name}" for path in notebooks}
