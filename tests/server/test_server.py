"""The server, from a raw socket. No test times anything: each asks by which path an answer came."""

import contextlib
import signal
import socket
import struct
import subprocess
import sys
import threading
import urllib.request

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from purgatory_lab import views
from purgatory_lab.cli.serving import allow_many_connections
from purgatory_lab.runs.trace import Release
from purgatory_lab.server import start_broker, store, wire
from tests.server.waiting import releases, until, until_parked
from tools.raw_client import RawClient, batch, fetch_frame, frame, produce_frame, values_in

ALONE = {"replication.factor": 1}
STALLED = {"follower.lag.ms": 10**8}
JOIN = {
    "group_id": "g",
    "session_timeout_ms": 10**6,
    "rebalance_timeout_ms": 10**6,
    "protocol_type": "consumer",
    "protocols": [{"name": "range", "metadata": b""}],
}


def test_a_fetch_is_held_by_its_minimum_and_released_by_the_append_that_meets_it(start):
    server, connect = start(ALONE)
    consumer, producer = connect().send(fetch_frame(min_bytes=100)), connect()
    until_parked(server, "Fetch", 1)
    producer.send(produce_frame(batch(b"a"))).produced()
    until(lambda: any(log.end == 1 for log in server.observe().trace.logs))  # noted after the check
    assert server.purgatories["Fetch"].num_delayed == 1
    producer.send(produce_frame(batch(b"b", b"c"))).produced()
    assert values_in(consumer.fetched().records) == [b"a", b"b", b"c"]
    assert values_in(
        consumer.send(fetch_frame(1, min_bytes=999, wait_ms=20)).fetched().records
    ) == [b"b", b"c"]
    assert releases(server, "FetchConsumer") == [Release.APPEND, Release.DEADLINE]


def test_acks_all_waits_for_the_lagging_follower_and_acks_1_does_not(start):
    server, connect = start(STALLED)
    patient = connect().send(produce_frame(batch(b"a")))
    until_parked(server, "Produce", 1)
    assert connect().send(produce_frame(batch(b"b"), acks=1)).produced().base_offset == 1
    assert connect().send(produce_frame(batch(b"c"), timeout_ms=10)).produced().error_code == 7
    server.set_follower_lag(0)
    assert patient.produced().error_code == 0
    assert releases(server, "Produce") == [
        Release.HIGH_WATERMARK,
        Release.AT_ONCE,
        Release.DEADLINE,
    ]


def test_a_small_isr_refuses_produces(start):
    server, connect = start(STALLED | {"min.insync.replicas": 3})
    client = connect()
    until_parked(server, "Fetch", 2)
    client.send(produce_frame(batch(b"a"), acks=1)).produced()
    until(lambda: server.broker.partitions["t", 0].followers[1].end_offset == 1)
    server.broker.partitions["t", 0].followers[2].last_caught_up_ms = -(10**6)
    server.broker.shrink_isrs()
    assert client.call("Metadata", topics=None).topics[0].partitions[0].isr_nodes == [0, 1]
    assert client.send(produce_frame(batch(b"b"))).produced().error_code == 19


def test_a_retried_batch_is_stored_once_and_a_gap_is_refused(start):
    client = start()[1]()
    producer_id = client.call("InitProducerId", transactional_id=None).producer_id

    def send(value, sequence, epoch=1):
        result = client.send(
            produce_frame(batch(value, producer_id=producer_id, epoch=epoch, sequence=sequence))
        ).produced()
        return result.error_code, result.base_offset

    assert [send(b"a", 0), send(b"b", 1), send(b"a", 0), send(b"d", 3), send(b"e", 2, epoch=0)] == [
        (0, 0),
        (0, 1),
        (0, 0),
        (45, -1),
        (47, -1),
    ]
    assert values_in(client.send(fetch_frame()).fetched().records) == [b"a", b"b"]


def test_a_deletion_waits_for_the_followers_and_moves_the_earliest_offset(start):
    server, connect = start()
    client = connect()
    for value in (b"a", b"bb", b"ccc"):
        client.send(produce_frame(batch(value))).produced()
    server.set_follower_lag(10**8)
    client.send(produce_frame(batch(b"d"), acks=1)).produced()
    until_parked(server, "Fetch", 1)
    topics = [{"name": "t", "partitions": [{"partition_index": 0, "offset": 2}]}]
    admin = connect().send(frame("DeleteRecords", topics=topics, timeout_ms=10**6))
    until_parked(server, "DeleteRecords", 1)
    server.set_follower_lag(0)
    assert admin.receive("DeleteRecords").topics[0].partitions[0].low_watermark == 2
    assert client.send(fetch_frame(1)).fetched().error_code == 1
    for timestamp, offset in (-2, 2), (-1, 4), (2500, 2), (9000, -1):
        topics = [{"name": "t", "partitions": [{"partition_index": 0, "timestamp": timestamp}]}]
        assert client.call("ListOffsets", topics=topics).topics[0].partitions[0].offset == offset


