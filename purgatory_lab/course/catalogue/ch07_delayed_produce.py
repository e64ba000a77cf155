"""Chapter 7."""

from purgatory_lab.broker import (
    Batch,
    BrokerConfig,
    Error,
    ProduceResult,
    ReplicaManager,
    TopicPartition,
)
from purgatory_lab.broker.delayed_produce import DelayedProduce
from purgatory_lab.broker.log import Stamp
from purgatory_lab.broker.partition import Follower, Partition
from purgatory_lab.course.catalogue.cases.rules import (
    any_high_watermark,
    any_produce,
    any_produce_outcome,
)
from purgatory_lab.course.catalogue.ch02_delayed_operation import race_a_try
from purgatory_lab.course.catalogue.whole import in_the_whole
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.course.checker.story import P0, P1, TIMEOUT, Story, take_parked
from purgatory_lab.course.exercise import Piece, Track, exercise

_NOW_MS = 100_000


def _partition(judge: Judge, mark: int, isr: set[int], min_isr: int) -> Partition:
    """Its log ends at offset 1000."""
    kind: type[Partition] = judge.built(Partition)
    partition = kind([0, 1, 2], BrokerConfig(min_insync_replicas=min_isr))
    partition.log.append(Batch(1, 1000))
    partition.high_watermark = partition.log.position(mark)
    partition.isr = isr
    return partition


@exercise(
    "The high watermark",
    Piece(
        "HighWatermark",
        Partition,
        next_high_watermark="""Return the offset that the high watermark should have now.

        The partition calls it after an append, a follower's fetch or an ISR change, with its
        lock held. The lesson says whom the leader waits for, in the ISR and out of it, and when
        the mark stands still. It never falls. `self.min_isr` is min.insync.replicas.

            self.high_watermark.offset, self.log.end.offset   the mark now; the leader's log end
            self.followers   a dict from replica id to follower, which has an `end_offset`
            self.isr         a set of replica ids; it has the leader's, which `followers` lacks
            self.is_caught_up(follower, now_ms)
        """,
    ),
    hints=[
        "Start from the leader's own log end. Which followers can pull that down? Does "
        "`min_isr` say how many to wait for?",
        "Three steps: return the present mark if the ISR is too small; take the minimum over "
        "those that count; never return less than the present mark.",
    ],
    track=Track.SHORT,
)
def check_high_watermark(judge: Judge) -> None:
    everyone = "The mark waits for every member of the ISR, however small min_isr is."
    for ends, isr, recent, min_isr, wanted, ask in (
        ((800, 600), {0, 1, 2}, {1, 2}, 1, 600, everyone),
        ((600, 800), {0, 1, 2}, {1, 2}, 2, 600, everyone),
        ((800, 600), {0, 1, 2}, {1}, 1, 600, "A slow follower counts until it leaves the ISR."),
        ((800, 600), {0, 1}, {1}, 2, 800, "Follower 2 is out of the ISR, and behind. Why wait?"),
        ((800, 600), {0, 1}, {1, 2}, 1, 600, "Follower 2 is about to rejoin. Does it count?"),
        ((800, 600), {0}, set(), 1, 1000, "The leader alone is the ISR."),
        ((800, 600), {0}, set(), 2, 500, "Is anything committed while the ISR is too small?"),
        ((800, 600), {0}, set(), 3, 500, "Is anything committed while the ISR is too small?"),
        (
            (800, -1),
            {0, 1, 2},
            {1, 2},
            1,
            500,
            "A follower at -1 counts too. Consumers have read up to the mark. Can it fall?",
        ),
    ):
        judge.scenario(
            f"The leader's log ends at 1000, and the mark is 500. Followers 1 and 2 are at "
            f"{ends[0]} and {ends[1]}. The ISR is {sorted(isr)}, min_isr is {min_isr}, and the "
            f"followers that are caught up are {sorted(recent)}."
        )
        partition = _partition(judge, 500, isr, min_isr)
        for replica_id, end in enumerate(ends, 1):
            partition.followers[replica_id] = Follower(_NOW_MS * (replica_id in recent), end)
        judge.expect("a mark of", partition.next_high_watermark(_NOW_MS), wanted, ask)
        ask = "Return the offset. The partition moves the mark, and wakes those who wait for it."
        judge.expect("self.high_watermark left at", partition.high_watermark.offset, 500, ask)
    judge.compare(any_high_watermark, 400)


