"""Chapter 8."""

from types import SimpleNamespace
from typing import Any

from purgatory_lab.broker import (
    Batch,
    Error,
    FetchPartition,
    FetchRequest,
    Log,
    Position,
    ReplicaManager,
)
from purgatory_lab.broker.delayed_fetch import DelayedFetch, FetchStatus
from purgatory_lab.course.catalogue.cases.rules import any_bytes, any_fetch
from purgatory_lab.course.catalogue.ch02_delayed_operation import race_a_try
from purgatory_lab.course.catalogue.whole import in_the_whole
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.course.checker.story import P0, P1, TIMEOUT, Story, take_parked
from purgatory_lab.course.exercise import Piece, exercise


def _parked_fetch(story: Story, min_bytes: int = 1) -> Any:
    story.fetch(P0, min_bytes=min_bytes)
    return take_parked(story.broker.fetch_purgatory, P0)


def _one_offset_two_names() -> list[tuple[Position, Position]]:
    log = Log(segment_bytes=9000)
    log.append(Batch(9000, records=1000))
    old, new = log.end, Position(1000, 1000, 0)
    return [(new, old), (old, new)]


@exercise(
    "Count a partition's bytes",
    Piece(
        "FetchBytes",
        DelayedFetch,
        bytes_available="""How many bytes one partition counts for, up to its limit `max_bytes`.

        `try_complete` calls it. The fetch reads from `start`, and may read as far as `end`. A
        position has an `offset`, a `segment`, and a `byte` counted from that segment's start.

        Either `end` is later in the same segment, or the two have the same offset. In that case
        they may still name different segments.
        """,
    ),
    hints=[
        "Within one segment it is a subtraction. Can the response carry more than `max_bytes` "
        "from this partition?",
        "The end of one segment and the start of the next are the same offset with different "
        "bytes. How much is there to read between them?",
    ],
)
def check_fetch_bytes(judge: Judge) -> None:
    broker, request = Story(judge.parts()).broker, FetchRequest([])
    fetch = judge.built(DelayedFetch)(request, [], broker, lambda _: None)
    roll = "The same offset, named from two segments. What lies between them?"
    for start, end, max_bytes, wanted, ask in (
        (Position(3, 0, 300), Position(10, 0, 1000), 5000, 700, "Count bytes, not records."),
        (Position(3, 0, 300), Position(10, 0, 1000), 250, 250, "How much can the response carry?"),
        (Position(10, 0, 1000), Position(10, 0, 1000), 5000, 0, "There is nothing new."),
        *((start, end, 5000, 0, roll) for start, end in _one_offset_two_names()),
    ):
        judge.scenario(f"A fetch reads from {start} to {end}, with a limit of {max_bytes:,}.")
        judge.expect("bytes:", fetch.bytes_available(start, end, max_bytes), wanted, ask)
    judge.compare(any_bytes)


@exercise(
    "When a fetch stops waiting",
    Piece(
        "FetchExits",
        DelayedFetch,
        try_complete="""Complete if the fetch has enough bytes, or if waiting cannot help.

        The purgatory calls it with `self.lock` held, any number of times. The lesson's table has
        the three cases in which waiting cannot help. Return True only if this call completed it.

            self.request.min_bytes                        enough, over all of its partitions
            self.statuses                                 each has `wanted`, and its `start`
            self.broker.readable_end(wanted, replica_id)  a Position; it may raise PartitionError
            self.request.replica_id                       who is asking
            self.bytes_available(start, end, max_bytes)   the limit is `wanted.max_bytes`
        """,
    ),
    hints=[
        "Keep a running total that starts at 0 on every call. Which of the exits need only one "
        "partition, and which needs them all?",
        "Inside the loop, test for the three cases in which waiting cannot help, and then add "
        "the bytes. Compare the total after the loop.",
        "Different segments with equal offsets mean that there is nothing to read. Every exit "
        "is `return self.force_complete()`.",
    ],
)
def check_fetch_exits(judge: Judge) -> None:
    _waits_for_bytes(judge)
    _leaves_early(judge)

    ask = "The offsets are equal, so there is nothing to read, whatever the segments say."
    for start, end in _one_offset_two_names():
        judge.scenario(f"A fetch for 500 bytes starts at {start}, and may read to {end}.")
        broker = SimpleNamespace(readable_end=lambda *_, end=end, **__: end, read=lambda _: {})
        statuses = [FetchStatus(wanted := FetchPartition(P0, start.offset), start)]
        operation = judge.built(DelayedFetch)(FetchRequest([wanted], 500), statuses, broker, print)
        judge.expect("the try to return", operation.try_complete(), False, ask)

    judge.scenario("A parked fetch is tried before its data, after it, and once more.")
    story = Story(judge.parts())
    operation = _parked_fetch(story)
    results = [operation.try_complete()]
    story.commit(P0)
    results += [operation.try_complete(), operation.try_complete()]
    ask = "Return what force_complete returns."
    judge.expect("the tries to return", results, [False, True, False], ask)

    def with_its_data() -> Any:
        operation = _parked_fetch(story := Story(judge.parts()))
        story.commit(P0)
        return operation

    race_a_try(judge, with_its_data)
    judge.compare(any_fetch, 400)
    in_the_whole(judge)


