"""Chapter 6: a real reaper thread sleeps and is woken, while dead entries pile up to a purge."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from purgatory_lab.broker import Parts
from purgatory_lab.races.primitives import let_others_run, now_ms, sleep
from purgatory_lab.views.drawing.film import Film, Scene
from purgatory_lab.views.drawing.player import Player
from purgatory_lab.views.drawing.shapes import WIDTH, Box, Line, Text, number
from purgatory_lab.views.drawing.vocabulary import panel
from purgatory_lab.views.mechanisms.mechanism import Actions
from purgatory_lab.views.mechanisms.watchers import KEYS, LISTS_RIGHT, Lists, played

SHORT, LONG, WAIT = "Park for 50 ms", "Park for 500 ms", "Wait 100 ms"


class _Reaping(Lists):
    title = "The reaper sleeps until the next deadline, and purges when enough have finished"
    alt = "Watcher lists and a timer, beside the reaper's state and the count towards a purge."
    height = 219
    opening = "Nothing is parked, so the reaper sleeps for as long as it ever does."
    purge_interval = 4

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.asleep_until_ms: float | None = None
        self.gauges = 0, 0
        wakeup, purge_if_due = self.purgatory.timer.wakeup, self.purgatory.purge_if_due
        wakeup.wait = partial(self._sleep, wakeup.wait)  # type: ignore[method-assign]
        self.purgatory.purge_if_due = partial(self._purge, purge_if_due)  # type: ignore[method-assign]

    @property
    def now_ms(self) -> float:
        return now_ms()

    def threads(self, presses: Sequence[str]) -> Mapping[str, Callable[[], object]]:
        return {"handler": partial(self.play, presses), "reaper": self.purgatory.reaper.run}

    def play(self, presses: Sequence[str]) -> Film:
        sleep(0)
        let_others_run()
        return super().play(presses)

    def actions(self) -> Actions:
        return {
            SHORT: partial(self._park, 50),
            LONG: partial(self._park, 500),
            WAIT: self._wait,
            f"Append to {KEYS[0]}": partial(self.append, KEYS[0]),
        }

    def on_fetch(self, fetch: Any, state: str, says: str) -> None:
        if state != "working":
            super().on_fetch(fetch, state, says)

    def snap(self, says: str) -> None:
        self.gauges = self.purgatory.num_delayed, self.purgatory.watched
        super().snap(says)

    def _park(self, timeout_ms: int) -> None:
        fetch = self.park(KEYS, timeout_ms)
        self.snap(f"A handler parks {fetch.name} on all three keys, for {timeout_ms} ms.")
        count = len(self.film.frames)
        let_others_run()
        if len(self.film.frames) == count:
            self.snap(f"{fetch.name} is parked, and the reaper is left to sleep.")

    def _wait(self) -> None:
        sleep(0.1)
        let_others_run()
        self.snap(f"The time is now {number(now_ms())} ms.")

    def _sleep(self, wait: Callable[[float | None], bool], timeout: float | None = None) -> bool:
        self.asleep_until_ms = float("inf") if timeout is None else now_ms() + timeout * 1000
        if self.film.frames:
            self.snap(f"The reaper goes to sleep {self._until()}.")
        is_notified = wait(timeout)
        self.asleep_until_ms = None
        self.snap(
            "The timer notifies the reaper, which wakes to look at the new deadline."
            if is_notified
            else "The reaper's sleep ends, and it advances the clock."
        )
        return is_notified

    def _purge(self, purge_if_due: Callable[[], None]) -> None:
        before = sum(map(len, map(self.on_list, KEYS)))
        purge_if_due()
        if swept := before - sum(map(len, map(self.on_list, KEYS))):
            self.snap(f"The reaper purges: it sweeps every list, and drops {swept} entries.")

    def _until(self) -> str:
        until_ms = self.asleep_until_ms or 0
        return "for ever" if until_ms == float("inf") else f"until {number(until_ms)} ms"

    def draw_side(self, scene: Scene) -> None:
        x, width = LISTS_RIGHT + 9, WIDTH - LISTS_RIGHT - 10
        is_awake = self.asleep_until_ms is None
        fill, ink = ("ink", "paper") if is_awake else ("paper", "ink")
        finished = self.purgatory.estimate - len(self.timer.pending)
        edge = x + 10 + 30 * self.purge_interval - 2
        scene.add(
            *panel(x, 1, width, 70, "The reaper"),
            Box(x + 10, 29, width - 20, 32, fill, "rule", 5),
            Text(
                x + width / 2,
                45,
                "awake" if is_awake else f"asleep {self._until()}",
                "middle",
                ink,
                13,
            ),
            *panel(x, 79, width, 70, f"Finished since a purge: {finished}"),
            *(
                Box(x + 10 + 30 * n, 106, 26, 18, "soft" if n < finished else "paper")
                for n in range(7)
            ),
            Line(((edge, 102), (edge, 142)), weight=2),
            Text(edge + 6, 136, f"over {self.purge_interval}: purge", "start", "soft", 11),
        )
        for row, name in enumerate(("NumDelayedOperations", "PurgatorySize")):
            y = 172 + 24 * row
            scene.add(
                Text(x + 8, y, name),
                Text(x + width - 10, y, str(self.gauges[row]), "end", bold=True),
            )


def reaper_at_work(parts: Parts | None = None) -> Player:
    """`parts` should be loaded with `for_races=True`."""
    return played(
        _Reaping,
        parts,
        (LONG, SHORT, SHORT, WAIT, SHORT, SHORT, WAIT, SHORT, WAIT, SHORT, SHORT, WAIT),
    )
