"""The checker's own Python, which is a web worker. It serves one check after another, and
forgets the course's modules between two. See checker.js for the side that supervises it."""

import importlib
import json
import sys
import time
import traceback
from pathlib import Path
from types import CodeType
from typing import Any

import course

_EVERY_S = 0.25
_COURSE = "purgatory_lab"


def _tell_where_it_loops() -> None:
    """A busy worker cannot be asked. So its loops say where they are, as faulthandler would."""
    monitoring: Any = vars(sys)["monitoring"]
    jumps, told_s, clock = 0, 0.0, time.monotonic

    def on_jump(code: CodeType, *_: int) -> Any:
        nonlocal jumps, told_s
        if "/lib/python" in code.co_filename and not _is_taught(code.co_filename):
            return monitoring.DISABLE
        jumps += 1
        if jumps % 1000 == 0 and clock() > told_s + _EVERY_S:
            told_s, frames = clock(), traceback.walk_stack(sys._getframe(1))
            course.where("\n".join(f'File "{f.f_code.co_filename}", line {n}' for f, n in frames))
        return None

    monitoring.use_tool_id(4, _COURSE)
    monitoring.register_callback(4, monitoring.events.JUMP, on_jump)
    monitoring.set_events(4, monitoring.events.JUMP)


def _is_taught(file: str) -> bool:
    return any(f"/{_COURSE}/{package}/" in file for package in ("timers", "purgatory", "broker"))


def start() -> None:
    _tell_where_it_loops()
    start_afresh()


def start_afresh() -> None:
    """A check switches off part of the library, and an answer may have changed anything."""
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    for name in [*sys.modules]:
        if name.startswith(_COURSE) and not name.startswith(f"{_COURSE}.browser"):
            del sys.modules[name]
    importlib.import_module(f"{_COURSE}.course.checker.worker")


def check(module: str, name: str, file: str, files: str) -> None:
    """`files` is JSON: the text of each that the check reads, by its path."""
    worker = importlib.import_module(f"{_COURSE}.course.checker.worker")
    texts = {Path(path): text for path, text in json.loads(files).items()}
    for path, text in texts.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    worker.check(module, name, file, lambda **news: course.report(json.dumps(news)))
    for path in texts:
        path.unlink(missing_ok=True)
