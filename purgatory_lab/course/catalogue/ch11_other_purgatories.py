"""Chapter 11."""

import copy
from collections.abc import Callable
from typing import Any

from purgatory_lab.broker import DeleteResult, Error, FetchPartition, FetchRequest, TopicPartition
from purgatory_lab.broker.coordinator import GroupCoordinator
from purgatory_lab.broker.delayed_delete import DelayedDeleteRecords
from purgatory_lab.broker.delayed_group import DelayedHeartbeat, InitialDelayedJoin
from purgatory_lab.broker.group import JoinRequest, JoinResult
from purgatory_lab.course.catalogue.cases.rules import any_deletion, any_heartbeat, any_initial_join
from purgatory_lab.course.catalogue.ch02_delayed_operation import race_a_try
from purgatory_lab.course.checker.generating import Case
from purgatory_lab.course.checker.judge import Judge, Twins
from purgatory_lab.course.checker.story import P0, P1, Story
from purgatory_lab.course.exercise import Piece, exercise, on_its_own
from purgatory_lab.purgatory import DelayedOperation, DelayedOperationPurgatory
from purgatory_lab.races import Race
from purgatory_lab.races.scenarios import thread
from purgatory_lab.timers import HeapTimer, ManualClock


@exercise(
    "DelayedDeleteRecords",
    Piece(
        "Delete",
        DelayedDeleteRecords,
        about="""`self.targets` is a dict from each key to the offset that it must reach.
        `self.results` has a DeleteResult for each key that is settled, and never loses one.
        It may start with keys that were refused on arrival, and those are not in `targets`.
        """,
        try_complete="""Settle the pending partitions that can be. Complete if none is left.

        The purgatory calls it with `self.lock` held. `self.broker.low_watermark(key)` returns
        the lowest log start among the replicas, or raises a PartitionError that has an `error`.

            DeleteResult(Error.NONE, low_watermark)   it has reached the target
            DeleteResult(error)                       it raised
        """,
    ),
    hints=[
        "This is DelayedProduce with another watermark. Which partitions still need asking, and"
        " which two things settle one?",
        "Skip the keys that are in `self.results`. For the rest, put the call in a `try`. "
        "Complete when every target's key has a result.",
    ],
)
def check_delayed_delete(judge: Judge) -> None:
    story = Story(judge.parts())
    answers: list[dict[TopicPartition, DeleteResult]] = []
    for _ in range(5):
        story.commit(P0)
        story.commit(P1)

    def follower_starts_at(key: TopicPartition, offset: int) -> None:
        wanted = [FetchPartition(key, 5, log_start_offset=offset)]
        story.broker.handle(FetchRequest(wanted, max_wait_ms=0, replica_id=1), lambda _: None)

    judge.scenario("Two partitions must reach offset 3. The first does, and the second is at 2.")
    story.broker.delete_records({P0: 3, P1: 3}, 1000, answers.append)
    follower_starts_at(P0, 3)
    follower_starts_at(P1, 2)
    judge.expect("answers:", answers, [], "It waits for every partition.")

    judge.scenario(
        "Both targets are 3. The first is met, and changes leader. The second reaches 4."
    )
    story.demote(P0)
    story.broker.delete_records({P1: 4}, 1000, lambda _: None)
    follower_starts_at(P1, 4)
    wanted = {P0: DeleteResult(Error.NONE, 3), P1: DeleteResult(Error.NONE, 4)}
    ask = "A result has the low watermark itself, and once set, never changes."
    ask = ask if answers else "At or past the target is enough. Do you call force_complete?"
    judge.expect("answers:", answers, [wanted], ask)

    judge.scenario("A deletion is parked. Its partition changes leader, and it is tried twice.")
    answers.clear()
    story.broker.delete_records({P1: 5}, 1000, answers.append)
    operation = _newest(story.broker.delete_purgatory, P1)
    story.demote(P1)
    results = [operation.try_complete(), operation.try_complete()]
    moved = {P1: DeleteResult(Error.NOT_LEADER_OR_FOLLOWER)}
    judge.expect("answers:", answers, [moved], "An error settles a partition too.")
    judge.expect("the tries to return", results, [True, False], "Return what force_complete does.")

    def settled() -> DelayedOperation:
        (story := Story(judge.parts())).commit(P0)
        story.broker.delete_records({P0: 1}, 1000, answers.append)
        story.broker.forget_partition(P0)
        return _newest(story.broker.delete_purgatory, P0)

    race_a_try(judge, settled)
    judge.compare(any_deletion)


