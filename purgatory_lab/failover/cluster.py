"""The three machines, the links between them, and the steps that a story is made of.

A paused machine or a cut link holds messages back. A crash loses them.
"""

import itertools
import re
from collections.abc import Callable
from functools import partial

from purgatory_lab.broker import Parts
from purgatory_lab.broker.messages import ACKS_ALL
from purgatory_lab.failover.clients import Clients
from purgatory_lab.failover.history import History, News
from purgatory_lab.failover.node import Node, Notice, State
from purgatory_lab.failover.settings import HOP_MS, SESSION_MS, SLOW_HOP_MS, Settings
from purgatory_lab.runs.events import EventLoop

BROKERS = (0, 1, 2)
LINKS = tuple(f"{one}-{other}" for one, other in itertools.combinations(BROKERS, 2))
SEND = "Send"

_LINK_IS = {"cut": "broken", "slow": "slow", "": "mended"}
_SETTLING_MS = 2 * HOP_MS  # by when both followers have a fetch parked, and the story begins

Action = Callable[[], object]


class Impossible(ValueError):
    """That step cannot be done now."""


def wait(length_ms: int) -> str:
    return f"Wait {length_ms} ms"


class Cluster:
    def __init__(self, settings: Settings, parts: Parts) -> None:
        self.settings, self.parts = settings, parts
        self.loop = EventLoop()
        self.history = History(settings)
        self.on_news: Callable[[list[News]], None] = lambda news: None  # after each event with any
        self.links: dict[str, str] = {}  # those that are "cut" or "slow"
        self._held: list[Action] = []
        self._silences = dict.fromkeys(BROKERS, 0)  # how many each broker has begun or ended
        self._news_told, self._is_available = 0, True
        self.controller = parts.controller(
            BROKERS, settings.min_insync_replicas, settings.unclean_leader_election_enable
        )
        self.clients = Clients(self)
        self.nodes = [Node(number, self) for number in BROKERS]
        self.notice = Notice(self.controller.leader, self.controller.epoch, set(BROKERS))
        for node in self.nodes:
            node.hear(self.notice)
        self.history.news.clear()
        self.loop.run_until(_SETTLING_MS)

    @property
    def now_ms(self) -> float:
        return self.loop.now_ms - _SETTLING_MS

    @property
    def leader(self) -> Node | None:
        """The one that the controller has named."""
        return None if self.controller.leader is None else self.nodes[self.controller.leader]

    # Steps

    def do(self, step: str) -> None:
        if length := re.fullmatch(r"Wait (\d{1,5}) ms", step):
            self.history.steps.append(step)
            self.loop.run_until(self.loop.now_ms + int(length[1]))
        elif action := self.possible().get(step):
            self.history.steps.append(step)
            action()
        else:
            choices = ", ".join([*self.possible(), "Wait 0 ms to Wait 99999 ms"])
            raise Impossible(f"{step!r} cannot be done now. These can: {choices}.")
        self._take_stock()

    def possible(self) -> dict[str, Action]:
        steps: dict[str, Action] = {SEND: self.clients.send, **self.repairs()}
        for n, node in enumerate(self.nodes):
            steps[f"Wipe {n}"] = partial(self._crash, node, loses_its_log=True)
            if node.state is not State.CRASHED:
                steps[f"Crash {n}"] = partial(self._crash, node)
            if node.state is State.RUNNING:
                steps[f"Pause {n}"] = partial(self._pause, node)
        for link in (link for link in LINKS if link not in self.links):
            steps[f"Cut {link}"] = partial(self._set_link, link, "cut")
            steps[f"Slow {link}"] = partial(self._set_link, link, "slow")
        return steps

    def repairs(self) -> dict[str, Action]:
        steps: dict[str, Action] = {f"Mend {k}": partial(self._set_link, k, "") for k in self.links}
        for n, node in enumerate(self.nodes):
            if node.state is State.CRASHED:
                steps[f"Restart {n}"] = partial(self._restart, node)
            elif node.state is State.PAUSED:
                steps[f"Resume {n}"] = partial(self._resume, node)
        return steps

    def _crash(self, node: Node, loses_its_log: bool = False) -> None:
        what = ["crashes"] * (node.state is not State.CRASHED) + ["loses its disk"] * loses_its_log
        self.tell(f"Broker {node.number} {' and '.join(what)}.")
        if node.state is State.RUNNING:
            self._fall_silent(node.number)
        node.crash()
        if loses_its_log:
            node.replica, node.has_lost_its_log = self.parts.replica(), True
        self.clients.hang_up(node)

    def _pause(self, node: Node) -> None:
        self.tell(f"Broker {node.number} pauses.")
        node.state = State.PAUSED
        self._fall_silent(node.number)

    def _restart(self, node: Node) -> None:
        """However soon it is back, the controller takes it for a new broker."""
        self.tell(f"Broker {node.number} restarts.")
        self._silences[node.number] += 1
        node.start()
        self.controller.give_up_on(node.number)
        self.controller.welcome(node.number, node.has_lost_its_log)
        node.has_lost_its_log = False
        self._announce()

    def _resume(self, node: Node) -> None:
        self.tell(f"Broker {node.number} resumes.")
        self._silences[node.number] += 1
        node.state = State.RUNNING
        self._release()
        self.controller.welcome(node.number)
        self._announce()

    def _set_link(self, link: str, fault: str) -> None:
        self.tell(f"The link between brokers {link.replace('-', ' and ')} is {_LINK_IS[fault]}.")
        self.links = {k: v for k, v in (self.links | {link: fault}).items() if v}
        self._release()

    # The controller

    def _fall_silent(self, number: int) -> None:
        self._silences[number] = silence = self._silences[number] + 1

        def give_up() -> None:
            if self._silences[number] == silence:
                self.tell(f"The controller gives up on broker {number}.")
                self.controller.give_up_on(number)
                self._announce()

        self.later(SESSION_MS, give_up)

    def _announce(self) -> None:
        controller, before = self.controller, self.notice
        self.notice = notice = Notice(controller.leader, controller.epoch, set(controller.isr))
        if notice.term != before.term:
            chosen = f"Broker {notice.leader} is chosen to lead, in epoch {notice.epoch}."
            if self.leader and self.leader.state is not State.RUNNING:
                chosen += " The controller has yet to notice that it has stopped."
            self.tell("No broker is chosen to lead." if notice.leader is None else chosen)
        for node in self.nodes:
            self.later(HOP_MS, partial(node.hear, notice), node)

    # Time, and the network

    def hop_ms(self, one: Node, other: Node) -> int:
        return SLOW_HOP_MS if self._fault_between(one, other) == "slow" else HOP_MS

    def can_talk(self, *nodes: Node) -> bool:
        is_cut = len(nodes) == 2 and self._fault_between(*nodes) == "cut"
        return not is_cut and all(node.state is State.RUNNING for node in nodes)

    def _fault_between(self, one: Node, other: Node) -> str | None:
        return self.links.get(LINKS[one.number + other.number - 1])

    def later(self, delay_ms: float, action: Action, *nodes: Node) -> None:
        """It happens once those nodes are running and can talk, and never if one crashes first."""
        self.loop.after(delay_ms, self._attempt, action, nodes, [node.life for node in nodes])

    def when_able(self, action: Action, *nodes: Node) -> None:
        self._attempt(action, nodes, [node.life for node in nodes])

    def _attempt(self, action: Action, nodes: tuple[Node, ...], lives: list[int]) -> None:
        if lives != [node.life for node in nodes]:
            return
        if self.can_talk(*nodes):
            action()
            self._take_stock()
        else:
            self._held.append(partial(self._attempt, action, nodes, lives))

    def _release(self) -> None:
        held, self._held = self._held, []
        for attempt in held:
            attempt()

    # The history

    def tell(self, text: str, is_routine: bool = False) -> None:
        self.history.news.append(News(self.now_ms, text, is_routine))

    def _take_stock(self) -> None:
        history, leader = self.history, self.leader
        history.unavailable_ms += (self.now_ms - history.duration_ms) * (not self._is_available)
        history.duration_ms = self.now_ms
        self._is_available = self._can_acknowledge(leader)
        if leader and leader.partition:
            history.log = [record.id for record in leader.replica.records]
        if news := history.news[self._news_told :]:
            self._news_told = len(history.news)
            self.on_news(news)

    def _can_acknowledge(self, leader: Node | None) -> bool:
        if not (leader and leader.partition and leader.state is State.RUNNING):
            return False
        isr = leader.partition.isr
        return self.settings.acks != ACKS_ALL or (
            len(isr) >= leader.partition.min_isr
            and all(self.can_talk(leader, self.nodes[n]) for n in isr - {leader.number})
        )
