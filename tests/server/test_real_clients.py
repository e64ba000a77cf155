"""Four unmodified clients, with their default settings but for where to start reading."""

import asyncio
import contextlib
import itertools
import subprocess
import sys
import tracemalloc

import pytest
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition

from purgatory_lab.server import Server
from tests.programs import need, run
from tests.server.waiting import until, until_parked
from tools.conformance.jars import java
from tools.raw_client import PATIENCE_S, RawClient, fetch_frame, values_in

pytestmark = pytest.mark.slow

VALUES = [b"record %d " % number * 20 + b"." for number in range(50)]


def kcat(address, topic, group, compression):
    base = [need("kcat"), "-b", address]
    run(
        *base,
        "-P",
        "-t",
        topic,
        "-z",
        compression or "none",
        input=b"\n".join(VALUES).decode(),
        timeout=PATIENCE_S,
    )
    how = ["-G", group, "-X", "auto.offset.reset=earliest", topic] if group else ["-C", "-t", topic]
    return run(*base, "-c", len(VALUES), *how, timeout=PATIENCE_S).encode().splitlines()


def confluent(address, topic, group, compression):
    import confluent_kafka

    extra = {"compression.type": compression, "enable.idempotence": True} if compression else {}
    producer = confluent_kafka.Producer({"bootstrap.servers": address} | extra)
    for value in VALUES:
        producer.produce(topic, value)
    assert producer.flush(PATIENCE_S) == 0
    options = {
        "bootstrap.servers": address,
        "group.id": group or "unused",
        "auto.offset.reset": "earliest",
    }
    with contextlib.closing(confluent_kafka.Consumer(options)) as consumer:
        if group:
            consumer.subscribe([topic])
        else:
            consumer.assign([confluent_kafka.TopicPartition(topic, 0)])
        return [message.value() for message in consumer.consume(len(VALUES), PATIENCE_S)]


def kafka_python(address, topic, group, compression):
    with contextlib.closing(
        KafkaProducer(bootstrap_servers=address, compression_type=compression)
    ) as producer:
        for sent in [producer.send(topic, value) for value in VALUES]:
            sent.get(PATIENCE_S)
    options = {
        "group_id": group,
        "auto_offset_reset": "earliest",
        "consumer_timeout_ms": PATIENCE_S * 1000,
    }
    with contextlib.closing(KafkaConsumer(bootstrap_servers=address, **options)) as consumer:
        if group:
            consumer.subscribe([topic])
        else:
            consumer.assign([TopicPartition(topic, 0)])
        return [record.value for record in itertools.islice(consumer, len(VALUES))]


def aio(address, topic, group, compression):
    import aiokafka

    async def both():
        extra = {"compression_type": compression, "enable_idempotence": True} if compression else {}
        async with aiokafka.AIOKafkaProducer(bootstrap_servers=address, **extra) as producer:
            await asyncio.gather(*[await producer.send(topic, value) for value in VALUES])
        options = {"bootstrap_servers": address, "group_id": group, "auto_offset_reset": "earliest"}
        async with aiokafka.AIOKafkaConsumer(*([topic] if group else []), **options) as consumer:
            if not group:
                consumer.assign([aiokafka.TopicPartition(topic, 0)])
            return [(await consumer.getone()).value for _ in VALUES]

    return asyncio.run(asyncio.wait_for(both(), PATIENCE_S))


@pytest.mark.parametrize("client", [kcat, confluent, kafka_python, aio])
@pytest.mark.parametrize(
    ("group", "compression"), [(None, None), ("readers", None), (None, "gzip")]
)
def test_a_client_reads_back_what_it_wrote(start, client, group, compression):
    server, _ = start()
    assert client(server.address, "fresh", group, compression) == VALUES
    stored = server.broker.partitions["fresh", 0].log.size_bytes
    assert (stored < sum(map(len, VALUES))) == bool(compression)
    if group:
        assert server.coordinator.committed(group)["fresh", 0][0] == len(VALUES)


MEMBER = """
import sys, confluent_kafka
consumer = confluent_kafka.Consumer({"bootstrap.servers": sys.argv[1], "group.id": "g",
                                     "session.timeout.ms": 6000, "heartbeat.interval.ms": 500})
consumer.subscribe(["t"], on_assign=lambda _, parts: print(len(parts), flush=True))
while True:
    consumer.poll(1)
"""


