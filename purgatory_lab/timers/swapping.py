"""Gives a kernel another `place` to call. A kernel has no object whose method could be replaced."""

import functools
import types
from collections.abc import Callable
from typing import Any

from purgatory_lab.timers import nodes


@functools.cache
def with_place(kernel: Any, place: Callable[..., Any] | None) -> Any:
    plain = getattr(kernel, "py_func", kernel)
    called = plain.__globals__.get("place") if "place" in plain.__code__.co_names else None
    if place is None or getattr(called, "__module__", None) != nodes.__name__:
        return plain
    return copy_of(plain, place=place)


def copy_of(function: Any, **other_globals: Any) -> types.FunctionType:
    names = function.__globals__ | other_globals
    code, defaults, closure = function.__code__, function.__defaults__, function.__closure__
    return types.FunctionType(code, names, None, defaults, closure)
