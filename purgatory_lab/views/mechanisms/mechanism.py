"""What the mechanisms share. Each press builds new objects and does all the presses again, so
undoing is easy, and no thread is left waiting between two."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from purgatory_lab.races import Race, replay
from purgatory_lab.races.mishaps import Stuck
from purgatory_lab.views.drawing.attempt import keep
from purgatory_lab.views.drawing.film import Button, Film, Scene
from purgatory_lab.views.drawing.player import START_AGAIN, UNDO

_MOST_FRAMES = 400  # a draft can go round and round

Actions = Mapping[str, Callable[[], object] | None]  # by label; None if it cannot be done now


class Mechanism:
    title: ClassVar[str]
    alt: ClassVar[str]
    height: ClassVar[float]
    opening: ClassVar[str]

    def __init__(self) -> None:
        self.film = keep(Film(self.title, self.alt, self.height))  # shown if setting up fails

    def actions(self) -> Actions:
        raise NotImplementedError

    def scene(self) -> Scene:
        """It must end, whatever a draft has done to the objects."""
        raise NotImplementedError

    @property
    def now_ms(self) -> float | None:
        return None

    def snap(self, says: str) -> None:
        """Add a frame. Its steps do not count against a draft that is running."""
        tracer = sys.gettrace()
        sys.settrace(None)
        try:
            if len(self.film.frames) < _MOST_FRAMES:
                self.film.show(self.scene(), says, self.now_ms)
        finally:
            sys.settrace(tracer)

    def play(self, presses: Sequence[str]) -> Film:
        self.film = keep(Film(self.title, self.alt, self.height))  # it has been set up, after all
        self.snap(self.opening)
        for label in presses:
            self.press(label)
        self.film.buttons = buttons(self.actions(), presses)
        return self.film

    def press(self, label: str) -> None:
        if action := self.actions().get(label):
            action()


def buttons(actions: Mapping[str, object], presses: Sequence[str]) -> list[Button]:
    own = [Button(label, bool(action)) for label, action in actions.items()]
    return [*own, Button(UNDO, bool(presses)), Button(START_AGAIN, bool(presses))]


class _Finished(Exception):
    pass


def in_virtual_time(set_up: Callable[[], Mapping[str, Callable[[], object]]]) -> None:
    """Run named threads under the race finder's scheduler, until the first one ends. Their locks
    and clocks are its own, so a wait takes no time. Raises what went wrong, such as a deadlock."""

    def scenario() -> Race:
        threads = dict(set_up())
        name, first = next(iter(threads.items()))

        def lead() -> None:
            first()
            raise _Finished

        return Race(threads | {name: lead}, lambda: None)

    schedule = replay(scenario, ["no file"])
    if not isinstance(schedule.error, _Finished):
        raise schedule.error or Stuck(schedule.problem)
