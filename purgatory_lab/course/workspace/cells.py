"""Decides whether running an exercise's cell should overwrite its file.

The file is the only truth. A notebook can be older than the file, and Run All must do no harm.
"""

from enum import Enum, auto

from purgatory_lab.course.catalogue import Exercise
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.workspace.progress import is_starter
from purgatory_lab.course.source import Unreadable, decode, readable
from purgatory_lab.course.workspace.folder import Workspace


class CellRun(Enum):
    SAVED = auto()
    SAVED_OVER_OTHER_WORK = auto()  # what it replaced did not come from this cell
    HELD_BACK = auto()


class Cells:
    """One kernel's memory of what each exercise's cell held when it last ran."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._last_run: dict[str, str] = {}

    def run(self, exercise: Exercise, cell: str) -> CellRun:
        try:
            text = decode(cell.encode(errors="replace"))
        except Unreadable as error:
            raise CourseError(f"The cell was not saved: {error}.") from None
        last_run = self._last_run.get(exercise.name)
        self._last_run[exercise.name] = text
        data = self.workspace.remember(exercise)
        present = None if data is None else readable(data)
        if present == text:
            return CellRun.SAVED
        is_work = present is not None and not is_starter(exercise, present)
        just_edited = last_run not in (None, text)
        seen = (readable(version.data) for version in self.workspace.history(exercise).versions())
        is_old = text in seen or (is_work and is_starter(exercise, text))
        if present is not None and is_old and not just_edited:
            return CellRun.HELD_BACK
        self.workspace.save(exercise, text.encode())
        return CellRun.SAVED_OVER_OTHER_WORK if is_work and present != last_run else CellRun.SAVED
