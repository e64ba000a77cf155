"""Each answer in the exit test is what the library does."""

import json
from dataclasses import replace

from purgatory_lab import HeapTimer, ManualClock, WheelTimer
from purgatory_lab.broker import (
    Batch,
    BrokerConfig,
    FetchPartition,
    FetchRequest,
    Parts,
    ProduceRequest,
    TopicPartition,
)
from purgatory_lab.course.catalogue import ch09_exit_test, chapters
from purgatory_lab.course.exercise import material
from purgatory_lab.races.scenarios import probe
from purgatory_lab.sim import simulate

REVIEW, READINGS = ch09_exit_test.Review(), ch09_exit_test.Readings()
KEY = TopicPartition("orders", 0)


class Broker:
    def __init__(self, replicas=(0, 1), **config):
        self.clock = ManualClock()
        self.broker = Parts(timer=HeapTimer).new_broker(self.clock, BrokerConfig(**config))
        self.broker.create_partition(KEY, replicas)
        self.partition = self.broker.partition(KEY)

    def send(self, at_ms, request):
        """Gives a list that will hold when it was answered, and with what."""
        self.until(at_ms)
        answer = []
        self.broker.handle(request, lambda reply: answer.extend((self.clock.now_ms, reply[KEY])))
        return answer

    def fetch(self, at_ms, offset, **options):
        return self.send(at_ms, FetchRequest([FetchPartition(KEY, offset)], **options))

    def produce(self, at_ms, records=1, **options):
        return self.send(at_ms, ProduceRequest({KEY: Batch(100, records)}, **options))

    def until(self, at_ms):
        self.clock.advance(at_ms - self.clock.now_ms)
        self.broker.fetch_purgatory.advance_clock()


def test_the_questions_on_the_purgatory():
    purgatory = Parts(timer=HeapTimer).new_purgatory("Fetch", clock := ManualClock())
    purgatory.try_complete_else_watch(never := probe(), "ab")
    assert [*map(purgatory.check_and_complete, "ab")] == [0, 0]
    clock.advance(500)
    purgatory.advance_clock()
    assert never.is_completed and never.tries == REVIEW.tries()

    purgatory = Parts(timer=HeapTimer).new_purgatory("Fetch", clock)
    purgatory.try_complete_else_watch(fetch := probe(), "abc")
    fetch.ready = True
    purgatory.check_and_complete("a")
    assert purgatory.watched == REVIEW.purgatory_size()

    idle = {"produce.rate": 0, "partitions": 4, "replication.factor": 1, "network.delay.ms": 0}
    gauges = simulate(idle | {"duration.ms": 100_250}).report()["purgatories"]["Fetch"]
    assert (gauges["expired"], gauges["PurgatorySize"]["last"]) == (
        200,
        READINGS.idle_purgatory_size(),
    )


def test_the_question_on_the_wheel():
    (wheel := WheelTimer()).add(450, None)
    assert wheel.next_wake_ms() == REVIEW.bucket_due_ms()


def test_the_questions_on_stages():
    blocked = {"handler.mode": "block", "consumers": 8, "replication.factor": 1}
    produce = simulate(blocked | {"network.delay.ms": 0}).trace.finished("Produce")[0]
    assert produce.read_ms < 500 and round(produce.taken_ms) - 100 == REVIEW.produce_waits_ms()

    moments = {"read_ms": 0, "taken_ms": 3, "handled_ms": 4, "answered_ms": 54, "sent_ms": 55}
    assert replace(produce, **moments).remote_ms == READINGS.remote_time_ms()


def test_the_questions_on_the_high_watermark():
    broker = Broker((0, 1, 2), min_insync_replicas=2)
    broker.produce(0, records=10)
    for follower, offset in (1, 8), (2, 5):
        broker.fetch(0, offset, replica_id=follower)
    assert broker.partition.high_watermark.offset == REVIEW.high_watermark()

    broker = Broker(min_insync_replicas=2)
    for _ in range(10):
        broker.produce(0)
    broker.fetch(0, 10, replica_id=1)
    broker.partition.set_isr({0}, 0)
    broker.produce(0, records=4, acks=1)
    assert len(broker.fetch(0, 7)[1].records.batches) == READINGS.records_read()


def test_the_questions_on_waits():
    broker = Broker((0,))
    answer = broker.fetch(0, 0, min_bytes=300)
    for at_ms in 50, 200, 600:
        broker.produce(at_ms)
    assert answer[1].size_bytes == REVIEW.fetch_bytes()

    broker = Broker()
    follower, produce = broker.fetch(0, 0, min_bytes=1000, replica_id=1), broker.produce(120)
    while not follower:
        broker.until(broker.clock.now_ms + 1)
    broker.fetch(follower[0], 1, replica_id=1)
    assert produce[0] - 120 == READINGS.produce_remote_ms()

    broker = Broker()
    consumer = broker.fetch(0, 0)
    broker.produce(100, acks=1)
    broker.fetch(100, 0, replica_id=1)
    broker.fetch(160, 1, replica_id=1)
    assert consumer[0] == READINGS.consumer_remote_ms()


def test_each_miss_points_to_a_section_that_is_there():
    for chapter, section, _ in ch09_exit_test._REREAD.values():
        cells = json.loads((material() / chapters()[chapter]).read_bytes())["cells"]
        assert f"## {section}\n" in [line for cell in cells for line in cell["source"]]
