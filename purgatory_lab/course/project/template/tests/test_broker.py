import pytest

from purgatory_lab import ManualClock
from purgatory_lab.broker import (
    Batch,
    Error,
    FetchPartition,
    FetchRequest,
    Parts,
    ProduceRequest,
    TopicPartition,
)

ORDERS = TopicPartition("orders", 0)


@pytest.fixture
def broker():
    made = Parts().new_broker(ManualClock())
    made.create_partition(ORDERS, replicas=[0, 1])
    return made


def send(broker, request):
    """The list that its answer will be put in."""
    answers = []
    broker.handle(request, lambda response: answers.append(response[ORDERS]))
    return answers


def produce(broker, **options):
    return send(broker, ProduceRequest({ORDERS: Batch(100)}, **options))


def fetch(broker, offset, **options):
    return send(broker, FetchRequest([FetchPartition(ORDERS, offset)], **options))


def wait(broker, time_ms):
    broker.clock.advance(time_ms)
    broker.produce_purgatory.advance_clock()
    broker.fetch_purgatory.advance_clock()


def test_a_record_goes_to_the_follower_first_and_then_releases_everybody(broker):
    consumer, follower = fetch(broker, 0), fetch(broker, 0, replica_id=1)
    producer = produce(broker)
    assert (producer, consumer, follower[0].size_bytes) == ([], [], 100)
    fetch(broker, 1, replica_id=1)
    assert (producer[0].error, consumer[0].size_bytes) == (Error.NONE, 100)


def test_acks_1_does_not_wait(broker):
    assert [result.error for result in produce(broker, acks=1)] == [Error.NONE]


def test_a_produce_that_is_never_copied_times_out(broker):
    producer = produce(broker, timeout_ms=1000)
    wait(broker, 1000)
    assert [result.error for result in producer] == [Error.REQUEST_TIMED_OUT]


def test_a_fetch_that_expires_carries_what_there_is(broker):
    consumer = fetch(broker, 0, min_bytes=1000, max_wait_ms=500)
    produce(broker)
    fetch(broker, 1, replica_id=1)
    wait(broker, 499)
    assert consumer == []
    wait(broker, 1)
    assert [(result.error, result.size_bytes) for result in consumer] == [(Error.NONE, 100)]


def test_a_change_of_leader_answers_those_who_wait(broker):
    producer = produce(broker)
    broker.make_follower(ORDERS)
    assert [result.error for result in producer] == [Error.NOT_LEADER_OR_FOLLOWER]
