"""Chapters 7 and 16: three brokers' logs, a producer, and faults."""

import re
from collections.abc import Sequence
from functools import partial

from purgatory_lab.broker import Error, Parts
from purgatory_lab.broker.messages import ACKS_ALL
from purgatory_lab.failover import History
from purgatory_lab.failover.cluster import BROKERS, LINKS, SEND, Cluster, wait
from purgatory_lab.failover.history import News, records
from purgatory_lab.failover.node import Node, State
from purgatory_lab.failover.settings import HOP_MS, Settings
from purgatory_lab.timers import HeapTimer
from purgatory_lab.views.drawing.film import Film, Scene, Sprite
from purgatory_lab.views.drawing.player import Player, choice
from purgatory_lab.views.drawing.shapes import Box, Line, Shape, Text
from purgatory_lab.views.drawing.vocabulary import cross, key, listed, pill
from purgatory_lab.views.mechanisms.mechanism import Actions, Mechanism

SEND_AND_WAIT, KILL = "Send a record, and wait for the answer", "Kill the leader"

_MOST_RECORDS, _LEFT, _CELL_PX = 12, 250, 52
_TOP, _ROW_PX = 62, 52


class _Logs(Mechanism):
    alt = "A producer's records and their answers, above the logs of three brokers."
    shows_epochs = True

    def __init__(self, settings: Settings, parts: Parts | None) -> None:
        super().__init__()
        self.cluster = Cluster(settings, parts or Parts(timer=HeapTimer))
        self.cluster.on_news = self._tell

    @property
    def now_ms(self) -> float:
        return self.cluster.now_ms

    def _tell(self, news: list[News]) -> None:
        self.snap(" ".join(each.text for each in news))

    def scene(self) -> Scene:
        scene, history = Scene(), self.cluster.history
        scene.add(Text(2, 14, "Producer", bold=True), Text(_LEFT - 8, 52, "offset", "end", "soft"))
        scene.add(*(Text(_x(n + 0.5), 52, str(n), "middle", "soft") for n in range(_MOST_RECORDS)))
        for record in range(1, min(self.cluster.clients.sent, _MOST_RECORDS) + 1):
            scene.sprites[f"produce {record}"] = self._produce(record)
        for node in self.cluster.nodes:
            self._add_broker(scene, node)
        stored = f"Acknowledged: {listed(sorted(history.acknowledged))}."
        gone = f"Lost: {records(sorted(history.lost))}." if history.lost else "None is lost."
        if history.vanished:
            gone += f" Read, and vanished: {records(sorted(history.vanished))}."
        y = _TOP + 3 * _ROW_PX + 6
        scene.add(
            *key(_LEFT, y, {"accent": "below this broker's high watermark", "mark": "above it"})
        )
        scene.add(Text(2, self.height - 12, f"{stored} {gone}", size=14, bold=True))
        return scene

    def _produce(self, record: int) -> Sprite:
        cluster, error = self.cluster, self.cluster.history.told.get(record)
        state, word, note = "expired", "error", f"was answered with {error!r}"
        if node := cluster.clients.waiting.get(record):
            state, word, note = "parked", "waiting", f"is waiting, at broker {node.number}"
        elif record in cluster.history.lost:
            state, word, note = "dead", "LOST", "was acknowledged, and the leader does not have it"
        elif error is Error.NONE:
            state, word, note = "released", "stored", "was acknowledged"
        look = *pill(str(record), state), Text(0, 19, word, "middle", size=11, bold=word.isupper())
        return Sprite(_x(record - 0.5), 14, look, f"Record {record} {note}.")

    def _add_broker(self, scene: Scene, node: Node) -> None:
        y, replica = _TOP + _ROW_PX * node.number, node.replica
        is_up, is_in = node.state is State.RUNNING, node.number in self.cluster.controller.isr
        role = node.state if not is_up else "leader" if node.partition else "follower"
        scene.add(
            Text(36, y + 10, f"Broker {node.number}", bold=True),
            Text(36, y + 27, role, fill="ink" if is_up else "expired", bold=role != "follower"),
            Box(120, y + 7, 110, 22, "released" * is_in, "soft" * (not is_in), 4, dashed=not is_in),
            Text(175, y + 18, self._standing(node), "middle", "black" if is_in else "ink"),
            Box(_LEFT, y, _CELL_PX * _MOST_RECORDS, 36, "panel" * is_up, "rule", dashed=not is_up),
        )
        for offset, record in enumerate(replica.records[:_MOST_RECORDS]):
            fill, ink = ("accent", "black") if offset < replica.high_watermark else ("mark", "ink")
            look: list[Shape] = [Box(2, 2, _CELL_PX - 4, 32, fill, "accent", 3)]
            level = 12 if self.shows_epochs else 18
            look.append(Text(_CELL_PX / 2, level, str(record.id), "middle", ink, 13, bold=True))
            if self.shows_epochs:
                look.append(Text(_CELL_PX / 2, 26, f"epoch {record.epoch}", "middle", ink, 10))
            note = f"Record {record.id}, at offset {offset} of broker {node.number}'s log."
            scene.sprites[f"{record.id} at {node.number}"] = Sprite(_x(offset), y, (*look,), note)
        note = f"Broker {node.number} knows of a high watermark of {replica.high_watermark}."
        mark = (Line(((0, -4), (0, 40)), weight=2.5),)
        scene.sprites[f"mark {node.number}"] = Sprite(_x(replica.high_watermark), y, mark, note)

    def _standing(self, node: Node) -> str:
        return "in the ISR" if node.number in self.cluster.controller.isr else "out of the ISR"


