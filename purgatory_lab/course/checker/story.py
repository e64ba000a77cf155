"""A broker driven by hand, which writes down a timeline of what happens to it."""

from dataclasses import dataclass, field
from typing import Any

from purgatory_lab.broker import (
    Batch,
    BrokerConfig,
    FetchPartition,
    FetchRequest,
    Parts,
    ProduceRequest,
    TopicPartition,
)
from purgatory_lab.broker.messages import ACKS_ALL, Request, Response
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.timers import ManualClock

P0, P1 = TopicPartition("orders", 0), TopicPartition("orders", 1)
TIMEOUT = "by its timeout"


@dataclass
class Reply:
    name: str
    answers: list[tuple[float, str]] = field(default_factory=list)  # when, and by which path
    response: Any = None

    @property
    def errors(self) -> dict[TopicPartition, object]:
        return {key: result.error for key, result in self.response.items()}


class Story:
    """Two partitions. This broker, the first of `replicas`, leads both."""

    def __init__(self, parts: Parts, replicas: tuple[int, ...] = (0, 1), **config: int) -> None:
        self.clock = ManualClock()
        self.broker = parts.new_broker(self.clock, BrokerConfig(**config))
        for key in (P0, P1):
            self.broker.create_partition(key, replicas)
        self._follower = replicas[-1]
        self._path = ""
        self._lines: list[str] = []

    def at(self, time_ms: float) -> None:
        purgatories = (self.broker.fetch_purgatory, self.broker.produce_purgatory)
        while self.clock.now_ms < time_ms:
            wakes_ms = [purgatory.next_wake_ms() for purgatory in purgatories]
            next_ms = min([time_ms, *(wake_ms for wake_ms in wakes_ms if wake_ms is not None)])
            self.clock.advance(max(0, next_ms - self.clock.now_ms))
            self._path = TIMEOUT
            for purgatory in purgatories:
                purgatory.advance_clock()

    def event(self, text: str, path: str) -> None:
        """Write down what is about to be done. An answer that it causes came by `path`."""
        self._note(text)
        self._path = path

    def produce(
        self,
        *keys: TopicPartition,
        timeout_ms: int = 30_000,
        acks: int = ACKS_ALL,
        batch: Batch | None = None,
    ) -> Reply:
        setting = "all" if acks == ACKS_ALL else acks
        self.event(f"an acks={setting} produce appends to {_names(keys)}", "by an append")
        request = ProduceRequest(dict.fromkeys(keys, batch or Batch(100, 2)), acks, timeout_ms)
        return self._send("the produce", request)

    def append(self, key: TopicPartition, size_bytes: int = 100) -> None:
        self.event(f"{size_bytes:,} bytes are appended to {key!r}", "by an append")
        self.broker.handle(ProduceRequest({key: Batch(size_bytes)}, acks=1), lambda _: None)

    def replicate(self, key: TopicPartition, offset: int | None = None) -> None:
        what = "all" if offset is None else f"the first {offset} records"
        self.event(
            f"the follower has {what} of {key!r}: the high watermark rises", "by that commit"
        )
        wanted = FetchPartition(key, offset or self.broker.partition(key).log.end.offset)
        request = FetchRequest([wanted], max_wait_ms=0, replica_id=self._follower)
        self.broker.handle(request, lambda _: None)

    def commit(self, key: TopicPartition, size_bytes: int = 100) -> None:
        self.append(key, size_bytes)
        self.replicate(key)

    def demote(self, key: TopicPartition) -> None:
        self.event(f"another broker becomes the leader of {key!r}", "by the change of leader")
        self.broker.make_follower(key)

    def fetch(
        self,
        *keys: TopicPartition,
        offset: int = 0,
        min_bytes: int = 1,
        max_bytes: int = 10**6,
        follower: bool = False,
        wait_ms: int = 500,
    ) -> Reply:
        who = "follower" if follower else "consumer"
        wish = f"{min_bytes:,} B of {_names(keys)} from offset {offset}"
        self._note(f"a {who} asks for {wish}, and will wait {wait_ms} ms")
        wanted = [FetchPartition(key, offset, max_bytes, leader_epoch=0) for key in keys]
        request = FetchRequest(
            wanted, min_bytes, wait_ms, replica_id=self._follower if follower else None
        )
        return self._send(f"the {who}'s fetch", request)

    def expect(self, judge: Judge, reply: Reply, at_ms: float, path: str, ask: str) -> None:
        """Run on past every deadline, and require one answer, at that time and by that path."""
        self.at(self.clock.now_ms + 30_000)
        if reply.answers != [(at_ms, path)]:
            got = " and ".join(f"at {ms:,g} ms, {how}" for ms, how in reply.answers)
            judge.fail(
                f"{reply.name} answered at {at_ms:,g} ms, {path}",
                f"it was answered {got}" if got else "it was never answered",
                ask,
                "\n".join(self._lines),
            )

    def _send(self, name: str, request: Request) -> Reply:
        reply = Reply(name)
        arriving = True

        def respond(response: Response) -> None:
            path = "on arrival" if arriving else self._path
            reply.answers.append((self.clock.now_ms, path))
            reply.response = response
            self._note(f"{name} is answered {path}", "◆")

        self.broker.handle(request, respond)
        arriving = False
        return reply

    def _note(self, text: str, mark: str = "│") -> None:
        self._lines.append(f"{self.clock.now_ms:>9,g} ms {mark} {text}")


def take_parked(purgatory: Any, key: TopicPartition) -> Any:
    """Take the operation off the key's list, so that only the check tries it from now on."""
    (operation,) = purgatory.watchers.remove(key)
    return operation


def _names(keys: tuple[TopicPartition, ...]) -> str:
    return " and ".join(map(repr, keys)) or "no partition"
