"""You are the scheduler: pick which thread runs next, and try to break the code."""

import html
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from purgatory_lab.races import Schedule, explore, replay
from purgatory_lab.races.schedule import Scenario
from purgatory_lab.views.live import paragraph, with_still
from purgatory_lab.views.picture import COMPLETED, EXPIRED, MUTED, Picture

_STILL_STEPS = 3


class RaceStepper:
    """Each press replays the schedule from its start, so no thread is left waiting between two."""

    def __init__(
        self,
        scenario: Scenario,
        watch: Iterable[object],
        choices: Sequence[int] = (),
        split_lines: bool = False,
    ) -> None:
        import ipywidgets

        self._replay = partial(replay, scenario, watch := list(watch), split_lines=split_lines)
        self._explore = partial(explore, scenario, watch, split_lines=split_lines)
        self.schedule = self._replay(stop=True)
        self.board = ipywidgets.HTML()

        def button(text: str, action: Any, style: str = "") -> Any:
            made = ipywidgets.Button(description=text, button_style=style, layout={"width": "auto"})
            made.on_click(lambda _: action())
            return made

        self.thread_buttons = [
            button(f"Step the {name}", lambda n=n: self._go([*self.schedule.choices, n]), "primary")
            for n, name in enumerate(self.schedule.names)
        ]
        self.back = button("Back", lambda: self._go(self.schedule.choices[:-1]))
        self.finish = button("Run to the end", self._finish)
        self.restart = button("Start again", lambda: self._go([]))
        self.search = button("Find a failing schedule", self._search)
        buttons = [*self.thread_buttons, self.finish, self.back, self.restart, self.search]
        panel = ipywidgets.Box(buttons, layout={"flex_flow": "row wrap"})
        self.widget = ipywidgets.VBox([panel, self.board])
        self._go(list(choices))

    def _go(self, choices: list[int], note: str = "") -> None:
        self.schedule = self._replay(choices, stop=True)
        for index, button in enumerate(self.thread_buttons):
            button.disabled = index not in self.schedule.next_steps
        self.board.value = paragraph(note) + _board(self.schedule)

    def _finish(self) -> None:
        self._go(self._replay(self.schedule.choices).choices)

    def _search(self) -> None:
        found = self._explore()
        if found.failure:
            self._go(found.failure.choices)
        else:
            self._go([], f"{found!r} That is evidence, not proof.")

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, Any], dict[str, Any]]:
        turns = [0] * _STILL_STEPS + [1] * _STILL_STEPS
        table = self._replay(turns, stop=True).table()
        still = Picture(70 + 17 * len(table.splitlines()))
        still.title = "In JupyterLab, you choose which thread runs its next line"
        still.figure.text(0.012, 0.05, table, family="monospace", size=10, parse_math=False)
        alt = "A stepper with one column and one button for each thread."
        return with_still(self.widget, still.png(), alt)


def _board(schedule: Schedule) -> str:
    def row(cells: dict[int, str], style: str = "") -> str:
        texts = (html.escape(cells.get(index, "")) for index in range(len(schedule.names)))
        return "".join(
            ["<tr>", *(f'<td style="padding:1px 8px;{style}">{t}</td>' for t in texts), "</tr>"]
        )

    rows = [
        row(dict(enumerate(schedule.names)), f"font-weight:bold;border-bottom:1px solid {MUTED}")
    ]
    rows += [row({step.thread: step.label()}) for step in schedule.rows()]
    upcoming = {index: f"next ▸ {step.label()}" for index, step in schedule.next_steps.items()}
    rows.append(row(upcoming, "font-style:italic;opacity:0.75"))
    style = "width:100%;max-width:920px;table-layout:fixed;font:13px/1.4 monospace"
    table = f'<table style="{style}">{"".join(rows)}</table>'
    if schedule.next_steps:
        return table
    colour = EXPIRED if schedule.problem else COMPLETED
    ending = paragraph(schedule.problem or "This schedule ends well. Is there one that does not?")
    return f'<div style="border-left:4px solid {colour};padding-left:8px">{ending}</div>{table}'


def race_stepper(scenario: Scenario, watch: Iterable[object]) -> RaceStepper:
    """Threads pause before each line of the functions and classes in `watch`."""
    return RaceStepper(scenario, watch)
