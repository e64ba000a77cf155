"""Chapter 9: one consumer's settings, under a heavy load and a light one."""

from collections.abc import Callable, Mapping

from purgatory_lab.broker import Parts
from purgatory_lab.sim import simulate
from purgatory_lab.views.drawing.film import Film
from purgatory_lab.views.drawing.player import Player

_LOADS = {
    "day": {"produce.rate": 400, "duration.ms": 4000},
    "night": {"produce.rate": 5, "duration.ms": 20_000},
}

Given = Mapping[str, object]


def day_and_night(settings: Given | Callable[[], Given], parts: Parts | None = None) -> Player:
    """It takes the settings, or a function that returns them."""

    def draw() -> Film:
        chosen, table = {**(settings() if callable(settings) else settings)}, {}
        for when, load in _LOADS.items():
            run = simulate(chosen | load, parts)
            p99 = run.delivery().p99
            table[f"By {when}, fetches a second"] = f"{run.per_second('FetchConsumer'):.1f}"
            table[f"By {when}, p99 delivery"] = "none" if p99 is None else f"{p99:,} ms"
        title = "With " + " and ".join(f"{name} = {value}" for name, value in chosen.items())
        return Film(title, "; ".join(map(": ".join, table.items())), 0, table=table)

    return Player(draw)