def _waits_for_bytes(judge: Judge) -> None:
    judge.scenario("A consumer wants 1 byte. It is appended at 20 ms and committed at 120 ms.")
    story = Story(judge.parts())
    reply = story.fetch(P0)
    story.at(20)
    story.append(P0)
    story.at(120)
    story.replicate(P0)
    story.expect(judge, reply, 120, "by that commit", "A consumer may read only what is committed.")

    judge.scenario("A follower wants 1 byte, and it is appended at 20 ms.")
    story = Story(judge.parts())
    reply = story.fetch(P0, follower=True)
    story.at(20)
    story.append(P0)
    story.expect(judge, reply, 20, "by an append", "Do you tell readable_end who is asking?")

    for keys in ((P0, P0, P0), (P1, P0, P1)):
        judge.scenario("A fetch on two partitions wants 300 bytes. They come 100 at a time.")
        story = Story(judge.parts())
        reply = story.fetch(P0, P1, min_bytes=300)
        for time_ms, key in zip((10, 20, 30), keys, strict=True):
            story.at(time_ms)
            story.commit(key)
        ask = "Add up all the partitions, afresh on each try. Exactly the minimum is enough."
        story.expect(judge, reply, 30, "by that commit", ask)

    judge.scenario("A fetch wants 300 bytes, but at most 200 from its partition. 1,000 arrive.")
    story = Story(judge.parts())
    reply = story.fetch(P0, min_bytes=300, max_bytes=200)
    story.commit(P0, 1000)
    story.expect(judge, reply, 500, TIMEOUT, "A partition counts for no more than its own limit.")


def _leaves_early(judge: Judge) -> None:
    judge.scenario("A fetch waits on two partitions. At 100 ms the second changes leader.")
    story = Story(judge.parts())
    reply = story.fetch(P0, P1)
    story.at(100)
    story.demote(P1)
    ask = "One partition's error ends the wait, so that the client can find the new leader."
    story.expect(judge, reply, 100, "by the change of leader", ask)

    judge.scenario("A consumer asks for an offset that is in the log, but past the high watermark.")
    story = Story(judge.parts())
    story.append(P0)
    reply = story.fetch(P0, offset=1)
    story.expect(judge, reply, 0, "on arrival", "Its start is past the readable end.")

    judge.scenario("A fetch for 1,000,000 bytes starts in a segment that is full.")
    story = Story(judge.parts(), log_segment_bytes=100)
    story.commit(P0)
    story.commit(P0)
    reply = story.fetch(P0, min_bytes=10**6)
    ask = "A read stays within one segment, and that one will never grow. Why wait?"
    story.expect(judge, reply, 0, "on arrival", ask)

    ask = "The offsets are equal, so there is nothing to read, whatever the segments say."
    for parks_first in (True, False):
        judge.scenario("A consumer has read all that is committed, and the log rolls a segment.")
        story = Story(judge.parts(), log_segment_bytes=100)
        story.commit(P0)
        if not parks_first:
            story.append(P0)
        reply = story.fetch(P0, offset=1)
        if parks_first:
            story.append(P0)
        story.expect(judge, reply, 500, TIMEOUT, ask)

    judge.scenario("A fetch wants 300 bytes. It gets 100 from the start of the newest segment.")
    story = Story(judge.parts(), log_segment_bytes=150)
    story.commit(P0)
    story.commit(P0)
    reply = story.fetch(P0, offset=1, min_bytes=300)
    story.expect(judge, reply, 500, TIMEOUT, "That segment can still grow.")


