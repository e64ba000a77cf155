"""Stand-ins for Lock, RLock, Condition and the clock, which tell the scheduler when they wait.

Inside `controlled()`, `threading` and `time` hand them to the calling thread and to a race's
threads. Every other thread in the process still gets the real thing.
"""

import contextlib
import math
import queue
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from purgatory_lab.races.scheduler import Runner, Scheduler, current

_OUTSIDE = "outside any race"
_local = threading.local()


class WouldWaitForever(RuntimeError):
    """Raised in place of a wait that no other thread is there to end."""


class StartsAThread(RuntimeError):
    """Only the threads that a Race names can be scheduled."""


class Lock:
    reentrant = False
    name = ""  # a scenario may give one, for its messages

    def __init__(self) -> None:
        self._owner: Runner | str | None = None
        self._depth = 0

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        runner = current()
        me = runner or _OUTSIDE
        if self.reentrant and self._owner is me:
            self._depth += 1
            return True
        if self.locked():
            if not blocking:
                return False
            if runner is None:
                raise WouldWaitForever("this lock is already held, and nobody will release it")
            timeout_s = None if timeout < 0 else timeout
            if not runner.block(lambda: not self.locked(), timeout_s, lambda: self._holder(runner)):
                return False
        self._owner, self._depth = me, 1
        return True

    def release(self) -> None:
        runner = current()
        if runner and runner.scheduler.over:
            return
        if not self.locked() or (self.reentrant and not self._is_owned()):
            raise RuntimeError("cannot release un-acquired lock")
        self._depth -= 1
        if self._depth == 0:
            self._owner = None

    def locked(self) -> bool:
        # A lock at module level outlives a schedule. Its owner does not.
        if isinstance(self._owner, Runner):
            return not self._owner.scheduler.over
        return self._owner is not None

    def __enter__(self) -> bool:
        return self.acquire()

    def __exit__(self, *exc_info: object) -> None:
        self.release()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {holder_of(self)}>"

    def _is_owned(self) -> bool:
        return self._owner is (current() or _OUTSIDE)

    def _holder(self, waiter: Runner) -> str:
        if self._owner is waiter:
            return "a lock that it holds itself"
        name = self._owner.name if isinstance(self._owner, Runner) else "set-up"
        what = f"{self.name}, which" if self.name else "a lock that"
        return f"{what} the {name} holds"


class RLock(Lock):
    reentrant = True


class Condition:
    def __init__(self, lock: Lock | None = None) -> None:
        self._lock = RLock() if lock is None else lock
        self._waiters: list[Runner] = []
        self.acquire, self.release = self._lock.acquire, self._lock.release

    def wait(self, timeout: float | None = None) -> bool:
        self._require_lock("wait")
        runner = current()
        if runner is None:
            raise WouldWaitForever("no other thread is there to end this wait")
        depth, self._lock._depth = self._lock._depth, 1
        self._lock.release()
        self._waiters.append(runner)
        notified = runner.block(lambda: runner not in self._waiters, timeout, lambda: "a notify")
        if not notified:
            self._waiters.remove(runner)
        self._lock.acquire()
        self._lock._depth = depth
        return notified

    def wait_for(self, predicate: Callable[[], Any], timeout: float | None = None) -> Any:
        end_ms = math.inf if timeout is None else round(now_ms() + timeout * 1000, 6)
        while not (result := predicate()) and now_ms() < end_ms:
            self.wait(None if timeout is None else (end_ms - now_ms()) / 1000)
        return result

    def notify(self, n: int = 1) -> None:
        self._require_lock("notify")
        self._waiters = [runner for runner in self._waiters if not runner.scheduler.over][n:]

    def notify_all(self) -> None:
        self.notify(len(self._waiters))

    def __enter__(self) -> bool:
        return self._lock.acquire()

    def __exit__(self, *exc_info: object) -> None:
        self._lock.release()

    def __repr__(self) -> str:
        return f"<Condition on {self._lock!r}, {len(self._waiters)} waiting>"

    def is_held(self) -> bool:
        """By the calling thread."""
        return self._lock._is_owned()

    def _require_lock(self, verb: str) -> None:
        if not self.is_held():
            raise RuntimeError(f"cannot {verb} on un-acquired lock")


