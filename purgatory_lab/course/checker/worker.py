"""The process in which one answer is checked. Its arguments are the exercise's name and the file.

It reports through files in its working folder, which outlive a crash: the scenario that it has
reached, the stacks of its threads if it hangs or dies, and the verdict.
"""

import contextlib
import faulthandler
import io
import json
import os
import signal
import sys
import threading
from dataclasses import asdict
from pathlib import Path
from typing import Any

from purgatory_lab.course.assembly import disable_library
from purgatory_lab.course.catalogue import Exercise, exercises
from purgatory_lab.course.chapters import check_for
from purgatory_lab.course.checker.isolation import SCENARIO_FILE, STACKS_FILE, VERDICT_FILE
from purgatory_lab.course.checker.judge import PASSED_RACES, STEP_LIMIT_S, Judge, Wrong
from purgatory_lab.course.checker.messages import TooMuchOutput, describe_error
from purgatory_lab.course.checker.verdict import Status, Verdict
from purgatory_lab.course.source import run_file
from purgatory_lab.races.primitives import controlled

_MAX_PRINTED = 200_000  # characters, in one scenario
_MAX_SHOWN = 1000


class _Output(io.StringIO):
    def write(self, text: str) -> int:
        if self.tell() + len(text) > _MAX_PRINTED:
            raise TooMuchOutput(f"it printed over {_MAX_PRINTED:,} characters")
        return super().write(text)


class _Watchdog:
    def __init__(self, folder: Path) -> None:
        self.scenario = ""
        self.output = _Output()
        self._scenario_file = folder / SCENARIO_FILE
        self._stacks = (folder / STACKS_FILE).open("w", encoding="utf-8")
        faulthandler.enable(self._stacks)
        if sys.platform != "win32":
            faulthandler.register(signal.SIGUSR1, self._stacks)

    def step(self, scenario: str, limit_s: float) -> None:
        if scenario != self.scenario:
            self.scenario = scenario
            self._scenario_file.write_text(scenario, encoding="utf-8")
        self.output.seek(0)
        self.output.truncate()
        # A thread in C, so it fires even if compiled code never gives up the GIL.
        faulthandler.dump_traceback_later(limit_s, file=self._stacks, exit=True)


def _answer_in(names: dict[str, Any], exercise: Exercise) -> Any:
    answer = names.get(exercise.defines)
    if not callable(answer):
        raise Wrong(f"The file must define {exercise.defines}. Keep the starter's names.")
    if exercise.part not in (None, "kernels"):
        for method in exercise.methods:
            if not hasattr(answer, method):
                raise Wrong(f"{exercise.defines} must define {method}. Is it indented to match?")
    return answer


def _judge(exercise: Exercise, path: Path, watchdog: _Watchdog) -> Verdict:
    check = check_for(exercise.name)
    compiles = exercise.part == "kernels"
    if compiles:
        import purgatory_lab.timers.jit  # noqa: F401 - if numba is broken, the answer is not at fault
    disable_library(exercise)
    sys.stdout = sys.stderr = watchdog.output
    watchdog.step("The file is loaded.", STEP_LIMIT_S)
    try:
        with contextlib.nullcontext() if compiles else controlled():
            judge = Judge(exercise, _answer_in(run_file(path), exercise), path, watchdog.step)
            check(judge)
        if compiles and threading.active_count() > 1:
            raise Wrong("This code starts a thread of its own, and here it should need none.")
    except Wrong as wrong:
        problem = str(wrong)
    except BaseException as error:
        problem = describe_error(error, exercise, path)
    else:
        return Verdict(Status.PASSED, PASSED_RACES if judge.raced else "Every scenario passed.")
    message = f"Scenario: {watchdog.scenario}\n{problem}"
    if printed := watchdog.output.getvalue().strip():
        more = "…" if len(printed) > _MAX_SHOWN else ""
        message += f"\n\nIn this scenario, your code printed:\n{printed[:_MAX_SHOWN]}{more}"
    return Verdict(Status.FAILED, message.replace(str(path), exercise.file))


def main(name: str, file: str) -> None:
    folder = Path.cwd()
    verdict = _judge(exercises()[name], Path(file), _Watchdog(folder))
    (folder / VERDICT_FILE).write_text(json.dumps(asdict(verdict)), encoding="utf-8")
    os._exit(0)  # whatever threads the answer has left


if __name__ == "__main__":
    main(*sys.argv[1:])