class _Room:
    """A coordinator with one group, on a clock that the check moves."""

    def __init__(self, judge: Judge) -> None:
        self.clock = ManualClock()
        self.coordinator: GroupCoordinator = judge.parts().new_coordinator(self.clock)
        self.joined: list[tuple[float, JoinResult]] = []
        self.evicted_ms: list[float] = []
        self.coordinator.on_eviction = lambda *_: self.evicted_ms.append(self.clock.now_ms)

    def at(self, time_ms: int) -> None:
        while self.clock.now_ms < time_ms:
            self.clock.advance(100)
            self.coordinator.rebalance_purgatory.advance_clock()
            self.coordinator.heartbeat_purgatory.advance_clock()

    def join(self, member_id: str = "", rebalance_ms: int = 60_000) -> None:
        request = JoinRequest("g", member_id, 10_000, rebalance_ms)
        self.coordinator.join(
            request, lambda result: self.joined.append((self.clock.now_ms, result))
        )

    def settle(self, members: int) -> list[str]:
        """A stable group, at 6,000 ms."""
        for _ in range(members):
            self.join()
        self.at(6000)
        ids = [result.member_id for _, result in self.joined]
        for member_id in ids:
            self.coordinator.sync("g", member_id, 1, {}, lambda *_: None)
        return ids


def _newest(purgatory: Any, key: object) -> DelayedOperation:
    operation: DelayedOperation = purgatory.watchers.snapshot(key)[-1]
    return operation


@exercise(
    "A wait that extends itself",
    Piece(
        "InitialJoin",
        InitialDelayedJoin,
        on_complete="""`self.delay_ms` has passed. Wait again, or let the group start.

        The reaper calls it, holding no lock. `self.group.lock` guards the group, and a member may
        be joining at this moment. A group starts after a whole wait with no newcomer, or when its
        time is up: all further waits together may last `self.budget_ms`. Each is as long as this
        one, if that fits.

            self.group.arrivals   how many members have ever joined the group
            self.arrivals         what that was when this wait began
            self.coordinator.wait_for_more(self.group, delay_ms, budget_ms_after_that)
            self.coordinator.complete_join(self.group)
        """,
    ),
    hints=[
        "Two things must both hold for the group to wait again. What happens if either does not?",
        "The next delay is `min(self.delay_ms, self.budget_ms)`. What is left of the budget "
        "after it?",
    ],
)
def check_initial_join(judge: Judge) -> None:
    for arrivals_ms, timeout_ms, wanted_ms, ask in (
        ([0], 60_000, 3000, "Nobody else came. Why wait again?"),
        (
            [0, 1000],
            60_000,
            6000,
            "A member came during the first wait, and none during the second.",
        ),
        ([0, 2000, 4000], 60_000, 9000, "Each wait in which a member comes earns another."),
        (
            [0, 2000, 4000, 7000],
            7500,
            7500,
            "Is the last wait cut to the budget, and taken from it?",
        ),
        ([0, 2000], 3000, 3000, "There is no budget left."),
        ([0, 2000, 4000, 7000], 30_000, 12_000, "Take only this wait out of the budget."),
    ):
        budget = f"The delay is 3,000 ms, and the first budget {timeout_ms - 3000:,}."
        judge.scenario(f"{budget} Members arrive at {arrivals_ms} ms.")
        room = _Room(judge)
        for at_ms in arrivals_ms:
            room.at(at_ms)
            room.join(rebalance_ms=timeout_ms)
        room.at(wanted_ms + 3000)
        answered_ms = [at_ms for at_ms, _ in room.joined]
        judge.expect("their joins answered at", answered_ms, [wanted_ms] * len(arrivals_ms), ask)

    judge.scenario("A member has come during a wait of 3,000 ms, and the budget is 1,500.")
    room = _Room(judge)
    for _ in range(2):
        room.join(rebalance_ms=4500)
    waits: list[tuple[int, int]] = []

    def wait_for_more(group: object, delay_ms: int, budget_ms: int) -> None:
        waits.append((delay_ms, budget_ms))

    room.coordinator.wait_for_more = wait_for_more  # type: ignore[method-assign]
    room.at(3000)
    judge.expect("the next delay and budget", waits, [(1500, 0)], "Take the new wait from it.")

    judge.scenario("The wait ends, and the coordinator is told what to do.")
    room = _Room(judge)
    room.join()
    lock: Any = room.coordinator.groups["g"].lock
    held: list[bool] = []
    room.coordinator.complete_join = lambda group: held.append(lock.locked())  # type: ignore[method-assign]
    room.at(3000)
    ask = "A member could arrive between your look and that call."
    judge.require(held == [True], "the group's lock held", "it was not held", ask)
    judge.compare(any_initial_join)


