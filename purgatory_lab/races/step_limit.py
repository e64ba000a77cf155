"""Runs code that has not passed, so that a broken ring or an endless loop cannot hang a notebook.

Steps are counted, not timed, and each call from outside starts the count again.
"""

import functools
import inspect
import math
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any

MAX_STEPS = 1_000_000

draft_files: set[str] = set()

_local = threading.local()


@dataclass
class Trail:
    """What the drafts have done, on any thread, since somebody last began one of these."""

    steps_left: float = math.inf  # over all calls
    code: CodeType | None = None  # of the draft that ran last
    line: int = 0
    event: str = ""  # "line", "return" or "exception"
    value: object = None


trail = Trail()


class StepLimitError(RuntimeError):
    pass


class Stopped(BaseException):
    """Not an Exception, so that the draft cannot catch it by accident and go round again."""


def limited(function: Any) -> Any:
    """The function or property, uncompiled and under the limit."""
    if isinstance(function, property):
        return property(limited(function.fget))
    function = getattr(function, "py_func", function)

    name = getattr(function, "__name__", "your answer")

    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        if inspect.isgeneratorfunction(function):
            return iter(_counted(lambda: list(function(*args, **kwargs)), name))
        return _counted(lambda: function(*args, **kwargs), name)

    return run


def _counted(action: Callable[[], Any], name: str) -> Any:
    if getattr(_local, "counting", False):
        return action()
    outer, steps, most = sys.gettrace(), 0, min(MAX_STEPS, trail.steps_left)

    def on_line(frame: FrameType, event: str, arg: object) -> Any:
        nonlocal steps
        steps += 1
        if steps > most:
            raise Stopped
        if frame.f_code.co_filename in draft_files:
            trail.code, trail.line = frame.f_code, frame.f_lineno
            trail.event, trail.value = event, arg
        return on_line

    def on_call(frame: FrameType, event: Any, arg: object) -> Any:
        # The race finder, or a debugger, keeps the frames that it wants, and counts for itself.
        if tracer := outer and outer(frame, event, arg):
            return tracer
        # Other packages are not counted: starting a debugger takes more steps than the limit.
        return on_line if frame.f_globals.get("__name__", "").startswith("purgatory_lab") else None

    _local.counting = True
    sys.settrace(on_call)
    try:
        return action()
    except Stopped as stopped:
        raise StepLimitError(
            f"{name} was stopped, because it went on too long. Is there a loop that never ends, "
            "or a ring that does not close?"
        ).with_traceback(stopped.__traceback__) from None
    finally:
        _local.counting = False
        trail.steps_left -= steps
        if sys.gettrace() in (on_call, None):  # or else breakpoint() has brought a debugger
            sys.settrace(outer)
