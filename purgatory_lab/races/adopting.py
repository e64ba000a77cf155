"""Puts the race finder's locks and clocks where ordinary code has kept the real ones.

`controlled()` is too late for `from threading import Lock`, for a lock in a module or a class, and
for a dataclass's `default_factory`.
"""

import _thread
import contextlib
import functools
import inspect
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from types import FunctionType, MethodType, ModuleType
from typing import Any

from purgatory_lab.races.primitives import Condition, Lock, RLock

_MAKERS = {
    id(getattr(module, name)): (module, name)
    for module, names in (
        (threading, ("Lock", "RLock", "Condition")),
        (time, ("sleep", "monotonic", "perf_counter", "time")),
    )
    for name in names
}
_REAL_CONDITION = threading.Condition
_REAL: Any = {_thread.LockType: Lock, _thread.RLock: RLock, threading.Condition: Condition}


def adopt(roots: Iterable[object], files: frozenset[str], undo: contextlib.ExitStack) -> None:
    """Call it inside `controlled()`. It looks only in what those files define."""
    swapped: dict[int, Any] = {}

    def stand_in(real: Any) -> Any:
        if id(real) not in swapped:
            given = [stand_in(vars(real)["_lock"])] if type(real) is _REAL_CONDITION else []
            swapped[id(real)] = _REAL[type(real)](*given) if type(real) in _REAL else real
        return swapped[id(real)]

    for holder in _holders(roots, files):
        put: Any = setattr if isinstance(holder, type | ModuleType) else object.__setattr__
        for name, value in _members(holder):
            new = getattr(*_MAKERS[id(value)]) if id(value) in _MAKERS else stand_in(value)
            if new is not value:
                put(holder, name, new)
                undo.callback(put, holder, name, value)


def _members(holder: Any) -> list[tuple[str, Any]]:
    slots = () if isinstance(holder, type) else getattr(holder, "__slots__", ())
    in_slots = [(name, getattr(holder, name, None)) for name in slots]
    return [*getattr(holder, "__dict__", {}).items(), *in_slots]


def _holders(roots: Iterable[object], files: frozenset[str]) -> Iterator[object]:
    """The watched modules, classes and instances that can be reached from the roots."""
    seen: dict[int, object] = {}
    waiting: list[Any] = [*roots]
    while waiting:
        if id(item := waiting.pop()) in seen:
            continue
        seen[id(item)] = item
        if isinstance(item, FunctionType):
            cells = (cell for cell in item.__closure__ or () if "empty" not in repr(cell))
            waiting += [cell.cell_contents for cell in cells]
            waiting += [sys.modules.get(item.__module__)] * (item.__code__.co_filename in files)
        elif isinstance(item, MethodType):
            waiting += [item.__self__, item.__func__]
        elif isinstance(item, functools.partial):
            waiting += [item.func, *item.args, *item.keywords.values()]
        elif isinstance(item, list | tuple | dict):
            waiting += item.values() if isinstance(item, dict) else item
        elif isinstance(item, ModuleType):
            yield from [item] * (vars(item).get("__file__") in files or item.__name__ == "__main__")
        elif _is_watched(item if isinstance(item, type) else type(item), files):
            waiting += [type(item), *(value for _, value in _members(item))]
            yield item


@functools.lru_cache(maxsize=1024)
def _is_watched(kind: type, files: frozenset[str]) -> bool:
    methods = (each for base in kind.__mro__ for each in vars(base).values())
    return any(inspect.isfunction(f) and f.__code__.co_filename in files for f in methods)
