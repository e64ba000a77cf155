"""Checks an answer in a process of its own, and stops that process if it runs away.

This guards against accidents. It is no sandbox: the answer runs with the learner's rights.
"""

import contextlib
import json
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from purgatory_lab.course.answer import Answer
from purgatory_lab.course.checker.messages import Wording
from purgatory_lab.course.checker.verdict import (
    SCENARIO_FILE,
    STACKS_FILE,
    VERDICT_FILE,
    Status,
    Verdict,
)
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.exercise import Exercise

MAX_MEMORY_BYTES = 1024**3
MAX_CHECK_S = 180


def check_file(exercise: Exercise, path: Path) -> Verdict:
    """Raises CourseError if the check could not get as far as the answer."""
    command = [
        sys.executable,
        "-P",
        "-m",
        "purgatory_lab.course.checker.worker",
        exercise.name,
        str(path),
    ]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary)
        with (folder / "errors").open("wb") as errors:
            process = subprocess.Popen(
                command,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )
            try:
                stopped_for = _supervise(process)
            finally:
                process.kill()
                process.wait()
        if document := _read(folder / VERDICT_FILE):
            return Verdict.from_json(json.loads(document))
        scenarios, stacks = (
            _read(folder / SCENARIO_FILE).split("\n")[:-1],
            _read(folder / STACKS_FILE),
        )
        if not scenarios:
            cause = _read(folder / "errors").strip().rpartition("\n")[2] or "it gave no reason"
            raise CourseError(
                f"the checker could not start, which is no fault of your answer: {cause}\n"
                "Run `purgatory-lab doctor`."
            )
    scenario, number = json.loads(scenarios[-1])
    problem = f"Scenario: {scenario}\n{stopped_for or _cause_of_death(stacks)}"
    in_file, in_cell = (
        problem + Wording(Answer(exercise, path), in_cell).point_at(stacks)
        for in_cell in (False, True)
    )
    ran_away = bool(stopped_for) or stacks.startswith("Timeout")  # a step limit can stop that
    return Verdict(Status.FAILED, in_file, in_cell, number, ran_away and number != 0)


def _supervise(process: "subprocess.Popen[bytes]") -> str | None:
    """Wait for the process. If it has to be stopped, return why."""
    started = time.monotonic()
    while process.poll() is None:
        if _memory_bytes(process.pid) > MAX_MEMORY_BYTES:
            reason = f"It was stopped at {MAX_MEMORY_BYTES // 1024**2:,} MiB. What keeps growing?"
        elif time.monotonic() - started > MAX_CHECK_S:
            reason = f"It was stopped after {MAX_CHECK_S} s."
        else:
            time.sleep(0.01)
            continue
        if sys.platform != "win32":
            process.send_signal(signal.SIGUSR1)  # the worker writes down where it is
            time.sleep(0.1)
        return reason
    return None


def _memory_bytes(pid: int) -> int:
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        # On Windows, a virtual environment's python.exe is a launcher, and the worker its child.
        family = [process, *process.children()] if sys.platform == "win32" else [process]
        return sum(member.memory_info().rss for member in family)
    return 0


def _cause_of_death(stacks: str) -> str:
    if stacks.startswith("Timeout"):
        return "It did not finish, and was stopped. Is there a loop or a wait that never ends?"
    if stacks:
        return f"It crashed Python itself ({stacks.splitlines()[0]})."
    return "It ended the process that was checking it."


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(10_000_000)
    except FileNotFoundError:
        return ""
