"""Whatever clients do, the server stays within its memory, and has room for the next client."""

import asyncio
import contextlib
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from purgatory_lab.broker import coordinator
from purgatory_lab.broker.config import MIB
from purgatory_lab.server import connections, turns
from tests.server.test_leaving import PROMPT
from tests.server.test_server import ALONE, JOIN, STALLED
from tests.server.waiting import until, until_parked
from tools.raw_client import batch, fetch_frame, frame, produce_frame, values_in

BUDGET = 16 * MIB
LARGE = produce_frame(batch(b"x" * 10**6))


@pytest.fixture
def traced():
    """Gives the memory that has been taken since it was started, now and at most."""
    yield tracemalloc.get_traced_memory
    tracemalloc.stop()


def admitted(server, connect, count):
    """New clients that the server has counted. Connecting returns before it has."""
    before = len(server.connections)
    clients = [connect() for _ in range(count)]
    until(lambda: len(server.connections) == before + count)
    return clients


def commit(client, group_id, metadata="", partitions=1):
    shares = [{"partition_index": n, "committed_metadata": metadata} for n in range(partitions)]
    topics = [{"name": "t", "partitions": shares}]
    return client.call("OffsetCommit", group_id=group_id, topics=topics).topics[0].partitions[0]


def test_unfinished_frames_stay_within_their_share_and_cost_nobody_else(start, monkeypatch, traced):
    monkeypatch.setattr(turns, "TURN_S", 0.001)
    server, connect = start(ALONE, max_bytes=BUDGET)
    client, unfinished = connect(), LARGE[:-1]
    client.send(produce_frame(batch(b"kept"))).produced()
    bystander = connect().send(fetch_frame(1))
    until_parked(server, "Fetch", 1)
    stallers = admitted(server, connect, 40)
    tracemalloc.start()
    for staller in stallers:
        with contextlib.suppress(ConnectionError):
            staller.send(unfinished)
    until(lambda: len(server.connections) <= 3 + server.budget.connections_bytes // 10**6)
    # Those that are left are silent only once all that they sent has been read.
    until(lambda: server.connections.held_bytes >= (len(server.connections) - 3) * len(unfinished))
    assert traced()[1] < 1.5 * server.budget.connections_bytes
    assert client.send(produce_frame(batch(b"y" * 200_000))).produced().base_offset == 1
    assert values_in(bystander.fetched().records) == [b"y" * 200_000]
    assert values_in(client.send(fetch_frame()).fetched().records)[0] == b"kept"


def test_busy_producers_wait_their_turn_and_none_is_closed(start, monkeypatch):
    monkeypatch.setattr(turns, "TURN_S", 10**6)
    _, connect = start(ALONE, max_bytes=BUDGET)
    clients = [connect() for _ in range(30)]
    with ThreadPoolExecutor(len(clients)) as pool:
        results = pool.map(lambda client: client.send(LARGE).produced().base_offset, clients)
        assert sorted(results) == list(range(30))


def test_a_thousand_stalled_turns_are_over_in_a_few_rounds():
    async def rounds():
        loop, line, alarms, is_in = asyncio.get_running_loop(), turns.Turns(), [], asyncio.Event()
        loop.call_later = lambda _, lose: alarms.append(lose) or loop.create_future()

        async def take(is_stalled):
            async with line.take():
                await loop.create_future() if is_stalled else is_in.set()

        tasks = [asyncio.create_task(take(number < 1000)) for number in range(1001)]
        count = 0
        while True:
            for _ in tasks:
                await asyncio.sleep(0)
            if is_in.is_set() or not alarms:
                break
            count += 1
            due, alarms[:] = alarms[:], []
            for lose in due:
                lose()
        return is_in.is_set(), count

    is_in, count = asyncio.run(rounds())
    assert is_in and count <= 12


def test_replies_that_nobody_reads_stay_within_their_share(start):
    server, connect = start(PROMPT, max_bytes=BUDGET)
    client, protocols = connect(), [{"name": "range", "metadata": bytes(800_000)}]
    joined = client.call("JoinGroup", **JOIN | {"protocols": protocols})
    client.call("SyncGroup", group_id="g", generation_id=1, member_id=joined.member_id)
    for staller in admitted(server, connect, 20):
        staller.send(frame("DescribeGroups", groups=["g"] * 5) * 40)
    until(lambda: len(server.connections) <= 2 + server.budget.connections_bytes // 800_000)
    assert len(client.call("DescribeGroups", groups=["g"] * 5).groups) == 1


@pytest.mark.parametrize("stall", [b"", b"\0\0", fetch_frame()], ids=["mute", "cut", "parked"])
def test_a_newcomer_takes_the_place_of_whoever_has_been_silent_longest(start, monkeypatch, stall):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 4)
    server, connect = start(ALONE)
    for _ in range(10):
        connect().send(stall)
    client = connect()
    assert client.create("new") == [0]
    assert len(server.connections) == 4


def test_finished_fetches_on_a_quiet_partition_keep_no_dropped_records(start, traced):
    server, connect = start(ALONE | {"partitions": 2}, max_bytes=BUDGET)
    producer, consumer = connect(), connect()
    tracemalloc.start()
    for offset in range(40):
        shares = [
            {"partition": number, "fetch_offset": at, "partition_max_bytes": 2 * MIB}
            for number, at in enumerate([offset, 0])
        ]
        topics = [{"topic": "t", "partitions": shares}]
        consumer.send(frame("Fetch", max_wait_ms=10**6, min_bytes=1, topics=topics))
        until_parked(server, "Fetch", 1)
        producer.send(LARGE).produced()
        assert len(consumer.fetched().records) > 10**6
    assert server.purgatories["Fetch"].watched >= 40
    assert traced()[0] < BUDGET


def test_parked_retries_keep_no_copy_of_their_records_and_go_with_their_clients(start, traced):
    server, connect = start(STALLED, max_bytes=BUDGET)
    retry = produce_frame(batch(b"x" * 10**6, producer_id=1, epoch=0, sequence=0))
    tracemalloc.start()
    clients = []
    for count in range(1, 21):
        clients.append(connect().send(retry))
        until_parked(server, "Produce", count)
    assert traced()[0] < 6 * 10**6
    for client in clients:
        client.close()
    until_parked(server, "Produce", 0)


def test_offsets_that_fill_their_share_push_out_the_oldest_and_that_is_said(start, caplog):
    _, connect = start(ALONE | {"partitions": 100}, max_bytes=BUDGET)
    client = connect()
    for name in "a", "b", "b", "b":
        assert commit(client, name, "m" * 4000, 100).error_code == 0
    assert "Forgot" not in caplog.text
    assert commit(client, "c", "m" * 4000, 100).error_code == 0
    assert {group.group_id for group in client.call("ListGroups").groups} == {"b", "c"}
    assert "Forgot the offsets of the empty group 'a'" in caplog.text


def test_a_member_that_does_not_fit_is_refused_until_another_leaves(start):
    client = start(PROMPT, max_bytes=BUDGET)[1]()

    def join(group_id):
        protocols = [{"name": "range", "metadata": bytes(600_000)}]
        return client.call("JoinGroup", **JOIN | {"group_id": group_id, "protocols": protocols})

    first = join("a")
    assert (first.error_code, join("b").error_code) == (0, 44)
    client.call("LeaveGroup", group_id="a", member_id=first.member_id)
    assert join("b").error_code == 0


def test_forgetting_offsets_at_the_limit_on_groups_is_said(start, monkeypatch, caplog):
    monkeypatch.setattr(coordinator, "MAX_GROUPS", 1)
    client = start(ALONE)[1]()
    assert [commit(client, name).error_code for name in "ab"] == [0, 0]
    assert "Forgot the offsets of the empty group 'a'" in caplog.text
