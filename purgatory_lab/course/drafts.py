"""Runs code that has not passed, so that a broken ring or an endless loop cannot hang a notebook.

Steps are counted, not timed, and each call from outside starts the count again.
"""

import functools
import inspect
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

from purgatory_lab.purgatory.guards import Unwinding

MAX_STEPS = 1_000_000

_local = threading.local()


class StepLimitError(RuntimeError):
    pass


class Stopped(Unwinding):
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

    vars(run)["run_as_draft"] = limited  # compile_kernels looks for this
    return run


def _counted(action: Callable[[], Any], name: str) -> Any:
    if getattr(_local, "counting", False):
        return action()
    outer, steps = sys.gettrace(), 0

    def on_line(frame: FrameType, event: str, arg: object) -> Any:
        nonlocal steps
        steps += 1
        if steps > MAX_STEPS:
            raise Stopped
        return on_line

    def on_call(frame: FrameType, event: Any, arg: object) -> Any:
        # The race finder, or a debugger, keeps the frames that it wants, and counts for itself.
        return (outer and outer(frame, event, arg)) or on_line

    _local.counting = True
    sys.settrace(on_call)
    try:
        return action()
    except Stopped as stopped:
        raise StepLimitError(
            f"{name} was stopped after {MAX_STEPS:,} steps, which is the limit for one call into "
            "a draft. Is there a loop that never ends, or a ring that does not close?"
        ).with_traceback(stopped.__traceback__) from None
    finally:
        _local.counting = False
        if sys.gettrace() in (on_call, None):  # or else breakpoint() has brought a debugger
            sys.settrace(outer)