@exercise(
    "An operation that is there to expire",
    Piece(
        "Heartbeat",
        DelayedHeartbeat,
        about="""`self.member.heartbeats` counts the member's heartbeats.

        `self.heartbeats` is what that was when this operation was parked. The member has left if
        `self.member.id` is not in `self.group.members`. `self.group.lock`, which is re-entrant,
        guards all of those.
        """,
        try_complete="""Complete if the member has been heard from since, or has left.

        The purgatory calls it with the group's lock held.
        """,
        on_expiration="""Evict the member, if it really has been silent.

        The reaper calls it, holding no lock, and a heartbeat may be arriving at this moment.
        Spare a member whose `awaits_reply` is true: it is we who are keeping it waiting.
        `self.coordinator.evict(self.group, self.member, "session expired")` does the rest.
        """,
    ),
    hints=[
        "How can you tell, from two counts, that a heartbeat has come since this operation was "
        "parked?",
        "The timeout has won, but you do not hold the lock yet. A heartbeat gets in, and is "
        "told that all is well. What should you look at once you have the lock?",
    ],
)
def check_delayed_heartbeat(judge: Judge) -> None:
    judge.scenario("The session is 10 s. A member beats at 9, 12 and 15 s, and then goes silent.")
    room = _Room(judge)
    (member_id,) = room.settle(1)
    for at_ms in (9000, 12_000, 15_000):
        room.at(at_ms)
        room.coordinator.heartbeat("g", member_id, 1)
    waiting = room.coordinator.heartbeat_purgatory.num_delayed
    judge.expect("operations waiting:", waiting, 1, "Each heartbeat completes the one before.")
    room.at(40_000)
    judge.expect(
        "an eviction at (ms)", room.evicted_ms, [25_000], "Expiry is the event that matters."
    )

    judge.scenario("A member leaves the group.")
    room = _Room(judge)
    room.coordinator.leave("g", *room.settle(1))
    waiting = room.coordinator.heartbeat_purgatory.num_delayed
    judge.expect("operations waiting:", waiting, 0, "Nobody will ever beat for it again.")

    judge.scenario("The leader rejoins, and waits 20 s for another member, who keeps beating.")
    room = _Room(judge)
    leader, other = room.settle(2)
    room.join(leader)
    for at_ms in range(9000, 27_000, 3000):
        room.at(at_ms)
        room.coordinator.heartbeat("g", other, 1)
    judge.expect(
        "evictions at (ms)", room.evicted_ms, [], "It cannot beat while its join is parked."
    )

    def scenario() -> Race:
        room = _Room(judge)
        (member_id,) = room.settle(1)
        operation = _newest(room.coordinator.heartbeat_purgatory, member_id)
        operation.cancel()
        answers: list[Error] = []

        def beat() -> None:
            answers.append(room.coordinator.heartbeat("g", member_id, 1))

        def verdict() -> str | None:
            if answers == [Error.NONE] and room.evicted_ms:
                return "The member was told that its heartbeat was in time, and was then evicted."
            return None

        threads = {
            "reaper": thread(("the session ends", operation.run)),
            "handler": thread(("a heartbeat comes", beat)),
        }
        return Race(threads, verdict)

    ask = "Do you look at the count again, and evict, under one hold of the group's lock?"
    judge.race("A heartbeat arrives just as the session ends.", scenario, ask)

    def heard_from() -> DelayedOperation:
        (member_id,) = (room := _Room(judge)).settle(1)
        room.coordinator.groups["g"].members[member_id].heartbeats += 1
        return _newest(room.coordinator.heartbeat_purgatory, member_id)

    race_a_try(judge, heard_from)
    judge.compare(any_heartbeat)


Respond = Callable[[list[str]], None]


class Poll(DelayedOperation):
    def __init__(self, messages: list[str], after: int, timeout_ms: int, respond: Respond) -> None:
        super().__init__(timeout_ms)
        self.messages, self.after, self.respond = messages, after, respond

    def try_complete(self) -> bool:
        """Complete if there is news. The client has seen the first `self.after` messages."""
        return len(self.messages) > self.after and self.force_complete()

    def on_complete(self) -> None:
        """Respond with a new list of the messages after the first `self.after`, perhaps none."""
        self.respond(self.messages[self.after :])


class Chat:
    """Any thread calls these. `self.rooms.setdefault(room, [])` is a room's list of messages,
    and appending to it needs no lock."""

    def __init__(self, purgatory: DelayedOperationPurgatory) -> None:
        self.purgatory = purgatory
        self.rooms: dict[str, list[str]] = {}

    def poll(self, room: str, after: int, timeout_ms: int, respond: Respond) -> None:
        """See that a Poll is answered, now or later. Return without waiting."""
        operation = Poll(self.rooms.setdefault(room, []), after, timeout_ms, respond)
        self.purgatory.try_complete_else_watch(operation, [room])

    def post(self, room: str, message: str) -> None:
        """Add the message, and release those who wait in that room."""
        self.rooms.setdefault(room, []).append(message)
        self.purgatory.check_and_complete(room)


