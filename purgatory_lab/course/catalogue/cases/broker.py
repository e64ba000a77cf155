"""A broker with any partitions and replicas, through any requests, time and changes of leader."""

from dataclasses import replace
from typing import Any

from purgatory_lab.broker import (
    Batch,
    BrokerConfig,
    Error,
    FetchPartition,
    FetchRequest,
    ProduceRequest,
    TopicPartition,
)
from purgatory_lab.broker.messages import ACKS_ALL, FetchResult, Request
from purgatory_lab.course.checker.generating import Case
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.timers import ManualClock

KEYS = tuple(TopicPartition(*key) for key in (("a", 0), ("a", 1), ("b", 0), ("b", 7)))
_UNKNOWN = TopicPartition("gone", 0)


class _Day:
    def __init__(self, judge: Judge, case: Case, timer: str) -> None:
        self.case, self.clock = case, ManualClock()
        self.replicas = case.pick((0, 1), (1, 0), (0, 1, 2), (5,), (7, 3, 0, 9))
        self.keys = list(KEYS[: case.pick(1, 2, 3, 4)])
        minimum, segment_bytes = case.pick(1, 1, 2, 3), case.pick(10**6, 250)
        config = BrokerConfig(min_insync_replicas=minimum, log_segment_bytes=segment_bytes)
        self.broker = judge.parts(timer).new_broker(self.clock, config)
        for key in self.keys:
            self.broker.create_partition(key, self.replicas)
        self.logs = {key: partition.log for key, partition in self.broker.partitions.items()}
        case.tell(
            f"This broker is {self.replicas[0]}, and leads {self.keys}. The followers are "
            f"{list(self.replicas[1:])}.{f' min.insync.replicas is {minimum}.' * (minimum > 1)}"
            f"{' A segment holds 250 bytes.' * (segment_bytes == 250)}"
        )
        self.answers: list[tuple[str, dict[TopicPartition, str]]] = []
        self.sent = 0
        self.locks: dict[TopicPartition, Any] = {
            key: partition.lock for key, partition in self.broker.partitions.items()
        }
        self.held: list[TopicPartition] = []  # those whose lock was held during an answer

    def some_keys(self) -> list[TopicPartition]:
        keys = self.case.some(self.keys, 1)
        if self.case.one_in(12):
            keys.insert(self.case.pick(0, 1), _UNKNOWN)
        return keys

    def send(self, kind: str, request: Request, text: str) -> None:
        self.sent += 1
        name = f"{kind} {self.sent}"
        self.case.tell(f"{name}, {text}.")

        def respond(response: Any) -> None:
            self.answers.append((name, {key: _worded(each) for key, each in response.items()}))
            self.held += [key for key, lock in self.locks.items() if lock.locked()]

        self.broker.handle(request, respond)

    def produce(self) -> None:
        case, acks = self.case, self.case.pick(ACKS_ALL, 1, ACKS_ALL, 0)
        batches = {
            key: Batch(case.pick(100, 1, 150, 100, 300), case.pick(1, 3, 1000))
            for key in self.some_keys()
        }
        timeout_ms = case.pick(30_000, 100, 0, 10**6)
        what = " and ".join(
            f"{b.records:,} in {b.size_bytes} B to {key!r}" for key, b in batches.items()
        )
        text = (
            f"with acks={'all' if acks == ACKS_ALL else acks} and {timeout_ms:,} ms, writes {what}"
        )
        self.send("Produce", ProduceRequest(batches, acks, timeout_ms), text)

    def fetch(self) -> None:
        case = self.case
        replica_id = case.pick(None, None, *self.replicas[1:])
        wanted = []
        for key in self.some_keys():
            log = self.logs.get(key, self.logs[KEYS[0]])
            starts = [offset for offset, _ in log.batches]
            offset = case.pick(*[log.end.offset] * 6, *starts[-2:], 0, 0, log.end.offset + 1)
            wanted.append(FetchPartition(key, offset, case.pick(10**6, 10**6, 120), leader_epoch=0))
        min_bytes = case.pick(1, 200, 100, 10**5, 0, 350)
        wait_ms = case.pick(500, 500, 100, 0, 1, 60_000)
        where = " and ".join(
            f"{w.key!r} from {w.offset:,}{' (up to 120 B)' * (w.max_bytes == 120)}" for w in wanted
        )
        who = "a consumer" if replica_id is None else f"follower {replica_id}"
        text = f"from {who}, will wait {wait_ms:,} ms for {min_bytes:,} B of {where}"
        self.send("Fetch", FetchRequest(wanted, min_bytes, wait_ms, replica_id=replica_id), text)

    def catch_up(self) -> None:
        key, followers = self.case.pick(*self.keys), self.replicas[1:]
        followers = followers[:-1] if self.case.one_in(5) else followers
        self.case.tell(f"Followers {list(followers)} fetch from the end of {key!r}.")
        request = FetchRequest([FetchPartition(key, self.logs[key].end.offset)], max_wait_ms=0)
        for replica_id in followers:
            self.broker.handle(replace(request, replica_id=replica_id), lambda _: None)

    def wait(self) -> None:
        wait_ms = self.case.pick(500, 100, 1, 99, 31_000, 10**6)
        self.case.tell(f"{wait_ms:,} ms pass.{' Slow followers leave the ISR.' * (wait_ms > 500)}")
        self.clock.advance(wait_ms)
        self.broker.produce_purgatory.advance_clock()
        self.broker.fetch_purgatory.advance_clock()
        self.broker.shrink_isrs()

    def move(self) -> None:
        key, is_moved = self.case.pick(*self.keys), self.case.pick(False, True)
        if key in self.broker.partitions:
            self.case.tell(f"{key!r} {'is moved away' if is_moved else 'gets another leader'}.")
            (self.broker.stop_replica if is_moved else self.broker.make_follower)(key)

    def look(self) -> None:
        see, broker = self.case.see, self.broker
        marks = {key: each.high_watermark.offset for key, each in broker.partitions.items()}
        see("the high watermarks", marks, "Which followers count, and has the leader heard them?")
        ends = {key: log.end.offset for key, log in self.logs.items()}
        see("the logs to end at", ends, "Each batch that is not refused is appended, once.")
        answers = sorted(self.answers, key=lambda answer: answer[0])
        ask = "What is each request waiting for, on each of its partitions? Has that come?"
        see("these to be answered now:", [name for name, _ in answers], ask)
        for name, response in answers:
            see(f"{name} to get", response, "Each partition has a result of its own.")
        self.answers.clear()
        ask = "A check runs other requests' code, which takes locks of its own. That can deadlock."
        see("the partitions locked during an answer to be", self.held[:1], ask)
        counted = dict(broker.expired_produces), dict(broker.expired_fetches)
        see("the expiries counted to be", counted, "Count what was still waiting, and no more.")


def _worded(result: Any) -> str:
    if isinstance(result, FetchResult):
        return f"{result.size_bytes} B" if result.error is Error.NONE else result.error.name
    return f"{result.error!r} at offset {result.base_offset}"


def a_brokers_day(judge: Judge, case: Case, timer: str = "heap") -> None:
    day = _Day(judge, case, timer)
    usual = day.produce, day.fetch, day.catch_up
    for _ in case.steps(10):
        case.pick(*usual, day.wait, day.move, *usual, day.wait, *usual)()
        day.look()