@exercise(
    "Read again, and answer",
    Piece(
        "FetchReread",
        DelayedFetch,
        on_complete="""The wait is over, by an event or by the timeout. Send the client its answer.

        It must have whatever the log holds for it at this moment.
        """,
        on_expiration="""See that the broker counts this expiry, as a follower's or a consumer's.

        Give it True or False. The request's `replica_id` is a broker's id, or None for a consumer.
        """,
    ),
    hints=[
        "A fetch times out with half of its minimum available. What does the consumer get, and "
        "which method sends it?",
        "`on_complete` does the same on both paths. `on_expiration` only counts, and `0` is a "
        "replica id.",
    ],
)
def check_fetch_reread(judge: Judge) -> None:
    judge.scenario("A consumer's fetch is parked, and 100 bytes are committed at 120 ms.")
    story = Story(judge.parts())
    reply = story.fetch(P0)
    story.at(120)
    story.commit(P0)
    story.expect(judge, reply, 120, "by that commit", "on_complete is what answers.")
    judge.expect("a response for", list(reply.response), [P0], "Send what the read returns.")
    judge.expect("bytes in the response:", reply.response[P0].size_bytes, 100)
    judge.expect("expiries counted:", story.broker.expired_fetches.total(), 0, "Did it expire?")

    for follower, who in ((False, "consumer"), (True, "follower")):
        judge.scenario(
            f"A {who}'s fetch wants 1,000 bytes, and only 100 have come by its deadline."
        )
        story = Story(judge.parts(), replicas=(1, 0))
        reply = story.fetch(P0, min_bytes=1000, follower=follower)
        story.commit(P0)
        story.expect(judge, reply, 500, TIMEOUT, "on_complete answers on both paths, and only it.")
        ask = "A timeout is no error for a fetch. It carries whatever there is."
        judge.expect("the errors", reply.errors, {P0: Error.NONE}, ask)
        judge.expect("bytes in the response:", reply.response[P0].size_bytes, 100, ask)
        ask = "Count every expiry. A consumer's replica_id is None, and a follower's can be 0."
        judge.expect("expiries counted:", dict(story.broker.expired_fetches), {who: 1}, ask)
    in_the_whole(judge)


@exercise(
    "Handle a fetch",
    Piece(
        "HandleFetch",
        ReplicaManager,
        handle_fetch="""Read the log once, and see that `respond` is called once.

        A handler calls it, holding no lock, and it must not wait. What you read is the response,
        unless all three of these hold:

        - it is too little;
        - the client allows a wait of over 0 ms;
        - the fetch has at least one partition, and none of them has an error.

        A follower's fetch also tells the leader how far it has come, on each partition that
        could be read. Note that before it can be answered, since its next fetch may follow at once.

            request.partitions   a list: each `wanted` in it has a `key`
            request.min_bytes, request.max_wait_ms, request.replica_id (None for a consumer)
            self.read(request)   a dict from key to result. `result.size_bytes` is how much was
                                 read, and `result.records.start` the position where that began.
                                 On an error, `result.records` is None.
            self.record_follower_fetch(replica_id, wanted)
            FetchStatus(wanted, start)
            DelayedFetch(request, statuses, self, respond)   your DelayedFetch
            self.fetch_purgatory
        """,
    ),
    hints=[
        "Read first. Then go through `request.partitions`: which of them get a status, and which "
        "are reported as a follower's progress? A follower's id can be 0.",
        "There are four reasons not to park: enough bytes over all the partitions, a client that "
        "will not wait, a partition with an error, and no partitions at all.",
        "If none of those holds, make the operation and give it to `try_complete_else_watch`, "
        "with the partitions' keys. What you read is thrown away: it will read again.",
    ],
)
def check_handle_fetch(judge: Judge) -> None:
    _fetches_that_do_not_wait(judge)
    _fetches_that_wait(judge)
    _followers_progress(judge)
    in_the_whole(judge)


def _count_reads(story: Story) -> list[FetchRequest]:
    reads, read = [], story.broker.read

    def counted(request: FetchRequest) -> Any:
        reads.append(request)
        return read(request)

    story.broker.read = counted  # type: ignore[method-assign]
    return reads


