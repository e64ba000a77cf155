"""`%%exercise NAME` saves a cell and checks it, `%hint NAME` shows the next hint,
`%answer NAME` puts the saved answer in its cell, and `%lab` does what the terminal does."""

import difflib
from pathlib import Path
from typing import Any

from IPython.display import display

from purgatory_lab.course.build.answer import Answer
from purgatory_lab.course.catalogue import exercise_named
from purgatory_lab.course.checker.verdict import Status, Verdict
from purgatory_lab.course.errors import CourseError, as_course_error
from purgatory_lab.course.exercise import Exercise
from purgatory_lab.course.notebook import commands, failures
from purgatory_lab.course.notebook.credit import Credit
from purgatory_lab.course.notebook.mine import as_in_its_cell, standing_alone
from purgatory_lab.course.notebook.panels import LOOKS, WARNING_COLOUR, Panel, panel, show
from purgatory_lab.course.workspace import Workspace, progress
from purgatory_lab.course.workspace.cells import CellRun, Cells
from purgatory_lab.course.workspace.notebooks import magic_first
from purgatory_lab.course.workspace.source import decode, readable
from purgatory_lab.views.drawing.offer import Offer, remark
from purgatory_lab.views.drawing.player import Player


def register(shell: Any) -> None:
    if magic_first in shell.input_transformers_cleanup:  # the kernel did so as it started
        return
    with as_course_error():
        magics = _Magics(shell, Workspace.open())
    shell.register_magic_function(magics.exercise, "cell", "exercise")
    shell.register_magic_function(magics.hint, "line", "hint")
    shell.register_magic_function(magics.answer, "line", "answer")
    shell.register_magic_function(magics.lab, "line", "lab")
    shell.input_transformers_cleanup.insert(0, magic_first)
    shell.events.register("pre_run_cell", magics.note_cell)


