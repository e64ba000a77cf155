"""A chapter's notebook as a learner gets it: at first, and again when the lesson has changed."""

import itertools
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.exercise import Exercise
from purgatory_lab.course.source import digest, same_code
from purgatory_lab.course.workspace.storage import read_if_there

_EXERCISE_CELL = re.compile(r"^%%exercise +(\w+) *\n", re.MULTILINE)
_NOTICE_ID = "new-lesson"


def without_outputs(data: bytes) -> bytes:
    """They would give away every prediction."""
    notebook = json.loads(data)
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return _as_bytes(notebook)


def is_outdated(saved: bytes, lesson: bytes) -> bool:
    """False if the saved notebook has this lesson already, or is no notebook."""
    try:
        theirs = json.loads(saved)
        is_renewed = theirs["metadata"].get("purgatory_lab") == {"lesson": digest(lesson)}
        return not is_renewed and _sources(theirs) != _sources(json.loads(lesson))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return False


def has_been_run(path: Path) -> bool:
    return bool(re.search(rb'"execution_count": *\d', read_if_there(path) or b""))


def place_beside(path: Path, saved: bytes) -> Path:
    """A name for the old notebook that overwrites nothing else."""
    endings = (f".earlier{f'-{n}' if n > 1 else ''}.ipynb" for n in itertools.count(1))
    places = (path.with_suffix(ending) for ending in endings)
    return next(place for place in places if read_if_there(place) in (None, saved))


def with_answers(
    lesson: bytes, saved: bytes, file_text: Callable[[Exercise], str], old_name: str
) -> bytes:
    """Each exercise's cell gets the learner's file, or else what they had typed and not yet run."""
    typed = {
        found[1]: source[: found.start()] + source[found.end() :]
        for source in _sources(json.loads(saved))
        if (found := _EXERCISE_CELL.search(source))
    }
    notebook = json.loads(lesson)
    for cell, source in zip(notebook["cells"], _sources(notebook), strict=True):
        if found := _EXERCISE_CELL.match(source):
            starter = source[found.end() :]
            texts = (file_text(exercises()[found[1]]), typed.get(found[1], starter))
            text = next((text for text in texts if not same_code(text, starter)), starter)
            cell["source"] = (found[0] + text.rstrip()).splitlines(keepends=True)
    notice = (
        "*This is a newer version of the lesson, with your answers in its cells. Your own "
        f"notebook, with your notes and predictions, is kept as [{old_name}]({old_name}).*"
    )
    cell = {"cell_type": "markdown", "id": _NOTICE_ID, "metadata": {}, "source": [notice]}
    notebook["cells"].insert(0, cell)
    notebook["metadata"]["purgatory_lab"] = {"lesson": digest(lesson)}
    return _as_bytes(notebook)


def _sources(notebook: Any) -> list[str]:
    return ["".join(cell["source"]) for cell in notebook["cells"]]


def _as_bytes(notebook: Any) -> bytes:
    return json.dumps(notebook, indent=1, ensure_ascii=False).encode(errors="replace") + b"\n"
