"""The process in which one answer is checked. Its arguments are the module and the name of the
exercise's check, and the file.

It reports in lines of JSON on its standard output: each scenario that it reaches, and then the
verdict. If it hangs or dies, the stacks of its threads go to its standard error.
"""

import errno
import faulthandler
import importlib
import io
import json
import os
import signal
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from purgatory_lab.course.build.answer import Answer
from purgatory_lab.course.checker.judge import STEP_LIMIT_S, LostRace, Monitor
from purgatory_lab.course.checker.messages import TooMuchOutput, Wording
from purgatory_lab.course.checker.running import disable_library, run_check
from purgatory_lab.course.checker.verdict import Status, Verdict
from purgatory_lab.course.exercise import HAS_COMPILER

_MAX_PRINTED = 200_000  # characters, in one scenario
_SHOWN_CHARACTERS, _SHOWN_LINES = 1000, 12
_MACHINES_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EROFS, errno.ENFILE, errno.EFBIG)


class _Output(io.StringIO):
    def write(self, text: str) -> int:
        if self.tell() + len(text) > _MAX_PRINTED:
            raise TooMuchOutput(f"it printed over {_MAX_PRINTED:,} characters")
        return super().write(text)

    def excerpt(self) -> str:
        printed = self.getvalue().strip()
        shown = "\n".join(printed.split("\n")[:_SHOWN_LINES])[:_SHOWN_CHARACTERS]
        return shown if shown == printed else f"{shown}\n… and more"


class _Watchdog(Monitor):
    def __init__(self, report: Callable[..., object]) -> None:
        self.report, self.output = report, _Output()
        self.first_breakpoint: int | None = None
        self._is_python = True

    @property
    def to_debug(self) -> int | None:
        return self.number if self._is_python else None

    def begin(self, scenario: str, limit_s: float) -> None:
        super().begin(scenario, limit_s)
        self._start_afresh(limit_s, scenario=scenario, number=self.to_debug)

    def begin_schedule(self) -> None:
        self._start_afresh(STEP_LIMIT_S)

    def begin_compiling(self) -> None:
        self._is_python = False

    def lost(self, race: LostRace) -> None:
        self._start_afresh(STEP_LIMIT_S)
        race.replay()  # so that what it printed is from this schedule, and not the last one tried

    def pass_over_breakpoint(self, *args: object, **kwargs: object) -> None:
        if self.first_breakpoint is None:
            self.first_breakpoint = self.number

    def _start_afresh(self, limit_s: float, **news: object) -> None:
        self.output.seek(0)
        self.output.truncate()
        self.report(limit_s=limit_s, **news)


def _judge(answer: Answer, watchdog: _Watchdog) -> Verdict | None:
    if answer.exercise.is_kernel:
        import purgatory_lab.timers.jit  # noqa: F401 - if numba is broken, the answer is not at fault
    disable_library(answer.exercise)
    sys.stdout = sys.stderr = watchdog.output
    sys.breakpointhook = watchdog.pass_over_breakpoint
    try:
        judge = run_check(answer, watchdog)
    except BaseException as error:
        if isinstance(error, OSError) and error.errno in _MACHINES_FAULTS:
            watchdog.report(mishap=f"{error.strerror}.")
            return None
        notes = _breakpoint_note(answer, watchdog)
        if printed := watchdog.output.excerpt():
            notes += f"\n\nIn this scenario, your code printed:\n{printed}"
        in_file, in_cell = (
            f"Scenario: {watchdog.scenario}\n{Wording(answer, in_cell).describe(error)}{notes}"
            for in_cell in (False, True)
        )
        return Verdict(Status.FAILED, in_file, in_cell, watchdog.to_debug, watchdog.number > 0)
    message = "Every scenario passed."
    if judge.preemptions:
        often = {1: "once", 2: "at most twice", 3: "once, and in some races twice"}
        message = (
            "Every scenario passed, with the threads in every order that interrupts them "
            f"{often[sum(judge.preemptions)]}. That is evidence, not proof."
        )
    if is_partial := answer.exercise.is_kernel and not HAS_COMPILER:
        message = (
            "Every scenario passed as plain Python. This verdict is partial: there is no compiler "
            "here, so only a desktop can tell whether numba compiles it."
        )
    message += judge.remark + _breakpoint_note(answer, watchdog)
    return Verdict(Status.PASSED, message, "", watchdog.first_breakpoint, True, is_partial)


def _breakpoint_note(answer: Answer, watchdog: _Watchdog) -> str:
    if watchdog.first_breakpoint is None:
        return ""
    command = f"purgatory-lab check {answer.exercise.name} --pdb"
    return f"\n\nYour breakpoint() was passed over. Under `{command}`, `c` runs on to it."


def check(module: str, name: str, file: str, report: Callable[..., object]) -> None:
    exercise = getattr(importlib.import_module(module), name).exercise
    if verdict := _judge(Answer(exercise, Path(file)), _Watchdog(report)):
        report(verdict=asdict(verdict))


def main(module: str, name: str, file: str) -> None:
    reports, stacks = (os.fdopen(os.dup(number), "w") for number in (1, 2))
    for number in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), number)
    sys.stderr = stacks
    faulthandler.enable(stacks)
    if sys.platform != "win32":
        faulthandler.register(signal.SIGUSR1, stacks)

    def report(**news: Any) -> None:
        print(json.dumps(news), file=reports, flush=True)
        if sys.platform == "win32" and "limit_s" in news:  # it has no signal by which to be asked
            faulthandler.dump_traceback_later(news["limit_s"], file=stacks)

    check(module, name, file, report)
    os._exit(0)  # whatever threads the answer has left


if __name__ == "__main__":
    main(*sys.argv[1:])