@exercise(
    "One partition's answer",
    Piece(
        "ProduceOutcome",
        Partition,
        produce_outcome="""What this partition tells an acks=all producer, or None for "wait".

        A DelayedProduce asks, and the partition's lock is held. Its records end just before
        `required_offset`. The lesson's table has the three outcomes. You can read `self.is_leader`,
        `self.high_watermark.offset`, the set `self.isr`, and its floor, `self.min_isr`.
        """,
    ),
    hints=[
        "The order of the tests matters. Which answer holds whether or not the records are "
        "committed?",
        "The ISR is too small and the records are not committed. A follower may yet come back, "
        "so is that an error, or a wait?",
    ],
)
def check_produce_outcome(judge: Judge) -> None:
    moved, shrunk = Error.NOT_LEADER_OR_FOLLOWER, Error.NOT_ENOUGH_REPLICAS_AFTER_APPEND
    for mark, members, min_isr, leads, wanted, ask in (
        (599, 3, 2, True, None, "The last record is not committed yet."),
        (600, 3, 2, True, Error.NONE, "required_offset is already one past the last record."),
        (700, 3, 2, True, Error.NONE, "The mark can pass required_offset in one step."),
        (700, 2, 2, True, Error.NONE, "An ISR of exactly min_isr is enough."),
        (600, 1, 2, True, shrunk, "Are there as many copies as were promised?"),
        (600, 1, 3, True, shrunk, "Are there as many copies as were promised?"),
        (599, 1, 2, True, None, "A follower may yet come back and commit it."),
        (599, 3, 2, False, moved, "Will this broker's mark ever move again?"),
        (600, 3, 2, False, moved, "Only the leader can vouch for the records."),
    ):
        judge.scenario(
            f"A produce needs offset 600, and the mark is {mark}. The ISR's size is {members} and "
            f"min_isr is {min_isr}. This broker {'leads' if leads else 'is no longer the leader'}."
        )
        partition = _partition(judge, mark, set(range(members)), min_isr)
        partition.is_leader = leads
        ask += " (NONE is Error.NONE, which is success. None means wait.)"
        judge.expect("the outcome", partition.produce_outcome(600), wanted, ask)
    judge.compare(any_produce_outcome, 400)


