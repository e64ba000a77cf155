"""What can be told about whether a cell's text is older than the exercise's file."""

from __future__ import annotations

import functools
import math
from pathlib import Path
from typing import TYPE_CHECKING

from purgatory_lab.course.exercise import Exercise
from purgatory_lab.course.workspace import notebooks
from purgatory_lab.course.workspace.source import digest, readable, same_code

if TYPE_CHECKING:
    from purgatory_lab.course.workspace.folder import Workspace


def typing_stamp(workspace: Workspace, exercise: Exercise, text: str) -> Path:
    """An empty file, made when a notebook was first saved with that text in it."""
    return workspace.cache / "typed" / f"{exercise.name}-{digest(text.encode())}"


class Ages:
    """One exercise's file as it is now, with its history and its chapter's saved notebooks."""

    def __init__(self, workspace: Workspace, exercise: Exercise) -> None:
        self._workspace, self._exercise = workspace, exercise
        data = workspace.remember(exercise)
        self.present = None if data is None else readable(data)
        # What the file holds, if any of it is the learner's: a plan in comments counts.
        self.work = None if workspace.is_untouched(exercise, self.present or "") else self.present

    def is_in_history(self, text: str) -> bool:
        return text in self._history

    def is_older_than_work(self, text: str) -> bool:
        """For text that was never run: it is a starter with notes where the file has code, or
        a notebook was saved with it before the file's answer was written."""
        if self.work is None:
            return False
        starter = readable(self._exercise.starter.read_bytes())
        if same_code(text, starter) and not same_code(self.work, starter):
            return True
        return self._typed_ns(text) < self._written_ns or self._is_in_an_older_notebook(text)

    def came_back_with_a_reload(self, text: str) -> bool:
        """Whether it is old text, and what a page would show that lost its unsaved changes."""
        if self.work is None:
            return False
        is_old = self.is_in_history(text) or self._typed_ns(text) < self._written_ns
        return is_old and self._is_in_an_older_notebook(text)

    def is_saved_beside_work(self, text: str) -> bool:
        """Whether a notebook has this text in one cell, and the file's in another."""
        return any(self.work in typed for _, typed in self._notebooks_with(text))

    @functools.cached_property
    def _history(self) -> list[str]:
        return [readable(kept.data) for kept in self._workspace.history(self._exercise).versions()]

    @functools.cached_property
    def _written_ns(self) -> float:
        """When the file's answer was typed, or last brought back."""
        written_ns = (self._workspace.root / self._exercise.file).stat().st_mtime_ns
        if self.work and self._history.count(self.work) == 1:
            return min(written_ns, self._typed_ns(self.work))
        return written_ns

    def _is_in_an_older_notebook(self, text: str) -> bool:
        found = self._notebooks_with(text)
        return any(at_ns < self._written_ns and self.work not in typed for at_ns, typed in found)

    def _typed_ns(self, text: str) -> float:
        stamp = typing_stamp(self._workspace, self._exercise, text)
        return stamp.stat().st_mtime_ns if stamp.exists() else math.inf

    def _notebooks_with(self, text: str) -> list[tuple[int, list[str]]]:
        """When each was saved, and all that it holds for the exercise."""
        paths = self._workspace.root.glob(f"notebooks/{self._exercise.chapter:02}_*.ipynb")
        held = {at: notebooks.typed_for(self._exercise, notebooks.cells_at(at)) for at in paths}
        return [(at.stat().st_mtime_ns, typed) for at, typed in held.items() if text in typed]
