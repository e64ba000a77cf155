"""Joins controls to a function that draws a film."""

import contextlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from purgatory_lab.views.drawing.export import save
from purgatory_lab.views.drawing.film import Film

WIDGET_TYPE = "application/vnd.jupyter.widget-view+json"
UNDO, START_AGAIN = "Undo", "Start again"

Bundle = dict[str, Any]


class Shown:
    """What a cell can end on. JupyterLab gets the widget, and any other reader the still."""

    _widget: Any = None

    def as_data(self) -> dict[str, Any]:
        raise NotImplementedError

    def still(self) -> Bundle:
        raise NotImplementedError

    def receive(self, message: Mapping[str, Any]) -> None:
        """Act on what the browser has sent."""

    @property
    def widget(self) -> Any:
        if self._widget is None:
            from purgatory_lab.views.drawing.widget import Screen

            self._widget, self._serial = Screen(shown=self._as_json(0)), 0
            self._widget.own_id = self._widget.model_id
            self._widget.on_msg(self._on_message)
        return self._widget

    def _as_json(self, serial: int) -> str:
        return json.dumps(self.as_data() | {"serial": serial}, separators=(",", ":"))

    def _on_message(self, _: object, message: Mapping[str, Any], buffers: object) -> None:
        self.receive(message)
        self._serial += 1  # so that the browser hears, even if nothing has changed
        self._widget.shown = self._as_json(self._serial)

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        return self.still() | {WIDGET_TYPE: self.widget._repr_mimebundle_()[0][WIDGET_TYPE]}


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
        self.problem = ""
        self._draw, self._still_after = draw, still_after
        self.film = self.drawn(self.presses, self.values)

    @property
    def values(self) -> dict[str, Any]:
        return {name: control.value for name, control in self.controls.items()}

    def drawn(self, presses: Sequence[str], values: Mapping[str, Any]) -> Film:
        return self._draw(**values) if self.tour is None else self._draw(presses, **values)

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
        with self.reporting():
            if "press" in message:
                self.press(message["press"])
            else:
                places = message.get("places", {}).items()
                values = {name: self.controls[name].options[at] for name, at in places}
                self.set(message.get("at_ms"), **values)

    @contextlib.contextmanager
    def reporting(self) -> Iterator[None]:
        self.problem = ""
        try:
            yield
        except Exception as error:  # JupyterLab would hide it in its log
            self.problem = (
                f"That run failed, so this is still the one before. {type(error).__name__}: {error}"
            )

    def as_data(self) -> dict[str, Any]:
        return {
            "kind": "film",
            "film": self.film.as_data(),
            "controls": [control.as_data(name) for name, control in self.controls.items()],
            "polls": self.polls,
            "glimpses": self.glimpses,
            "problem": self.problem,
        }

    def still(self) -> Bundle:
        film = self.drawn(self.tour[: self._still_after], self.values) if self.tour else self.film
        return {"image/svg+xml": film.still(), "text/plain": f"{film.title}. {film.alt}"}

    def save(self, path: Path | str) -> None:
        save(self.film, Path(path))
