"""Joins controls to a function that draws a film."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from purgatory_lab.views.drawing.attempt import attempted
from purgatory_lab.views.drawing.export import save
from purgatory_lab.views.drawing.film import Button, Film

WIDGET_TYPE = "application/vnd.jupyter.widget-view+json"
UNDO, START_AGAIN = "Undo", "Start again"
MOST_PRESSES = 40  # each press does all the earlier ones again

Bundle = dict[str, Any]


class Shown:
    """What a cell can end on. JupyterLab gets the widget, and any other reader the still."""

    _screens: Sequence[Any] = ()
    _serial = 0

    def as_data(self) -> dict[str, Any]:
        raise NotImplementedError

    def still(self) -> Bundle:
        raise NotImplementedError

    def receive(self, message: Mapping[str, Any]) -> None:
        """Act on what the browser has sent."""

    def refresh(self) -> bool:
        """Bring the page up to date. False if this is no longer on it."""
        self._screens = [screen for screen in self._screens if screen.comm]
        for screen in self._screens:
            screen.shown = self._as_json()
        return bool(self._screens)

    def _as_json(self) -> str:
        return json.dumps(self.as_data() | {"serial": self._serial}, separators=(",", ":"))

    def _on_message(self, _: object, message: Mapping[str, Any], buffers: object) -> None:
        self.receive(message)
        self._serial += 1  # so that the browser hears, even if nothing has changed
        self.refresh()

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        from purgatory_lab.views.drawing.widget import new_screen

        screen = new_screen(self._as_json())
        screen.on_msg(self._on_message)
        self._screens = [*self._screens, screen]
        return self.still() | {WIDGET_TYPE: screen._repr_mimebundle_()[0][WIDGET_TYPE]}


@dataclass
class Control:
    """`kind` is "slider", "choice" or "menu". The reading copy has runs for the values `stored`,
    or for all of them."""

    kind: str
    label: str
    options: Sequence[Any]
    value: Any
    stored: Sequence[Any] = ()

    def as_data(self, name: str) -> dict[str, Any]:
        labels = [f"{each:,}" if isinstance(each, int) else str(each) for each in self.options]
        place = self.options.index(self.value)
        return {
            "name": name,
            "kind": self.kind,
            "label": self.label,
            "options": labels,
            "at": place,
        }


def slider(label: str, options: Iterable[Any], value: Any, stored: Sequence[Any] = ()) -> Control:
    return Control("slider", label, tuple(options), value, stored)


def choice(label: str, options: Iterable[str], value: str) -> Control:
    return Control("choice", label, tuple(options), value)


class Player(Shown):
    """`draw` is called with the controls' values, whenever one changes.

    A picture with a `tour` has buttons, and `draw` is first given the labels of all those that
    have been pressed. The tour is the presses to show to a reader who has no kernel, and the
    still is taken at its end, or after `still_after` of them.
    With `polls`, the browser can ask for it again and again, so that no thread is left drawing.
    With `glimpses`, a slider that is moving asks for one moment only, which `draw` is given as
    `at_ms`. The whole film follows when the slider rests.
    """

    def __init__(
        self,
        draw: Callable[..., Film],
        controls: Mapping[str, Control] | None = None,
        *,
        tour: Sequence[str] | None = None,
        still_after: int | None = None,
        polls: bool = False,
        glimpses: bool = False,
    ) -> None:
        self.controls = dict(controls or {})
        self.tour, self.polls, self.glimpses = tour, polls, glimpses
        self.presses: list[str] = []
        self._draw, self._still_after = draw, still_after
        self.film = Film("", "", 0)
        self.set()

    @property
    def values(self) -> dict[str, Any]:
        return {name: control.value for name, control in self.controls.items()}

    def drawn(self, presses: Sequence[str], values: Mapping[str, Any]) -> Film:
        given = () if self.tour is None else (presses,)
        film = attempted(lambda: self._draw(*given, **values), is_live=self.polls)
        if film.problem and self.tour is not None:
            own = [Button(n, False) for n, _ in self.film.buttons if n not in (UNDO, START_AGAIN)]
            film.buttons = [*own, Button(UNDO, bool(presses)), Button(START_AGAIN, bool(presses))]
        elif len(presses) >= MOST_PRESSES and UNDO in dict(film.buttons):
            film.buttons = [Button(n, n in (UNDO, START_AGAIN)) for n, _ in film.buttons]
            film.remarks.append(f"This picture holds {MOST_PRESSES} presses. Undo, or start again.")
        return film

    def set(self, at_ms: float | None = None, **values: Any) -> Film:
        moment = {} if at_ms is None else {"at_ms": at_ms}
        self.film = self.drawn(self.presses, self.values | values | moment)
        for name, value in values.items():
            self.controls[name].value = value
        return self.film

    def press(self, *labels: str) -> Film:
        presses = list(self.presses)
        for label in labels:
            undone = {UNDO: presses[:-1], START_AGAIN: []}
            presses = undone.get(label, [*presses, label])
        self.film, self.presses = self.drawn(presses, self.values), presses
        return self.film

    def receive(self, message: Mapping[str, Any]) -> None:
        if "press" not in message:
            places = message.get("places", {}).items()
            values = {name: self.controls[name].options[at] for name, at in places}
            self.set(message.get("at_ms"), **values)
        elif Button(message["press"]) in self.film.buttons:  # a double click can outlive its button
            self.press(message["press"])

    def as_data(self) -> dict[str, Any]:
        return {
            "kind": "film",
            "film": self.film.as_data(),
            "controls": [control.as_data(name) for name, control in self.controls.items()],
            "polls": self.polls,
            "glimpses": self.glimpses,
        }

    def still(self) -> Bundle:
        film = self.drawn(self.tour[: self._still_after], self.values) if self.tour else self.film
        words = "\n".join([f"{film.title}. {film.alt}", *film.notices])
        return {"image/svg+xml": film.still(), "text/plain": words}

    def save(self, path: Path | str) -> None:
        save(self.film, Path(path))
