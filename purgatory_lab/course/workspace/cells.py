"""Decides whether running an exercise's cell should overwrite its file.

The file is the only truth. A notebook can be older than the file, or have several cells for one
exercise, and Run All must do no harm.
"""

from enum import Enum, auto

from purgatory_lab.course.checker.verdict import Status
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.exercise import Exercise
from purgatory_lab.course.workspace import progress
from purgatory_lab.course.workspace.ages import Ages
from purgatory_lab.course.workspace.folder import Workspace
from purgatory_lab.course.workspace.source import Unreadable, decode

CellId = str | None  # None if the front end does not say which cell it runs


class CellRun(Enum):
    SAVED = auto()
    SAVED_OVER_OTHER_WORK = auto()  # what it replaced did not come from this cell
    SAME_STARTER = auto()  # the cell and the file each hold a starter, from different releases
    HELD_BACK = auto()  # the cell is older
    HELD_BACK_STARTER = auto()  # and the cell holds nothing of the learner's
    HELD_BACK_FAILING = auto()  # either could be newer, and only another cell's answer passes


class Cells:
    """One kernel's memory of what each cell held when it last ran."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._held: dict[Exercise, dict[CellId, str]] = {}  # in the order of their last runs

    def note_holds(self, exercise: Exercise, text: str, cell_id: CellId = None) -> None:
        held = self._held.setdefault(exercise, {})
        held.pop(cell_id, None)
        held[cell_id] = text

    def run(self, exercise: Exercise, cell: str, cell_id: CellId = None) -> CellRun:
        try:
            text = decode(cell.encode(errors="replace"))
        except Unreadable as error:
            raise CourseError(f"The cell was not saved: {error}.") from None
        ages = Ages(self.workspace, exercise)
        outcome = self._decide(exercise, ages, text, cell_id)
        if outcome in (CellRun.SAVED, CellRun.SAVED_OVER_OTHER_WORK) and text != ages.present:
            self.workspace.save(exercise, text.encode())
        self.note_holds(exercise, text, cell_id)
        return outcome

    def _decide(self, exercise: Exercise, ages: Ages, text: str, cell_id: CellId) -> CellRun:
        held = self._held.get(exercise, {})
        if ages.present in (None, text):
            return CellRun.SAVED
        if self.workspace.is_untouched(exercise, text):
            return CellRun.HELD_BACK_STARTER if ages.work else CellRun.SAME_STARTER
        held_the_file = held.get(cell_id) == ages.present
        if held_the_file and cell_id is not None:  # it was edited since, or its page was reloaded
            return CellRun.HELD_BACK if ages.came_back_with_a_reload(text) else CellRun.SAVED
        if ages.is_in_history(text) or ages.is_older_than_work(text):
            return CellRun.HELD_BACK
        if ages.work is None:
            return CellRun.SAVED
        just_edited = cell_id is not None and list(held)[-1:] == [cell_id] and held[cell_id] != text
        in_another_cell = ages.work in held.values() and not held_the_file
        has_rival = not just_edited and (in_another_cell or ages.is_saved_beside_work(text))
        if has_rival and self._passes(exercise, ages.work) and not self._passes(exercise, text):
            return CellRun.HELD_BACK_FAILING
        return CellRun.SAVED if held_the_file else CellRun.SAVED_OVER_OTHER_WORK

    def _passes(self, exercise: Exercise, text: str) -> bool:
        return progress.check_text(exercise, text, self.workspace.cache)[0].status is Status.PASSED
