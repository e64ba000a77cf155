"""What a client sees. Each scenario returns a description, which must be the same on both sides."""

import contextlib
import itertools
import select
import time
from collections.abc import Callable, Iterator
from typing import Any

from purgatory_lab.broker import Error
from purgatory_lab.oncall.snapshot import Key
from tools.conformance.targets import RECORD, Target, metrics
from tools.raw_client import RawClient, batch, fetch_frame, frame, produce_frame, values_in

SCENARIOS: list[Callable[["Stage"], str]] = []
STALLED_MS = 10**8

_AT_ONCE_S = 0.3
_LONG_MS = 20_000


class Stage:
    def __init__(self, target: Target, stack: contextlib.ExitStack) -> None:
        self.target, self._stack, self.topic = target, stack, ""
        stack.callback(target.set_follower_lag, 0)

    def set_up(self, lag_ms: int = 0, **shape: int) -> None:
        self.topic = self.target.new_topic(**shape)
        time.sleep(0.1)  # for the followers to park
        self.target.set_follower_lag(lag_ms)

    def connect(self) -> RawClient:
        return self._stack.enter_context(contextlib.closing(RawClient(self.target.port)))

    def append(self, records: bytes = RECORD, **options: Any) -> str:
        return _name(
            self.connect().send(produce_frame(records, self.topic, **options)).produced().error_code
        )

    def await_answer(
        self, client: RawClient, deadline_ms: int, *events: Callable[[], object]
    ) -> str:
        """The request has just been sent. Make events happen, one by one, until it is answered."""
        start = time.monotonic()
        for count in range(len(events) + 1):
            if select.select([client.socket], [], [], _AT_ONCE_S)[0]:
                return (
                    "at once"
                    if count == 0
                    else "by the event"
                    if len(events) == 1
                    else f"by event {count}"
                )
            if count < len(events):
                events[count]()
        select.select([client.socket], [], [], deadline_ms / 1000 + 5)
        return (
            "at its deadline"
            if time.monotonic() - start > 0.98 * deadline_ms / 1000
            else "later, by an event"
        )

    def fetch(
        self,
        *events: Callable[[], object],
        offset: int = 1,
        wait_ms: int = _LONG_MS,
        **options: Any,
    ) -> str:
        client = self.connect().send(fetch_frame(offset, self.topic, wait_ms=wait_ms, **options))
        path = self.await_answer(client, wait_ms, *events)
        shares = client.receive("Fetch").responses[0].partitions
        count = sum(len(values_in(share.records or b"")) for share in shares)
        return f"{_name(shares[0].error_code)}, records: {count}, {path}"

    def produce(
        self, *events: Callable[[], object], timeout_ms: int = _LONG_MS, **options: Any
    ) -> str:
        client = self.connect().send(
            produce_frame(RECORD, self.topic, timeout_ms=timeout_ms, **options)
        )
        path = self.await_answer(client, timeout_ms, *events)
        return f"{_name(client.produced().error_code)}, {path}"

    def catch_up(self) -> None:
        self.target.set_follower_lag(0)


def _name(code: int) -> str:
    return next((error.name for error in Error if error.value == code), f"error {code}")


def scenario(function: Callable[[Stage], str]) -> Callable[[Stage], str]:
    SCENARIOS.append(function)
    return function


@scenario
def sawtooth(stage: Stage) -> str:
    """`PurgatorySize` of one idle consumer on 5 partitions"""
    stage.set_up(partitions=5, replicas=1)
    samples = list(idle_polls(stage, 5, every=100, total=2200))
    falls = [
        count for (_, size, _), (count, later, _) in itertools.pairwise(samples) if later < size
    ]
    peak, waiting = max(size for _, size, _ in samples), max(waiting for _, _, waiting in samples)
    when = " and ".join(f"{count:,}" for count in falls) or "none"
    return f"peaks near {round(peak, -3):,.0f}; falls by fetches {when}; {waiting:.0f} waiting"