@exercise(
    "DelayedProduce",
    Piece(
        "Produce",
        DelayedProduce,
        about="""`self.statuses` has one status for each partition in the request.

        A status has a `key`, a `base_offset`, a `required_offset` and an `outcome`: an Error, or
        None while it is pending.
        """,
        try_complete="""Settle the pending partitions that can be. Complete if none is left.

        The purgatory calls it with `self.lock` held. An outcome, once set, never changes.
        `self.broker.produce_outcome(key, required_offset)` asks a partition.
        """,
        on_complete="""Call `self.respond` with a dict of key: ProduceResult(error, base_offset).

        A partition that is still pending gets Error.REQUEST_TIMED_OUT.
        """,
        on_expiration="""Tell `self.broker.count_expired_produce(key)` of each pending one.""",
    ),
    hints=[
        "The first partition is still pending and the second is committed. If the timeout comes"
        " now, what should the producer hear about each?",
        "`None` means pending, and `Error.NONE` means success. Ask every pending partition on "
        "every try, and never ask a settled one again.",
        "`on_complete` runs before `on_expiration`. If it writes REQUEST_TIMED_OUT into a "
        "status, how will `on_expiration` know which were pending?",
    ],
    track=Track.SHORT,
)
def check_delayed_produce(judge: Judge) -> None:
    judge.scenario("A produce writes to two partitions, which are committed at 5 and 200 ms.")
    story = Story(judge.parts())
    story.commit(P1)
    reply = story.produce(P0, P1)
    story.at(5)
    story.replicate(P0)
    story.at(200)
    story.replicate(P1)
    story.expect(
        judge, reply, 200, "by that commit", "It waits for every partition, and no longer."
    )
    wanted = {P0: ProduceResult(Error.NONE, 0), P1: ProduceResult(Error.NONE, 1)}
    judge.expect("the response", reply.response, wanted, "Each has its own result and base_offset.")

    judge.scenario("A produce to two partitions has 1,000 ms. Only the second is committed.")
    story = Story(judge.parts())
    reply = story.produce(P0, P1, timeout_ms=1000)
    story.at(5)
    story.replicate(P1)
    story.expect(judge, reply, 1000, TIMEOUT, "The first partition is still pending.")
    ask = "Partitions settle one by one. Is the second asked while the first is pending?"
    judge.expect("the errors", reply.errors, {P0: Error.REQUEST_TIMED_OUT, P1: Error.NONE}, ask)
    ask = "Count the pending partitions only. Has on_complete left a way to tell which they are?"
    judge.expect("expiries counted:", dict(story.broker.expired_produces), {P0: 1}, ask)

    judge.scenario("One partition is committed and then changes leader. The other commits later.")
    story = Story(judge.parts())
    reply = story.produce(P0, P1)
    story.replicate(P0)
    story.at(10)
    story.demote(P0)
    story.at(20)
    story.replicate(P1)
    story.expect(judge, reply, 20, "by that commit", "The second was pending until then.")
    ask = "An outcome, once set, never changes."
    judge.expect("the errors", reply.errors, {P0: Error.NONE, P1: Error.NONE}, ask)

    judge.scenario("A produce is parked, and at 100 ms its partition changes leader.")
    story = Story(judge.parts())
    reply = story.produce(P0)
    story.at(100)
    story.demote(P0)
    story.expect(judge, reply, 100, "by the change of leader", "An error settles a partition too.")
    judge.expect("the errors", reply.errors, {P0: Error.NOT_LEADER_OR_FOLLOWER})

    judge.scenario("A parked produce is tried before its commit, after it, and once more.")
    story = Story(judge.parts())
    story.produce(P0)
    operation = take_parked(story.broker.produce_purgatory, P0)
    results = [operation.try_complete()]
    story.replicate(P0)
    results += [operation.try_complete(), operation.try_complete()]
    ask = "Return what force_complete returns."
    judge.expect("the tries to return", results, [False, True, False], ask)

    def committed() -> DelayedProduce:
        (story := Story(judge.parts())).produce(P0)
        operation: DelayedProduce = take_parked(story.broker.produce_purgatory, P0)
        story.replicate(P0)
        return operation

    race_a_try(judge, committed)
    judge.compare(any_produce)
    in_the_whole(judge)


@exercise(
    "Handle a produce",
    Piece(
        "HandleProduce",
        ReplicaManager,
        handle_produce="""Write the request's batches, and see that `respond` is called once.

        A handler calls it, holding no lock, and it must not wait. The response is a dict of
        key: ProduceResult(error, base_offset), for every partition in the request. One that
        refuses its batch has a base_offset of -1, and does not stop the others. Only with
        ACKS_ALL does the answer wait, and only if some records are still to be committed.

            request.batches                 a dict, perhaps empty, from key to batch
            request.acks, request.timeout_ms, batch.records (how many)
            self.append(key, batch, acks)   the base offset, or a PartitionError with an `error`
            ProduceStatus(key, base_offset=-1, required_offset=-1, outcome=None)
            DelayedProduce(timeout_ms, statuses, self, respond)   your DelayedProduce
            self.produce_purgatory
        """,
    ),
    hints=[
        "First append, and make one status for each partition. A batch of 3 records lands at "
        "offset 10: what must the high watermark reach? And what is a refused one's outcome?",
        "Then choose. If acks is not ACKS_ALL, or no partition is pending, you know the whole "
        "response already. What is a pending partition's result when nobody waits for it?",
        "Otherwise make the operation, and give it to `try_complete_else_watch` with the "
        "partitions' keys. From then on it is the operation that responds, and not you.",
    ],
)
def check_handle_produce(judge: Judge) -> None:
    _produces_that_do_not_wait(judge)
    _produces_that_wait(judge)
    in_the_whole(judge)


_UNKNOWN = TopicPartition("orders", 9)
_REFUSED = ProduceResult(Error.UNKNOWN_TOPIC_OR_PARTITION, -1)


