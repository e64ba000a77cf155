"""Chapter 9."""

from collections.abc import Mapping

from purgatory_lab.broker import Parts, ReplicaManager
from purgatory_lab.course.catalogue.whole import in_the_whole
from purgatory_lab.course.checker.generating import Case
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.course.checker.story import P0, Story
from purgatory_lab.course.exercise import Piece, Track, exercise, on_its_own
from purgatory_lab.runs.metrics import stage_times
from purgatory_lab.runs.trace import Kind, RequestTrace
from purgatory_lab.sim import SettingsError, simulate
from purgatory_lab.timers import HeapTimer


@exercise(
    "Which event checks which purgatory",
    Piece(
        "WakeUps",
        ReplicaManager,
        about="""The broker calls these after an event on a partition, holding no lock.

        Call `check_and_complete(key)` on `self.produce_purgatory`, on `self.fetch_purgatory`, or
        on both: on each one in which the event might complete something, and on no other.
        """,
        after_append="""The log has grown. If the mark rose too, records have been committed.""",
        after_high_watermark_rose="""A follower's fetch or an ISR shrink has committed records.""",
        after_leadership_lost="""Another broker leads the partition now.""",
    ),
    hints=[
        "Three kinds of request wait: a follower's fetch, a consumer's fetch and a produce. "
        "What does each one's `try_complete` look at?",
        "A follower waits for the log end. A consumer and a produce wait for the high "
        "watermark. All three give up when leadership moves.",
    ],
    track=Track.SHORT,
)
def check_wake_ups(judge: Judge) -> None:
    judge.scenario("A follower's fetch is parked, and records are appended at 20 ms.")
    story = Story(judge.parts())
    reply = story.fetch(P0, follower=True)
    story.at(20)
    story.append(P0)
    ask = "A follower reads past the high watermark. Which event does it wait for?"
    story.expect(judge, reply, 20, "by an append", ask)

    for event, path in (
        (Story.replicate, "by that commit"),
        (Story.demote, "by the change of leader"),
    ):
        for waiter in ("produce", "consumer's fetch"):
            happens = (
                "its records are committed" if event is Story.replicate else "leadership moves"
            )
            judge.scenario(f"A {waiter} is parked, and at 40 ms {happens}.")
            story = Story(judge.parts())
            replies = {"produce": story.produce(P0), "consumer's fetch": story.fetch(P0)}
            story.at(40)
            event(story, P0)
            ask = "Its condition came true at 40 ms. Who checked its purgatory?"
            story.expect(judge, replies[waiter], 40, path, ask)

    judge.scenario("A partition has no followers. A consumer is parked, and at 20 ms data comes.")
    story = Story(judge.parts(), replicas=(0,))
    reply = story.fetch(P0)
    story.at(20)
    story.append(P0)
    story.expect(judge, reply, 20, "by an append", "Here the append itself commits the records.")

    for rose, wanted, ask in (
        (True, 1, "Another producer's records may have been committed along with these."),
        (False, 0, "This append commits nothing. Each needless check costs, on every append."),
    ):
        judge.scenario(f"An append {'raises' if rose else 'does not move'} the high watermark.")
        story = Story(judge.parts())
        checked: list[object] = []
        story.broker.produce_purgatory.check_and_complete = checked.append  # type: ignore[assignment, method-assign]
        story.broker.after_append(P0, rose)
        judge.expect("checks of the produce purgatory:", min(len(checked), 1), wanted, ask)
    in_the_whole(judge)


