"""Any state, put to one of the broker's decisions."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from purgatory_lab.broker import (
    Batch,
    BrokerConfig,
    DeleteResult,
    Error,
    FetchPartition,
    FetchRequest,
    PartitionError,
    Position,
)
from purgatory_lab.broker.delayed_delete import DelayedDeleteRecords
from purgatory_lab.broker.delayed_fetch import DelayedFetch, FetchStatus
from purgatory_lab.broker.delayed_group import DelayedHeartbeat, InitialDelayedJoin
from purgatory_lab.broker.delayed_produce import DelayedProduce, ProduceStatus
from purgatory_lab.broker.group import Group, JoinRequest, Member
from purgatory_lab.broker.partition import Follower, Partition
from purgatory_lab.course.catalogue.cases.broker import KEYS
from purgatory_lab.course.checker.generating import Case
from purgatory_lab.course.checker.judge import Judge

_NOW_MS = 100_000
_ERRORS = (
    Error.NOT_LEADER_OR_FOLLOWER,
    Error.UNKNOWN_TOPIC_OR_PARTITION,
    Error.FENCED_LEADER_EPOCH,
    Error.KAFKA_STORAGE_ERROR,
)
_RETURNS = "Look at every partition, and return what force_complete returns."


def _partition(judge: Judge, case: Case) -> Any:
    leader, *followers = case.some((0, 1, 2, 3, 7, 101), case.pick(1, 2, 3, 5))
    end, minimum = case.pick(10, 0, 1, 1000, 2**40), min(case.pick(1, 2, 3, 4), len(followers) + 1)
    config = BrokerConfig(min_insync_replicas=minimum)
    partition = judge.built(Partition)([leader, *followers], config)
    if end:
        partition.log.append(Batch(1, end))
    partition.high_watermark = partition.log.position(case.number(0, end))
    case.tell(
        f"Broker {leader} leads. Its log ends at {end:,}, the mark is "
        f"{partition.high_watermark.offset:,}, and min_isr is {minimum}."
    )
    for replica_id in followers:
        at = max(-1, end - case.number(0, end + 1))
        follower = partition.followers[replica_id] = Follower(case.pick(_NOW_MS, 0), at)
        if case.one_in(3):
            partition.isr.remove(replica_id)
        where = "in" if replica_id in partition.isr else "out of"
        pace = "caught up" if partition.is_caught_up(follower, _NOW_MS) else "not caught up"
        case.tell(f"Follower {replica_id} is at {at:,}, {where} the ISR, and {pace}.")
    return partition


def any_high_watermark(judge: Judge, case: Case) -> None:
    partition = _partition(judge, case)
    ask = "Is the ISR smaller than min_isr? If not, which is the lowest end that counts?"
    case.see("a mark of", partition.next_high_watermark(_NOW_MS), ask)
    case.see("the ISR left as", sorted(partition.isr), "Only look.")


def any_produce_outcome(judge: Judge, case: Case) -> None:
    partition = _partition(judge, case)
    required = max(1, partition.high_watermark.offset + case.pick(0, 1, -1, 1000, -1000))
    partition.is_leader = not case.one_in(4)
    case.tell(f"{'Leadership moves. ' * (not partition.is_leader)}A produce needs {required:,}.")
    ask = "Does it lead? Is the offset committed? Is the ISR still as large as min_isr?"
    case.see("the outcome", partition.produce_outcome(required), ask)


def any_produce(judge: Judge, case: Case) -> None:
    keys, failures = case.some(KEYS, 1), (*_ERRORS, Error.NOT_ENOUGH_REPLICAS_AFTER_APPEND)
    statuses = [ProduceStatus(key, at := case.number(0, 99), at + 2) for key in keys]
    case.tell(f"A produce has written to {keys}.")
    for status in statuses[1:]:
        if case.one_in(5):
            status.base_offset, status.required_offset, status.outcome = -1, -1, failures[1]
            case.tell(f"{status.key!r} refused its batch, with {failures[1]!r}.")
    needs = {status.key: status.required_offset for status in statuses}
    outcomes: dict[Any, Error | None] = {}
    responses: list[object] = []
    counted: list[object] = []
    broker = SimpleNamespace(
        produce_outcome=lambda key, offset: outcomes.get(key) if offset == needs[key] else None,
        count_expired_produce=counted.append,
    )
    operation = judge.built(DelayedProduce)(500, statuses, broker, responses.append)
    for _ in case.steps(2):
        outcomes.update(
            {key: case.pick(None, Error.NONE, Error.NONE, case.pick(*failures)) for key in keys}
        )
        case.tell(f"The partitions would now say {outcomes}. The produce is tried.")
        ask = "An error settles its own partition only. The others still wait, and are still asked."
        case.see("the try to return", operation.try_complete(), ask)
    if case.one_in(4):
        outcomes.update(dict.fromkeys(keys, Error.NONE))
        case.tell("All are committed, but nobody tries the produce.")
    case.tell("Its deadline passes.")
    operation.run()
    ask = "Each partition keeps the first outcome that it got. Only a try asks for one."
    case.see("the responses", responses, ask)
    case.see("expiries counted for", sorted(counted, key=repr), "Count each that was pending.")


def _start_and_end(case: Case, rolls: bool) -> tuple[Position, Position]:
    segment = case.pick(0, 50)
    start = Position(segment + (ahead := case.pick(0, 5)), segment, 100 * ahead)
    later = Position(start.offset + case.number(1, 9), segment, start.byte + case.number(1, 10**6))
    rolled = Position(start.offset, start.offset, 0)
    options = [(start, start), (start, later), (start, later), (start, rolled), (rolled, start)]
    if rolls and case.one_in(4):
        options = [(start, Position(later.offset + 1, later.offset, 100)), (later, start)]
        options.append((start, Position(later.offset, later.offset, 0)))
    return case.pick(*options)


def any_bytes(judge: Judge, case: Case) -> None:
    (start, end), max_bytes = _start_and_end(case, rolls=False), case.number(0, 10**6)
    case.tell(f"A fetch reads from {start} to {end}, with a limit of {max_bytes:,}.")
    fetch = judge.built(DelayedFetch)(FetchRequest([]), [], None, print)
    ask = "What lies between the two, and how much of that fits the limit?"
    case.see("bytes:", fetch.bytes_available(start, end, max_bytes), ask)


def any_fetch(judge: Judge, case: Case) -> None:
    statuses, ends = [], dict[Any, Any]()
    for key in case.some(KEYS, 1):
        (start, end), max_bytes = _start_and_end(case, rolls=True), case.pick(10**6, 100, 1, 0)
        statuses.append(FetchStatus(FetchPartition(key, start.offset, max_bytes), start))
        ends[key] = PartitionError(case.pick(*_ERRORS)) if case.one_in(10) else end
        case.tell(
            f"{key!r}, up to {max_bytes:,} B, starts at {start}. Its end gives {ends[key]!r}."
        )

    def readable_end(wanted: FetchPartition, replica_id: int | None) -> Any:
        if isinstance(end := ends[wanted.key], PartitionError):
            raise end
        return end

    min_bytes = case.pick(1, 10**7, 101, 200, 2, 0, case.number(1, 10**6))
    case.tell(f"The fetch wants {min_bytes:,} B, and is tried.")
    request = FetchRequest([status.wanted for status in statuses], min_bytes)
    broker = SimpleNamespace(readable_end=readable_end, read=lambda request: {})
    fetch = judge.built(DelayedFetch)(request, statuses, broker, lambda _: None)
    ask = "Each exit holds for any one partition, wherever it stands in the request."
    case.see("the try to return", fetch.try_complete(), ask)
    case.see("a second try to return", fetch.try_complete(), _RETURNS)
    case.see("is_completed to be", fetch.is_completed, _RETURNS)


def any_deletion(judge: Judge, case: Case) -> None:
    targets = {key: case.pick(3, 0, 1000) for key in case.some(KEYS[:3], 1)}
    results = {KEYS[3]: DeleteResult(_ERRORS[1])} if case.one_in(3) else {}
    case.tell(f"The targets are {targets}, and the results start as {results}.")
    marks: dict[Any, Any] = {}
    responses: list[object] = []

    def low_watermark(key: object) -> Any:
        if isinstance(marks[key], Error):
            raise PartitionError(marks[key])
        return marks[key]

    broker = SimpleNamespace(low_watermark=low_watermark)
    operation = judge.built(DelayedDeleteRecords)(500, targets, results, broker, responses.append)
    for _ in case.steps(2):
        marks.update({key: case.pick(0, 2, 3, 5, 2000, case.pick(*_ERRORS)) for key in targets})
        case.tell(f"The low watermarks give {marks}. The deletion is tried.")
        ask = "Has every target a result? `results` can also hold keys that are not targets."
        case.see("the try to return", operation.try_complete(), ask)
    case.tell("Its deadline passes.")
    operation.run()
    case.see(
        "the responses",
        responses,
        "Is every pending partition asked each time, and no settled one?",
    )


def _perhaps_late(case: Case, group: Group, change: Callable[[], None]) -> None:
    """Make the change now, or as another thread would, just before the group's lock is free."""
    if not case.one_in(3):
        change()
        return
    case.tell("That last change comes while your code is waiting for the group's lock.")
    lock: Any = group.lock

    def acquire(*args: Any, **kwargs: Any) -> Any:
        del lock.acquire
        change()
        return lock.acquire(*args, **kwargs)

    lock.acquire = acquire