def _produces_that_do_not_wait(judge: Judge) -> None:
    for acks in (1, 0):
        judge.scenario(f"Two acks={acks} produces each write 2 records to both partitions.")
        story = Story(judge.parts())
        reply = [story.produce(P0, P1, acks=acks) for _ in range(2)][-1]
        ask = "It does not wait for followers. Even with acks=0, respond frees the connection."
        story.expect(judge, reply, 0, "on arrival", ask)
        wanted = dict.fromkeys((P0, P1), ProduceResult(Error.NONE, 2))
        ask = "Success is Error.NONE, and each batch is appended once."
        judge.expect("the second response", reply.response, wanted, ask)

    judge.scenario(
        "An acks=1 produce writes to a partition that does not exist, and one that does."
    )
    story = Story(judge.parts())
    reply = story.produce(_UNKNOWN, P0, acks=1)
    story.expect(judge, reply, 0, "on arrival", "One response covers both partitions.")
    wanted = {_UNKNOWN: _REFUSED, P0: ProduceResult(Error.NONE, 0)}
    judge.expect("the response", reply.response, wanted, "Each succeeds or fails on its own.")

    judge.scenario("An acks=all produce finds the ISR smaller than min.insync.replicas.")
    story = Story(judge.parts(), min_insync_replicas=2)
    story.broker.partition(P0).isr = {0}
    reply = story.produce(P0)
    story.expect(judge, reply, 0, "on arrival", "Nothing was written. What is there to wait for?")
    ask = "Does append know the request's acks? Pass on the error that it raises."
    judge.expect("the errors", reply.errors, {P0: Error.NOT_ENOUGH_REPLICAS}, ask)

    judge.scenario("An acks=all produce names no partition.")
    story = Story(judge.parts())
    story.expect(judge, story.produce(), 0, "on arrival", "With no key, what could wake it?")


def _produces_that_wait(judge: Judge) -> None:
    judge.scenario("An acks=all produce writes offsets 3 and 4. They commit at 10 and at 20 ms.")
    story = Story(judge.parts())
    for _ in range(3):
        story.commit(P0)
    reply = story.produce(P0)
    for at_ms, offset in (10, 4), (20, 5):
        story.at(at_ms)
        story.replicate(P0, offset)
    ask = "The required offset is one past the batch's last record."
    story.expect(judge, reply, 20, "by that commit", ask)
    judge.expect("the response", reply.response, {P0: ProduceResult(Error.NONE, 3)})

    for first, second in (P0, P1), (P1, P0):
        judge.scenario(f"A produce writes to both. {first!r} commits at 5 ms, and {second!r} at 9.")
        story = Story(judge.parts())
        reply = story.produce(P0, P1)
        for at_ms, key in (5, first), (9, second):
            story.at(at_ms)
            story.replicate(key)
        ask = "One operation holds all the statuses, and watches every partition's key."
        story.expect(judge, reply, 9, "by that commit", ask)

    for keys in (_UNKNOWN, P0), (P0, _UNKNOWN):
        judge.scenario("An acks=all produce has one batch refused. The other commits at 5 ms.")
        story = Story(judge.parts())
        reply = story.produce(*keys)
        story.at(5)
        story.replicate(P0)
        story.expect(judge, reply, 5, "by that commit", "The batch that was written still waits.")
        wanted = {_UNKNOWN: _REFUSED, P0: ProduceResult(Error.NONE, 0)}
        ask = "Does the operation know about the partition that refused?"
        judge.expect("the response", reply.response, wanted, ask)

    judge.scenario("A batch is committed, and another is not. The first is sent again.")
    story, again = Story(judge.parts()), Batch(100, 2, stamp=Stamp(7, 0, 0))
    story.produce(P0, batch=again)
    story.replicate(P0)
    story.append(P0)
    ask = "append gives a retry its old offset. Its required offset comes from that, not the log."
    story.expect(judge, story.produce(P0, batch=again), 0, "on arrival", ask)

    judge.scenario("An acks=all produce has 700 ms, and the follower never comes.")
    story = Story(judge.parts())
    reply = story.produce(P0, timeout_ms=700)
    story.expect(judge, reply, 700, TIMEOUT, "The producer chooses the timeout.")

    judge.scenario("An acks=all produce is parked, and the purgatory is looked into.")
    story.produce(P1)
    parked = take_parked(story.broker.produce_purgatory, P1)
    judge.require(isinstance(parked, judge.built(DelayedProduce)), "a DelayedProduce", repr(parked))
