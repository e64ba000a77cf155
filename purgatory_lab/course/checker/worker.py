"""The process in which one answer is checked. Its arguments are the exercise's name and the file.

It reports through files in its working folder, which outlive a crash: the scenario that it has
reached, the stacks of its threads if it hangs or dies, and the verdict.
"""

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
from purgatory_lab.course.checker.judge import PASSED_RACES, STEP_LIMIT_S, LostRace, Monitor
from purgatory_lab.course.checker.messages import TooMuchOutput, Wording
from purgatory_lab.course.checker.running import run_check
from purgatory_lab.course.checker.verdict import (
    SCENARIO_FILE,
    STACKS_FILE,
    VERDICT_FILE,
    Status,
    Verdict,
)

_MAX_PRINTED = 200_000  # characters, in one scenario
_SHOWN_CHARACTERS, _SHOWN_LINES = 1000, 12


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
    def __init__(self, folder: Path) -> None:
        self.output = _Output()
        self.first_breakpoint: int | None = None
        self._is_python = True
        self._scenario_file = (folder / SCENARIO_FILE).open("a", encoding="utf-8", buffering=1)
        self._stacks = (folder / STACKS_FILE).open("w", encoding="utf-8")
        faulthandler.enable(self._stacks)
        if sys.platform != "win32":
            faulthandler.register(signal.SIGUSR1, self._stacks)

    @property
    def to_debug(self) -> int | None:
        return self.number if self._is_python else None

    def begin(self, scenario: str, limit_s: float) -> None:
        super().begin(scenario, limit_s)
        print(json.dumps([scenario, self.to_debug]), file=self._scenario_file)
        self._start_afresh(limit_s)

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

    def _start_afresh(self, limit_s: float) -> None:
        self.output.seek(0)
        self.output.truncate()
        # A thread in C, so it fires even if compiled code never gives up the GIL.
        faulthandler.dump_traceback_later(limit_s, file=self._stacks, exit=True)


def _judge(answer: Answer, watchdog: _Watchdog) -> Verdict:
    if answer.exercise.is_kernel:
        import purgatory_lab.timers.jit  # noqa: F401 - if numba is broken, the answer is not at fault
    disable_library(answer.exercise)
    sys.stdout = sys.stderr = watchdog.output
    sys.breakpointhook = watchdog.pass_over_breakpoint
    try:
        judge = run_check(answer, watchdog)
    except BaseException as error:
        notes = _breakpoint_note(answer, watchdog)
        if printed := watchdog.output.excerpt():
            notes += f"\n\nIn this scenario, your code printed:\n{printed}"
        in_file, in_cell = (
            f"Scenario: {watchdog.scenario}\n{Wording(answer, in_cell).describe(error)}{notes}"
            for in_cell in (False, True)
        )
        return Verdict(Status.FAILED, in_file, in_cell, watchdog.to_debug, watchdog.number > 0)
    message = PASSED_RACES if judge.raced else "Every scenario passed."
    message += _breakpoint_note(answer, watchdog)
    return Verdict(Status.PASSED, message, scenario=watchdog.first_breakpoint, can_run=True)


def _breakpoint_note(answer: Answer, watchdog: _Watchdog) -> str:
    if watchdog.first_breakpoint is None:
        return ""
    command = f"purgatory-lab check {answer.exercise.name} --pdb"
    return f"\n\nYour breakpoint() was passed over. Under `{command}`, `c` runs on to it."


def main(name: str, file: str) -> None:
    folder = Path.cwd()
    verdict = _judge(Answer(exercises()[name], Path(file)), _Watchdog(folder))
    (folder / VERDICT_FILE).write_text(json.dumps(asdict(verdict)), encoding="utf-8")
    os._exit(0)  # whatever threads the answer has left


if __name__ == "__main__":
    main(*sys.argv[1:])
