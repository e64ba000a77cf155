"""What the stages share: a request, a timer that notices misuse, and a count of work."""

import math
from collections.abc import Callable, Hashable
from typing import Any

from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.races.primitives import now_ms
from purgatory_lab.races.scheduler import step
from purgatory_lab.timers import Clock, HeapTimer, ManualClock, Timer


class Request:
    """What an operation waits for, and what is done to it. It keeps all that to itself, so that no
    name here can clash with one of the answer's."""

    def __init__(self, base: type, timeout_ms: float = 500, name: str = "A", **lock: Any) -> None:
        self.name, self.is_ready = name, False
        self.calls: list[str] = []
        self.tries, self.answered_ms = 0, -1.0
        self.during: dict[str, Callable[[], object]] = {}  # by the callback's name
        self.operation = _subclass(base)(timeout_ms, **lock)
        self.operation.of_the_check = self

    @property
    def answers(self) -> int:
        return self.calls.count("on_complete")

    def hear(self, callback: str) -> None:
        self.calls.append(callback)
        self.answered_ms = now_ms()
        self.during.get(callback, int)()


def _subclass(base: type) -> Any:
    if "with_the_check" not in vars(base):

        def try_complete(self: Any) -> Any:
            request = self.of_the_check
            request.tries, is_ready = request.tries + 1, request.is_ready
            request.during.get("try_complete", int)()
            return is_ready and self.force_complete()

        members = {
            "try_complete": try_complete,
            "on_complete": lambda self: self.of_the_check.hear("on_complete"),
            "on_expiration": lambda self: self.of_the_check.hear("on_expiration"),
            "__repr__": lambda self: self.of_the_check.name,
        }
        setattr(base, "with_the_check", type("Request", (base,), members))  # noqa: B010
    return vars(base)["with_the_check"]


class StrictTimer:
    def __init__(self, timer: Timer[Any], misuse: list[str]) -> None:
        self.inner, self.misuse, self.advances, self.is_busy = timer, misuse, 0, False

    def __len__(self) -> int:
        return int(self._call(self.inner.__len__))

    def _call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        if self.is_busy:
            self.misuse.append("Two threads were inside the timer at once. It takes no lock.")
        self.is_busy = True
        step(f"is inside the timer's {method.__name__}")
        self.is_busy = False
        return method(*arguments)

    def _whole(self, time_ms: Any) -> Any:
        if not isinstance(time_ms, int):
            self.misuse.append(f"The timer was given {time_ms!r}. Its times are ints.")
        return time_ms

    def add(self, deadline_ms: int, task: Any) -> Any:
        return self._call(self.inner.add, self._whole(deadline_ms), task)

    def cancel(self, handle: Any) -> Any:
        if handle is None:
            self.misuse.append(
                "The timer's cancel was given None. Who has yet to set the handle, or cleared it?"
            )
        return self._call(self.inner.cancel, handle)

    def advance(self, now_ms: int) -> Any:
        self.advances += 1
        return self._call(self.inner.advance, self._whole(now_ms))

    def next_wake_ms(self) -> Any:
        return self._call(self.inner.next_wake_ms)


class Rig:
    """The answer's purgatory. On its reaper, if `is_live`, and otherwise on a manual clock."""

    def __init__(
        self, judge: Judge, interval: int = 1000, *, is_live: bool = False, timer: Any = HeapTimer
    ) -> None:
        self._timer_class = timer
        self.base, self.clock = judge.own("DelayedOperation"), ManualClock()
        self.misuse: list[str] = []
        self.timers: list[StrictTimer] = []
        clock: Clock | None = None if is_live else self.clock
        self.purgatory = judge.own("DelayedOperationPurgatory")(
            "Fetch", clock=clock, timer=self._new_timer, purge_interval=interval
        )

    def _new_timer(self) -> StrictTimer:
        self.timers.append(StrictTimer(self._timer_class(), self.misuse))
        return self.timers[-1]

    @property
    def timeouts(self) -> int:
        return sum(len(timer.inner) for timer in self.timers)

    def request(self, name: str = "A", timeout_ms: float = 500, **lock: Any) -> Request:
        return Request(self.base, timeout_ms, name, **lock)

    def park(self, request: Request, *keys: Hashable) -> Any:
        return self.purgatory.try_complete_else_watch(request.operation, keys or ("a",))

    def parked(self, name: str, *keys: Hashable, timeout_ms: float = 500) -> Request:
        self.park(request := self.request(name, timeout_ms), *keys)
        return request

    def wait(self, time_ms: float) -> None:
        self.clock.advance(time_ms)
        self.purgatory.advance_clock()


def require_flat(
    judge: Judge,
    prepare: Callable[[int], Callable[[], object]],
    ask: str,
    few: int = 20,
    many: int = 2000,
) -> None:
    """`prepare(others)` returns some work, which must cost about the same among few and many."""
    steps = judge.work(prepare(few), math.inf, ask)
    usual = f"among {many:,}, about the {steps:,} steps that it takes among {few:,}"
    judge.work(prepare(many), 3 * steps + 200, f"{ask} A built-in's work counts too.", usual)
