"""Clients, groups and the server itself come and go."""

import tracemalloc

from purgatory_lab.broker import TopicPartition, coordinator
from purgatory_lab.server import connections
from tests.server.test_server import ALONE, JOIN
from tests.server.waiting import until, until_parked
from tools.raw_client import batch, fetch_frame, frame, produce_frame, values_in

PROMPT = ALONE | {"group.initial.rebalance.delay.ms": 0}


def join(client, **fields):
    return client.call("JoinGroup", **JOIN | fields)


def test_a_producer_that_outlives_the_server_is_never_taken_for_another(start):
    old_id = start(ALONE)[1]().call("InitProducerId", transactional_id=None).producer_id
    client = start(ALONE)[1]()
    new_id = client.call("InitProducerId", transactional_id=None).producer_id
    sent = [(b"a", old_id, 1), (b"b", new_id, 0), (b"c", new_id, 1), (b"d", old_id, 2)]
    for value, producer_id, sequence in sent:
        records = batch(value, producer_id=producer_id, epoch=0, sequence=sequence)
        assert client.send(produce_frame(records)).produced().error_code == 0
    assert values_in(client.send(fetch_frame()).fetched().records) == [b"a", b"b", b"c", b"d"]


def test_clients_that_hang_up_while_parked_give_back_their_places(start, monkeypatch):
    monkeypatch.setattr(connections, "MAX_CONNECTIONS", 6)
    server, connect = start(ALONE)
    for _ in range(2):
        leavers = [connect().send(fetch_frame()) for _ in range(5)]
        until_parked(server, "Fetch", 5)
        for leaver in leavers:
            leaver.close()
        until_parked(server, "Fetch", 0)
        assert len(server.connections) == 1


def test_groups_that_have_gone_give_back_their_places_and_offsets_go_last(start, monkeypatch):
    monkeypatch.setattr(coordinator, "MAX_GROUPS", 3)
    _, connect = start(PROMPT)
    client, topics = connect(), [{"name": "t", "partitions": [{"partition_index": 0}]}]
    client.call("OffsetCommit", group_id="committed", topics=topics)
    join(client, group_id="staying")
    for number in range(10):
        joined = join(client, group_id=f"g{number}")
        assert joined.error_code == 0
        client.call("LeaveGroup", group_id=f"g{number}", member_id=joined.member_id)
    assert {g.group_id for g in client.call("ListGroups").groups} == {"committed", "staying", "g9"}


def test_a_static_member_gets_its_partitions_back_at_once_and_fences_the_old_one(start):
    client = start(PROMPT)[1]()
    fields = {"group_id": "g", "group_instance_id": "one"}
    old = join(client, **fields)
    fields["generation_id"] = old.generation_id
    share = [{"member_id": old.member_id, "assignment": b"mine"}]
    client.call("SyncGroup", **fields, member_id=old.member_id, assignments=share)
    new = join(client, group_instance_id="one")
    assert (new.error_code, new.generation_id) == (0, old.generation_id)
    assert client.call("SyncGroup", **fields, member_id=new.member_id).assignment == b"mine"
    assert client.call("Heartbeat", **fields, member_id=old.member_id).error_code == 82
    (group,) = client.call("DescribeGroups", groups=["g"]).groups
    assert [(m.member_id, m.group_instance_id) for m in group.members] == [(new.member_id, "one")]


def test_readers_that_stall_hold_little_and_are_dropped_with_their_records(start):
    server, connect = start(ALONE | {"log.segment.bytes": 10**9}, max_bytes=40 * 10**6)
    producer, record = connect(), produce_frame(batch(b"x" * 10**6))
    for _ in range(20):
        producer.send(record).produced()
    tracemalloc.start()
    for _ in range(20):
        connect().send(fetch_frame())
    until(lambda: len(server.observe().trace.finished("FetchConsumer")) == 20)
    assert len(values_in(producer.send(fetch_frame(19)).fetched().records)) == 1
    assert tracemalloc.get_traced_memory()[1] < 10**7
    tracemalloc.stop()
    for _ in range(10):
        producer.send(record).produced()
    until(lambda: len(server.connections) == 2)


def test_the_cap_drops_the_oldest_records_whatever_their_topic(start):
    server, connect = start(ALONE, max_bytes=160_000)
    client, record = connect(), batch(b"x" * 5000)
    client.create("quiet")
    for topic in "quiet", *["t"] * 15, "quiet", *["t"] * 10:
        assert client.send(produce_frame(record, topic)).produced().error_code == 0
    logs = {key.topic: each.log for key, each in server.broker.partitions.items()}
    assert (logs["quiet"].start_offset, logs["quiet"].end.offset) == (1, 2)
    assert 0 < logs["t"].start_offset < 15


def test_a_topic_is_made_only_when_that_is_asked_for(start):
    server, connect = start()
    client = connect()
    asked = client.call("Metadata", topics=[{"name": "typo"}], allow_auto_topic_creation=False)
    assert asked.topics[0].error_code == 3

    def create(name, **fields):
        topic = {"name": name, "num_partitions": 2, "replication_factor": 1} | fields
        return client.call("CreateTopics", topics=[topic]).topics[0].error_code

    assert [create("a"), create("a"), create("b", num_partitions=0)] == [0, 36, 37]
    assert create("b", configs=[{"name": "cleanup.policy", "value": "compact"}]) == 40
    assert {key.topic for key in server.broker.partitions} == {"t", "a"}
    assert client.send(produce_frame(batch(b"a"), "a", partition=1)).produced().error_code == 0


def test_followers_give_up_a_partition_that_has_lost_its_leader(start):
    server, _ = start()
    until_parked(server, "Fetch", 2)
    server.broker.make_follower(TopicPartition("t", 0))
    until(lambda: sum(task.done() for task in list(server._tasks)) == 2)


def test_closing_in_the_middle_of_a_rebalance_ends_every_wait_quietly(start):
    """Ending the join begins a wait for syncs. The fixture fails on any error that is logged."""
    server, connect = start({"group.initial.rebalance.delay.ms": 10**6})
    connect().send(frame("JoinGroup", **JOIN))
    until_parked(server, "Rebalance", 1)
    server.close()
    assert [purgatory.num_delayed for purgatory in server.purgatories.values()] == [0] * 5
