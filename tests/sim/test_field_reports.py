"""What users of Kafka have run into, each with the figures that the broker's rules give."""

import itertools

import pytest

from purgatory_lab.broker import Batch, FetchPartition, FetchRequest, Parts, ProduceRequest
from purgatory_lab.runs.metrics import TIMINGS, summarise
from purgatory_lab.runs.settings_reader import settings_from
from purgatory_lab.sim import simulate
from purgatory_lab.sim.clients import Fetcher
from purgatory_lab.sim.cluster import Cluster

INSTANT = {"network.delay.ms": 0, "handler.ms": 0.000001, "replication.factor": 1}
IDLE = INSTANT | {"produce.rate": 0}


def about(value):
    return pytest.approx(value, abs=0.01)


class Bench:
    def __init__(self, settings=None):
        self.cluster = Cluster(settings_from(INSTANT | (settings or {})), Parts())
        self.key, self.connect = self.cluster.keys[0], self.cluster.network.connect
        self.until = self.cluster.loop.run_until

    def fetch(self, on=None, offset=0, **options):
        request = FetchRequest([FetchPartition(self.key, offset)], **options)
        return self.cluster.network.send(on or self.connect("consumer"), request)

    def produce(self, on=None, acks=1, size_bytes=100):
        request = ProduceRequest({self.key: Batch(size_bytes)}, acks)
        return self.cluster.network.send(on or self.connect("producer"), request)


@pytest.mark.parametrize(("wait_ms", "per_second"), [(100, 10), (500, 2)])
def test_an_idle_long_poll_takes_the_whole_wait(wait_ms, per_second):
    run = simulate(IDLE | {"fetch.max.wait.ms": wait_ms, "duration.ms": 10_000})
    assert run.timing("FetchConsumer", "RemoteTimeMs").p50 == wait_ms
    assert run.per_second("FetchConsumer") == per_second
    assert run.trace.purgatories["Fetch"].num_delayed.max == 1


def test_a_record_ends_the_poll_at_once():
    bench = Bench()
    fetch = bench.fetch()
    bench.until(120)
    bench.produce()
    bench.until(1000)
    assert (fetch.remote_ms, fetch.received_ms) == (about(120), about(120))


@pytest.mark.parametrize("partitions", [1, 50])
def test_one_idle_consumer_makes_a_sawtooth(partitions):
    run = simulate(IDLE | {"partitions": partitions, "duration.ms": 1_100_000})
    gauges = run.trace.purgatories["Fetch"]
    points = list(zip(gauges.watched.times_ms, gauges.watched.values, strict=True))
    assert [size for at_ms, size in points if at_ms < 240_001][-1] == 481 * partitions
    assert gauges.watched.max == 1001 * partitions
    assert [b[0] for a, b in itertools.pairwise(points) if b[1] < a[1]] == [500_500, 1_001_000]
    assert gauges.num_delayed.max == 1


def test_one_append_clears_the_dead_entries():
    bench = Bench()
    for _ in range(100):
        bench.fetch()
    bench.until(600)
    assert bench.cluster.broker.fetch_purgatory.watched == 100
    bench.produce()
    bench.until(601)
    assert bench.cluster.broker.fetch_purgatory.watched == 0


def test_four_idle_fetchers_fill_a_purgatory_that_has_no_consumers():
    run = simulate(IDLE | {"replication.factor": 5, "consumers": 0, "duration.ms": 130_000})
    gauges = run.trace.purgatories["Fetch"]
    assert (gauges.num_delayed.max, gauges.expired / 130) == (4, 8)
    assert run.timing("FetchFollower", "RemoteTimeMs").p99 == 500
    peak_ms = gauges.watched.times_ms[gauges.watched.values.index(gauges.watched.max)]
    assert (round(peak_ms / 1000), gauges.watched.last < 50) == (125, True)


def test_a_few_patient_clients_own_the_top_percentile():
    bench = Bench()
    fetches = [bench.fetch(max_wait_ms=wait_ms) for wait_ms in [5] * 995 + [30_000] * 5]
    bench.until(31_000)
    summary = summarise(fetch.remote_ms for fetch in fetches)
    assert (summary.p50, summary.p99, summary.p999, round(summary.mean)) == (5, 5, 30_000, 155)


@pytest.mark.parametrize(("min_bytes", "remote_ms"), [(1_000_000, 10_000), (1, 0)])
def test_a_minimum_that_cannot_be_met_delays_the_data_to_the_deadline(min_bytes, remote_ms):
    bench = Bench()
    bench.produce()
    bench.until(1)
    fetch = bench.fetch(min_bytes=min_bytes, max_wait_ms=10_000)
    bench.until(20_000)
    assert (fetch.remote_ms, fetch.size_bytes) == (about(remote_ms), 100)