@exercise(
    "A chat room's long poll",
    on_its_own(Chat),
    hints=[
        "What is the key? Which list must the Poll hold, so that it sees a message that is "
        "posted later?",
        "`poll` builds a Poll and gives it to `try_complete_else_watch`. `post` changes the "
        "state first, and checks the key second.",
    ],
)
def check_chat_poll(judge: Judge) -> None:
    judge.scenario(
        "One poll waits in the lobby and one in the cellar. A message goes to the lobby."
    )
    chat, clock = _new_chat(judge)
    lobby: list[list[str]] = []
    cellar: list[list[str]] = []
    chat.poll("lobby", 0, 500, lobby.append)
    chat.poll("cellar", 0, 500, cellar.append)
    judge.expect("answers before the post:", lobby, [], "There is nothing to say yet.")
    chat.post("lobby", "a")
    ask = "Does the poll see the room's own list? Is the room checked after the append?"
    judge.expect("answers in the lobby:", lobby, [["a"]], ask)

    judge.scenario("The poll in the cellar reaches its deadline.")
    clock.advance(500)
    chat.purgatory.advance_clock()
    judge.expect("answers in the cellar:", cellar, [[]], "A timeout answers too, with nothing.")

    judge.scenario("The lobby has a, b and c. One poll has seen 1 of them, and another 4.")
    lobby.clear()
    chat.post("lobby", "b")
    chat.post("lobby", "c")
    chat.poll("lobby", 1, 500, lobby.append)
    chat.poll("lobby", 4, 500, lobby.append)
    ask = "Send only what the client has not seen. If there is none of that, wait."
    judge.expect("answers:", lobby, [["b", "c"]], ask)
    judge.expect("polls waiting:", chat.purgatory.num_delayed, 1, "Who completes the first?")

    def with_news() -> DelayedOperation:
        chat, _ = _new_chat(judge)
        chat.poll("lobby", 0, 500, lobby.append)
        chat.rooms.setdefault("lobby", []).append("a")
        return _newest(chat.purgatory, next(iter(chat.purgatory.watchers.sizes())))

    race_a_try(judge, with_news)

    def poll_against_post() -> Race:
        chat, answers = _new_chat(judge)[0], list[list[str]]()
        threads = {
            "first handler": thread(("polls", lambda: chat.poll("lobby", 0, 500, answers.append))),
            "second handler": thread(("posts", lambda: chat.post("lobby", "a"))),
        }
        lost = "The message is there, but the poll was not answered once with it."
        return Race(threads, lambda: None if answers == [["a"]] else lost)

    ask = "Do both threads get the one list? Is the room checked after the append?"
    judge.race("A poll and a post arrive together, in a new room.", poll_against_post, ask)
    judge.race_twins("poll", _two_polls)
    judge.race_twins("post", _two_posts)
    judge.compare(_any_chat)


def _two_polls(judge: Judge) -> Twins:
    """Both wait in one new room. Then a message is posted."""
    chat, answers = _new_chat(judge)[0], list[list[str]]()

    def state() -> dict[str, object]:
        chat.post("lobby", "a")
        return {"the answers": answers}

    return Twins(lambda _: chat.poll("lobby", 0, 500, answers.append), state)


def _two_posts(judge: Judge) -> Twins:
    """Both post to one new room. Then it is polled."""
    chat, answers = _new_chat(judge)[0], list[list[str]]()

    def state() -> dict[str, object]:
        chat.poll("lobby", 0, 500, answers.append)
        return {"the answers": answers}

    return Twins(lambda n: chat.post("lobby", "ab"[n]), state)


def _new_chat(judge: Judge) -> tuple[Any, ManualClock]:
    clock = ManualClock()
    purgatory = DelayedOperationPurgatory("Chat", clock=clock, timer=HeapTimer)
    purgatory.raise_errors = True
    return judge.answer(purgatory), clock


def _any_chat(judge: Judge, case: Case) -> None:
    (chat, clock), answers = _new_chat(judge), dict[str, list[list[str]]]()
    for step in case.steps(8):
        action, room = case.pick("poll", "post", "post", "wait"), case.pick("lobby", "Lobby", "")
        if action == "poll":
            after, timeout_ms = case.number(0, 3), case.pick(500, 0, 100, 30_000)
            case.tell(f"Poll {step} has seen {after} of {room!r}, and waits {timeout_ms:,} ms.")
            chat.poll(room, after, timeout_ms, answers.setdefault(f"poll {step}", []).append)
        elif action == "post":
            case.tell(f"{(message := case.pick('a', 'b', ''))!r} is posted to {room!r}.")
            chat.post(room, message)
        else:
            case.tell(f"{(wait_ms := case.pick(500, 100, 30_000)):,} ms pass.")
            clock.advance(wait_ms)
        chat.purgatory.advance_clock()
        ask = "Each poll has its own room, place and timeout, and gets a list of its own."
        case.see("the answers so far to be", copy.deepcopy(answers), ask)
