"""Chapter 9: which event checks which purgatory, with wires to cut."""

from collections.abc import Callable
from functools import partial
from typing import Any

from purgatory_lab.broker import Batch, Error, Parts, ProduceRequest, TopicPartition
from purgatory_lab.runs.settings import Settings
from purgatory_lab.runs.trace import Kind, Release, RequestTrace
from purgatory_lab.sim.clients import start_consumers, start_followers
from purgatory_lab.sim.cluster import Cluster
from purgatory_lab.timers import ManualClock
from purgatory_lab.views.cast import outcome
from purgatory_lab.views.drawing.film import Scene, Sprite
from purgatory_lab.views.drawing.player import Player
from purgatory_lab.views.drawing.shapes import Box, Line, Text
from purgatory_lab.views.drawing.vocabulary import arrow, cross, listed, panel, pill
from purgatory_lab.views.mechanisms.mechanism import Actions, Mechanism

SEND = "Send a record"

_SETTINGS = Settings(replication_factor=2, producers=1, request_timeout_ms=1000)
_EVENTS = {"after_append": "An append", "after_high_watermark_rose": "The high watermark rises"}
_WIRES = {  # those that a broker with followers needs
    ("after_append", "Fetch"): 1,
    ("after_high_watermark_rose", "Fetch"): 2,
    ("after_high_watermark_rose", "Produce"): 3,
}
_EVENT_Y: dict[str, float] = dict(zip(_EVENTS, (40, 140), strict=True))
_PURGATORY_Y: dict[str, float] = {"Fetch": 40, "Produce": 140}

Wire = tuple[str, str]