def _x(offset: float) -> float:
    return _LEFT + _CELL_PX * min(offset, _MOST_RECORDS)


class _Killing(_Logs):
    title = "When the leader dies, a record is safe only if a follower has it"
    opening = "Send a record or two. Then kill the leader, just after its latest answer."
    height = 264
    shows_epochs = False

    def actions(self) -> Actions:
        can_kill = self.cluster.clients.sent and len(self.cluster.controller.alive) > 1
        return {
            SEND_AND_WAIT: self._send if self.cluster.clients.sent < _MOST_RECORDS else None,
            KILL: self._kill if can_kill else None,
        }

    def _send(self) -> None:
        self.cluster.do(wait(3 * HOP_MS))
        self.cluster.do(SEND)
        for _ in range(100):
            if self.cluster.clients.waiting:
                self.cluster.do(wait(HOP_MS))

    def _kill(self) -> None:
        self.cluster.do(f"Crash {self.cluster.controller.leader}")
        self.cluster.do(wait(1000))
        self.snap(f"The new leader's log is the truth now. {self.cluster.history.verdict}")

    def _tell(self, news: list[News]) -> None:
        said = (re.sub(r", in epoch \d+", "", each.text) for each in news)
        if says := " ".join(text for text in said if "consumer" not in text):  # none is drawn
            self.snap(says)


class _Faults(_Logs):
    title = "A record is lost if it was acknowledged, and the leader does not have it"
    opening = "Broker 0 leads. Time moves only when you wait, and a message takes 10 ms."
    height = 286

    def actions(self) -> Actions:
        possible = {*self.cluster.possible()}
        possible -= {SEND} if self.cluster.clients.sent >= _MOST_RECORDS else set()
        waits = [wait(HOP_MS), wait(1000)]
        labels = [SEND, *waits]
        for fault, repair, targets in (
            ("Crash", "Restart", BROKERS),
            ("Pause", "Resume", BROKERS),
            ("Cut", "Mend", LINKS),
            ("Wipe", "", BROKERS),
        ):
            labels += [f"{repair if f'{repair} {n}' in possible else fault} {n}" for n in targets]
        possible.update(waits)
        return {n: partial(self.press, n) if n in possible else None for n in labels}

    def press(self, label: str) -> None:
        """A story has steps that no button has, and a setting can make a press impossible."""
        frames = len(self.film.frames)
        if label.startswith("Wait") or label in self.cluster.possible():
            self.cluster.do(label)
        if len(self.film.frames) == frames:
            self.snap("Time passes." if label.startswith("Wait") else f"{label} has no effect.")

    def scene(self) -> Scene:
        scene, controller = super().scene(), self.cluster.controller
        leads = "no broker" if controller.leader is None else f"broker {controller.leader}"
        read = listed(sorted({*self.cluster.history.read}))
        says = f"The controller has {leads} as leader, in epoch {controller.epoch}."
        scene.add(Text(2, self.height - 36, f"{says} The consumer has read {read}."))
        for link in LINKS:
            first, last = (_TOP + _ROW_PX * int(n) + 18 for n in link.split("-"))
            x, gap = (6, 0) if link == "0-2" else (20, 5)
            fault = self.cluster.links.get(link)
            points = (30, first + gap), (x, first + gap), (x, last - gap), (30, last - gap)
            scene.add(Line(points, "expired" if fault else "rule", 1.5, dashed=bool(fault)))
            scene.add(*cross(x, (first + last) / 2, r=5) if fault == "cut" else ())
        return scene

    def _standing(self, node: Node) -> str:
        is_eligible = node.number in self.cluster.controller.eligible
        return "out, but eligible" if is_eligible else super()._standing(node)


def kill_the_leader(parts: Parts | None = None) -> Player:
    """The choice does every press again, under the new setting."""

    def draw(presses: Sequence[str], acks: str) -> Film:
        return _Killing(Settings(0, ACKS_ALL if acks == "all" else 1, 1), parts).play(presses)

    tour = SEND_AND_WAIT, SEND_AND_WAIT, KILL
    return Player(draw, {"acks": choice("acks", ("1", "all"), "1")}, tour=tour)


def faults(parts: Parts | None = None, story: History | None = None) -> Player:
    """With a story, its steps have been pressed already, and the picture opens at its start."""
    settings = story.settings if story else Settings()
    steps = [*story.steps, *story.ending] if story else []
    acks = "all" if settings.acks == ACKS_ALL else str(settings.acks)

    def draw(presses: Sequence[str], acks: str, minimum: str, unclean: str) -> Film:
        chosen = Settings(
            0, ACKS_ALL if acks == "all" else int(acks), int(minimum), unclean == "on"
        )
        return _Faults(chosen, parts).play(presses)

    minimum = str(min(3, settings.min_insync_replicas))
    unclean = "on" if settings.unclean_leader_election_enable else "off"
    player = Player(
        draw,
        {
            "acks": choice("acks", dict.fromkeys(("1", "all", acks)), acks),
            "minimum": choice("min.insync.replicas", "123", minimum),
            "unclean": choice("unclean elections", ("off", "on"), unclean),
        },
        tour=steps or (SEND, wait(1000), SEND, "Pause 0", wait(1000), "Resume 0", wait(1000)),
    )
    if steps:
        player.press(*steps).poster = 0
    return player
