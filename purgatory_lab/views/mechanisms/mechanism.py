"""What the mechanisms share. Each press builds new objects and does all the presses again, so
undoing is easy, and no thread is left waiting between two."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar

from purgatory_lab.races import Race, replay
from purgatory_lab.views.drawing.film import Button, Film, Scene
from purgatory_lab.views.drawing.player import START_AGAIN, UNDO

MOST_PRESSES = 40
_MOST_FRAMES = 400  # a draft can go round and round

Actions = Mapping[str, Callable[[], object] | None]  # by label; None if it cannot be done now


class Mechanism:
    title: ClassVar[str]
    alt: ClassVar[str]
    height: ClassVar[float]
    opening: ClassVar[str]

    def __init__(self) -> None:
        self.film = Film(self.title, self.alt, self.height)
        self.is_broken = False

    def actions(self) -> Actions:
        raise NotImplementedError

    def scene(self) -> Scene:
        """It has to survive whatever a draft has done to the objects."""
        raise NotImplementedError

    @property
    def now_ms(self) -> float | None:
        return None

    def snap(self, says: str) -> None:
        """Add a frame. Its steps do not count against a draft that is running."""
        tracer = sys.gettrace()
        sys.settrace(None)
        try:
            if len(self.film.frames) < _MOST_FRAMES or self.is_broken:
                self.film.show(self.scene(), says, self.now_ms)
        finally:
            sys.settrace(tracer)

    def stop(self, problem: str) -> None:
        self.is_broken = True
        self.snap(f"That went wrong. {problem}")
        self.film.buttons = buttons(dict.fromkeys(self.actions()), [""])

    def play(self, presses: Sequence[str]) -> Film:
        self.snap(self.opening)
        try:
            for label in presses:
                if action := self.actions().get(label):
                    action()
        except Exception as error:
            self.stop(f"{type(error).__name__}: {error}")
        else:
            self.film.buttons = buttons(self.actions(), presses)
        return self.film


def buttons(actions: Mapping[str, object], presses: Sequence[str]) -> list[Button]:
    has_room = len(presses) < MOST_PRESSES
    own = [Button(label, has_room and bool(action)) for label, action in actions.items()]
    return [*own, Button(UNDO, bool(presses)), Button(START_AGAIN, bool(presses))]


class _Finished(Exception):
    pass


def in_virtual_time(set_up: Callable[[], Mapping[str, Callable[[], object]]]) -> str | None:
    """Run named threads under the race finder's scheduler, until the first one ends. Their locks
    and clocks are its own, so a wait takes no time. Returns what went wrong, such as a deadlock."""

    def scenario() -> Race:
        threads = dict(set_up())
        name, first = next(iter(threads.items()))

        def lead() -> None:
            first()
            raise _Finished

        return Race(threads | {name: lead}, lambda: None)

    schedule = replay(scenario, ["no file"])
    return None if isinstance(schedule.error, _Finished) else schedule.problem