def test_an_idle_topic_of_ten_partitions_costs_two_fetches_a_second():
    run = simulate(IDLE | {"partitions": 10, "duration.ms": 10_000})
    assert len(run.trace.finished("FetchConsumer")) == 20


def test_small_segments_cost_a_round_trip_each_whatever_the_minimum():
    bench = Bench({"log.segment.bytes": 2**20, "network.delay.ms": 50})
    for _ in range(101):
        bench.produce(size_bytes=600_000)
    bench.until(1000)
    Fetcher(bench.cluster, "consumer", FetchRequest([FetchPartition(bench.key, 0, 10**7)], 10**7))
    bench.until(11_001)
    fetches = bench.cluster.trace.finished("FetchConsumer")
    assert [fetch.remote_ms for fetch in fetches] == [0] * 100
    assert fetches[-1].received_ms == about(11_000)


def test_fetches_that_a_client_abandons_stay_parked_until_their_own_deadline():
    bench, fetches = Bench(), []
    bench.produce()
    for attempt in range(1, 7):
        fetches.append(bench.fetch(min_bytes=5120, max_wait_ms=30_000))
        bench.until(attempt * 10_000)
    assert bench.cluster.trace.purgatories["Fetch"].num_delayed.max == 3
    assert (fetches[0].received_ms, fetches[0].size_bytes) == (about(30_000), 100)


@pytest.mark.parametrize(("shared", "read_ms"), [(True, 300_000), (False, 1000)])
def test_a_request_behind_a_parked_fetch_waits_where_no_timing_sees_it(shared, read_ms):
    bench = Bench()
    connection = bench.connect("client")
    bench.fetch(connection, max_wait_ms=300_000)
    bench.until(1000)
    heartbeat = bench.fetch(connection if shared else None, max_wait_ms=0)
    bench.until(301_000)
    assert (heartbeat.read_ms, TIMINGS["TotalTimeMs"](heartbeat)) == (about(read_ms), about(0))


@pytest.mark.parametrize(("shared", "end_ms", "size_bytes"), [(True, 500, 0), (False, 100, 100)])
def test_a_produce_can_be_stuck_behind_the_fetch_it_would_wake(shared, end_ms, size_bytes):
    bench = Bench()
    connection = bench.connect("client")
    fetch = bench.fetch(connection)
    bench.until(100)
    produce = bench.produce(connection if shared else None)
    bench.until(1000)
    assert (fetch.received_ms, produce.received_ms) == (about(end_ms), about(end_ms))
    assert (fetch.size_bytes, produce.remote_ms) == (size_bytes, 0)


def test_consumers_on_one_connection_take_turns():
    bench = Bench()
    connection = bench.connect("client")
    fetches = [bench.fetch(connection, max_wait_ms=5000) for _ in range(4)]
    bench.until(21_000)
    assert [fetch.remote_ms for fetch in fetches] == [about(5000)] * 4
    assert fetches[-1].received_ms == about(20_000)
    assert bench.cluster.trace.purgatories["Fetch"].num_delayed.max == 1


@pytest.mark.parametrize(
    ("replicas", "acks", "produce_ms", "consumer_ms"),
    [(3, -1, 200, 200), (3, 1, 0, 200), (1, -1, 0, 0)],
)
def test_acks_all_waits_for_the_slowest_member_of_the_isr(replicas, acks, produce_ms, consumer_ms):
    bench = Bench({"replication.factor": replicas, "min.insync.replicas": 2})
    parked = [bench.fetch(replica_id=follower) for follower in range(1, replicas)]
    consumer, produce = bench.fetch(), bench.produce(acks=acks)
    for follower, at_ms in list(enumerate((5, 200), 1))[: replicas - 1]:
        bench.until(at_ms)
        bench.fetch(offset=1, replica_id=follower)
    bench.until(1000)
    assert [fetch.remote_ms for fetch in parked] == [about(0)] * (replicas - 1)
    assert (produce.remote_ms, consumer.remote_ms) == (about(produce_ms), about(consumer_ms))


def test_a_stalled_disk_is_local_time_on_the_leader():
    bench = Bench()
    bench.cluster.stall_log(bench.key, 126)
    first = bench.produce()
    bench.until(7)
    second = bench.produce()
    bench.until(1000)
    assert [TIMINGS["LocalTimeMs"](produce) for produce in (first, second)] == [126, 119]
    assert first.remote_ms == second.remote_ms == 0


def test_the_same_stall_on_a_follower_is_remote_time():
    run = simulate(INSTANT | {"replication.factor": 2, "follower.lag.ms": 126, "produce.rate": 0.5})
    assert run.timing("Produce", "RemoteTimeMs").p50 == 126