def test_past_the_cap_the_oldest_records_go_and_uncommitted_records_never_do(start, caplog):
    server, connect = start(max_bytes=20_000)
    client, record = connect(), produce_frame(batch(b"x" * 900))
    assert [client.send(record).produced().base_offset for _ in range(100)] == list(range(100))
    (log,) = (partition.log for partition in server.broker.partitions.values())
    assert 5000 < log.size_bytes <= server.budget.records_bytes
    assert caplog.text.count("the oldest are dropped") == 1
    assert values_in(client.send(fetch_frame(log.start_offset)).fetched().records)
    server.set_follower_lag(10**8)
    hasty = produce_frame(batch(b"x" * 900), acks=1)
    assert [client.send(hasty).produced().error_code for _ in range(30)][-1] == 56
    assert log.start_offset <= 100
    server.set_follower_lag(0)
    until(lambda: client.send(hasty).produced().error_code == 0)


def test_blocking_handlers_leave_a_produce_in_the_queue(start):
    server, connect = start(ALONE | {"handler.mode": "block", "num.io.threads": 2})
    clients = [connect().send(fetch_frame()) for _ in range(2)]
    until_parked(server, "Fetch", len(clients))
    connect().send(produce_frame(batch(b"a"), acks=1))
    until(lambda: server.observe().trace.request_queue.last == 1)
    assert releases(server, "Produce") == []


def test_two_thousand_parked_fetches_take_no_thread_and_hold_up_no_produce(start):
    allow_many_connections()
    server, connect = start(ALONE)
    connect().create("other")
    threads = set(threading.enumerate())
    consumers = [connect().send(fetch_frame()) for _ in range(2000)]
    until_parked(server, "Fetch", 2000)
    assert connect().send(produce_frame(batch(b"a"), "other")).produced().error_code == 0
    assert set(threading.enumerate()) <= threads
    assert server.purgatories["Fetch"].num_delayed == 2000
    connect().send(produce_frame(batch(b"b"))).produced()
    assert all(values_in(consumer.fetched().records) == [b"b"] for consumer in consumers)


def resized(data):
    return struct.pack(">i", len(data)) + data


@pytest.mark.parametrize(
    "data",
    [
        b"GET / HTTP/1.1\r\n\r\n",
        struct.pack(">i", -5),
        struct.pack(">i", wire.MAX_FRAME_BYTES + 1),
        resized(b"\0"),
        resized(struct.pack(">hhih", 999, 0, 1, -1)),
        resized(struct.pack(">hhih", 1, 99, 1, -1)),
        resized(produce_frame(batch(b"a"))[4:-5]),
        resized(struct.pack(">hhihi", 3, 1, 1, -1, 2**31 - 1)),
        produce_frame(batch(b"a"), "nowhere", acks=0),
    ],
    ids=[
        "http",
        "negative",
        "huge",
        "tiny",
        "api",
        "version",
        "cut records",
        "count",
        "acks=0 error",
    ],
)
def test_a_bad_frame_closes_its_own_connection_and_no_other(start, data):
    _, connect = start(ALONE)
    bystander = connect().send(fetch_frame())
    assert connect().send(data).receive_frame() == b""
    connect().send(produce_frame(batch(b"ok"), acks=0))
    assert values_in(bystander.fetched().records) == [b"ok"]


@pytest.mark.parametrize(
    ("records", "code"),
    [
        (batch(b"abc")[:-2] + b"X\0", 2),
        (batch(b"abc")[:-2], 2),
        (b"", 87),
        (batch(b"a") * 2, 87),
        (batch(b"a" * 2**20), 10),
    ],
    ids=["crc", "short", "empty", "two", "large"],
)
def test_a_bad_batch_gets_kafkas_error_and_is_not_stored(start, records, code):
    client = start()[1]()
    assert client.send(produce_frame(records)).produced().error_code == code
    assert client.send(produce_frame(batch(b"a"))).produced().base_offset == 0


def test_a_client_that_is_too_new_is_told_which_versions_there_are(start):
    answer = start()[1]().send(resized(struct.pack(">hhih", 18, 99, 1, -1))).receive_frame()
    assert struct.unpack_from(">ihi", answer) == (1, 35, len(wire.APIS))


def test_a_client_that_never_reads_or_leaves_while_parked_harms_nobody(start):
    server, connect = start(ALONE)
    client = connect()
    client.send(produce_frame(batch(b"x" * 10**6))).produced()
    connect().send(fetch_frame() * 200)
    leaver = connect().send(fetch_frame(1))
    until_parked(server, "Fetch", 1)
    leaver.close()
    connect().send(produce_frame(batch(b"half a frame"))[:30]).close()
    assert client.send(produce_frame(batch(b"y"))).produced().base_offset == 1
    until(lambda: len(server.connections) == 3)
    assert len(releases(server, "FetchConsumer")) < 100