def any_initial_join(judge: Judge, case: Case) -> None:
    group, calls = Group("g"), list[str]()
    coordinator: Any = SimpleNamespace(
        complete_join=lambda group: calls.append("complete_join"),
        wait_for_more=lambda group, delay_ms, budget_ms: calls.append(
            f"wait_for_more({delay_ms}, {budget_ms})"
        ),
    )
    delay_ms, budget_ms = case.pick(3000, 1, 500, 10_000), case.number(0, 60_000)
    group.arrivals = case.pick(1, 2, 50)
    kind = judge.built(InitialDelayedJoin)
    operation = kind(delay_ms, coordinator, group, budget_ms)
    more = case.pick(0, 1, 2, 20)
    case.tell(f"In a wait of {delay_ms:,} ms, {more} more have come. The budget is {budget_ms:,}.")
    _perhaps_late(case, group, lambda: setattr(group, "arrivals", group.arrivals + more))
    operation.run()
    ask = "Do you compare the arrivals once you hold the lock? Is the next wait as long as fits?"
    case.see("the calls", calls, ask)


def any_heartbeat(judge: Judge, case: Case) -> None:
    group, calls = Group("g"), list[str]()
    coordinator: Any = SimpleNamespace(evict=lambda group, member, reason: calls.append(member.id))
    member = Member("m", JoinRequest("g"), case.pick(1, 0, 500))
    others = [Member(f"other {n}", member.request) for n in range(case.pick(0, 2))]
    group.members = {each.id: each for each in (*others, member)}
    operation = judge.built(DelayedHeartbeat)(coordinator, group, member)
    case.tell(f"Member m has beaten {member.heartbeats} times, in a group of {len(group.members)}.")
    member.heartbeats += (beats := case.pick(0, 0, 1, 3))
    waits_for = case.pick("", "join", "sync")
    case.tell(f"It beats {beats} more times{f', and its {waits_for} is parked' * bool(waits_for)}.")
    if waits_for:
        _perhaps_late(case, group, lambda: setattr(member, f"{waits_for}_reply", print))
    if case.pick(False, True):
        if has_left := case.one_in(3):
            del group.members["m"]
        case.tell(f"{'It leaves. ' * has_left}The operation is tried twice.")
        with group.lock:
            results = [operation.try_complete(), operation.try_complete()]
        case.see("the tries to return", results, "Return what force_complete returns, or False.")
    case.tell("The session ends.")
    operation.run()
    case.see("these to be evicted:", calls, "Has it been silent, and is that its own doing?")
