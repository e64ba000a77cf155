"""One button, which can make way for a picture."""

from collections.abc import Callable, Mapping
from typing import Any

from purgatory_lab.views.drawing.film import Button, Film
from purgatory_lab.views.drawing.player import Bundle, Player, Shown


class Offer(Shown):
    """If `action` gives None, the button stays."""

    def __init__(self, label: str, action: Callable[[], Player | None]) -> None:
        self.label, self._action = label, action
        self.player = self._button = Player(lambda: Film("", label, 0, buttons=[Button(label)]))

    def receive(self, message: Mapping[str, Any]) -> None:
        if self.player is not self._button:
            self.player.receive(message)
            return
        with self._button.reporting():
            self.player = self._action() or self._button

    def as_data(self) -> dict[str, Any]:
        return self.player.as_data()

    def still(self) -> Bundle:
        return {"text/plain": f"[{self.label}]"}


def remark(text: str) -> Player:
    return Player(lambda: Film("", text, 0, caption=text))