def idle_polls(
    stage: Stage, partitions: int, every: int, total: int
) -> Iterator[tuple[int, float, float]]:
    """Fetches finished so far, PurgatorySize and NumDelayedOperations."""
    client, poll = stage.connect(), fetch_frame(1, stage.topic, wait_ms=3, partitions=partitions)
    for count in range(every, total + 1, every):
        for _ in range(every):
            client.send(poll).receive_frame()
        gauges = metrics(stage.target).values
        size, waiting = (
            Key("PurgatorySize", "Fetch", "value"),
            Key("NumDelayedOperations", "Fetch", "value"),
        )
        yield count, gauges[size], gauges[waiting]


@scenario
def idle_long_poll(stage: Stage) -> str:
    """An idle long poll"""
    stage.set_up()
    return stage.fetch(wait_ms=800)


@scenario
def one_append(stage: Stage) -> str:
    """A parked fetch, and one append"""
    stage.set_up()
    return stage.fetch(stage.append)


@scenario
def several_appends(stage: Stage) -> str:
    """A minimum of 3,000 bytes, and appends of 1,000"""
    stage.set_up()
    return stage.fetch(*[stage.append] * 4, min_bytes=3000)


@scenario
def several_partitions(stage: Stage) -> str:
    """A minimum of 2,000 bytes over three partitions, and 1,000 to each"""
    stage.set_up(partitions=3)
    appends = (lambda n=n: stage.append(partition=n) for n in range(3))
    return stage.fetch(*appends, min_bytes=2000, partitions=3)


@scenario
def expired_with_data(stage: Stage) -> str:
    """A minimum that is not met"""
    stage.set_up()
    return stage.fetch(stage.append, min_bytes=5000, wait_ms=1200)


@scenario
def older_segment(stage: Stage) -> str:
    """A large minimum, from an older segment"""
    stage.set_up()
    for _ in range(2):
        stage.append(batch(bytes(600_000)))
    return stage.fetch(min_bytes=5_000_000, wait_ms=1500)


@scenario
def out_of_range(stage: Stage) -> str:
    """An offset past the log's end"""
    stage.set_up()
    return stage.fetch(offset=50)


@scenario
def past_the_high_watermark(stage: Stage) -> str:
    """A consumer's offset past the high watermark, but in the log"""
    stage.set_up(STALLED_MS)
    stage.append(acks=1)
    return stage.fetch(offset=2, wait_ms=1000)


@scenario
def acks_all(stage: Stage) -> str:
    """`acks=all` with a slow follower, which then catches up"""
    stage.set_up(STALLED_MS, min_isr=2)
    return stage.produce(stage.catch_up)


@scenario
def acks_1(stage: Stage) -> str:
    """`acks=1` with a slow follower; then a consumer, as it catches up"""
    stage.set_up(STALLED_MS)
    return f"{stage.produce(acks=1)}; {stage.fetch(stage.catch_up)}"


@scenario
def acks_0(stage: Stage) -> str:
    """`acks=0` with a slow follower; then a consumer, as it catches up"""
    stage.set_up(STALLED_MS)
    client = stage.connect().send(produce_frame(RECORD, stage.topic, acks=0))
    answered = select.select([client.socket], [], [], _AT_ONCE_S)[0]
    return f"{'an' if answered else 'no'} answer; {stage.fetch(stage.catch_up)}"


@scenario
def timeout_then_commit(stage: Stage) -> str:
    """A produce that times out; then a consumer, as the follower catches up"""
    stage.set_up(STALLED_MS)
    return f"{stage.produce(timeout_ms=800)}; {stage.fetch(stage.catch_up)}"


@scenario
def isr_shrinks(stage: Stage) -> str:
    """The ISR shrinks under a parked produce; then another produce"""
    stage.set_up(STALLED_MS)
    return f"{stage.produce()}; {stage.produce()}"


@scenario
def below_min_isr(stage: Stage) -> str:
    """It shrinks below its minimum; then `acks=all`, `acks=1` and a consumer"""
    stage.set_up(STALLED_MS, min_isr=3)
    produces = [stage.produce(timeout_ms=8000), stage.produce(), stage.produce(acks=1)]
    return "; ".join([*produces, stage.fetch(wait_ms=600)])


@scenario
def behind_a_fetch(stage: Stage) -> str:
    """A produce behind a parked fetch, on one connection"""
    stage.set_up()
    client = stage.connect().send(
        fetch_frame(1, stage.topic, wait_ms=900) + produce_frame(RECORD, stage.topic)
    )
    path = stage.await_answer(client, 900)
    records = len(values_in(client.fetched().records or b""))
    return f"records: {records}, {path}; then the produce: {_name(client.produced().error_code)}"


