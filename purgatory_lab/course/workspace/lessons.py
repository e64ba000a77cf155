"""A chapter's notebook as a learner gets it: at first, and again when the lesson has changed."""

from __future__ import annotations

import itertools
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from purgatory_lab.course.exercise import Exercise
from purgatory_lab.course.workspace import notebooks
from purgatory_lab.course.workspace.ages import Ages
from purgatory_lab.course.workspace.source import digest
from purgatory_lab.course.workspace.storage import read_if_there, write_atomically

if TYPE_CHECKING:
    from purgatory_lab.course.workspace.folder import Workspace


def without_outputs(data: bytes) -> bytes:
    """They would give away every prediction."""
    notebook = json.loads(data)  # it is our own file, and nbformat takes seconds to import
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return _as_bytes(notebook)


def is_outdated(saved: Any, lesson: bytes) -> bool:
    """False if the saved notebook has this lesson already."""
    if saved.metadata.get("purgatory_lab") == {"lesson": digest(lesson)}:
        return False
    return [c.source for c in saved.cells] != [c.source for c in notebooks.read(lesson).cells]


def renew(workspace: Workspace, path: Path, lesson: bytes) -> tuple[Path, str]:
    """Put the lesson in place of the saved notebook. Returns where that is kept, and a sentence
    on what was carried over from it."""
    saved, status = path.read_bytes(), path.stat()
    notebook = notebooks.read(lesson)
    notebook.cells, carried = _with_answers(workspace, notebook.cells, notebooks.read(saved).cells)
    beside = place_beside(path, saved)
    notice = (
        f"*This is a newer version of the lesson. {carried} Your own notebook, with your notes "
        f"and predictions, is kept as [{beside.name}]({beside.name}).*"
    )
    first = {"cell_type": "markdown", "id": "new-lesson", "metadata": {}, "source": notice}
    notebook.cells.insert(0, first)
    notebook.metadata.purgatory_lab = {"lesson": digest(lesson)}
    write_atomically(beside, saved)
    os.utime(beside, ns=(status.st_atime_ns, status.st_mtime_ns))  # it dates what was typed there
    write_atomically(path, _as_bytes(notebook))
    return beside, carried


def place_beside(path: Path, saved: bytes) -> Path:
    """A name for the old file that overwrites nothing else."""
    endings = (f".earlier{f'-{n}' if n > 1 else ''}{path.suffix}" for n in itertools.count(1))
    places = (path.with_suffix(ending) for ending in endings)
    return next(place for place in places if read_if_there(place) in (None, saved))


def _with_answers(
    workspace: Workspace, lesson: list[Any], saved: list[Any]
) -> tuple[list[Any], str]:
    cells, answered, taught = [], [], {}
    for cell in lesson:
        if (found := notebooks.answer_in(cell)) is None:
            cells.append(cell)
            continue
        exercise = taught[cell.id] = found[0]
        texts = _newest(workspace, exercise, notebooks.typed_for(exercise, saved))
        answered += [exercise.name] if texts else []
        for count, text in enumerate(texts or [found[1]]):
            source = f"%%exercise {exercise.name}\n{text.rstrip()}"
            cells.append({**cell, "id": cell.id + f"-{count}" * bool(count), "source": source})
    said = "You had no answers to carry over."
    if answered:
        said = f"It has your work on {', '.join(answered)}."
    if left := sum(_is_left_out(cell, taught) for cell in saved):
        said = (
            f"{said * bool(answered)} Not carried over: {left} of your cells, whose first line "
            "names no exercise of this lesson."
        )
    return cells, said.strip()


def _newest(workspace: Workspace, exercise: Exercise, typed: list[str]) -> list[str]:
    """A cell each for whatever was typed and never run, and for the file's answer unless it was
    typed over."""
    ages = Ages(workspace, exercise)
    unrun = [
        text
        for text in typed
        if not workspace.is_untouched(exercise, text)
        and (ages.present is None or not ages.is_in_history(text))
    ]
    if ages.work and (ages.work in typed or all(map(ages.is_older_than_work, unrun))):
        return [ages.work, *unrun]
    return unrun


def _is_left_out(cell: Any, taught: dict[str, Exercise]) -> bool:
    """Whether it was meant as an answer, and has no place in the new lesson."""
    if found := notebooks.answer_in(cell):
        return found[0] not in taught.values()
    return cell.get("id") in taught or (cell.cell_type == "code" and "%%exercise" in cell.source)


def _as_bytes(notebook: Any) -> bytes:
    return json.dumps(notebook, indent=1, ensure_ascii=False).encode(errors="replace") + b"\n"
