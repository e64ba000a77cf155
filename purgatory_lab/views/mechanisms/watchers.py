"""Chapter 3: one operation on several lists and in the timer, and its dead entries."""

import itertools
import string
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

from purgatory_lab.broker import Parts
from purgatory_lab.races.primitives import RaceClock
from purgatory_lab.timers import HeapTimer, ManualClock, Timer
from purgatory_lab.views.drawing.film import Film, Scene, Sprite
from purgatory_lab.views.drawing.player import Player
from purgatory_lab.views.drawing.shapes import WIDTH, Box, Text
from purgatory_lab.views.drawing.vocabulary import key, listed, panel, pill
from purgatory_lab.views.mechanisms.mechanism import Actions, Mechanism, in_virtual_time

KEYS = ("orders-0", "orders-1", "orders-2")
LISTS_RIGHT = 640

_FIRST_X, _PITCH, _MOST_DRAWN = 128, 44, 11


@dataclass(eq=False)
class _Timeout:
    deadline_ms: int
    task: Any
    handle: Any


class _SeenTimer:
    """Passes everything on to a real timer, and remembers what is in it."""

    def __init__(self, timer: Timer[Any]) -> None:
        self._timer = timer
        self.pending: list[_Timeout] = []

    def add(self, deadline_ms: int, task: Any) -> _Timeout:
        self.pending.append(_Timeout(deadline_ms, task, self._timer.add(deadline_ms, task)))
        return self.pending[-1]

    def cancel(self, timeout: _Timeout) -> bool:
        self.pending = [each for each in self.pending if each is not timeout]
        return self._timer.cancel(timeout.handle)

    def advance(self, now_ms: int) -> list[Any]:
        self.pending = [each for each in self.pending if each.deadline_ms > now_ms]
        return self._timer.advance(now_ms)

    def next_wake_ms(self) -> int | None:
        return self._timer.next_wake_ms()

    def __len__(self) -> int:
        return len(self._timer)