def _fetches_that_do_not_wait(judge: Judge) -> None:
    for wait_ms in (0, -1):
        judge.scenario(f"A fetch finds nothing, and its max_wait_ms is {wait_ms}.")
        story = Story(judge.parts())
        reply = story.fetch(P0, wait_ms=wait_ms)
        story.expect(judge, reply, 0, "on arrival", "This client does not want to wait.")

    for min_bytes, who in (200, "consumer"), (150, "consumer"), (200, "follower"):
        judge.scenario(f"A {who} wants {min_bytes} bytes, and its two partitions have 100 each.")
        story = Story(judge.parts())
        story.commit(P0)
        story.commit(P1)
        reads = _count_reads(story)
        reply = story.fetch(P0, P1, min_bytes=min_bytes, follower=who == "follower")
        story.expect(judge, reply, 0, "on arrival", "Who answers when there is enough?")
        sizes = {key: result.size_bytes for key, result in reply.response.items()}
        judge.expect("bytes in the response:", sizes, {P0: 100, P1: 100}, "Send what you read.")
        ask = "Add up the partitions, and exactly the minimum is enough. A parked fetch rereads."
        judge.expect("reads of the log:", len(reads), 1, ask)

    for keys in (P0, P1), (P1, P0):
        judge.scenario(f"A fetch from offset 1 finds {P0!r} empty, and is out of range on {P1!r}.")
        story = Story(judge.parts())
        story.commit(P0)
        reply = story.fetch(*keys, offset=1)
        story.expect(judge, reply, 0, "on arrival", "The client has to hear of an error at once.")
        wanted = {P0: Error.NONE, P1: Error.OFFSET_OUT_OF_RANGE}
        judge.expect("the errors", reply.errors, wanted, "Send what you read.")

    judge.scenario("A fetch names no partition.")
    story = Story(judge.parts())
    story.expect(judge, story.fetch(), 0, "on arrival", "With no key, what could wake it?")


def _fetches_that_wait(judge: Judge) -> None:
    for key in (P0, P1):
        judge.scenario(f"A fetch wants 200 bytes, and finds 100. At 40 ms, {key!r} gets 100 more.")
        story = Story(judge.parts())
        story.commit(P0)
        reply = story.fetch(P0, P1, min_bytes=200)
        story.at(40)
        story.commit(key)
        ask = "Is 100 enough? Is every key watched? And does a status start where the read began?"
        story.expect(judge, reply, 40, "by that commit", ask)

    judge.scenario("A fetch will wait 1 ms, and nothing comes.")
    story = Story(judge.parts())
    reply = story.fetch(P0, wait_ms=1)
    story.expect(judge, reply, 1, TIMEOUT, "Finding no records is not an error.")

    judge.scenario("A fetch is parked, and the purgatory is looked into.")
    story = Story(judge.parts())
    parked = _parked_fetch(story)
    judge.require(isinstance(parked, judge.built(DelayedFetch)), "a DelayedFetch", repr(parked))


def _followers_progress(judge: Judge) -> None:
    for replicas, wait_ms in ((0, 1), 500), ((1, 0), 500), ((0, 1), 0):
        judge.scenario(
            f"A produce to two partitions is parked. At 5 ms follower {replicas[1]} asks for what "
            f"comes after it on both, and will wait {wait_ms} ms."
        )
        story = Story(judge.parts(), replicas)
        produce = story.produce(P0, P1)
        story.at(5)
        story.event("the follower has the records", "by that commit")
        story.fetch(P0, P1, offset=2, follower=True, wait_ms=wait_ms)
        ask = "This fetch is the only acknowledgement that there will be. Who takes note of it?"
        ask += " A follower's id may be 0." * (replicas[1] == 0)
        story.expect(judge, produce, 5, "by that commit", ask)

    judge.scenario("A follower fetches from 0. The moment that it is answered, it fetches from 2.")
    story = Story(judge.parts())
    story.produce(P0)
    request = FetchRequest([FetchPartition(P0, 0)], replica_id=1)
    story.broker.handle(request, lambda _: story.replicate(P0))
    end = story.broker.partition(P0).followers[1].end_offset
    ask = "The older fetch was noted last. Which comes first, the note or the answer?"
    judge.expect("the leader to place the follower at", end, 2, ask)

    judge.scenario(f"A follower asks for offset 2: the end of {P0!r}, and past the end of {P1!r}.")
    story = Story(judge.parts())
    story.produce(P0)
    story.fetch(P1, P0, offset=2, follower=True)
    ends = [story.broker.partition(key).followers[1].end_offset for key in (P0, P1)]
    ask = "Note its progress wherever the read succeeded, and nowhere else. -1 is 'not known'."
    judge.expect("the leader to place the follower at", ends, [2, -1], ask)
