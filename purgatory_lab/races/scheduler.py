"""Runs one schedule. The threads are real, but only one of them is ever awake.

Each sleeps on its own gate. The one that is awake decides who goes next whenever it pauses,
blocks or ends, so nothing here needs a lock. Time is virtual: it moves only when every thread
is waiting, and then jumps to the first timeout.
"""

import _thread
import itertools
import math
import sys
import threading
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any

from purgatory_lab.races.schedule import Decision, Race, Schedule, Step

MAX_STEPS = 5000  # at one moment, and ten times that in all
_STUCK_S = 30

OnPause = Callable[[Race, Schedule, Sequence["Runner"]], None]

_local = threading.local()


class _Abort(KeyboardInterrupt):
    """Unwinds a thread whose schedule is over. Even code that survives any error lets it by."""


def current() -> "Runner | None":
    """The runner of the calling thread, if a scheduler controls it."""
    return getattr(_local, "runner", None)


def step(text: str) -> None:
    """In a race's thread: name what it does next, and let the others in before it does."""
    if runner := current():
        runner.frame = None
        runner.pause(Step(runner.index, text))


class Runner:
    """One thread of a race."""

    def __init__(self, scheduler: "Scheduler", index: int, name: str) -> None:
        self.scheduler, self.index, self.name = scheduler, index, name
        self.gate = _thread.allocate_lock()
        self.gate.acquire()
        self.done = False
        self.next_step = Step(index, "starts", is_aside=True)
        self.last_step: Step | None = None  # the latest that is no aside: where it stands
        self.frame: FrameType | None = None  # of that step, if it is a line
        self.until: Callable[[], bool] | None = None
        self.wake_ms = math.inf
        self.waits_for: Callable[[], str] = str

    @property
    def runnable(self) -> bool:
        if self.done:
            return False
        return self.until is None or self.until() or self.wake_ms <= self.scheduler.now_ms

    def pause(self, next_step: Step) -> None:
        self.next_step = next_step
        if not next_step.is_aside:
            self.last_step = next_step
        self.scheduler.switch_from(self)

    def block(
        self, until: Callable[[], bool], timeout_s: float | None, waits_for: Callable[[], str]
    ) -> bool:
        """Sleep until `until()` or the timeout, and return `until()`."""
        scheduler = self.scheduler
        if not scheduler.over:
            scheduler.schedule.steps.append(
                Step(self.index, f"waits for {waits_for()}", is_aside=True)
            )
        self.until, self.waits_for = until, waits_for
        if timeout_s is not None:
            # To the nanosecond, so that ms / 1000 * 1000 comes back as it went in.
            # However short the wait, time moves, or a loop on what is left would never end.
            self.wake_ms = round(
                scheduler.now_ms + max(timeout_s * 1000, 1e-6 * (timeout_s > 0)), 6
            )
        self.pause(Step(self.index, "wakes", is_aside=True))
        self.until, self.wake_ms = None, math.inf
        return until()