def holder_of(value: object) -> str | None:
    """In words, or None if it is not one of these locks."""
    lock = value._lock if isinstance(value, Condition) else value
    if not isinstance(lock, Lock):
        return None
    who = f" by the {lock._owner.name}" if isinstance(lock._owner, Runner) else ""
    return f"held{who}" if lock.locked() else "free"


def now_ms() -> float:
    """The virtual time of the race that the calling thread is in, or 0."""
    runner = current()
    return runner.scheduler.now_ms if runner else 0


class RaceClock:
    @property
    def now_ms(self) -> float:
        return now_ms()

    def __repr__(self) -> str:
        return f"<virtual clock at {now_ms():g} ms>"


def sleep(seconds: float) -> None:
    if runner := current():
        runner.block(lambda: False, seconds, lambda: f"{seconds * 1000:g} ms")


def let_others_run() -> None:
    """Return once every other thread is waiting. No time passes."""
    if runner := current():
        others = [each for each in runner.scheduler.runners if each is not runner]
        runner.block(lambda: not any(each.runnable for each in others), None, lambda: "the others")


class Seat:
    """A place among a race's threads, for one thread that the code under test starts."""

    def __init__(self) -> None:
        self.thread: threading.Thread | None = None
        self.has_ended = self.is_given_up = False

    def __call__(self) -> None:
        runner = current()
        assert runner
        _seats[runner.scheduler] = self
        runner.block(lambda: bool(self.thread or self.is_given_up), None, lambda: "its start")
        if self.thread:
            self.thread.run()
        self.has_ended = True

    def join(self, timeout: float | None = None) -> None:
        if runner := current():
            runner.block(lambda: self.has_ended, timeout, lambda: "the thread to end")


_seats: weakref.WeakKeyDictionary[Scheduler, Seat] = weakref.WeakKeyDictionary()


def _start_thread(thread: threading.Thread) -> None:
    runner = current()
    seat = _seats.get(runner.scheduler) if runner else None
    if seat is None:
        raise StartsAThread("this code starts a thread of its own, and here it should need none")
    if seat.thread:
        raise RuntimeError("this code starts a second thread, and here it should need only one")
    seat.thread = thread
    vars(thread).update(join=seat.join, is_alive=lambda: not seat.has_ended)


def _seconds_since(origin_s: float) -> Callable[[], float]:
    return lambda: origin_s + now_ms() / 1000


# Each clock has its own origin, as in life, so code that mixes two of them fails here too.
_STAND_INS: list[tuple[object, str, Callable[..., Any]]] = [
    (threading, "Lock", Lock),
    (threading, "RLock", RLock),
    (threading, "Condition", Condition),
    (threading.Thread, "start", _start_thread),
    (time, "sleep", sleep),
    (time, "monotonic", _seconds_since(16)),
    (time, "perf_counter", _seconds_since(64)),
    (queue, "time", _seconds_since(16)),  # these two took `monotonic` when they were imported
    (threading, "_time", _seconds_since(16)),
    (time, "time", _seconds_since(1024)),
]


def _either(stand_in: Callable[..., Any], real: Callable[..., Any]) -> Callable[..., Any]:
    def choose(*args: Any, **kwargs: Any) -> Any:
        caller = sys._getframe(1).f_globals.get("__name__", "").partition(".")[0]
        # logging, say, keeps its real locks. Event, Semaphore and Queue are built on ours.
        internal = caller in sys.stdlib_module_names and caller not in ("threading", "queue")
        internal = internal or caller in ("numba", "llvmlite")
        ours = (current() or getattr(_local, "controlled", False)) and not internal
        return (stand_in if ours else real)(*args, **kwargs)

    return choose


@contextlib.contextmanager
def controlled() -> Iterator[None]:
    originals = [getattr(owner, name) for owner, name, _ in _STAND_INS]
    was_controlled, _local.controlled = getattr(_local, "controlled", False), True
    try:
        if not was_controlled:
            for (owner, name, stand_in), real in zip(_STAND_INS, originals, strict=True):
                setattr(owner, name, _either(stand_in, real))
        yield
    finally:
        _local.controlled = was_controlled
        for (owner, name, _), real in zip(_STAND_INS, originals, strict=True):
            setattr(owner, name, real)
