"""Keeps compiled kernels on disk, and never hands back one that is out of date.

numba notices a change to a kernel's own file, but not to the functions that are compiled into
it. It files the code under the kernel's name, so a checksum of those goes in the name.
"""

import functools
import inspect
import zlib
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import numba
from numba.core.errors import NumbaError

from purgatory_lab.timers import nodes, tuning


@functools.cache
def _crc_of(*modules: Any) -> int:
    return zlib.crc32(b"".join(Path(module.__file__).read_bytes() for module in modules))


@functools.cache
def njit_cached(kernel: Any, signature: str, *more_accessors: ModuleType) -> Callable[..., Any]:
    copy = tuning.copy_of(kernel)
    crc = _crc_of(nodes, tuning, *more_accessors)
    crc = zlib.crc32(copy.__module__.encode(), crc)  # the code on disk names its module
    if "place" in copy.__code__.co_names and (place := copy.__globals__.get("place")):
        crc = zlib.crc32(Path(inspect.getfile(getattr(place, "py_func", place))).read_bytes(), crc)
    copy.__qualname__ = f"{copy.__name__}_{crc:08x}"
    try:
        return _through_the_cache(copy, signature)
    except (RuntimeError, OSError):  # nowhere to keep a cache
        uncached: Callable[..., Any] = numba.njit(signature, boundscheck=True)(copy)
        return uncached


def _through_the_cache(function: Any, signature: str) -> Callable[..., Any]:
    compiled: Any = numba.njit(boundscheck=True, cache=True)(function)
    if not numba.config.DISABLE_JIT:
        try:
            compiled.compile(signature)
        except NumbaError:
            raise
        except Exception:  # a damaged file can raise anything
            compiled.recompile()  # which forgets what is on disk
            compiled.compile(signature)
        compiled.disable_compile()
    return cast(Callable[..., Any], compiled)
