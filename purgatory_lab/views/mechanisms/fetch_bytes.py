"""Chapter 8: one fetch's bytes race its deadline, above a log that is cut into segments."""

from typing import Any

from purgatory_lab.broker import (
    Batch,
    FetchPartition,
    FetchRequest,
    Parts,
    ProduceRequest,
    TopicPartition,
)
from purgatory_lab.broker.config import BrokerConfig
from purgatory_lab.timers import ManualClock
from purgatory_lab.views.drawing.axes import Scale
from purgatory_lab.views.drawing.film import Scene, Sprite
from purgatory_lab.views.drawing.player import Player
from purgatory_lab.views.drawing.shapes import Box, Line, Text, number
from purgatory_lab.views.drawing.vocabulary import key, panel, pill
from purgatory_lab.views.mechanisms.mechanism import Actions, Mechanism

FETCH, APPEND, WAIT = "The consumer fetches", "Append 400 bytes", "Wait 100 ms"

_KEY = TopicPartition("orders", 0)
_MIN_BYTES, _MAX_WAIT_MS, _BATCH_BYTES = 1000, 500, 400
_PER_SEGMENT, _SEGMENTS, _CELL_PX = 5, 3, 54


class _Fetching(Mechanism):
    title = "A fetch ends on enough bytes, on its deadline, or when its segment is full"
    alt = "Two bars race: the fetch's bytes and its time. Below is the log, in three segments."
    height = 232
    opening = "The consumer wants 1,000 bytes, and will wait 500 ms. Send its fetch."

    def __init__(self, parts: Parts) -> None:
        super().__init__()
        self.clock = ManualClock()
        config = BrokerConfig(log_segment_bytes=_PER_SEGMENT * _BATCH_BYTES)
        self.broker = parts.new_broker(self.clock, config)
        self.broker.create_partition(_KEY, [0])
        self.log = self.broker.partition(_KEY).log
        self.state: str | None = None  # of the latest fetch
        self.start = self.offset = self.counted = 0
        self.sent_ms = self.until_ms = 0.0
        self.answer: Any = None

    @property
    def now_ms(self) -> float:
        return self.clock.now_ms

    def actions(self) -> Actions:
        has_room = self.log.end.offset < _PER_SEGMENT * _SEGMENTS
        return {
            FETCH: None if self.state == "parked" else self._fetch,
            APPEND: self._append if has_room else None,
            WAIT: self._wait,
        }

    def _fetch(self) -> None:
        self.state, self.start, self.counted, self.answer = "parked", self.offset, 0, None
        self.sent_ms = self.clock.now_ms
        request = FetchRequest([FetchPartition(_KEY, self.offset)], _MIN_BYTES, _MAX_WAIT_MS)
        self.broker.handle(request, lambda response: setattr(self, "answer", response[_KEY]))
        self._tell(f"The consumer asks from offset {self.offset}.", "released")

    def _append(self) -> None:
        segment = self.log.end.segment
        self.broker.handle(ProduceRequest({_KEY: Batch(_BATCH_BYTES)}), lambda _: None)
        rolled = "The segment is full, so the log rolls. " * (self.log.end.segment != segment)
        self._tell(f"{rolled}A batch is appended.", "released")

    def _wait(self) -> None:
        self.clock.advance(100)
        self.broker.fetch_purgatory.advance_clock()
        self._tell("100 ms pass.", "expired")

    def _count(self) -> int:
        """What the parked fetch makes of the log, by its own `bytes_available`."""
        purgatory: Any = self.broker.fetch_purgatory
        fetch = purgatory.watchers.snapshot(_KEY)[-1]
        (status,) = fetch.statuses
        end = self.broker.readable_end(status.wanted, None)
        return int(fetch.bytes_available(status.start, end, status.wanted.max_bytes))

    def _tell(self, says: str, ending: str) -> None:
        if self.state == "parked":
            self.until_ms = self.clock.now_ms
            if self.answer is None:
                self.counted = self._count()
                says += f" The fetch counts {self.counted:,} bytes, and waits."
            else:
                self.state, self.counted = ending, self.answer.size_bytes
                self.offset = (
                    self.answer.records.next_offset if self.answer.records else self.offset
                )
                if ending == "expired":
                    why = "Its deadline has come"
                elif self.counted >= _MIN_BYTES:
                    why = "It has its minimum"
                elif self.log.position(self.start).segment < self.log.end.segment:
                    why = "Its segment will never grow"
                else:
                    why = "It has stopped waiting too soon"
                says += f" {why}, so the fetch is answered, with {self.counted:,} bytes."
        self.snap(says)

    def scene(self) -> Scene:
        scene = Scene()
        waited_ms = self.until_ms - self.sent_ms
        meters = (
            ("bytes", self.counted, "fetch.min.bytes", _MIN_BYTES, "released"),
            ("ms waited", waited_ms, "fetch.max.wait.ms", _MAX_WAIT_MS, "expired"),
        )
        for row, (unit, value, setting, limit, ending) in enumerate(meters):
            y, scale = 10 + 40 * row, Scale(0, limit, 190, 690)
            has_won = self.state == ending and value >= limit
            scene.add(
                Text(180, y + 14, f"{number(value)} {unit}", "end", bold=True),
                Box(190, y, 500, 28, "panel", "rule"),
                Box(190, y, scale(value) - 190, 28, ending if has_won else "parked"),
                Line(((690, y - 4), (690, y + 32)), ending, 3),
                Text(700, y + 14, f"{setting} = {limit:,}"),
            )
        if self.state:
            scene.sprites["fetch"] = Sprite(30, 44, pill("C", self.state))
        else:
            scene.add(Text(2, 44, "no fetch", fill="soft"))
        self._draw_log(scene)
        return scene

    def _draw_log(self, scene: Scene) -> None:
        def x_of(offset: int) -> float:
            return 10 + _CELL_PX * offset + 30 * min(offset // _PER_SEGMENT, _SEGMENTS - 1)

        for first in range(0, self.log.end.segment + 1, _PER_SEGMENT):
            title = f"Segment from offset {first}{', full' * (first < self.log.end.segment)}"
            scene.add(*panel(x_of(first) - 9, 100, _PER_SEGMENT * _CELL_PX + 16, 72, title))
        for offset, _ in self.log.batches:
            fill = "rule" if offset < self.offset else "accent"
            look = (
                Box(0, 0, _CELL_PX - 3, 24, fill, radius=3),
                Text(25, 33, str(offset), "middle", "soft", 11),
            )
            scene.sprites[f"batch {offset}"] = Sprite(x_of(offset), 126, look)
        is_late = self.offset > _PER_SEGMENT * 2
        words = Text(
            -12 if is_late else 12,
            0,
            f"the consumer is at offset {self.offset}",
            "end" if is_late else "start",
        )
        pointer = Line(((0, -7), (-7, 6), (7, 6)), "", fill="ink")
        scene.sprites["consumer"] = Sprite(x_of(self.offset), 186, (pointer, words))
        scene.add(
            *key(
                10,
                218,
                {
                    "rule": "already sent to the consumer",
                    "accent": "a batch of 400 bytes, still to send",
                },
            )
        )


def bytes_or_deadline(parts: Parts | None = None) -> Player:
    tour = (
        FETCH,
        APPEND,
        WAIT,
        APPEND,
        APPEND,
        FETCH,
        *(WAIT,) * 5,
        FETCH,
        APPEND,
        APPEND,
        APPEND,
        FETCH,
        WAIT,
        WAIT,
        APPEND,
    )
    return Player(lambda presses: _Fetching(parts or Parts()).play(presses), tour=tour)
