"""Says whose code is running, and takes that back when it is no longer so."""

import html
import re
import textwrap
from collections.abc import Mapping
from typing import Any, ClassVar

from purgatory_lab.course.exercise import Exercise
from purgatory_lab.course.panels import WARNING_COLOUR, Panel, notebook_shell, panel, show
from purgatory_lab.course.source import readable
from purgatory_lab.course.workspace import Workspace

_MOST_LISTED = 6


class Credit:
    """`texts` has the version of each answer that was loaded."""

    _on_page: ClassVar[list["Credit"]] = []
    _cell_is_running = False

    def __init__(
        self, lines: list[str], workspace: Workspace, texts: Mapping[Exercise, str]
    ) -> None:
        self.lines = lines
        self._workspace, self._texts = workspace, texts
        self._changed: list[str] = []  # as last shown
        self._displays: dict[int, Any] = {}  # by the number of the cell's run

    def __str__(self) -> str:
        return "\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in self.lines)

    def show(self) -> None:
        shell = notebook_shell()
        if shell is None:
            print(self._panel()["text/plain"])
            return
        if not Credit._on_page:
            Credit._cell_is_running = True
            shell.events.register("pre_run_cell", Credit._before_cell)
            shell.events.register("post_run_cell", Credit._after_cell)
        if not self._displays:
            Credit._on_page.append(self)
        self._displays[shell.execution_count] = show(self._panel(), display_id=True)

    def note_use(self) -> None:
        """The parts are about to run: from a later cell, perhaps, or from a widget's control."""
        is_news = self._refresh({})
        if shell := notebook_shell():
            is_news = Credit._cell_is_running and shell.execution_count not in self._displays
        if is_news and self._changed:
            self.show()

    def _refresh(self, present: dict[tuple[object, Exercise], str]) -> bool:
        changed = []
        for exercise, text in self._texts.items():
            if (key := (self._workspace.root, exercise)) not in present:
                try:
                    present[key] = readable(self._workspace.read(exercise) or b"")
                except OSError:
                    present[key] = ""
            if present[key] != text:
                changed.append(exercise.name)
        is_news, self._changed = changed != self._changed, changed
        for display in self._displays.values() if is_news else ():
            display.update(self._panel(), raw=True)
        return is_news

    def _panel(self) -> Panel:
        if self._changed:
            heading = f"Out of date: you have changed {', '.join(self._changed)}"
            text = "This still runs the earlier version. Run the cell that loads your code again."
            return panel(heading, text, WARNING_COLOUR)
        lines = "".join(map(_as_html, self.lines))
        style = "font-size:12px;line-height:1.4;max-width:920px"
        return {"text/plain": str(self), "text/html": f'<div style="{style}">{lines}</div>'}

    @staticmethod
    def _before_cell(_: object) -> None:
        Credit._cell_is_running = True

    @staticmethod
    def _after_cell(_: object) -> None:
        Credit._cell_is_running = False
        Credit.refresh_all()

    @staticmethod
    def refresh_all() -> None:
        present: dict[tuple[object, Exercise], str] = {}
        for credit in Credit._on_page:
            credit._refresh(present)


def _as_html(line: str) -> str:
    """A failure stands out, and a long list of exercises is folded behind its count."""
    if re.search(r"\b(fails?|cannot be run)\b", line):
        style = f"border-left:4px solid {WARNING_COLOUR};padding-left:10px;font-weight:bold"
        return f'<div style="{style}">{html.escape(line)}</div>'
    whose, _, names = map(html.escape, line.partition(": "))
    if (count := names.count(", ") + 1) <= _MOST_LISTED:
        return f"<div>{html.escape(line)}</div>"
    return f"<details><summary>{whose}: {count} exercises</summary>{names}</details>"