class _Magics:
    def __init__(self, shell: Any, workspace: Workspace) -> None:
        self._shell, self._workspace = shell, workspace
        self._cells = Cells(workspace)
        self._last: Exercise | None = None
        self._defined: dict[str, Any] = {}
        self._cell_id: str | None = None

    def note_cell(self, info: Any) -> None:
        self._cell_id = info.cell_id

    @as_course_error()
    def exercise(self, line: str, cell: str) -> None:
        """Save this cell as the exercise's file, and check it."""
        if not line.strip():
            raise CourseError("Name the exercise on the first line, as in: %%exercise warm_up")
        exercise = self._last = self._named(line)
        outcome = self._cells.run(exercise, cell, self._cell_id)
        verdict, copy = progress.checked(self._workspace, exercise, retry_failed=True)
        answer = _runnable(exercise, verdict, copy)
        self._define_names(exercise, answer)
        if outcome in (CellRun.HELD_BACK, CellRun.HELD_BACK_FAILING):
            self._offer_cell(exercise, decode(cell.encode(errors="replace")), verdict, outcome)
            return
        if outcome is CellRun.HELD_BACK_STARTER:
            self._fill_cell(exercise)
            show(panel("Your saved answer is now in this cell", "The cell held only the starter."))
        show(_verdict_panel(exercise, verdict))
        if outcome is CellRun.SAVED_OVER_OTHER_WORK:
            command = f"%lab restore {exercise.name}"
            show(panel("The version that this replaced is kept", f"`{command}` brings it back."))
        if answer and failures.can_be_opened(verdict):
            self._offer_stepper(answer, verdict)

    @as_course_error()
    def hint(self, line: str) -> None:
        """Show the next hint: by default, for the exercise that you ran last."""
        exercise = self._named(line)
        hints = self._workspace.next_hints(exercise)
        text = "\n\n".join(f"{number}. {hint}" for number, hint in enumerate(hints, 1))
        show(panel(f"Hints for {exercise.name}: {len(hints)} of {len(exercise.hints)}", text))

    @as_course_error()
    def answer(self, line: str) -> None:
        """Replace this cell with the exercise's file."""
        self._fill_cell(self._named(line))

    @as_course_error()
    def lab(self, line: str) -> None:
        """status, solution NAME, reset NAME, restore NAME [VERSION], history NAME, export, pack"""
        commands.run(self._workspace, line, self._fill_cell)

    def _named(self, line: str) -> Exercise:
        if name := line.partition("#")[0].strip():
            return exercise_named(name)
        if self._last is None:
            raise CourseError("Name the exercise, as in: %hint warm_up")
        return self._last

    def _fill_cell(self, exercise: Exercise) -> None:
        text = readable(self._workspace.read(exercise) or exercise.starter.read_bytes())
        self._cells.note_holds(exercise, text, self._cell_id)
        self._shell.set_next_input(f"%%exercise {exercise.name}\n{text.rstrip()}", replace=True)

    def _define_names(self, exercise: Exercise, answer: Answer | None) -> None:
        """As any cell would. A version that no longer runs takes its names away."""
        names = self._shell.user_ns
        for piece in exercise.pieces:
            if self._defined.pop(piece.defines, None):
                names.pop(piece.defines, None)
        if answer:
            defined = standing_alone(self._workspace, answer, answer.is_draft)
            self._defined |= defined
            names.update(defined)

    def _offer_stepper(self, answer: Answer, verdict: Verdict) -> None:
        def open_it() -> Any:
            return failures.stepper(as_in_its_cell(self._workspace, answer), verdict)

        display(Offer("Step through this failure", open_it))  # type: ignore[no-untyped-call]

    def _offer_cell(
        self, exercise: Exercise, text: str, file_verdict: Verdict, why: CellRun
    ) -> None:
        workspace, compared = self._workspace, self._workspace.read(exercise)
        verdict, copy = progress.check_text(exercise, text, workspace.cache)
        lines = difflib.unified_diff(
            text.splitlines(),
            readable(compared or b"").splitlines(),
            "this cell",
            exercise.file,
            lineterm="",
            n=2,
        )
        heading = f"This cell was not saved: it is older than {exercise.file}"
        if why is CellRun.HELD_BACK_FAILING:
            heading = f"This cell was not saved: another cell has a {exercise.name} that passes"
        facts = (
            f"This cell: {verdict.status}.\n"
            f"The file, which later cells use: {file_verdict.status}.\n"
            f"To see the file in a cell, run %answer {exercise.name} in a new one.\n\n"
        )
        notice = show(panel(heading, facts + "\n".join(lines), WARNING_COLOUR), display_id=True)

        def use_cell() -> Player:
            if workspace.read(exercise) != compared:
                return remark("Nothing was saved: the file has changed since. Run this cell again.")
            workspace.save(exercise, text.encode())
            self._define_names(exercise, _runnable(exercise, verdict, copy))
            Credit.refresh_all()
            notice.update(_verdict_panel(exercise, verdict), raw=True)
            return remark("This cell is saved, and the other version is kept.")

        display(Offer("Use this cell instead", use_cell))  # type: ignore[no-untyped-call]


def _runnable(exercise: Exercise, verdict: Verdict, copy: Path | None) -> Answer | None:
    is_draft = verdict.status is Status.FAILED
    return Answer(exercise, copy, is_draft) if copy and verdict.can_run else None


def _verdict_panel(exercise: Exercise, verdict: Verdict) -> Panel:
    mark, colour = LOOKS[verdict.status]
    hint = f"For a hint, run %hint {exercise.name} in a new cell."
    text = {
        Status.PASSED: verdict.message,
        Status.FAILED: f"{verdict.in_cell or verdict.message}\n\n{hint}",
        Status.NOT_STARTED: f"Edit the cell, and run it again. {hint}",
    }[verdict.status]
    return panel(f"{mark} {exercise.name}: {verdict.status}", text, colour)