class Lists(Mechanism):
    """A purgatory of fetches, in virtual time, with its lists and its timer laid open."""

    purge_interval: ClassVar[int] = 1000

    def __init__(self, parts: Parts) -> None:
        super().__init__()
        self.timer = _SeenTimer(parts.timer())
        seen = replace(parts, timer=lambda: self.timer)
        self.purgatory = seen.new_purgatory("Fetch", RaceClock(), self.purge_interval)
        self.fetches: list[Any] = []
        self.active: tuple[Any, str] | None = None  # the fetch that a thread has in hand
        self.checked = ""
        self._names: Iterator[str] = itertools.cycle(string.ascii_uppercase)
        lists = self

        class Fetch(parts.operation):  # type: ignore[name-defined,misc]
            ready = False

            def try_complete(self) -> bool:
                verdict = "it is ready" if self.ready else "it is not ready"
                lists.on_fetch(self, "working", f"{self.name} is tried, and {verdict}.")
                return self.ready and bool(self.force_complete())

            def on_complete(self) -> None:
                if self.ready:
                    lists.on_fetch(self, "released", f"{self.name} completes, and is answered.")

            def on_expiration(self) -> None:
                lists.on_fetch(self, "expired", f"{self.name} expires, and is answered.")

        self._fetch_class = Fetch

    def threads(self, presses: Sequence[str]) -> Mapping[str, Callable[[], object]]:
        return {"handler": partial(self.play, presses)}

    def on_fetch(self, fetch: Any, state: str, says: str) -> None:
        self.active = fetch, state
        self.snap(says)
        self.active = None

    def park(self, keys: Sequence[str], timeout_ms: int) -> Any:
        fetch = self._fetch_class(timeout_ms)
        fetch.name, fetch.keys = next(self._names), keys
        self.fetches.append(fetch)
        self.purgatory.try_complete_else_watch(fetch, keys)
        return fetch

    def append(self, to: str) -> None:
        for fetch in self.fetches:
            fetch.ready |= to in fetch.keys and not fetch.completed_flag
        self.checked = to
        self.snap(f"A record is appended to {to}, and the handler checks that key.")
        self.purgatory.check_and_complete(to)
        self.checked = ""
        dead = [name for name in KEYS if any(f.completed_flag for f in self.on_list(name))]
        left = f"Dead entries are left on {listed(dead)}." if dead else "No dead entry is left."
        self.snap(f"The check of {to} is over. {left}")

    def on_list(self, name: str) -> list[Any]:
        return list(self.purgatory.watchers.lists.get(name, ()))

    def scene(self) -> Scene:
        scene = Scene(panel(1, 1, LISTS_RIGHT, 138, "Watcher lists"))
        scene.add(*panel(1, 147, LISTS_RIGHT, 70, "Timer"))
        scene.add(*key(330, 14, {"parked": "waiting", "working": "being tried", "dead": "dead"}))
        for row, name in enumerate(KEYS):
            y, has_list = 44 + 35 * row, name in self.purgatory.watchers.lists
            fill = "mark" if name == self.checked else "paper" if has_list else ""
            scene.add(Box(100, y - 15, LISTS_RIGHT - 108, 30, fill, "rule", 5, dashed=not has_list))
            scene.add(
                Text(92, y, name, "end"), *[Text(110, y, "no list", fill="soft")] * (not has_list)
            )
            self._draw_row(scene, name, self.on_list(name), y)
        entries = sorted(self.timer.pending, key=lambda entry: entry.deadline_ms)
        self._draw_row(scene, "timer", [entry.task for entry in entries], 176)
        scene.add(Text(92, 200, "due (ms)", "end", "soft"))
        for place, entry in enumerate(entries[:_MOST_DRAWN]):
            scene.add(
                Text(_FIRST_X + _PITCH * place, 200, f"{entry.deadline_ms:,}", "middle", size=11)
            )
        self.draw_side(scene)
        return scene

    def draw_side(self, scene: Scene) -> None:
        scene.add(*panel(LISTS_RIGHT + 9, 1, WIDTH - LISTS_RIGHT - 10, 216, "The handler"))
        if self.active:
            fetch, state = self.active
            scene.sprites["in hand"] = Sprite(LISTS_RIGHT + 130, 100, pill(fetch.name, state))
        doing = f"checks {self.checked}" if self.checked else "parks a fetch" if self.active else ""
        scene.add(Text(LISTS_RIGHT + 130, 66, doing or "is free", "middle", "soft"))

    def _draw_row(self, scene: Scene, row: str, fetches: list[Any], y: float) -> None:
        for place, fetch in enumerate(fetches[:_MOST_DRAWN]):
            state = "dead" if fetch.completed_flag else "parked"
            if self.active and fetch is self.active[0]:
                state = self.active[1]
            fate = "has been answered" if fetch.completed_flag else "is waiting"
            note = f"Fetch {fetch.name} watches {listed(fetch.keys)}, and {fate}."
            name = f"{self.fetches.index(fetch)} on {row}, {fetches[:place].count(fetch)}"
            scene.sprites[name] = Sprite(
                _FIRST_X + _PITCH * place, y, pill(fetch.name, state), note
            )
        if (more := len(fetches) - _MOST_DRAWN) > 0:
            scene.add(Text(LISTS_RIGHT - 12, y, f"+{more}", "end"))


def played(kind: type[Lists], parts: Parts | None, tour: Sequence[str]) -> Player:
    parts = parts or Parts(timer=HeapTimer)

    def draw(presses: Sequence[str]) -> Film:
        # Loading a timer, or saying whose it is, needs real locks. So do that first.
        parts.new_purgatory("Fetch", ManualClock())
        made: list[Lists] = []

        def threads() -> Mapping[str, Callable[[], object]]:
            made.append(kind(parts))
            return made[0].threads(presses)

        in_virtual_time(threads)
        return made[0].film

    return Player(draw, tour=tour)


class _Watchers(Lists):
    title = "One fetch is on the list of each key that it watches, and in the timer"
    alt = "Three watcher lists and a timer, with a pill for each fetch that is on them."
    height = 219
    opening = "The purgatory is empty. Park a fetch, and then append to one of its keys."

    def actions(self) -> Actions:
        return {
            "Park on all": partial(self._park, KEYS),
            f"Park on {KEYS[2]}": partial(self._park, KEYS[2:]),
            **{f"Append to {name}": partial(self.append, name) for name in KEYS},
        }

    def _park(self, keys: Sequence[str]) -> None:
        fetch = self.park(keys, 500)
        lists = [name for name in KEYS if fetch in self.on_list(name)]
        is_timed = any(entry.task is fetch for entry in self.timer.pending)
        self.snap(
            f"{fetch.name} is parked: on {listed(lists) if lists else 'no list'}, "
            f"and {'in' if is_timed else 'not in'} the timer."
        )


def lists_and_timer(parts: Parts | None = None) -> Player:
    everywhere = "Park on all"
    tour = everywhere, "Append to orders-1", "Park on orders-2", everywhere
    return played(_Watchers, parts, tour)
