"""What makes the flat wheel fast. None of it changes which timer fires when.

Once this is imported, any compiled function can call the accessors in nodes.py.
"""

import functools
import inspect
from types import FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.extending import overload, register_jitable

from purgatory_lab.timers import nodes
from purgatory_lab.timers.nodes import FIRST_TIMER, NONE, WIDTH, Array, next_of, prev_of

_CACHE_LINE_BYTES = 64
_FITS_IN_CACHE = 10_000  # timers
# Accessors allocate nothing. Without _nrt=False each call would count references to the array,
# which costs several times the work itself.
_OPTIONS = {"boundscheck": True, "forceinline": True, "_nrt": False}


def _pop_and_prefetch(wheel: Array, now_ms: int) -> Any:
    """Also bring the ring into the processor's cache. Each link must arrive from memory before
    the next can be asked for, so walking in from both ends halves the wait."""
    bucket = _pop_bucket(wheel, now_ms)
    if bucket != NONE:
        front, back = next_of(wheel, bucket), prev_of(wheel, bucket)
        while front != back and next_of(wheel, front) != back:
            front, back = next_of(wheel, front), prev_of(wheel, back)
    return bucket


def copy_of(function: Any, **other_globals: Any) -> FunctionType:
    """numba knows a function by its identity, and compiles its globals into it."""
    names = function.__globals__ | other_globals
    return FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)


def register_accessors(module: ModuleType) -> None:
    for _, accessor in inspect.getmembers(module, inspect.isfunction):
        if accessor is not nodes.pop_bucket:
            register_jitable(**_OPTIONS)(accessor)


_pop_bucket = register_jitable(**_OPTIONS)(copy_of(nodes.pop_bucket))
overload(nodes.pop_bucket, _OPTIONS, strict=False)(lambda wheel, now_ms: _pop_and_prefetch)
register_accessors(nodes)


@functools.cache
def as_accessor(compiled: Any) -> Any:
    """The same function, to be compiled again with the accessors' options."""
    return numba.njit(**_OPTIONS)(getattr(compiled, "py_func", compiled))


def blank_rows(count: int) -> Array:
    """Rows that begin on a cache line. As numpy places them, every other one can lie across two."""
    memory = np.zeros(count * WIDTH * np.int64().itemsize + _CACHE_LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE_BYTES
    return memory[start : start - _CACHE_LINE_BYTES].view(np.int64).reshape(count, WIDTH)


def sort_free_list(wheel: Array, wanted: int, free_count: int) -> None:
    """Following a shuffled list waits for memory at every node. If a good part of the wheel is
    `wanted`, it is quicker to go through the whole array and chain the list in order."""
    if wanted <= _FITS_IN_CACHE or wanted < len(wheel) // WIDTH // 4:
        return
    rows = wheel.reshape(-1, WIDTH)
    if rows[nodes.first_free(wheel), nodes.GENERATION] == 0:  # never used, so still in order
        return
    free = FIRST_TIMER + np.flatnonzero(rows[FIRST_TIMER:, nodes.PREV] == NONE)
    if 0 < len(free) == free_count:  # or else some are reserved, and only look free
        rows[free[:-1], nodes.NEXT], rows[free[-1], nodes.NEXT] = free[1:], NONE
        nodes.set_first_free(wheel, free[0])