@scenario
def delete_records(stage: Stage) -> str:
    """DeleteRecords with a slow follower, which then catches up; then a fetch from 0"""
    stage.set_up(STALLED_MS)
    stage.append(acks=1)
    topics = [{"name": stage.topic, "partitions": [{"partition_index": 0, "offset": 1}]}]
    client = stage.connect().send(frame("DeleteRecords", topics=topics, timeout_ms=_LONG_MS))

    def catch_up() -> None:
        stage.catch_up()
        time.sleep(1.5)  # a follower reports its log start in its next fetch, up to 500 ms on

    path = stage.await_answer(client, _LONG_MS, catch_up)
    result = client.receive("DeleteRecords").topics[0].partitions[0]
    deletion = f"{_name(result.error_code)}, low watermark {result.low_watermark}, {path}"
    return f"{deletion}; {stage.fetch(offset=0)}"


@scenario
def bad_produces(stage: Stage) -> str:
    """A bad CRC, `acks=2`, an unknown partition, and a batch over 1 MiB"""
    stage.set_up()
    corrupt, large = RECORD[:-2] + b"x\0", batch(bytes(2**20))
    return ", ".join(
        [
            stage.append(corrupt),
            stage.append(acks=2),
            stage.append(partition=7),
            stage.append(large),
        ]
    )


@scenario
def idempotence(stage: Stage) -> str:
    """Sequence numbers 0, 1, 0 and 5; then a consumer"""
    stage.set_up()
    stamped = (batch(bytes(930), producer_id=77, epoch=0, sequence=n) for n in (0, 1, 0, 5))
    return f"{', '.join(map(stage.append, stamped))}; {stage.fetch()}"


@scenario
def silent_member(stage: Stage) -> str:
    """Two members with 6 s sessions. One goes silent, and the other beats and rejoins"""
    stage.set_up()
    clients = _coordinator_clients(stage, 2)
    for client in clients:
        _send_join(client, "")
    joined = [_joined(client) for client in clients]
    for client, result in sorted(
        zip(clients, joined, strict=True), key=lambda pair: not pair[1].members
    ):
        client.call(
            "SyncGroup", group_id="g", generation_id=1, member_id=result.member_id, assignments=[]
        )
    start, survivor = (
        time.monotonic(),
        {"group_id": "g", "generation_id": 1, "member_id": joined[0].member_id},
    )
    while not (code := clients[0].call("Heartbeat", **survivor).error_code):
        time.sleep(0.1)
    seconds = round(time.monotonic() - start)
    _send_join(clients[0], joined[0].member_id)
    after = _joined(clients[0])
    late = clients[1].call("Heartbeat", **survivor | {"member_id": joined[1].member_id}).error_code
    generation = f"generation {after.generation_id} has {len(after.members)} member"
    return f"{_name(code)} after {seconds} s; {generation}; the other gets {_name(late)}"


def _coordinator_clients(stage: Stage, count: int) -> list[RawClient]:
    """Once the coordinator has been made and loaded."""
    while True:
        found = stage.connect().call("FindCoordinator", key="g")
        if not found.error_code:
            clients = [RawClient(found.port) for _ in range(count)]
            if (
                clients[0].call("Heartbeat", group_id="g", member_id="x").error_code
                == Error.UNKNOWN_MEMBER_ID.value
            ):
                return clients
        time.sleep(0.2)


def _send_join(client: RawClient, member_id: str) -> None:
    timeouts = {"session_timeout_ms": 6000, "rebalance_timeout_ms": 30_000}
    protocol = {"protocol_type": "test", "protocols": [{"name": "any", "metadata": b""}]}
    client.send(
        frame("JoinGroup", version=3, group_id="g", member_id=member_id, **timeouts, **protocol)
    )


def _joined(client: RawClient) -> Any:
    return client.receive("JoinGroup", version=3)  # before Kafka took to sending new members away


def outcomes(target: Target) -> Iterator[str]:
    for function in SCENARIOS:
        with contextlib.ExitStack() as stack:
            yield function(Stage(target, stack))
