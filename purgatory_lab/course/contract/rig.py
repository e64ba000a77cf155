"""What the stages share: a request, a timer that notices misuse, and a count of work."""

import sys
from collections import deque
from collections.abc import Callable, Hashable
from types import FrameType
from typing import Any

from purgatory_lab.course.checker.judge import Judge
from purgatory_lab.races.primitives import now_ms
from purgatory_lab.races.scheduler import step
from purgatory_lab.timers import Clock, HeapTimer, ManualClock

_SEARCHES = {"remove", "index", "count", "sort", "copy"}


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


class StrictTimer(HeapTimer[Any]):
    def __init__(self, misuse: list[str]) -> None:
        super().__init__()
        self.misuse, self.advances, self.is_busy = misuse, 0, False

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
        return self._call(super().add, self._whole(deadline_ms), task)

    def cancel(self, handle: Any) -> Any:
        return self._call(super().cancel, handle)

    def advance(self, now_ms: int) -> Any:
        self.advances += 1
        return self._call(super().advance, self._whole(now_ms))

    def next_wake_ms(self) -> Any:
        return self._call(super().next_wake_ms)


class Rig:
    """The answer's purgatory. On its reaper, if `is_live`, and otherwise on a manual clock."""

    def __init__(self, judge: Judge, interval: int = 1000, *, is_live: bool = False) -> None:
        self.base, self.clock = judge.own("DelayedOperation"), ManualClock()
        self.misuse: list[str] = []
        self.timers: list[StrictTimer] = []
        clock: Clock | None = None if is_live else self.clock
        self.purgatory = judge.own("DelayedOperationPurgatory")(
            "Fetch", clock=clock, timer=self._new_timer, purge_interval=interval
        )

    def _new_timer(self) -> StrictTimer:
        self.timers.append(StrictTimer(self.misuse))
        return self.timers[-1]

    @property
    def timeouts(self) -> int:
        return sum(map(len, self.timers))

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


def work_of(judge: Judge, action: Callable[[], object], most: float) -> int:
    """The lines of the answer that it runs, and the length of each list that it searches. Once
    that is over `most`, the rest goes uncounted."""
    count, file = 0, str(judge.path)

    def on_line(frame: FrameType, event: str, arg: object) -> Any:
        nonlocal count
        count += event == "line"
        return on_line if count <= most else None

    def on_builtin(frame: FrameType, event: str, function: Any) -> None:
        nonlocal count
        if event == "c_call" and frame.f_code.co_filename == file:
            held = getattr(function, "__self__", None)
            if isinstance(held, list | deque) and function.__name__ in _SEARCHES:
                count += len(held)

    tracer, profiler = sys.gettrace(), sys.getprofile()
    sys.settrace(lambda frame, *_: on_line if frame.f_code.co_filename == file else None)
    sys.setprofile(on_builtin)
    try:
        action()
    finally:
        sys.settrace(tracer)
        sys.setprofile(profiler)
    return count


def require_flat(judge: Judge, prepare: Callable[[int], Callable[[], object]], ask: str) -> None:
    """`prepare(others)` returns some work, which must cost about the same among 20 and 2,000."""
    few = work_of(judge, prepare(20), float("inf"))
    most = 3 * few + 200
    is_flat = work_of(judge, prepare(2000), most) <= most
    expected = f"about the {few:,} steps that it takes among 20"
    judge.require(is_flat, expected, f"over {most:,} steps among 2,000", ask)
