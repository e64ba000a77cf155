"""`%%exercise NAME` saves a cell and checks it. `%hint NAME` shows the next hint."""

import difflib
import html
from typing import Any

import ipywidgets
from IPython.display import display

from purgatory_lab.course.catalogue import Exercise, exercise_named
from purgatory_lab.course.checker.verdict import Status
from purgatory_lab.course.errors import as_course_error
from purgatory_lab.course.source import decode, readable
from purgatory_lab.course.workspace import Workspace, progress
from purgatory_lab.course.workspace.cells import CellRun, Cells

_LOOKS = {
    Status.PASSED: ("✓", "#009E73"),
    Status.FAILED: ("✗", "#D55E00"),
    Status.NOT_STARTED: ("○", "#999999"),
}
_NOTE_COLOUR = "#0072B2"


def register(shell: Any) -> None:
    with as_course_error():
        cells = Cells(Workspace.open())

    @as_course_error()
    def exercise(line: str, cell: str) -> None:
        """Save this cell as the exercise's file, and check it."""
        _run_cell(cells, exercise_named(line.strip()), cell)

    @as_course_error()
    def hint(line: str) -> None:
        """Show the exercise's next hint."""
        chosen = exercise_named(line.strip())
        hints = cells.workspace.next_hints(chosen)
        text = "\n\n".join(f"{number}. {hint}" for number, hint in enumerate(hints, 1))
        _show(_panel(f"Hints for {chosen.name}: {len(hints)} of {len(chosen.hints)}", text))

    shell.register_magic_function(exercise, "cell")
    shell.register_magic_function(hint, "line")


def _run_cell(cells: Cells, exercise: Exercise, cell: str) -> None:
    outcome = cells.run(exercise, cell)
    _show(_verdict_panel(cells.workspace, exercise))
    if outcome is CellRun.HELD_BACK:
        _offer_cell(cells.workspace, exercise, decode(cell.encode(errors="replace")))
    elif outcome is CellRun.SAVED_OVER_OTHER_WORK:
        command = f"purgatory-lab restore {exercise.name}"
        _show(_panel("The version that this replaced is kept", f"`{command}` brings it back."))


def _offer_cell(workspace: Workspace, exercise: Exercise, text: str) -> None:
    present = readable(workspace.read(exercise) or b"")
    lines = difflib.unified_diff(
        text.splitlines(), present.splitlines(), "this cell", exercise.file, lineterm="", n=2
    )
    heading = "This cell holds an older version, so the file was checked and left as it is"
    _show(_panel(heading, "\n".join(lines)))
    button = ipywidgets.Button(description="Use this cell instead", layout={"width": "auto"})
    result = ipywidgets.HTML()

    def use_cell(_: object) -> None:
        workspace.save(exercise, text.encode())
        result.value = _verdict_panel(workspace, exercise)["text/html"]
        button.disabled = True

    button.on_click(use_cell)
    display(ipywidgets.VBox([button, result]))  # type: ignore[no-untyped-call]


def _verdict_panel(workspace: Workspace, exercise: Exercise) -> dict[str, str]:
    verdict = progress.check(workspace, exercise)
    mark, colour = _LOOKS[verdict.status]
    hint = f"For a hint, run %hint {exercise.name} in a new cell."
    text = {
        Status.PASSED: verdict.message,
        Status.FAILED: f"{verdict.message}\n\n{hint}",
        Status.NOT_STARTED: f"Edit the cell, and run it again. {hint}",
    }[verdict.status]
    return _panel(f"{mark} {exercise.name}: {verdict.status}", text, colour)


def _panel(heading: str, text: str, colour: str = _NOTE_COLOUR) -> dict[str, str]:
    return {
        "text/plain": f"{heading}\n{text}",
        "text/html": (
            f'<div style="border-left:4px solid {colour};padding:2px 10px">'
            f"<b>{html.escape(heading)}</b>"
            '<pre style="white-space:pre-wrap;word-break:normal;margin:4px 0 0;line-height:1.35">'
            f"{html.escape(text)}</pre></div>"
        ),
    }


def _show(bundle: dict[str, str]) -> None:
    display(bundle, raw=True)  # type: ignore[no-untyped-call]