class Scheduler:
    """Follows `choices`. After them it stops if told to, or runs on with no preemption."""

    def __init__(
        self, choices: Sequence[int], stop: bool, patient: bool, on_pause: OnPause | None
    ) -> None:
        self._on_pause = on_pause
        self._stuck_s = math.inf if patient else _STUCK_S
        self.now_ms: float = 0
        self._steps_before_now = 0
        self.over = False
        self.schedule = Schedule([])
        self._choices, self._stop = choices, stop
        self.runners: list[Runner] = []
        self._starting = True
        self._main_gate = _thread.allocate_lock()
        self._main_gate.acquire()

    def run(self, race: Race, tracer_for: Callable[[Runner], Any]) -> Schedule:
        self._race, self.schedule.names = race, list(race.threads)
        try:
            for index, (name, body) in enumerate(race.threads.items()):
                runner = Runner(self, index, name)
                self.runners.append(runner)
                _thread.start_new_thread(self._live, (runner, body, tracer_for(runner)))
                self._await_threads()  # it runs up to its first pause
            self._starting = False
            if first := self._choose(None):
                first.gate.release()
                self._await_threads()
        finally:
            self.over = True
            for runner in self.runners:
                if not runner.done:
                    runner.gate.release()
                    self._wait_for_gate(1)
        return self.schedule

    def switch_from(self, runner: Runner) -> None:
        if self.over:
            raise _Abort
        if self._hand_over(runner) is not runner:
            runner.gate.acquire()
            if self.over:
                raise _Abort

    def _live(self, runner: Runner, body: Callable[[], object], tracer: Any) -> None:
        _local.runner = runner
        sys.settrace(tracer)
        try:
            body()
        except BaseException as error:
            if not self.over and self.schedule.problem is None:
                self.schedule.error = error
                self.schedule.problem = f"The {runner.name} raised {type(error).__name__}: {error}"
        sys.settrace(None)
        runner.done = True
        self._hand_over(runner)

    def _hand_over(self, runner: Runner) -> Runner | None:
        chosen = None if self._starting or self.over else self._choose(runner)
        if chosen is not runner:
            (chosen.gate if chosen else self._main_gate).release()
        return chosen

    def _choose(self, last: Runner | None) -> Runner | None:
        schedule = self.schedule
        steps = len(schedule.decisions)
        is_endless = steps - self._steps_before_now >= MAX_STEPS or steps >= 10 * MAX_STEPS
        if last and is_endless and schedule.problem is None:
            schedule.problem = (
                f"The {last.name} was still going after {steps:,} steps: "
                "it loops without ever waiting properly."
            )
        runnable = () if schedule.problem else self._runnable()
        if self._on_pause:
            tracer = sys.gettrace()
            sys.settrace(None)  # it may call a watched __repr__
            self._on_pause(self._race, schedule, self.runners)
            sys.settrace(tracer)
        if not runnable:
            return None
        position = len(schedule.decisions)
        if self._stop and position >= len(self._choices):
            schedule.next_steps = {index: self.runners[index].next_step for index in runnable}
            return None
        running = last.index if last and last.index in runnable else None
        if position < len(self._choices) and self._choices[position] in runnable:
            chosen = self._choices[position]
        else:
            chosen = runnable[0] if running is None else running
        schedule.decisions.append(Decision(chosen, runnable, running))
        schedule.steps.append(self.runners[chosen].next_step)
        return self.runners[chosen]

    def _runnable(self) -> tuple[int, ...]:
        runnable = tuple(runner.index for runner in self.runners if runner.runnable)
        waiting = [runner for runner in self.runners if not runner.done]
        if runnable or not waiting:
            return runnable
        wake_ms = min(runner.wake_ms for runner in waiting)
        if wake_ms == math.inf:
            waits = "; ".join(f"the {r.name} waits for {r.waits_for()}" for r in waiting)
            self.schedule.problem = f"Deadlock: {waits}."
            return ()
        if wake_ms >= self.now_ms + 1:
            self._steps_before_now = len(self.schedule.decisions)
        self.now_ms = wake_ms
        for runner in waiting:
            if runner.wake_ms == wake_ms:
                text = f"its time is up, at {wake_ms:g} ms"
                runner.next_step = Step(runner.index, text, is_aside=True)
        return self._runnable()

    def _wait_for_gate(self, limit_s: float) -> bool:
        """In tenths of a second, so that a process that stalls for an hour loses only one."""
        tenths = itertools.takewhile(lambda n: n < 10 * limit_s, itertools.count())
        return any(self._main_gate.acquire(timeout=0.1) for _ in tenths)

    def _await_threads(self) -> None:
        if not self._wait_for_gate(self._stuck_s):
            raise RuntimeError(
                "a thread is stuck on something that the race finder does not control, "
                "such as a lock made before the scenario was called"
            )
