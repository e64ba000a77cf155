"""The process in which one answer is checked. Its arguments are the exercise's name and the file.

It reports in lines of JSON on its standard output: each scenario that it reaches, and then the
verdict. If it hangs or dies, the stacks of its threads go to its standard error.
"""

import errno
import faulthandler
import io
import json
import os
import signal
import sys
from dataclasses import asdict
from pathlib import Path

from purgatory_lab.course.answer import Answer
from purgatory_lab.course.assembly import disable_library
from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.checker.judge import STEP_LIMIT_S, LostRace, Monitor
from purgatory_lab.course.checker.messages import TooMuchOutput, Wording
from purgatory_lab.course.checker.running import run_check
from purgatory_lab.course.checker.verdict import Status, Verdict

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
    def __init__(self) -> None:
        self.output = _Output()
        self.first_breakpoint: int | None = None
        self._is_python = True
        self._reports, self._stacks = (os.fdopen(os.dup(number), "w") for number in (1, 2))
        for number in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), number)
        sys.stderr = self._stacks
        faulthandler.enable(self._stacks)
        if sys.platform != "win32":
            faulthandler.register(signal.SIGUSR1, self._stacks)

    def report(self, **news: object) -> None:
        print(json.dumps(news), file=self._reports, flush=True)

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
        if sys.platform == "win32":  # it has no signal by which to ask for the stacks
            faulthandler.dump_traceback_later(limit_s, file=self._stacks)


def _judge(answer: Answer, watchdog: _Watchdog) -> Verdict:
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
            os._exit(2)
        notes = _breakpoint_note(answer, watchdog)
        if printed := watchdog.output.excerpt():
            notes += f"\n\nIn this scenario, your code printed:\n{printed}"
        in_file, in_cell = (
            f"Scenario: {watchdog.scenario}\n{Wording(answer, in_cell).describe(error)}{notes}"
            for in_cell in (False, True)
        )
        return Verdict(Status.FAILED, in_file, in_cell, watchdog.to_debug, watchdog.number > 0)
    message = "Every scenario passed."
    if judge.raced:
        message = (
            "Every scenario passed, with the threads in every order that interrupts them "
            f"{judge.raced}. That is evidence, not proof."
        )
    message += _breakpoint_note(answer, watchdog)
    return Verdict(Status.PASSED, message, scenario=watchdog.first_breakpoint, can_run=True)


def _breakpoint_note(answer: Answer, watchdog: _Watchdog) -> str:
    if watchdog.first_breakpoint is None:
        return ""
    command = f"purgatory-lab check {answer.exercise.name} --pdb"
    return f"\n\nYour breakpoint() was passed over. Under `{command}`, `c` runs on to it."


def main(name: str, file: str) -> None:
    watchdog = _Watchdog()
    watchdog.report(verdict=asdict(_judge(Answer(exercises()[name], Path(file)), watchdog)))
    os._exit(0)  # whatever threads the answer has left


if __name__ == "__main__":
    main(*sys.argv[1:])
