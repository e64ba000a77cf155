"""Threads for a Python that has only one: each is a stack, which the browser can suspend.

They take turns, and one gives way only when it has to wait. All stacks share one thread's state,
so a stack puts back its own identity and trace functions whenever it wakes.
"""

import _thread
import itertools
import queue
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import course
from pyodide.ffi import create_proxy, run_sync

_MAIN = threading.get_ident()  # whatever JavaScript calls, such as a cell, is the main thread
_idents = itertools.count(_MAIN + 1)
_running = _MAIN


def wait_for(promise: Any) -> Any:
    """Let the other stacks run until JavaScript settles the promise."""
    global _running
    own = _running, sys.gettrace(), sys.getprofile()
    _running = _MAIN
    sys.settrace(None)
    sys.setprofile(None)
    try:
        return run_sync(promise)
    finally:
        _running = own[0]
        sys.setprofile(own[2])
        sys.settrace(own[1])


class Lock:
    __slots__ = ("_is_held", "_waiters")

    def __init__(self) -> None:
        self._is_held = False
        self._waiters: deque[Any] | None = None

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if not self._is_held:
            self._is_held = True
            return True
        if not blocking:
            return False
        waiters = self._waiters = self._waiters or deque()
        waiters.append(gate := course.gate(timeout))
        wait_for(gate.opened)
        if is_late := gate in waiters:  # or else a release has handed it the lock
            waiters.remove(gate)
        return not is_late

    def release(self) -> None:
        if not self._is_held:
            raise RuntimeError("release unlocked lock")
        if self._waiters:
            self._waiters.popleft().open()
        else:
            self._is_held = False

    def locked(self) -> bool:
        return self._is_held

    __enter__ = acquire
    _at_fork_reinit = __init__  # `concurrent.futures` asks for it

    def __exit__(self, *exc_info: object) -> None:
        self.release()


class Local:
    """Each stack has a `__dict__` of its own, and runs `__init__` when it first looks."""

    __slots__ = ("__dict__", "_by_stack", "_given")

    def __new__(cls, *args: object, **kwargs: object) -> "Local":
        made = object.__new__(cls)
        object.__setattr__(made, "_by_stack", {_running: {}})
        object.__setattr__(made, "_given", (args, kwargs))
        return made

    def __getattribute__(self, name: str) -> Any:
        return object.__getattribute__(_for_this_stack(self), name)

    def __setattr__(self, name: str, value: object) -> None:
        object.__setattr__(_for_this_stack(self), name, value)


def _for_this_stack(local: Local) -> Local:
    by_stack = object.__getattribute__(local, "_by_stack")
    is_first_look = _running not in by_stack
    object.__setattr__(local, "__dict__", by_stack.setdefault(_running, {}))
    if is_first_look:
        args, kwargs = object.__getattribute__(local, "_given")
        type(local).__init__(local, *args, **kwargs)
    return local


class _Handle:
    """What `threading.Thread` keeps of a thread."""

    ident = 0

    def __init__(self) -> None:
        self._alive = Lock()

    def is_done(self) -> bool:
        return not self._alive.locked()

    def join(self, timeout: float | None = None) -> None:
        if self._alive.acquire(timeout=-1 if timeout is None else timeout):
            self._alive.release()


def _start_new_thread(function: Callable[..., object], args: tuple[Any, ...]) -> int:
    ident = next(_idents)

    def live() -> None:
        global _running
        _running = ident
        try:
            function(*args)
        finally:
            _running = _MAIN
            sys.settrace(None)

    course.onNewStack(create_proxy(live))
    return ident


def _start_joinable_thread(function: Callable[[], object], handle: _Handle, **_: object) -> None:
    def live() -> None:
        try:
            function()
        finally:
            handle._alive.release()

    handle._alive.acquire()
    handle.ident = _start_new_thread(live, ())


def install() -> None:
    """Before `purgatory_lab.races` or `concurrent.futures.thread` is imported."""
    vars(_thread).update(start_new_thread=_start_new_thread, allocate_lock=Lock)
    vars(threading).update(
        Lock=Lock,
        RLock=vars(threading)["_PyRLock"],
        local=Local,
        get_ident=lambda: _running,
        _allocate_lock=Lock,
        _ThreadHandle=_Handle,
        _start_joinable_thread=_start_joinable_thread,
    )
    vars(queue).update(SimpleQueue=vars(queue)["_PySimpleQueue"])
    vars(time).update(sleep=lambda seconds: wait_for(course.gate(max(0, seconds)).opened) and None)