class _Wiring(Mechanism):
    title = "An event wakes nobody unless it is wired to their purgatory"
    alt = "Two events, joined by wires to two purgatories, beside how long the last record took."
    height = 184
    opening = "The follower's fetch F1 and the consumer's fetch C are parked. Send a record."

    def __init__(self, parts: Parts) -> None:
        super().__init__()
        self.cut: set[Wire] = set()
        self.live: Wire | None = None
        self.results: dict[str, float] = {}
        self.wired = self._find_wires(parts)
        self.cluster = Cluster(_SETTINGS, parts)
        _tap(self.cluster.broker, self._check)
        start_followers(self.cluster)
        (self.consumer,) = start_consumers(self.cluster)
        self.producer = self.cluster.network.connect("producer")
        self.cluster.loop.run_until(100)
        self.told: set[RequestTrace] = set()

    @staticmethod
    def _find_wires(parts: Parts) -> set[Wire]:
        """By making each event happen, and seeing what the broker checks."""
        broker, found = parts.new_broker(ManualClock()), set[Wire]()
        _tap(broker, lambda wire, check: found.add(wire))
        broker.after_append(TopicPartition("orders", 0), False)
        broker.after_high_watermark_rose(TopicPartition("orders", 0))
        return found

    @property
    def now_ms(self) -> float:
        return self.cluster.loop.now_ms

    def actions(self) -> Actions:
        wires = {
            f"{'Mend' if wire in self.cut else 'Cut'} wire {number}": (
                partial(self._toggle, wire) if wire in self.wired else None
            )
            for wire, number in _WIRES.items()
        }
        return {SEND: self._send, **wires}

    def _toggle(self, wire: Wire) -> None:
        self.cut ^= {wire}
        verb = "no longer checks" if wire in self.cut else "again checks"
        event = "An append" if wire[0] == "after_append" else "A rise of the high watermark"
        self.snap(f"{event} {verb} the {wire[1]} purgatory.")

    def _check(self, wire: Wire, check: Callable[[], int]) -> int:
        if wire in self.cut:
            self.live, completed = wire, 0
            self.snap(f"{_EVENTS[wire[0]]}, but wire {_WIRES[wire]} is cut. Nobody is woken.")
        else:
            self.live, completed = wire, check()
            self._tell(
                f"{_EVENTS[wire[0]]}: the {wire[1]} purgatory is checked, which releases {{}}."
            )
        self.live = None
        return completed

    def _answered(self) -> list[RequestTrace]:
        requests = self.cluster.trace.requests
        return [
            r for r in requests if r.release not in (None, Release.AT_ONCE) and r not in self.told
        ]

    def _tell(self, form: str) -> None:
        answered = self._answered()
        labels = [self._label(request) for request in answered]
        self.snap(form.format(listed(labels) if labels else "nobody"))
        self.told.update(answered)

    @staticmethod
    def _label(request: RequestTrace) -> str:
        return {Kind.PRODUCE: "P", Kind.CONSUMER: "C", Kind.FOLLOWER: "F1"}[request.kind]

    def _send(self) -> None:
        cluster, had, self.results = self.cluster, len(self.consumer.deliveries), {}
        request = ProduceRequest({cluster.keys[0]: Batch(100)}, timeout_ms=1000)
        produce = cluster.network.send(self.producer, request)
        for _ in range(2000):
            cluster.loop.run_until(self.now_ms + 1)
            if self._answered():
                self._tell("Nothing has released {}, so the deadline does.")
            if produce.finished and len(self.consumer.deliveries) > had:
                break
        cluster.loop.run_until(self.now_ms + 5)
        verdict = "is answered" if produce.error is Error.NONE else "times out"
        if produce.finished:
            self.results[f"The produce {verdict} after"] = produce.sent_ms - produce.created_ms
        for *_, at_ms in self.consumer.deliveries[had:][:1]:
            self.results["The consumer has it after"] = at_ms - produce.created_ms
        words = [f"{what} {took_ms:,.0f} ms." for what, took_ms in self.results.items()]
        self.snap(" ".join(words) or "After two seconds, the record has got nowhere.")

    def scene(self) -> Scene:
        scene = Scene()
        for event, y in _EVENT_Y.items():
            fill = "mark" if self.live and self.live[0] == event else "panel"
            scene.add(
                Box(1, y - 28, 214, 56, fill, "rule", 6),
                Text(108, y - 9, _EVENTS[event], "middle", bold=True),
            )
            scene.add(Text(108, y + 11, event, "middle", "soft", 11))
        for wire in sorted(self.wired):
            self._draw_wire(scene, wire)
        for name, y in _PURGATORY_Y.items():
            scene.add(*panel(440, y - 36, 200, 72, f"{name} purgatory"))
        for r in self.cluster.trace.requests:
            is_parked = r.release is None and r.waiting_ms <= self.now_ms
            if is_parked or r in self._answered():
                x, y = (
                    480 + 60 * (r.kind is Kind.CONSUMER),
                    _PURGATORY_Y[r.kind.removesuffix("Consumer").removesuffix("Follower")],
                )
                look = pill(self._label(r), "parked" if is_parked else outcome(r))
                scene.sprites[self._label(r)] = Sprite(x, y + 10, look)
        scene.add(Text(664, 17, "How long the record took" * bool(self.results), bold=True))
        for row, (what, took_ms) in enumerate(self.results.items()):
            y = 48 + 64 * row
            width = max(2, min(took_ms, 1000) * 0.16)
            scene.add(
                Text(664, y, what),
                Box(664, y + 12, width, 18, "parked"),
            )
            scene.add(Text(672 + width, y + 21, f"{took_ms:,.0f} ms", bold=True))
        return scene

    def _draw_wire(self, scene: Scene, wire: Wire) -> None:
        is_crossing = _EVENT_Y[wire[0]] != _PURGATORY_Y[wire[1]]
        (x0, y0), (x1, y1) = (216, _EVENT_Y[wire[0]]), (438, _PURGATORY_Y[wire[1]])
        if is_crossing:
            y0, y1 = y0 + (y1 - y0) * 0.16, y1 - (y1 - y0) * 0.16
        x, y = x0 + (x1 - x0) * 0.3, y0 + (y1 - y0) * 0.3
        colour, weight = ("released", 4) if wire == self.live else ("ink", 1.5)
        if wire in self.cut:
            scene.add(
                Line(((x0, y0), (x, y)), colour, weight),
                Line(((x, y), (x1, y1)), "rule", 1.5, True),
            )
            scene.add(*cross(x + 24, y + (y1 - y0) * 0.11, r=6))
        else:
            scene.add(*arrow((x0, y0), (x1, y1), colour=colour, weight=weight))
        if wire in _WIRES:
            scene.add(
                Box(x - 10, y - 10, 20, 20, "paper", "ink", 10),
                Text(x, y, str(_WIRES[wire]), "middle", bold=True),
            )


def _tap(broker: Any, on_check: Callable[[Wire, Callable[[], int]], Any]) -> None:
    """Send each check that an event makes through `on_check`."""
    events: list[str] = []

    def during(event: str, method: Callable[..., None], *args: Any) -> None:
        events.append(event)
        try:
            method(*args)
        finally:
            events.pop()

    def check(name: str, method: Callable[[Any], int], key: Any) -> Any:
        return on_check((events[0], name), partial(method, key)) if events else method(key)

    for event in _EVENTS:
        setattr(broker, event, partial(during, event, getattr(broker, event)))
    for purgatory in broker.fetch_purgatory, broker.produce_purgatory:
        purgatory.check_and_complete = partial(check, purgatory.name, purgatory.check_and_complete)


def wiring(parts: Parts | None = None) -> Player:
    return Player(
        lambda presses: _Wiring(parts or Parts()).play(presses), tour=(SEND, "Cut wire 1", SEND)
    )
