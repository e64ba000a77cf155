"""Where each part of the machine stands, and where a request can be in it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from purgatory_lab.runs.trace import Kind, LogState, RequestTrace
from purgatory_lab.sim import Run
from purgatory_lab.views.drawing.film import Sprite
from purgatory_lab.views.drawing.shapes import WIDTH, Box, Line, Point, Shape, Text
from purgatory_lab.views.drawing.vocabulary import arrow, panel
from purgatory_lab.views.lanes import client_groups

HEIGHT = 256
TIMER_BELOW = 25  # from a parked request to its entry in the timer

_BROKER_X, _QUEUE_X, _HANDLERS_X, _PURGATORY_X, _RIGHT = 172, 180, 290, 402, WIDTH - 9
_TOP, _LOG_Y = 8, 176
_CELLS, _CELL_PX, _CELLS_X = 24, 22, 330


@dataclass(eq=False)
class Shelf:
    """Requests in order of arrival. Unless it `keeps_places`, they close up when one leaves."""

    places: Sequence[Point]
    more: Point  # where to say how many have no place
    keeps_places: bool = False
    held: dict[RequestTrace, int | None] = field(default_factory=dict)

    def arranged(self) -> dict[RequestTrace, Point | None]:
        taken = set(self.held.values()) if self.keeps_places else set()
        free = (n for n in range(len(self.places)) if n not in taken)
        for request, place in self.held.items():
            if place is None or not self.keeps_places:
                self.held[request] = next(free, None)
        return {r: None if n is None else self.places[n] for r, n in self.held.items()}


class Stage:
    """It has only the parts that the run's settings give a use to."""

    def __init__(self, run: Run) -> None:
        s = run.settings
        self.shapes: list[Shape] = [
            Box(_BROKER_X, 1, WIDTH - _BROKER_X - 1, HEIGHT - 2, "", "soft", 9)
        ]
        self.outgoing: dict[str, Shelf] = {}
        self.answers: dict[str, Shelf] = {}
        self.status_at: dict[str, Point] = {}
        self.purgatories: dict[Kind, Shelf] = {}
        self.gauges_at: dict[str, Point] = {}
        self._add_clients(run)
        self._add_pool(s.num_io_threads)
        if s.handler_mode == "block":
            words = "No purgatory: a request that must wait keeps its handler."
            self.shapes.append(Text((_PURGATORY_X + _RIGHT) / 2, 88, words, "middle", "soft"))
        else:
            has_produces = s.replication_factor > 1
            if has_produces:
                self.purgatories[Kind.PRODUCE] = self._add_purgatory("Produce", _TOP)
            fetches = self._add_purgatory("Fetch", _TOP + (84 if has_produces else 42))
            self.purgatories |= {Kind.CONSUMER: fetches, Kind.FOLLOWER: fetches}
        self.shapes += panel(_QUEUE_X, _LOG_Y, _RIGHT - _QUEUE_X, 73, "The log")
        self.shapes += [
            Box(_CELLS_X + _CELL_PX * n, _LOG_Y + 21, _CELL_PX - 2, 18, "paper")
            for n in range(_CELLS)
        ]

    def _add_clients(self, run: Run) -> None:
        groups = client_groups(run)
        counts = {"producers": run.settings.producers, "consumers": run.settings.consumers}
        pitch = (HEIGHT if len(groups) > 2 else _LOG_Y) / max(1, len(groups))
        for row, name in enumerate(groups):
            y = pitch * (row + 0.5) - 30
            title = name.capitalize().removesuffix("s" if counts.get(name) == 1 else "")
            self.shapes += [
                *panel(1, y, 122, 60, title),
                *arrow((124, y + 14), (_BROKER_X, y + 14), colour="soft"),
            ]
            self.shapes += arrow((_BROKER_X, y + 46), (124, y + 46), colour="soft")
            self.outgoing[name] = Shelf([(145, y + 14)], (147, y + 32))
            self.answers[name] = Shelf([(101 - 38 * n, y + 46) for n in range(3)], (108, y + 28))
            self.status_at[name] = 9, y + 28

    def _add_pool(self, threads: int) -> None:
        self.shapes += panel(_QUEUE_X, _TOP, 102, 162, "Queue")
        self.shapes += panel(_HANDLERS_X, _TOP, 104, 162, f"{threads} handler{'s' * (threads > 1)}")
        line = [(_QUEUE_X + 51, _TOP + 38 + 22 * n) for n in range(6)]
        seats = [(_HANDLERS_X + 29 + 46 * (n % 2), _TOP + 42 + 30 * (n // 2)) for n in range(8)]
        self.queue = Shelf(line, (_QUEUE_X + 86, _TOP + 148))
        self.handlers = Shelf(seats[:threads], (_HANDLERS_X + 52, _TOP + 153), keeps_places=True)
        for x, y in self.handlers.places:
            self.shapes.append(Box(x - 21, y - 13, 42, 26, "paper", "rule", 5))

    def _add_purgatory(self, name: str, y: float) -> Shelf:
        left, width = _PURGATORY_X + 78, _RIGHT - _PURGATORY_X - 84
        self.shapes += panel(_PURGATORY_X, y, _RIGHT - _PURGATORY_X, 78, f"{name} purgatory")
        self.shapes += [
            Text(left - 6, y + 38, "watchers", "end", "soft"),
            Box(left, y + 25, width, 26, "paper", radius=4),
            Text(left - 6, y + 38 + TIMER_BELOW, "expires at", "end", "soft"),
            Box(left, y + 54, width, 18, "paper", radius=4),
        ]
        self.gauges_at[name] = _RIGHT - 8, y + 13
        return Shelf([(left + 25 + 47 * n, y + 38) for n in range(8)], (_RIGHT - 19, y + 38))


def log_sprites(log: LogState) -> dict[str, Sprite]:
    """The newest records, solid once they are committed, and who has come how far."""
    first = max(0, log.end - _CELLS)

    def x_of(offset: int) -> int:
        return _CELLS_X + _CELL_PX * max(0, offset - first) - 1

    def marker(offset: int, y: float, words: str, *shapes: Shape) -> Sprite:
        is_late = offset - first > _CELLS // 2
        words = f"{'◂ ' * (offset < first)}{words}"
        label = Text(-8 if is_late else 8, 0, words, "end" if is_late else "start", size=11)
        return Sprite(x_of(offset), _LOG_Y + y, (*shapes, label))

    sprites = {
        "log end": Sprite(
            _QUEUE_X + 8,
            _LOG_Y + 31,
            (Text(0, 0, f"{log.end:,} record{'s' * (log.end != 1)}", fill="soft"),),
        ),
    }
    for offset in range(first, log.end):
        look = _COMMITTED if offset < log.high_watermark else _UNCOMMITTED
        sprites[f"cell {offset - first}"] = Sprite(x_of(offset) + 1, _LOG_Y + 21, look)
    if log.followers:
        mark = log.high_watermark
        line = Line(((0, -6), (0, 31)), weight=2)
        sprites["high watermark"] = marker(mark, 11, f"high watermark {mark:,}", line)
    for row, follower in enumerate(log.followers[-2:]):
        at = max(0, follower.end)
        words = f"follower {follower.number} has {at:,}{', out of the ISR' * (not follower.in_isr)}"
        pointer = Line(((0, -5), (-5, 4), (5, 4)), "", fill="ink")
        sprites[f"copy {follower.number}"] = marker(at, 49 + 14 * row, words, pointer)
    return sprites


_COMMITTED = (Box(0, 0, _CELL_PX - 2, 18, "accent"),)
_UNCOMMITTED = (Box(0.5, 0.5, _CELL_PX - 3, 17, "mark", "accent"),)
