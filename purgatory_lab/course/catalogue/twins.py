"""For each method that threads may share, two calls to it that are made at once.

Each docstring is the scenario. However the two threads take turns, they must leave what they leave
when one follows the other.
"""

from collections.abc import Callable
from typing import Any

from purgatory_lab.broker import Batch, FetchPartition, FetchRequest, ProduceRequest
from purgatory_lab.course.checker.judge import Judge, Twins
from purgatory_lab.course.checker.story import P0, P1, Story
from purgatory_lab.races.scenarios import Probe, probe
from purgatory_lab.timers import HeapTimer, ManualClock

_KEY = "orders-0"


class _OneWayTimer(HeapTimer[Any]):
    told_ms = steps_back = 0

    def advance(self, now_ms: int) -> list[Any]:
        self.steps_back += now_ms < self.told_ms
        self.told_ms = now_ms
        return super().advance(now_ms)


class _Two:
    """A purgatory, and operations a and b, whose timeouts are 10 and 20 ms."""

    def __init__(self, judge: Judge, *, are_parked: bool = True) -> None:
        self.clock, self.wheel = ManualClock(), _OneWayTimer()
        self.purgatory = judge.parts().purgatory(
            "Fetch", clock=self.clock, timer=lambda: self.wheel
        )
        self.purgatory.raise_errors = True
        self.both = [probe(judge.parts().operation, *given) for given in ((10, "a"), (20, "b"))]
        for operation in self.both if are_parked else ():
            self.park(operation)

    def park(self, operation: Probe) -> bool:
        return self.purgatory.try_complete_else_watch(operation, [_KEY, operation.name])

    def twins(self, call: Callable[[Probe], object]) -> Twins:
        """One thread is given a, and the other b. What they return is added up."""
        results: list[Any] = []

        def state() -> dict[str, object]:
            return {
                "the sum of what they return": sum(r for r in results if isinstance(r, int)),
                **{f"the callbacks of {each}": each.calls for each in self.both},
                "watched": self.purgatory.watched,
                "num_delayed": self.purgatory.num_delayed,
                "expired": self.purgatory.expired,
                "the times that the wheel's time went back": self.wheel.steps_back,
            }

        return Twins(lambda number: results.append(call(self.both[number])), state)

    def later(self, action: Callable[[], object]) -> object:
        self.clock.advance(10)
        return action()


def _on_one_operation(method: str) -> Callable[[Judge], Twins]:
    def set_up(judge: Judge) -> Twins:
        """Both call it on one parked operation, a."""
        two = _Two(judge)
        return two.twins(lambda _: getattr(two.both[0], method)())

    return set_up


def _watches(judge: Judge) -> Twins:
    """Each has its own operation, on one new key."""
    two = _Two(judge, are_parked=False)
    return two.twins(lambda operation: two.purgatory.watch(operation, [_KEY]))


def _parks(judge: Judge) -> Twins:
    """Each has its own operation. a is not ready, and b is."""
    two = _Two(judge, are_parked=False)
    two.both[1].ready = True
    return two.twins(two.park)


def _checks(judge: Judge) -> Twins:
    """Each checks its own key, which has one operation that is ready."""
    two = _Two(judge)
    for operation in two.both:
        operation.ready = True
    return two.twins(lambda operation: two.purgatory.check_and_complete(operation.name))


def advances(judge: Judge) -> Twins:
    """a is due at 10 ms and b at 20. Each thread first lets 10 ms pass."""
    two = _Two(judge)
    return two.twins(lambda _: two.later(two.purgatory.advance_clock))


def _takes(judge: Judge) -> Twins:
    """a is due at 10 ms and b at 20. Each thread first lets 10 ms pass."""
    two = _Two(judge)
    return two.twins(lambda _: two.later(lambda: len(two.purgatory.timer.take_due())))


def _adds(judge: Judge) -> Twins:
    """Each has its own operation. Then a is cancelled, and 10 ms pass."""
    two = _Two(judge, are_parked=False)
    call, state = two.twins(two.purgatory.timer.add)

    def afterwards() -> dict[str, object]:
        two.both[0].cancel()
        two.later(two.purgatory.advance_clock)
        return state()

    return Twins(call, afterwards)


def cancels(judge: Judge) -> Twins:
    """Both drop the timeout of one operation, a."""
    two = _Two(judge)
    return two.twins(lambda _: two.both[0].cancel())


def _requests(judge: Judge, make: Callable[[Any], Any]) -> Twins:
    story, keys = Story(judge.parts()), (P0, P1)
    story.commit(P0)
    responses: tuple[list[Any], list[Any]] = [], []

    def state() -> dict[str, object]:
        for key in keys:
            story.commit(key)
        return {f"the responses for {key!r}": repr(responses[n]) for n, key in enumerate(keys)}

    return Twins(lambda n: story.broker.handle(make(keys[n]), responses[n].append), state)


def _produces(judge: Judge) -> Twins:
    """Each writes to its own partition, with acks=all. Then both are committed."""
    return _requests(judge, lambda key: ProduceRequest({key: Batch(100)}))


def _fetches(judge: Judge) -> Twins:
    """Each reads its own partition, and only the first has records. Then both get some."""
    return _requests(judge, lambda key: FetchRequest([FetchPartition(key, 0)]))


def _events(event: Callable[[Story, Any], object]) -> Callable[[Judge], Twins]:
    def set_up(judge: Judge) -> Twins:
        """Each has its own partition, on which a produce and a follower's fetch are parked."""
        story, keys = Story(judge.parts(), (0, 1)), (P0, P1)
        replies = [story.produce(key) for key in keys]
        replies += [story.fetch(key, offset=2, follower=True) for key in keys]
        return Twins(
            lambda n: event(story, keys[n]),
            lambda: {"the answers to each request": [len(reply.answers) for reply in replies]},
        )

    return set_up


TWINS: dict[str, Callable[[Judge], Twins]] = {
    "DelayedOperation.cancel": cancels,
    "DelayedOperation.force_complete": _on_one_operation("force_complete"),
    "DelayedOperation.run": _on_one_operation("run"),
    "DelayedOperationPurgatory.watch": _watches,
    "DelayedOperationPurgatory.try_complete_else_watch": _parks,
    "DelayedOperationPurgatory.check_and_complete": _checks,
    "SystemTimer.add": _adds,
    "SystemTimer.cancel": cancels,
    "SystemTimer.take_due": _takes,
    "ReplicaManager.handle_produce": _produces,
    "ReplicaManager.handle_fetch": _fetches,
    "ReplicaManager.after_append": _events(Story.append),
    "ReplicaManager.after_high_watermark_rose": _events(Story.replicate),
    "ReplicaManager.after_leadership_lost": _events(Story.demote),
}
