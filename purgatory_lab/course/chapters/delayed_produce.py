"""Chapter 7."""

from purgatory_lab.broker import Batch, BrokerConfig, Error, ProduceResult
from purgatory_lab.broker.partition import Follower, Partition
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.course.checker.story import P0, P1, TIMEOUT, Story

_NOW_MS = 100_000


def _partition(judge: Judge, mark: int, isr: set[int], min_isr: int) -> Partition:
    """Its log ends at offset 1000."""
    kind = judge.parts().replica_manager.partition_class
    partition = kind([0, 1, 2], BrokerConfig(min_insync_replicas=min_isr))
    partition.log.append(Batch(1, 1000))
    partition.high_watermark = partition.log.position(mark)
    partition.isr = isr
    return partition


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
        ((800, -1), {0, 1, 2}, {1, 2}, 1, 500, "Consumers have read up to the mark. Can it fall?"),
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


def check_produce_outcome(judge: Judge) -> None:
    moved, shrunk = Error.NOT_LEADER_OR_FOLLOWER, Error.NOT_ENOUGH_REPLICAS_AFTER_APPEND
    for mark, members, min_isr, leads, wanted, ask in (
        (599, 3, 2, True, None, "The last record is not committed yet."),
        (600, 3, 2, True, Error.NONE, "required_offset is already one past the last record."),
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
        judge.expect("the outcome", partition.produce_outcome(600), wanted, ask)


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
    (operation,) = story.broker.produce_purgatory.watchers.remove(P0)
    results = [operation.try_complete()]
    story.replicate(P0)
    results += [operation.try_complete(), operation.try_complete()]
    ask = "Return what force_complete returns."
    judge.expect("the tries to return", results, [False, True, False], ask)
