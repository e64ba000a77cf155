"""Checks an answer in a process of its own, and stops that process if it runs away.

This guards against accidents. It is no sandbox: the answer runs with the learner's rights.
No limit here is in wall-clock time, so a laptop that stalls or sleeps gets the same verdict.
"""

import contextlib
import json
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from pathlib import Path
from typing import IO, Any, NoReturn

import psutil

from purgatory_lab.course.answer import Answer
from purgatory_lab.course.checker.judge import STEP_LIMIT_S
from purgatory_lab.course.checker.messages import Wording
from purgatory_lab.course.checker.verdict import Status, Verdict
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.exercise import Exercise

MAX_MEMORY_BYTES = 1024**3
MAX_CHECK_S = 180

_LOOK_S = 0.02
_NEVER_ENDS = "It did not finish, and was stopped. Is there a loop or a wait that never ends?"
_HELD_UP = {psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP, psutil.STATUS_DISK_SLEEP}
if sys.platform == "linux":  # elsewhere, a process that waits is called running too
    _HELD_UP.add(psutil.STATUS_RUNNING)


class _Worker:
    """The process, and what it has reported so far. See worker.py."""

    def __init__(self, exercise: Exercise, path: Path, folder: str) -> None:
        module = "purgatory_lab.course.checker.worker"
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, exercise.name, str(path)],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self.state: dict[str, Any] = {}
        self.reports = 0
        self._errors: deque[bytes] = deque(maxlen=1000)
        self._readers = [
            threading.Thread(target=self._read, args=pair, daemon=True)
            for pair in (
                (self.process.stdout, self._note),
                (self.process.stderr, self._errors.append),
            )
        ]
        for reader in self._readers:
            reader.start()

    @staticmethod
    def _read(pipe: IO[bytes], take: Any) -> None:
        with pipe:
            for line in iter(lambda: pipe.readline(10**6), b""):
                take(line)

    def _note(self, line: bytes) -> None:
        with contextlib.suppress(ValueError, TypeError):  # a crash has cut it short
            self.state.update(json.loads(line))
            self.reports += 1

    @property
    def errors(self) -> str:
        return b"".join(list(self._errors)).decode(errors="replace")

    def supervise(self) -> str | None:
        """Wait for the process. If it has to be stopped, return why."""
        reports, began_s, used_s, idle_looks = 0, 0.0, 0.0, 0
        while self.process.poll() is None and "verdict" not in self.state:
            self._readers[0].join(_LOOK_S)
            before_s, (used_s, memory_bytes, is_held_up) = used_s, _usage(self.process.pid)
            if reports != self.reports:
                reports, began_s, idle_looks = self.reports, used_s, 0
            elif reports and used_s == before_s and not is_held_up and self._readers[0].is_alive():
                idle_looks += 1
            if memory_bytes > MAX_MEMORY_BYTES:
                return f"It was stopped at {MAX_MEMORY_BYTES // 1024**2:,} MiB. What keeps growing?"
            spent_s = max(used_s - began_s, idle_looks * _LOOK_S)
            if reports and spent_s > self.state.get("limit_s", STEP_LIMIT_S):
                return _NEVER_ENDS
            if used_s > MAX_CHECK_S:
                return f"It was stopped after {MAX_CHECK_S} s."
        return None

    def ask_where_it_is(self) -> None:
        if sys.platform != "win32":
            self.process.send_signal(signal.SIGUSR1)
        for _ in range(100):
            has_begun = "most recent call first" in self.errors
            time.sleep(_LOOK_S)
            if has_begun:
                return

    def end(self) -> None:
        self.process.kill()
        self.process.wait()
        for reader in self._readers:
            reader.join(5)  # a process that the answer started may keep the pipe open


def check_file(exercise: Exercise, path: Path) -> Verdict:
    """Raises CourseError if what went wrong says nothing about the answer."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        worker = _Worker(exercise, path, folder)
        try:
            if stopped_for := worker.supervise():
                worker.ask_where_it_is()
        finally:
            worker.end()
    state, stacks = worker.state, worker.errors
    if "verdict" in state:
        return Verdict.from_json(state["verdict"])
    if "mishap" in state:
        _no_verdict(state["mishap"])
    if "scenario" not in state:
        _no_verdict(stacks.strip().rpartition("\n")[2] or "it could not start")
    crash = stacks.partition("Fatal Python error")[2] or stacks.partition("Windows fatal")[2]
    if not stopped_for and not crash and worker.process.returncode < 0:
        _no_verdict("something else ended its process. Is the machine short of memory?")
    cause = "It ended the process that was checking it."
    if crash:
        cause = f"It crashed Python itself ({crash.splitlines()[0].partition(': ')[2]})."
    problem = f"Scenario: {state['scenario']}\n{stopped_for or cause}"
    in_file, in_cell = (
        problem + Wording(Answer(exercise, path), in_cell).point_at(stacks)
        for in_cell in (False, True)
    )
    can_run = bool(stopped_for) and state["number"] != 0  # a step limit can stop what ran away
    return Verdict(Status.FAILED, in_file, in_cell, state["number"], can_run)


def _no_verdict(cause: str) -> NoReturn:
    raise CourseError(
        f"the check could not be done, which is no fault of your answer: {cause}\n"
        "Mend that and check again. `purgatory-lab doctor` may help."
    )


def _usage(pid: int) -> tuple[float, int, bool]:
    """Its processor time, its memory, and whether the system is keeping it from running."""
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        # On Windows, a virtual environment's python.exe is a launcher, and the worker its child.
        family = [process, *process.children()] if sys.platform == "win32" else [process]
        return (
            sum(sum(member.cpu_times()[:2]) for member in family),
            sum(member.memory_info().rss for member in family),
            family[-1].status() in _HELD_UP,
        )
    return 0, 0, True