@exercise(
    "Work out RemoteTimeMs",
    Piece(
        "stage_times",
        stage_times,
        stage_times="""Kafka's timings for one finished request, in ms, from its moments.

        Return a dict with the keys "RequestQueueTimeMs", "LocalTimeMs", "RemoteTimeMs",
        "ResponseQueueTimeMs" and "TotalTimeMs". None is negative or rounded, and the first four add
        up to the last. The broker can time only what happens inside it.

            request.created_ms    the client wanted to send it
            request.read_ms       the broker read it from the socket
            request.taken_ms      a handler took it from the request queue
            request.handled_ms    that handler was free again, before or after the next moment
            request.answered_ms   its response was ready
            request.sent_ms       a network thread wrote the response
            request.received_ms   the client had it
        """,
    ),
    hints=[
        "Mark the moments on a line. Which is the first that the broker knows of, and which the "
        "last? Each stage is the gap between two neighbours.",
        "A handler answers a request, and then spends 3 ms releasing others. Did the request "
        "wait for anybody? When did the work on it end?",
        "LocalTimeMs ends, and RemoteTimeMs starts, at the earlier of `handled_ms` and "
        "`answered_ms`.",
    ],
    track=Track.SHORT,
)
def check_remote_time(judge: Judge) -> None:
    names = ["RequestQueueTimeMs", "LocalTimeMs", "RemoteTimeMs", "ResponseQueueTimeMs"]
    moments = ["created", "read", "taken", "handled", "answered", "sent", "received"]
    for story, times_ms, stages_ms, ask in (
        (
            "A produce parks",
            (1, 1, 3, 10, 210, 705, 705),
            (2, 7, 200, 495),
            "Each stage starts where the one before it ended.",
        ),
        (
            "A produce queues at its client, and then parks",
            (0, 900, 900.5, 901, 911.25, 912, 950),
            (0.5, 0.5, 10.25, 0.75),
            "The broker cannot see the client's queue or the network. Fractions count.",
        ),
        (
            "A fetch is answered at once, and its handler goes on to release others",
            (10, 11, 12, 19, 16, 21, 22),
            (1, 4, 0, 5),
            "It never waited. When did the work on this request end?",
        ),
    ):
        given = dict(zip(moments, times_ms, strict=True))
        judge.scenario(f"{story}: {', '.join(f'{name} {at:g}' for name, at in given.items())}.")
        request = RequestTrace(Kind.PRODUCE, "client", (P0,), 0)
        for name, at_ms in given.items():
            setattr(request, f"{name}_ms", at_ms)
        found = judge.answer(request)
        wanted = {**dict(zip(names, stages_ms, strict=True)), "TotalTimeMs": sum(stages_ms)}
        keys = sorted(map(str, found)) if isinstance(found, Mapping) else found
        judge.expect("a dict with the keys", keys, sorted(wanted))
        for name, stage_ms in wanted.items():
            judge.expect(f"{name} to be", found[name], stage_ms, ask)
    judge.compare(_any_moments)


def _any_moments(judge: Judge, case: Case) -> None:
    def gap_ms() -> float:
        return case.number(0, 10**5) / case.pick(4, 1024)  # both are exact in binary

    request = RequestTrace(case.pick(*Kind), "client", (P0,), gap_ms())
    request.read_ms = request.created_ms + gap_ms()
    request.taken_ms = request.read_ms + gap_ms()
    request.handled_ms, request.answered_ms = (request.taken_ms + gap_ms() for _ in range(2))
    request.sent_ms = request.answered_ms + gap_ms()
    request.received_ms = request.sent_ms + gap_ms()
    moments = "created", "read", "taken", "handled", "answered", "sent", "received"
    case.tell(", ".join(f"{name} {getattr(request, f'{name}_ms'):,}" for name in moments) + ".")
    ask = "None is negative or rounded, and the first four add up to the last."
    case.see("the stages", dict(judge.answer(request)), ask)


def consumer_settings() -> dict[str, int]:
    """Return one "fetch.min.bytes" and one "fetch.max.wait.ms" that serve all day.

    Each batch is 1,000 bytes. The check runs both loads, and all four goals must hold.

                                     consumer's fetches    producer to consumer, p99
        by day, 400 batches a second   at most 25 a second   at most 100 ms
        by night, 5 batches a second   at most 5 a second    at most 300 ms
    """
    return {"fetch.min.bytes": 20_000, "fetch.max.wait.ms": 250}


@exercise(
    "Tune a consumer for day and night",
    on_its_own(consumer_settings),
    hints=[
        "A fetch ends on its bytes or on its deadline, whichever comes first. Which of the two "
        "should it be by day, and which by night?",
        "By night, what is the shortest wait that gives at most 5 fetches a second? By day, how"
        " many batches must each fetch carry for 400 to fit into 25?",
    ],
)
def check_tuning(judge: Judge) -> None:
    judge.scenario("consumer_settings() is called.")
    settings = judge.answer()
    keys = ["fetch.max.wait.ms", "fetch.min.bytes"]
    given = sorted(map(str, settings)) if isinstance(settings, Mapping) else settings
    judge.expect("a dict with the keys", given, keys, "Only the consumer is yours to tune.")
    for when, rate, duration_ms, most_fetches, slowest_ms, lever in (
        ("day", 400, 4000, 25, 100, "By day, fetch.min.bytes should end each wait."),
        ("night", 5, 20_000, 5, 300, "By night, fetch.max.wait.ms ends each wait."),
    ):
        judge.scenario(f"By {when}, {rate} batches a second, with {dict(settings)}.", 15)
        load = {"produce.rate": rate, "duration.ms": duration_ms}
        try:
            run = simulate({**settings, **load}, Parts(timer=HeapTimer))
        except SettingsError as error:
            judge.fail("settings that Kafka accepts", str(error))
        fetches, p99 = run.per_second("FetchConsumer"), run.delivery().p99
        expected = f"at most {most_fetches} fetches a second"
        judge.require(fetches <= most_fetches, expected, f"{fetches:g} a second", lever)
        judge.require(
            p99 is not None and p99 <= slowest_ms,
            f"a p99 delivery time of at most {slowest_ms} ms",
            "nothing was delivered" if p99 is None else f"{p99:,} ms",
            lever,
        )
