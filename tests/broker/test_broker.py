import threading

import pytest

from purgatory_lab.broker import (
    Batch,
    Error,
    FetchPartition,
    FetchRequest,
    Parts,
    ProduceRequest,
    TopicPartition,
)
from purgatory_lab.course.checker.story import P0, P1, TIMEOUT, Story


def ask(story, request):
    responses = []
    story.broker.handle(request, responses.append)
    return responses


def follow(story, replica_id, offset, **options):
    wanted = [FetchPartition(P0, offset, **options)]
    return ask(story, FetchRequest(wanted, max_wait_ms=0, replica_id=replica_id))[0][P0]


@pytest.fixture
def story():
    return Story(Parts(), replicas=(0, 1, 2))


def test_invalid_acks_append_nothing(story):
    (response,) = ask(story, ProduceRequest({P0: Batch(1)}, acks=2))
    assert response[P0].error is Error.INVALID_REQUIRED_ACKS
    assert story.broker.partition(P0).log.end.offset == 0


def test_partitions_of_one_produce_fail_independently():
    story, unknown = Story(Parts()), TopicPartition("nowhere", 0)
    story.demote(P1)
    reply = story.produce(P0, P1, unknown)
    story.replicate(P0)
    assert list(reply.errors.values()) == [
        Error.NONE,
        Error.NOT_LEADER_OR_FOLLOWER,
        Error.UNKNOWN_TOPIC_OR_PARTITION,
    ]


def test_the_next_fetch_acknowledges_and_then_parks_until_its_timeout():
    story = Story(Parts())
    produce = story.produce(P0)
    assert story.fetch(P0, follower=True).response[P0].size_bytes == 100
    assert produce.answers == []
    second = story.fetch(P0, offset=2, follower=True)
    assert produce.errors == {P0: Error.NONE}
    story.at(1000)
    assert second.answers == [(500, TIMEOUT)]


def test_a_follower_reads_past_the_high_watermark_and_a_consumer_gets_nothing(story):
    story.append(P0)
    assert follow(story, 1, 0).size_bytes == 100
    nothing = follow(story, None, 0)
    assert (nothing.error, nothing.size_bytes) == (Error.NONE, 0)


@pytest.mark.parametrize(
    ("offset", "epoch", "error"),
    [(5, 0, Error.OFFSET_OUT_OF_RANGE), (1, 3, Error.UNKNOWN_LEADER_EPOCH)],
)
def test_a_failed_fetch_tells_the_leader_nothing(story, offset, epoch, error):
    story.append(P0)
    assert follow(story, 1, offset, leader_epoch=epoch).error is error
    assert story.broker.partition(P0).followers[1].end_offset == -1


@pytest.mark.parametrize(
    ("event", "fetch_error"),
    [("make_follower", Error.FENCED_LEADER_EPOCH), ("stop_replica", Error.NOT_LEADER_OR_FOLLOWER)],
)
def test_losing_the_partition_releases_both_kinds(story, event, fetch_error):
    produce, fetch = story.produce(P0), story.fetch(P0)
    getattr(story.broker, event)(P0)
    assert produce.errors == {P0: Error.NOT_LEADER_OR_FOLLOWER}
    assert fetch.errors == {P0: fetch_error}
    assert not story.broker.expired_produces


def test_a_shrink_releases_the_produce_and_the_follower_rejoins_at_the_mark(story):
    produce = story.produce(P0, timeout_ms=60_000)
    follow(story, 1, 2)
    story.at(30_001)
    story.broker.shrink_isrs()
    partition = story.broker.partition(P0)
    assert (produce.errors, partition.isr) == ({P0: Error.NONE}, {0, 1})
    follow(story, 2, 0)
    assert partition.isr == {0, 1}
    follow(story, 2, 2)
    assert partition.isr == {0, 1, 2}


def test_below_min_isr_the_mark_stands_still_and_new_produces_are_refused():
    story = Story(Parts(), min_insync_replicas=2)
    parked = story.produce(P0, timeout_ms=60_000)
    story.at(30_001)
    story.broker.shrink_isrs()
    assert story.produce(P0).errors == {P0: Error.NOT_ENOUGH_REPLICAS}
    story.append(P0)
    story.at(60_000)
    partition = story.broker.partition(P0)
    assert parked.errors == {P0: Error.REQUEST_TIMED_OUT}
    assert (partition.log.end.offset, partition.high_watermark.offset) == (3, 0)


def test_followers_at_the_present_or_the_previous_log_end_stay_in_the_isr(story):
    for second in range(100):
        story.at(second * 1000)
        story.append(P0)
        follow(story, 1, second + 1)
        follow(story, 2, second)
        story.broker.shrink_isrs()
        assert story.broker.partition(P0).isr == {0, 1, 2}
    follow(story, 2, 100)
    story.at(10**6)
    story.broker.shrink_isrs()
    assert story.broker.partition(P0).isr == {0, 1, 2}


def test_only_the_first_partition_with_data_may_exceed_its_limit():
    story = Story(Parts())
    story.commit(P0, 1000)
    story.commit(P1, 1000)
    response = story.fetch(P0, P1, max_bytes=10).response
    assert [result.size_bytes for result in response.values()] == [1000, 0]


def test_a_read_can_end_inside_a_batch_and_never_leaves_its_segment():
    story = Story(Parts(), log_segment_bytes=300)
    for _ in range(5):
        story.commit(P0)
    cut = story.fetch(P0, max_bytes=250).response[P0].records
    assert (cut.size_bytes, cut.next_offset) == (250, 2)
    assert story.fetch(P0).response[P0].records.next_offset == 3


def test_no_partition_lock_is_held_while_a_purgatory_is_checked():
    story, free = Story(Parts()), []
    lock = story.broker.partition(P0).lock

    def try_lock():
        free.append(lock.acquire(blocking=False))
        if free[-1]:
            lock.release()

    def check(key):
        other = threading.Thread(target=try_lock)
        other.start()
        other.join()

    story.broker.fetch_purgatory.check_and_complete = check
    story.commit(P0)
    story.demote(P0)
    assert free == [True] * 3
