"""One button, which can make way for a picture."""

from collections.abc import Callable, Mapping
from typing import Any

from purgatory_lab.races.mishaps import named
from purgatory_lab.views.drawing.film import Button, Film
from purgatory_lab.views.drawing.player import Bundle, Player, Shown


class Offer(Shown):
    def __init__(self, label: str, action: Callable[[], Player]) -> None:
        self.label, self._action = label, action
        self.player = self._button = Player(lambda: Film("", label, 0, buttons=[Button(label)]))

    def receive(self, message: Mapping[str, Any]) -> None:
        if self.player is not self._button:
            self.player.receive(message)
            return
        try:
            self.player = self._action()
        except Exception as error:  # JupyterLab would hide it in its log
            self._button.film.remarks = [f"That could not be done. {named(error)}"]

    def as_data(self) -> dict[str, Any]:
        return self.player.as_data()

    def still(self) -> Bundle:
        return {"text/plain": f"[{self.label}]"}


def remark(text: str) -> Player:
    return Player(lambda: Film("", text, 0, caption=text))
