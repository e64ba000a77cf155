"""Runs a failing check again, here and under a step limit, and keeps what a stepper needs."""

import contextlib
import io
import logging
import sys
from types import FrameType
from typing import Any
from unittest import mock

from purgatory_lab.broker import Parts
from purgatory_lab.course.build.answer import Answer
from purgatory_lab.course.checker.judge import LostRace, Monitor
from purgatory_lab.course.checker.running import run_check
from purgatory_lab.failover import History
from purgatory_lab.races.scheduler import current
from purgatory_lab.races.step_limit import MAX_STEPS, Stopped
from purgatory_lab.views.variables import Moment, moment_of

MAX_MOMENTS = 300


class Recording(Monitor):
    """One scenario: the answer's lines as they ran, or the race or record that it lost."""

    def __init__(self, file: str, wanted: int) -> None:
        self.moments: list[Moment] = []
        self.race: LostRace | None = None
        self.loss: tuple[History, Parts] | None = None
        self._file, self._wanted = file, wanted
        self._steps, self._recording = 0, False
        self.on_line = lambda frame: self._record(frame, "line", None)

    def begin(self, scenario: str, limit_s: float) -> None:
        if self.number == self._wanted:
            raise Stopped
        super().begin(scenario, limit_s)
        self._steps, self._recording = 0, self.number == self._wanted
        sys.settrace(self.trace if self._recording else None)  # the checker saw the others end

    def begin_schedule(self) -> None:
        self._steps, self._recording = 0, False

    def lost(self, race: LostRace) -> None:
        self.race = race

    def lost_records(self, story: History, parts: Parts) -> None:
        self.loss = story, parts

    def trace(self, frame: FrameType, event: str, arg: object) -> Any:
        self._steps += 1
        if self._steps > 10 * MAX_STEPS or (self._recording and self._steps > MAX_STEPS):
            raise Stopped
        if event != "call":
            self._record(frame, event, arg)
        return self.trace

    def _record(self, frame: FrameType, event: str, arg: object) -> None:
        code = frame.f_code
        is_wanted = code.co_filename == self._file and not code.co_name.startswith("<")
        if self._recording and is_wanted and len(self.moments) < MAX_MOMENTS:
            runner = current()
            self.moments.append(moment_of(frame, event, arg, runner.name if runner else ""))


def record(answer: Answer, scenario: int) -> Recording:
    """If none of the answer's lines runs in that scenario, it takes the one before."""
    if answer.exercise.is_kernel:
        import purgatory_lab.offsets.purgatory  # noqa: F401 - its steps are not the answer's
    for number in range(scenario, -1, -1):
        recording, outer = Recording(str(answer.path), number), sys.gettrace()
        with (
            contextlib.redirect_stdout(io.StringIO()),
            mock.patch("builtins.input", side_effect=EOFError),
            mock.patch.object(sys, "breakpointhook"),
            mock.patch.object(logging.getLogger("purgatory_lab"), "filters", []),
        ):
            try:
                run_check(answer, recording)
            except KeyboardInterrupt:
                raise
            except BaseException:  # the verdict says what it was
                pass
            finally:
                sys.settrace(outer)
        if recording.race or recording.loss or recording.moments:
            break
    return recording