def test_a_killed_members_heartbeat_expires_and_the_other_gets_its_partitions(start):
    server, _ = start({"partitions": 4})
    reasons = []
    server.coordinator.on_eviction = lambda member, reason: reasons.append(reason)
    command = [sys.executable, "-c", MEMBER, server.address]
    members = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    try:
        assert all("2\n" in member.stdout for member in members)
        until_parked(server, "Heartbeat", 2)
        members[0].kill()
        assert "4\n" in members[1].stdout
        assert reasons == ["session expired"]
    finally:
        for member in members:
            member.kill()
            member.communicate()


def test_an_admin_clients_deletion_waits_for_the_followers(start):
    server, _ = start()
    kafka_python(server.address, "t", None, None)
    with contextlib.closing(KafkaAdminClient(bootstrap_servers=server.address)) as admin:
        admin.delete_records({TopicPartition("t", 0): 20})
    assert [f.start_offset for f in server.broker.partitions["t", 0].followers.values()] == [20, 20]


def test_a_soak_loses_repeats_and_reorders_nothing_and_its_memory_levels_off(start, monkeypatch):
    import confluent_kafka

    monkeypatch.setattr("purgatory_lab.server.handlers.RECENT_REQUESTS", 200)
    server, _ = start(max_bytes=3_000_000)
    common = {"bootstrap.servers": server.address, "reconnect.backoff.max.ms": 100, "log_level": 0}
    producer = confluent_kafka.Producer(
        common | {"enable.idempotence": True, "batch.num.messages": 10}
    )
    consumer = confluent_kafka.Consumer(
        common | {"group.id": "unused", "enable.auto.commit": False}
    )
    consumer.assign([confluent_kafka.TopicPartition("t", 0, 0)])
    failures, sizes, read, rounds, each = [], [], 0, 40, 500
    tracemalloc.start()
    for turn in range(rounds):
        server.set_follower_lag((0, 5, 1)[turn % 3])
        if turn % 4 == 1:
            server.set_follower_lag(10**8)
        for number in range(turn * each, (turn + 1) * each):
            producer.produce(
                "t",
                b"%8d" % number + bytes(1000),
                on_delivery=lambda error, _: error and failures.append(error),
            )
        if turn % 4 == 1:  # cut every connection, with a produce appended and not yet answered
            until_parked(server, "Produce", 1)
            server.drop_connections()
            server.set_follower_lag(0)
        assert producer.flush(PATIENCE_S) == 0
        messages = consumer.consume(each, PATIENCE_S)
        assert [int(message.value()[:8]) for message in messages] == list(range(read, read + each))
        read += each
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    consumer.close()
    until(lambda: server.broker.partitions["t", 0].high_watermark.offset == read)
    assert failures == []
    assert max(sizes[rounds // 2 :]) < 1.25 * max(sizes[: rounds // 2])


def test_a_soak_with_restarts_stores_each_record_acknowledged_since_the_start_once():
    import confluent_kafka

    server, producers, acknowledged, numbers = Server(), [], [], itertools.count()
    options = {"enable.idempotence": True, "reconnect.backoff.max.ms": 100, "log_level": 0}
    for _ in range(4):
        producers.append(confluent_kafka.Producer(options | {"bootstrap.servers": server.address}))
        acknowledged.clear()
        for producer in producers[::-1] * 5:
            producer.produce(
                "t",
                b"%d" % next(numbers),
                on_delivery=lambda error, message: acknowledged.append(error or message.value()),
            )
            assert producer.flush(PATIENCE_S) == 0
        with contextlib.closing(RawClient(server.port)) as reader:
            assert values_in(reader.send(fetch_frame()).fetched().records) == acknowledged
        server.close()
        server = Server(port=server.port)
    server.close()


def test_kafkas_own_quickstart(start):
    need("mvn")
    server, _ = start()

    def tool(name, *arguments, **options):
        command = java(f"org.apache.kafka.tools.{name}", "--bootstrap-server", server.address)
        return run(*command, *arguments, timeout=2 * PATIENCE_S, **options)

    assert "Created topic" in tool("TopicCommand", "--create", "--topic", "events")
    assert "PartitionCount: 1" in tool("TopicCommand", "--describe", "--topic", "events")
    assert tool("TopicCommand", "--list").split()[-2:] == ["events", "t"]
    tool("ConsoleProducer", "--topic", "events", input="one\ntwo\n")
    reading = "--topic", "events", "--from-beginning", "--max-messages", 2, "--group", "readers"
    assert tool("consumer.ConsoleConsumer", *reading).split()[-2:] == ["one", "two"]
    assert "readers" in tool("consumer.group.ConsumerGroupCommand", "--list")
    assert "events" in tool("consumer.group.ConsumerGroupCommand", "--describe", "--all-groups")
    assert "min.insync.replicas=1" in tool("ConfigCommand", "--describe", "--all", "--topic", "t")