def test_the_limit_on_topics_is_a_refusal(start):
    _, connect = start(ALONE)
    codes = connect().create("no spaces", *(f"t{n}" for n in range(store.MAX_TOPICS)))
    assert codes == [17, *[0] * (store.MAX_TOPICS - 1), 44]


FRAMES = [
    produce_frame(batch(b"a"), timeout_ms=0),
    frame("Metadata", topics=[{"name": "t"}]),
    frame("ListOffsets", topics=[{"name": "t", "partitions": [{"partition_index": 0}]}]),
    frame(
        "OffsetCommit", group_id="g", topics=[{"name": "t", "partitions": [{"partition_index": 0}]}]
    ),
    frame("OffsetFetch", group_id="g", topics=[{"name": "t", "partition_indexes": [0]}]),
    frame("SyncGroup", group_id="g", assignments=[{"member_id": "m", "assignment": b"a"}]),
    frame("DeleteRecords", topics=[{"name": "t", "partitions": [{"partition_index": 0}]}]),
]
MAY_WAIT = [
    fetch_frame(),
    frame("JoinGroup", **JOIN),
]


@st.composite
def damaged(draw, frames):
    data = draw(st.sampled_from(frames))[4:]
    at = draw(st.integers(0, len(data)))
    junk = draw(
        st.binary(max_size=4) | st.sampled_from([b"\xff" * 2, b"\xff" * 4, b"\x7f\xff\xff\xff"])
    )
    return data[:at] + junk + data[at + draw(st.sampled_from([0, len(junk), 999])) :]


@settings(max_examples=1000)
@given(damaged(FRAMES + MAY_WAIT))
def test_a_damaged_frame_is_decoded_or_refused(data):
    with contextlib.suppress(wire.BadRequest):
        assert wire.decode(data).correlation_id == int.from_bytes(data[4:8], signed=True)


def test_damaged_frames_in_any_pieces_never_break_a_handler(start):
    server, connect = start(ALONE)

    @settings(max_examples=400)
    @given(damaged(FRAMES), st.integers(0, 80))
    def send(data, cut):
        with contextlib.closing(RawClient(server.port)) as client, contextlib.suppress(OSError):
            client.send(resized(data)[:cut]).send(resized(data)[cut:]).socket.shutdown(
                socket.SHUT_WR
            )
            client.receive_frame()

    send()
    assert connect().create("t") == [0]


def test_starting_again_leaves_no_thread_or_port_behind():
    before = set(threading.enumerate())
    first = start_broker({"handler.mode": "block"})
    client = RawClient(first.port)
    client.create("t")
    until_parked(first, "Fetch", 2)
    second = start_broker(port=first.port)
    assert client.receive_frame() == b""
    second.close()
    client.close()
    assert set(threading.enumerate()) <= before
    socket.create_server(("127.0.0.1", first.port)).close()


def test_the_live_dashboard_shows_what_is_parked_and_sets_the_lag(start):
    server, connect = start()
    live = views.live_dashboard(server)
    live.set(lag_ms=800)
    assert server.follower_lag_ms == 800
    server.set_follower_lag(10**8)
    connect().send(produce_frame(batch(b"a")))
    until_parked(server, "Produce", 1)
    live.receive({"poll": True})
    assert "Produce 1," in live.film.title
    assert any(name.startswith("P") for name in live.film.sprites())
    server.close()
    live.receive({"poll": True})
    assert "has stopped" in live.film.title


@pytest.mark.skipif(sys.platform == "win32", reason="it sends Ctrl-C as a signal")
def test_the_command_serves_your_parts_and_its_metrics_until_ctrl_c(solved, cli):
    command = [
        sys.executable,
        "-m",
        "purgatory_lab",
        "serve",
        "--port=0",
        "--metrics-port=0",
        "--mine",
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=solved.root, text=True, **pipes) as process:
        try:
            listening, metrics, storage, _ = (process.stdout.readline().strip() for _ in range(4))
            port = int(listening.removeprefix("listening on 127.0.0.1:"))
            assert "in memory only" in storage
            print("lag 150", file=process.stdin, flush=True)
            assert process.stdout.readline().strip() == "follower.lag.ms is 150"
            client = RawClient(port)
            client.create("t")
            assert client.send(produce_frame(batch(b"a"))).produced().error_code == 0
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            scrape = opener.open(metrics.removeprefix("metrics at ")).read().decode()
            assert 'delayedOperation="Heartbeat"' in scrape
            assert "a slow follower" in " ".join(cli("explain", input=scrape).stdout.split())
            taken = cli("serve", "--port", port)
            assert (taken.returncode, f"port {port} is in use" in taken.stderr) == (2, True)
            client.send(fetch_frame(1))
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
            assert process.stderr.read().endswith("The library's: none.\n")
        finally:
            process.kill()
