"""Chapter 8."""

from typing import Any

from purgatory_lab.broker import Batch, Error, Log, Position
from purgatory_lab.broker.delayed_fetch import FetchStatus
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.course.checker.story import P0, P1, TIMEOUT, Story


def _parked_fetch(story: Story, min_bytes: int = 1) -> Any:
    story.fetch(P0, min_bytes=min_bytes)
    return story.broker.fetch_purgatory.watchers.remove(P0)[0]


def _one_offset_two_names() -> list[tuple[Position, Position]]:
    log = Log(segment_bytes=9000)
    log.append(Batch(9000, records=1000))
    old, new = log.end, Position(1000, 1000, 0)
    return [(new, old), (old, new)]


def check_fetch_bytes(judge: Judge) -> None:
    fetch = _parked_fetch(Story(judge.parts()))
    roll = "The same offset, named from two segments. What lies between them?"
    for start, end, max_bytes, wanted, ask in (
        (Position(3, 0, 300), Position(10, 0, 1000), 5000, 700, "Count bytes, not records."),
        (Position(3, 0, 300), Position(10, 0, 1000), 250, 250, "How much can the response carry?"),
        (Position(10, 0, 1000), Position(10, 0, 1000), 5000, 0, "There is nothing new."),
        *((start, end, 5000, 0, roll) for start, end in _one_offset_two_names()),
    ):
        judge.scenario(f"A fetch reads from {start} to {end}, with a limit of {max_bytes:,}.")
        judge.expect("bytes:", fetch.bytes_available(start, end, max_bytes), wanted, ask)


def check_fetch_exits(judge: Judge) -> None:
    _waits_for_bytes(judge)
    _leaves_early(judge)

    ask = "The offsets are equal, so there is nothing to read, whatever the segments say."
    for start, end in _one_offset_two_names():
        judge.scenario(f"A fetch for 500 bytes starts at {start}, and may read to {end}.")
        operation = _parked_fetch(Story(judge.parts()), min_bytes=500)
        operation.statuses = [FetchStatus(operation.statuses[0].wanted, start)]
        operation.broker.readable_end = lambda wanted, replica_id, end=end: end
        judge.expect("the try to return", operation.try_complete(), False, ask)

    judge.scenario("A parked fetch is tried before its data, after it, and once more.")
    story = Story(judge.parts())
    operation = _parked_fetch(story)
    results = [operation.try_complete()]
    story.commit(P0)
    results += [operation.try_complete(), operation.try_complete()]
    ask = "Return what force_complete returns."
    judge.expect("the tries to return", results, [False, True, False], ask)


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
        ask = "A consumer's replica_id is None. This follower's is 0."
        judge.expect("expiries counted:", dict(story.broker.expired_fetches), {who: 1}, ask)
