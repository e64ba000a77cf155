"""Chapter 7: three logs, the ISR and the high watermark, with produces parked above them."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from purgatory_lab.broker import (
    Batch,
    Error,
    FetchPartition,
    FetchRequest,
    Parts,
    ProduceRequest,
    TopicPartition,
)
from purgatory_lab.broker.config import BrokerConfig
from purgatory_lab.timers import ManualClock
from purgatory_lab.views.drawing.film import Scene, Sprite
from purgatory_lab.views.drawing.player import Player, slider
from purgatory_lab.views.drawing.shapes import Box, Line, Text
from purgatory_lab.views.drawing.vocabulary import key, listed, pill
from purgatory_lab.views.mechanisms.mechanism import Actions, Mechanism

APPEND, WAIT = "Append", "Wait 31 s"
FETCHES = {1: "Follower 1 fetches", 2: "Follower 2 fetches"}

_KEY = TopicPartition("orders", 0)
_MOST_RECORDS, _LEFT, _CELL_PX = 12, 200, 52
_TIMEOUT_MS = 60_000


@dataclass
class _Produce:
    label: str
    required_offset: int
    error: Error | None = None


class _Replicas(Mechanism):
    title = "A produce is answered when the high watermark passes its record"
    alt = "The leader's log and two followers' copies, with the high watermark across them."
    height = 262
    opening = "Append a record with acks=all. Then let the followers fetch, until it is answered."

    def __init__(self, parts: Parts, min_insync_replicas: int) -> None:
        super().__init__()
        self.clock = ManualClock()
        self.broker = parts.new_broker(
            self.clock, BrokerConfig(min_insync_replicas=min_insync_replicas)
        )
        self.broker.create_partition(_KEY, [0, 1, 2])
        self.partition = self.broker.partition(_KEY)
        self.copies = {1: 0, 2: 0}  # each follower's own log end
        self.produces: list[_Produce] = []
        self.sent = 0
        for follower in self.copies:
            self.snap(f"Follower {follower} is about to make its first fetch.")
            self._ask(follower)

    @property
    def now_ms(self) -> float:
        return self.clock.now_ms

    def actions(self) -> Actions:
        has_room = self.partition.log.end.offset < _MOST_RECORDS
        return {
            APPEND: self._append if has_room else None,
            **{label: partial(self._fetch, follower) for follower, label in FETCHES.items()},
            WAIT: self._wait,
        }

    def _append(self) -> None:
        self.sent += 1
        end = self.partition.log.end.offset
        produce, was = _Produce(f"P{self.sent}", end + 1), self._state()
        self.produces.append(produce)

        def respond(response: Any) -> None:
            produce.error = response[_KEY].error

        self.broker.handle(ProduceRequest({_KEY: Batch(100)}, timeout_ms=_TIMEOUT_MS), respond)
        if self.partition.log.end.offset == end:
            self._tell(f"{produce.label} is refused, and nothing is appended.", was)
        else:
            waits = f" It parks until the high watermark is {end + 1}." * (produce.error is None)
            self._tell(f"{produce.label} appends a record at offset {end}.{waits}", was)

    def _ask(self, follower: int) -> int:
        answers: list[Any] = []
        wanted = [FetchPartition(_KEY, self.copies[follower])]
        self.broker.handle(FetchRequest(wanted, max_wait_ms=0, replica_id=follower), answers.append)
        return int(answers[0][_KEY].records.next_offset)

    def _fetch(self, follower: int) -> None:
        offset, was = self.copies[follower], self._state()
        self.copies[follower] = self._ask(follower)
        count = self.copies[follower] - offset
        got = f"gets {count} record{'s' * (count > 1)}" if count else "finds nothing new"
        self._tell(
            f"Follower {follower} asks from offset {offset}, which tells the leader that it has "
            f"everything before {offset}. It {got}.",
            was,
        )

    def _wait(self) -> None:
        was = self._state()
        self.clock.advance(31_000)
        self.broker.shrink_isrs()
        self.broker.produce_purgatory.advance_clock()
        self._tell(
            "31 seconds pass, and the leader looks for followers that are not caught up.", was
        )

    def _state(self) -> tuple[int, set[int]]:
        return self.partition.high_watermark.offset, set(self.partition.isr)

    def _tell(self, says: str, was: tuple[int, set[int]]) -> None:
        (old_mark, old_isr), (mark, isr) = was, self._state()
        news = [says, *(f"Follower {n} is dropped from the ISR." for n in sorted(old_isr - isr))]
        news += [f"Follower {n} rejoins the ISR." for n in sorted(isr - old_isr)]
        news += [f"The high watermark moves to {mark}."] * (mark != old_mark)
        for error in Error:
            if labels := [each.label for each in self.produces if each.error is error]:
                answer = "success" if error is Error.NONE else error.name
                news.append(f"The answer to {listed(labels)} is {answer}.")
        self.snap(" ".join(news))
        self.produces = [produce for produce in self.produces if produce.error is None]

    def scene(self) -> Scene:
        scene, partition = Scene(), self.partition
        mark = partition.high_watermark.offset
        scene.add(Text(2, 16, "Produces", bold=True), Text(2, 62, "offset", fill="soft"))
        scene.add(*(Text(_x(n + 0.5), 62, str(n), "middle", "soft") for n in range(_MOST_RECORDS)))
        scene.add(*key(90, 16, {"parked": "parked"}), *key(90, 32, {"released": "answered"}))
        scene.add(*key(_LEFT, 252, {"accent": "committed", "mark": "not committed yet"}))
        scene.add(
            _pointer(_LEFT + 290, 252),
            Text(_LEFT + 302, 252, "the follower's offset, as the leader knows it", fill="soft"),
        )
        for replica, end in {0: partition.log.end.offset, **self.copies}.items():
            y, is_in = 74 + 58 * replica, replica in partition.isr
            scene.add(
                Text(2, y + 15, f"Follower {replica}" if replica else "Leader", bold=True),
                Box(
                    90,
                    y + 4,
                    100,
                    22,
                    "released" if is_in else "",
                    "" if is_in else "soft",
                    4,
                    dashed=not is_in,
                ),
                Text(
                    140,
                    y + 15,
                    "in the ISR" if is_in else "out of the ISR",
                    "middle",
                    "black" if is_in else "ink",
                ),
                Box(_LEFT, y, _CELL_PX * _MOST_RECORDS, 30, "panel"),
                Text(_x(_MOST_RECORDS) + 8, y + 15, f"log end {end}", size=11),
            )
            for offset in range(end):
                look = (
                    Box(2, 2, _CELL_PX - 4, 26, "accent" if offset < mark else "mark", "accent", 3),
                )
                scene.sprites[f"record {offset} at {replica}"] = Sprite(_x(offset), y, look)
            if replica:
                known = max(0, partition.followers[replica].end_offset)
                scene.sprites[f"known of {replica}"] = Sprite(_x(known), y + 38, (_pointer(0, 0),))
        words = Text(
            -6 if mark > 8 else 6,
            42,
            f"high watermark {mark}",
            "end" if mark > 8 else "start",
            bold=True,
        )
        scene.sprites["high watermark"] = Sprite(
            _x(mark), 0, (Line(((0, 34), (0, 222)), weight=2.5), words)
        )
        for produce in self.produces:
            state = {None: "parked", Error.NONE: "released", Error.REQUEST_TIMED_OUT: "expired"}
            note = f"{produce.label} needs a high watermark of {produce.required_offset}."
            request = pill(produce.label, state.get(produce.error, "sent"))
            scene.sprites[produce.label] = Sprite(
                _x(produce.required_offset - 0.5), 16, request, note
            )
        return scene


def _x(offset: float) -> float:
    return _LEFT + _CELL_PX * min(offset, _MOST_RECORDS)


def _pointer(x: float, y: float) -> Line:
    return Line(((x, y - 6), (x - 7, y + 6), (x + 7, y + 6)), "", fill="queued")


def three_logs(parts: Parts | None = None) -> Player:
    """The slider does every press again, under the new setting."""
    one, two = FETCHES.values()
    return Player(
        lambda presses, minimum: _Replicas(parts or Parts(), minimum).play(presses),
        {"minimum": slider("min.insync.replicas", (1, 2, 3), 1)},
        tour=(APPEND, one, two, APPEND, one, APPEND, two, one, one, WAIT, APPEND, two, two),
        still_after=7,
    )
