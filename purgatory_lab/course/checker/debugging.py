"""`check --pdb`: runs a check in this process, and stops in the learner's code."""

import os
import pdb
import sys
from types import FrameType
from typing import Any

from purgatory_lab.course.build.answer import Answer
from purgatory_lab.course.checker.judge import LostRace, Monitor
from purgatory_lab.course.checker.running import disable_library, run_check


class _Over(BaseException):
    """The scenario has been run."""


class _Debugger(pdb.Pdb):
    """It stops only in the answer's file."""

    def __init__(self, file: str, heading: str) -> None:
        super().__init__(nosigint=True)
        self.file, self.heading = file, heading
        self.has_stopped = False
        self.reset()

    def stop_here(self, frame: FrameType) -> bool:
        return frame.f_code.co_filename == self.file and super().stop_here(frame)

    def user_call(self, frame: FrameType, argument_list: Any) -> None:
        """Go on to the function's first line."""

    def interaction(self, frame: FrameType | None, traceback: Any) -> None:
        if not self.has_stopped:
            self.has_stopped = True
            self.message(self.heading)
        super().interaction(frame, traceback)

    def set_quit(self) -> None:
        sys.stdout.flush()
        os._exit(1)  # an exception could be caught by the answer, or be on one of a race's threads


class _LineByLine(_Debugger):
    """For threads, whose tracing the race finder needs for itself. `next` and `step` both go on
    to the next line in the schedule, whichever thread runs it."""

    is_stepping = True

    def on_line(self, frame: FrameType) -> None:
        if frame.f_code.co_filename == self.file and (self.is_stepping or self.break_here(frame)):
            self.is_stepping = True
            self.interaction(frame, None)

    def set_continue(self) -> None:
        self.is_stepping = False


class _Debugging(Monitor):
    def __init__(self, file: str, wanted: int) -> None:
        self._file, self._wanted = file, wanted
        self._debuggers: tuple[_Debugger, _LineByLine] | None = None
        self._exploring = False

    @property
    def has_stopped(self) -> bool:
        return any(debugger.has_stopped for debugger in self._debuggers or ())

    def begin(self, scenario: str, limit_s: float) -> None:
        super().begin(scenario, limit_s)
        if self.number > self._wanted:
            raise _Over
        self._exploring = False
        if self.number == self._wanted:
            heading = f"Scenario: {scenario}"
            self._debuggers = _Debugger(self._file, heading), _LineByLine(self._file, heading)
            self.on_line = self._debuggers[1].on_line
            sys.settrace(self._debuggers[0].trace_dispatch)

    def begin_schedule(self) -> None:
        self._exploring = True
        sys.settrace(None)

    def lost(self, race: LostRace) -> None:
        self._exploring = False
        race.replay(self.on_line)

    def on_breakpoint(self, *args: object, **kwargs: object) -> None:
        if self._debuggers and not self._exploring:
            ordinary, line_by_line = self._debuggers
            if line_by_line.has_stopped:
                line_by_line.is_stepping = True
                line_by_line.interaction(sys._getframe(1), None)
            else:
                ordinary.set_trace(sys._getframe(1))


def debug(answer: Answer, scenario: int) -> bool:
    """Returns whether it stopped. If none of the answer's lines runs in that scenario, it takes
    the one before."""
    disable_library(answer.exercise)
    for number in range(scenario, -1, -1):
        monitor = _Debugging(str(answer.path), number)
        sys.breakpointhook = monitor.on_breakpoint
        try:
            run_check(answer, monitor)
        except KeyboardInterrupt:
            raise
        except BaseException:  # the verdict says what it was
            pass
        finally:
            sys.settrace(None)
        if monitor.has_stopped:
            return True
    return False
