"""Reads notebooks, and the exercise cells in them. nbformat is slow to import, so that waits
until a notebook is read."""

import itertools
import re
import textwrap
from pathlib import Path
from typing import Any

from purgatory_lab.course.catalogue import exercise_named
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.exercise import Exercise
from purgatory_lab.course.workspace.source import readable
from purgatory_lab.course.workspace.storage import read_if_there


class DamagedNotebook(CourseError):
    """The bytes are not a notebook."""


def read(data: bytes, name: str = "The notebook") -> Any:
    from nbformat import convert, reader

    try:
        notebook = convert(reader.reads(data), 4)  # type: ignore[no-untyped-call]
        if all(cell.cell_type and isinstance(cell.source, str) for cell in notebook.cells):
            return notebook
        why = "a cell has no type or no text"
    except Exception as error:  # nbformat raises whatever the damage happens to lead to
        why = str(error.__cause__ or error).partition("\n")[0] if data.strip() else "it is empty"
    raise DamagedNotebook(f"{name} is damaged: {why[:200].rstrip('.')}.")


def cells_at(path: Path) -> list[Any]:
    """There are none if the notebook is missing or cannot be read."""
    try:
        return list(read(read_if_there(path) or b"").cells)
    except (DamagedNotebook, OSError):
        return []


def has_been_run(path: Path) -> bool:
    return any(cell.get("execution_count") for cell in cells_at(path))


def magic_first(lines: list[str]) -> list[str]:
    """IPython wants a cell's magic on its first line. Comments above it move below it."""
    above = list(itertools.takewhile(lambda line: line.lstrip()[:1] in ("", "#"), lines))
    magic, *below = lines[len(above) :] or [""]
    return [magic, *above, *below] if magic.startswith("%%exercise") else lines


def answer_in(cell: Any) -> tuple[Exercise, str] | None:
    """The exercise that running this cell would save, and the text."""
    source = textwrap.dedent(re.sub(r"\r\n?", "\n", cell.source))
    magic, *body = magic_first(source.split("\n"))
    found = re.match(r"%%exercise\s+([^#]+)", magic)
    if cell.cell_type != "code" or not found:
        return None
    try:
        return exercise_named(found[1].strip()), readable("\n".join(body).encode(errors="replace"))
    except CourseError:
        return None


def typed_for(exercise: Exercise, cells: list[Any]) -> list[str]:
    """What that exercise's cells hold, from the top down, and each text once."""
    answers = filter(None, map(answer_in, cells))
    return list(dict.fromkeys(text for found, text in answers if found is exercise))
