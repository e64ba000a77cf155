"""DelayedProduce and DelayedFetch, seen as a client sees them."""

from purgatory_lab.broker import Error
from purgatory_lab.course.catalogue.cases.broker import a_brokers_day
from purgatory_lab.course.catalogue.ch07_delayed_produce import check_delayed_produce
from purgatory_lab.course.catalogue.ch08_delayed_fetch import check_fetch_exits, check_fetch_reread
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.course.checker.story import P0, P1, TIMEOUT, Story


def _story(judge: Judge, name: str, text: str, **config: int) -> Story:
    judge.scenario(text)
    judge.own(name)
    return Story(judge.parts(), (0, 1), **config)


def produce_waits(judge: Judge) -> None:
    """a produce waits for its records to be committed."""
    text = "A produce writes to two partitions. One is committed at 10 ms, and the other at 20."
    story = _story(judge, "DelayedProduce", text)
    story.commit(P1)
    reply = story.produce(P0, P1)
    for at_ms, key in (10, P1), (20, P0):
        story.at(at_ms)
        story.replicate(key)
    story.expect(judge, reply, 20, "by that commit", "It waits for every one of its partitions.")
    judge.expect("the errors", reply.errors, {P0: Error.NONE, P1: Error.NONE})
    offsets = [reply.response[key].base_offset for key in (P0, P1)]
    judge.expect("the base offsets", offsets, [0, 1], "Each status has its own.")


def produce_fails(judge: Judge) -> None:
    """a produce times out, or loses its leader."""
    text = "Of a produce's two partitions, the second is committed, and then gets another leader."
    story = _story(judge, "DelayedProduce", text)
    reply = story.produce(P0, P1, timeout_ms=1000)
    story.replicate(P1)
    story.demote(P1)
    story.expect(judge, reply, 1000, TIMEOUT, "The first is never committed.")
    ask = "Each try asks about every pending partition. An outcome, once known, stands."
    judge.expect("the errors", reply.errors, {P0: Error.REQUEST_TIMED_OUT, P1: Error.NONE}, ask)
    ask = "Count each partition that timed out, and no other."
    judge.expect("the expiries counted:", dict(story.broker.expired_produces), {P0: 1}, ask)

    story = _story(judge, "DelayedProduce", "A produce is parked. At 10 ms the leader changes.")
    reply = story.produce(P0)
    story.at(10)
    story.demote(P0)
    story.expect(judge, reply, 10, "by the change of leader", "An error is an outcome too.")
    judge.expect("the errors", reply.errors, {P0: Error.NOT_LEADER_OR_FOLLOWER})


def fetch_waits(judge: Judge) -> None:
    """a fetch waits for enough bytes."""
    text = "A consumer wants 300 B of two partitions. 100 B are committed at 10, 20 and 30 ms."
    story = _story(judge, "DelayedFetch", text)
    reply = story.fetch(P0, P1, min_bytes=300)
    for at_ms, key in (10, P0), (20, P1), (30, P0):
        story.at(at_ms)
        story.commit(key)
    story.expect(judge, reply, 30, "by that commit", "Add up all of its partitions, afresh.")
    sizes = [reply.response[key].size_bytes for key in (P0, P1)]
    judge.expect("the bytes sent:", sizes, [200, 100], "The answer is what the log holds now.")

    story = _story(judge, "DelayedFetch", "A follower waits. At 10 ms, a record is appended.")
    reply = story.fetch(P0, follower=True)
    story.at(10)
    story.append(P0)
    story.expect(judge, reply, 10, "by an append", "Tell `readable_end` who is asking.")


def fetch_expires(judge: Judge) -> None:
    """a fetch times out."""
    for who in ("consumer", "follower"):
        text = f"A {who} wants 300 B, and at most 200 from one partition. That one gets 400."
        story = _story(judge, "DelayedFetch", text)
        reply = story.fetch(P0, P1, min_bytes=300, max_bytes=200, follower=who == "follower")
        for _ in range(4):
            story.commit(P0)
        story.expect(judge, reply, 500, TIMEOUT, "Count only the bytes that it may be sent.")
        judge.expect("the bytes sent:", reply.response[P0].size_bytes, 200, "It is not empty.")
        judge.expect("the expiries counted:", dict(story.broker.expired_fetches), {who: 1})


def fetch_gives_up(judge: Judge) -> None:
    """a fetch stops when waiting cannot help."""
    story = _story(judge, "DelayedFetch", "A fetch waits on two partitions. One loses its leader.")
    reply = story.fetch(P0, P1)
    story.demote(P1)
    story.expect(judge, reply, 0, "by the change of leader", "What does `readable_end` do then?")

    text = "A consumer wants 1,000 B. 100 B are committed, and then 100 in a new segment."
    story = _story(judge, "DelayedFetch", text, log_segment_bytes=100)
    reply = story.fetch(P0, min_bytes=1000)
    story.commit(P0)
    story.at(10)
    story.commit(P0)
    story.expect(judge, reply, 10, "by that commit", "A read stays in one segment.")

    text = "The log has just rolled, with nothing committed in the new segment. A consumer polls."
    story = _story(judge, "DelayedFetch", text, log_segment_bytes=100)
    story.commit(P0)
    story.append(P0)
    ask = "At equal offsets there is nothing to read, whatever the segments and bytes say."
    story.expect(judge, story.fetch(P0, offset=1), 500, TIMEOUT, ask)


def any_day(judge: Judge) -> None:
    """the scenarios of chapters 7 and 8, and any mix of requests, commits and changes of leader."""
    for check in (check_delayed_produce, check_fetch_reread, check_fetch_exits):
        check(judge)
    judge.compare(a_brokers_day, 300)
