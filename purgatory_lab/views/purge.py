"""Dead watcher entries, and what clears them."""

from dataclasses import dataclass, field

from purgatory_lab.broker import Parts
from purgatory_lab.races.scenarios import Probing
from purgatory_lab.timers import ManualClock
from purgatory_lab.views.drawing.axes import Scale, across, upwards
from purgatory_lab.views.drawing.film import Film
from purgatory_lab.views.drawing.player import Player, slider
from purgatory_lab.views.drawing.shapes import Line, Text
from purgatory_lab.views.drawing.vocabulary import key
from purgatory_lab.views.lanes import LEFT, RIGHT

_WAIT_MS = 500
_DURATION_S = 1200
_TIME, _COUNT = Scale(0, _DURATION_S, LEFT, RIGHT), Scale(0, 21_000, 250, 30)


@dataclass
class PurgeHistory:
    times_s: list[float] = field(default_factory=list)
    watched: list[int] = field(default_factory=list)
    num_delayed: list[int] = field(default_factory=list)
    purges_s: list[float] = field(default_factory=list)


def purge_history(
    parts: Parts | None = None, *, partitions: int = 10, busy: int = 0, purge_interval: int = 1000
) -> PurgeHistory:
    """Twenty minutes of one consumer, whose fetch on every partition ends each 500 ms.

    If no partition is `busy` it expires. If some are, their appends complete it just in time.
    """
    parts, clock, history = parts or Parts(), ManualClock(), PurgeHistory()
    purgatory = parts.new_purgatory("Fetch", clock, purge_interval)
    fetch_class = type("Fetch", (Probing, parts.operation), {})
    while clock.now_ms < _DURATION_S * 1000:
        fetch = fetch_class(_WAIT_MS)
        purgatory.try_complete_else_watch(fetch, range(partitions))
        history.times_s.append(clock.now_ms / 1000)
        history.watched.append(purgatory.watched)
        history.num_delayed.append(purgatory.num_delayed)
        fetch.ready = busy > 0
        for partition in range(min(busy, partitions)):
            purgatory.check_and_complete(partition)
        clock.advance(_WAIT_MS)
        estimate = purgatory.estimate
        purgatory.advance_clock()
        if purgatory.estimate < estimate:
            history.purges_s.append(clock.now_ms / 1000)
    return history


def purge_film(history: PurgeHistory) -> Film:
    peak, waiting = max(history.watched), max(history.num_delayed)
    title = f"PurgatorySize reaches {peak:,}, with {waiting} request waiting"
    alt = "PurgatorySize over twenty minutes, beside the number of requests that are waiting."
    film = Film(title, alt, 276)
    film.caption = (
        "Each finished fetch leaves a dead entry under every partition that had no append. "
        f"Purges in twenty minutes: {len(history.purges_s)}."
    )
    sizes, delayed = (_outline(history.times_s, v) for v in (history.watched, history.num_delayed))
    film.backdrop += [
        *upwards(_COUNT, LEFT, RIGHT, "entries", 5),
        *key(240, 8, {"rule": "PurgatorySize", "parked": "NumDelayedOperations"}),
        Text(560, 8, "| a purge", fill="soft"),
        Line(((LEFT, _COUNT.low_px), *sizes, (RIGHT, _COUNT.low_px)), "soft", fill="rule"),
        Line(delayed, "parked", 4),
        *(Line(((_TIME(at_s), 244), (_TIME(at_s), 256))) for at_s in history.purges_s),
        *across(_TIME, _COUNT.low_px + 3, "time (s)"),
    ]
    return film


def _outline(times_s: list[float], counts: list[int]) -> tuple[tuple[float, float], ...]:
    """Only the points at which the line bends."""
    last = len(counts) - 1
    return tuple(
        (_TIME(times_s[n]), _COUNT(counts[n]))
        for n in range(len(counts))
        if n in (0, last) or counts[n - 1] + counts[n + 1] != 2 * counts[n]
    )


def purge_explorer(parts: Parts | None = None) -> Player:
    def shares_of(count: int) -> dict[str, int]:
        return {"none": 0, "half": count // 2, "all but one": count - 1, "all": count}

    def draw(partitions: int, busy: str, purge_interval: int) -> Film:
        count = shares_of(partitions)[busy]
        return purge_film(
            purge_history(parts, partitions=partitions, busy=count, purge_interval=purge_interval)
        )

    controls = {
        "partitions": slider("partitions", (2, 4, 10, 20), 10),
        "busy": slider("of them, busy", shares_of(0), "none"),
        "purge_interval": slider(
            "purge interval", (10, 100, 250, 500, 1000), 1000, stored=(100, 500, 1000)
        ),
    }
    return Player(draw, controls)
