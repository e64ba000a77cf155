"""Decides whether running an exercise's cell should overwrite its file.

The file is the only truth. A notebook can be older than the file, and Run All must do no harm.
"""

from enum import Enum, auto

from purgatory_lab.course.exercise import Exercise
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.workspace.progress import is_starter
from purgatory_lab.course.source import Unreadable, decode, readable
from purgatory_lab.course.workspace.folder import Workspace


class CellRun(Enum):
    SAVED = auto()
    SAVED_OVER_OTHER_WORK = auto()  # what it replaced did not come from this cell
    SAME_STARTER = auto()  # the cell and the file each hold a starter, from different releases
    HELD_BACK = auto()
    HELD_BACK_STARTER = auto()  # and the cell holds nothing that is not kept elsewhere


class Cells:
    """One kernel's memory of what each exercise's cell held when it last ran."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._last_run: dict[str, str] = {}

    def note_holds(self, exercise: Exercise, text: str) -> None:
        self._last_run[exercise.name] = text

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
        seen = {readable(version.data) for version in self.workspace.history(exercise).versions()}
        cell_is_starter = is_starter(exercise, text)
        if not just_edited and is_work and cell_is_starter:
            is_kept = text in seen or text == readable(exercise.starter.read_bytes())
            return CellRun.HELD_BACK_STARTER if is_kept else CellRun.HELD_BACK
        if not just_edited and present is not None and text in seen:
            return CellRun.SAME_STARTER if cell_is_starter else CellRun.HELD_BACK
        self.workspace.save(exercise, text.encode())
        return CellRun.SAVED_OVER_OTHER_WORK if is_work and present != last_run else CellRun.SAVED
