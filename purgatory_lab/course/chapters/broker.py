"""Chapter 9."""

from collections.abc import Mapping

from purgatory_lab.broker import Parts
from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.course.checker.story import P0, Story
from purgatory_lab.sim import SettingsError, simulate
from purgatory_lab.timers import HeapTimer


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
        (False, 0, "Only the high watermark can complete a produce. Each needless check costs."),
    ):
        judge.scenario(f"An append {'raises' if rose else 'does not move'} the high watermark.")
        story = Story(judge.parts())
        checked: list[object] = []
        story.broker.produce_purgatory.check_and_complete = checked.append  # type: ignore[assignment, method-assign]
        story.broker.after_append(P0, rose)
        judge.expect("checks of the produce purgatory:", min(len(checked), 1), wanted, ask)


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
