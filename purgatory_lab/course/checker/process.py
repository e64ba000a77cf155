"""Runs a check in a process of its own, and stops that process if it runs away.

No limit here is in wall-clock time, so a laptop that stalls or sleeps gets the same verdict.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from pathlib import Path
from typing import IO, Any

import psutil

from purgatory_lab.course.checker.judge import STEP_LIMIT_S
from purgatory_lab.course.checker.outcome import MAX_CHECK_S, MAX_MEMORY_BYTES, Outcome
from purgatory_lab.course.exercise import Exercise

_LOOK_S = 0.02
_HELD_UP = {psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP, psutil.STATUS_DISK_SLEEP}
if sys.platform == "linux":  # elsewhere, a process that waits is called running too
    _HELD_UP.add(psutil.STATUS_RUNNING)

# Settings such as NUMBA_DISABLE_JIT or PYTHONOPTIMIZE would change a verdict. These only say where
# things are.
_SETTINGS = ("NUMBA_", "NPY_", "PYTHON")
_PLACES = {
    *("NUMBA_CACHE_DIR", "PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE", "PYTHONNOUSERSITE"),
    *("PYTHONPYCACHEPREFIX", "PYTHONDONTWRITEBYTECODE"),
}


def _environment() -> dict[str, str]:
    kept = (name for name in os.environ if name in _PLACES or not name.startswith(_SETTINGS))
    return {name: os.environ[name] for name in kept} | {"PYTHONHASHSEED": "0"}


class _Worker:
    """The process, and what it has reported so far. See worker.py."""

    def __init__(self, exercise: Exercise, path: Path, folder: str) -> None:
        module = "purgatory_lab.course.checker.worker"
        check = exercise.check.__module__, exercise.check.__name__
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-X", "utf8", "-m", module, *check, str(path)],
            cwd=folder,
            env=_environment(),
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

    def supervise(self) -> str:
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
                return "memory"
            spent_s = max(used_s - began_s, idle_looks * _LOOK_S)
            if reports and spent_s > self.state.get("limit_s", STEP_LIMIT_S):
                return "silence"
            if used_s > MAX_CHECK_S:
                return "time"
        return ""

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


def in_a_process(exercise: Exercise, path: Path) -> Outcome:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        worker = _Worker(exercise, path, folder)
        try:
            if stopped_for := worker.supervise():
                worker.ask_where_it_is()
        finally:
            worker.end()
    return Outcome(worker.state, worker.errors, stopped_for, worker.process.returncode < 0)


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
