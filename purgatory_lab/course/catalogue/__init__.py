"""The exercises and chapters. Each `chNN` module has one chapter's hints and checks."""

import difflib
import functools
import importlib
from pathlib import Path

from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.exercise import Exercise, material


@functools.cache
def exercises() -> dict[str, Exercise]:
    """In course order."""
    found = {}
    for path in sorted(Path(__file__).parent.glob("ch*.py")):
        module = importlib.import_module(f"{__name__}.{path.stem}")
        for value in vars(module).values():
            if isinstance(described := getattr(value, "exercise", None), Exercise):
                found[described.name] = described
    return found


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
