"""Turns plain kernels into machine code."""

import functools
import inspect
import types
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.extending import register_jitable

from purgatory_lab.timers import nodes
from purgatory_lab.timers.kernels import Kernels, uncompiled_kernels

_SIGNATURES = (
    "(int64[::1], int64[::1])",
    "(int64[::1], int64[::1], int64[::1])",
    "(int64[::1], int64[::1])",
    "(int64[::1], int64, int64[::1])",
)
_ACCESSORS_CRC = zlib.crc32(Path(nodes.__file__).read_bytes())

for _, _accessor in inspect.getmembers(nodes, inspect.isfunction):
    # Accessors allocate nothing. Without _nrt=False each call would count references to
    # the array, which costs several times the work itself.
    register_jitable(boundscheck=True, forceinline=True, _nrt=False)(_accessor)


def compile_kernels(kernels: Kernels | None = None) -> Kernels:
    """Compile the given kernels, or the library's, with bounds checks on."""
    return Kernels(*map(_compile, kernels or uncompiled_kernels(), _SIGNATURES))


@functools.cache
def _compile(kernel: Any, signature: str) -> Callable[..., Any]:
    kernel = getattr(kernel, "py_func", kernel)
    # numba's disk cache notices a change to the kernel's own file, but not to the accessors
    # inlined into it. It files the code under the function's name, so put them in the name.
    copy = types.FunctionType(
        kernel.__code__, kernel.__globals__, None, kernel.__defaults__, kernel.__closure__
    )
    copy.__qualname__ = f"{kernel.__name__}_{_ACCESSORS_CRC:08x}"
    compiled: Callable[..., Any]
    try:
        compiled = numba.njit(signature, boundscheck=True, cache=True)(copy)
    except (RuntimeError, OSError):  # nowhere to keep a cache
        compiled = numba.njit(signature, boundscheck=True)(copy)
    return compiled
