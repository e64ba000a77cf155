"""Says whose code is running, and keeps that true as the learner's answers change."""

import html
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

from purgatory_lab.course.exercise import Exercise
from purgatory_lab.course.notebook.panels import WARNING_COLOUR, notebook_shell
from purgatory_lab.course.workspace import Workspace
from purgatory_lab.course.workspace.choosing import Choice
from purgatory_lab.course.workspace.source import readable
from purgatory_lab.views.drawing import attempt
from purgatory_lab.views.drawing.player import Bundle, Shown

_MOST_LISTED = 6


class Credit(Shown):
    """A widget, because a page that has been reloaded hears of no other kind of change.

    `words` describes the choice. A change to any exercise in it, or in `also`, is noticed.
    """

    _on_page: ClassVar[set["Credit"]] = set()

    def __init__(
        self,
        workspace: Workspace,
        choice: Choice,
        words: Callable[[Choice], list[str]],
        also: Iterable[Exercise] = (),
    ) -> None:
        self._workspace, self._choice, self._words = workspace, choice, words
        self._used = {answer.exercise: answer.text for answer in choice.answers}
        unused = (*choice.not_started, *choice.failing, *choice.broken, *also)
        self._unused = {exercise: self._text(exercise) for exercise in unused}
        self._shown_in: int | None = None  # the number of the cell's run
        self._used_in: tuple[attempt.Attempt | None, int] = None, 0

    @property
    def lines(self) -> list[str]:
        if warning := self._warning():
            return [warning]
        if not (newer := self._changed(self._unused)):
            return self._words(self._choice)
        choice = self._choice
        choice = replace(
            choice,
            not_started=[
                *choice.not_started,
                *(e for e in (*choice.failing, *choice.broken) if e in newer),
            ],
            failing=[exercise for exercise in choice.failing if exercise not in newer],
            broken=[exercise for exercise in choice.broken if exercise not in newer],
            is_overtaken=True,
        )
        since = f"This ran before your latest {_names(newer)}. Run it again to use that."
        return [*self._words(choice), since]

    def __str__(self) -> str:
        return "\n".join(textwrap.fill(line, 100, subsequent_indent="  ") for line in self.lines)

    def as_data(self) -> dict[str, Any]:
        return {"kind": "credit", "html": "".join(map(_as_html, self.lines))}

    def still(self) -> Bundle:
        return {"text/plain": str(self), "text/html": self.as_data()["html"]}

    def show(self) -> None:
        from IPython.display import display

        if shell := notebook_shell():
            if Credit.refresh_all not in shell.events.callbacks["post_run_cell"]:
                shell.events.register("post_run_cell", Credit.refresh_all)
            Credit._on_page.add(self)
            self._shown_in = shell.execution_count
            display(self)  # type: ignore[no-untyped-call]
        else:
            print(self)

    def note_use(self) -> None:
        """The parts are about to run: in a picture, or in a cell that did not load them."""
        picture, run = attempt.current(), getattr(notebook_shell(), "execution_count", 0)
        if (picture or run) and picture is self._used_in[0] and run == self._used_in[1]:
            return  # a search makes thousands of brokers
        self._used_in = picture, run
        if warning := self._warning():
            if picture:
                picture.remarks.add(warning)
                self.refresh()
            elif run != self._shown_in:
                self._shown_in = run
                self.show()

    @staticmethod
    def refresh_all(_: object = None) -> None:
        Credit._on_page = {credit for credit in Credit._on_page if credit.refresh()}

    def _warning(self) -> str:
        changed = self._changed(self._used)
        return bool(changed) * (
            f"Out of date: you have changed {_names(changed)}. This still runs the earlier "
            "version. Run the cell that loads your code again."
        )

    def _changed(self, texts: Mapping[Exercise, str]) -> list[Exercise]:
        return [exercise for exercise, text in texts.items() if self._text(exercise) != text]

    def _text(self, exercise: Exercise) -> str:
        try:
            return readable(self._workspace.read(exercise) or b"")
        except OSError:
            return ""


def _names(exercises: list[Exercise]) -> str:
    return ", ".join(exercise.name for exercise in exercises)


def _as_html(line: str) -> str:
    """A failure stands out, and a long list of exercises is folded behind its count."""
    if re.search(r"\b(fails?|cannot be run|Out of date)\b", line):
        style = f"border-left:4px solid {WARNING_COLOUR};padding-left:10px;font-weight:bold"
        return f'<div style="{style}">{html.escape(line)}</div>'
    whose, _, names = map(html.escape, line.partition(": "))
    if (count := names.count(", ") + 1) <= _MOST_LISTED:
        return f"<div>{html.escape(line)}</div>"
    return f"<details><summary>{whose}: {count} exercises</summary>{names}</details>"
