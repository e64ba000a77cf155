"""Keeps compiled kernels on disk, and never hands back one that is out of date.

numba notices a change to a kernel's own file, but not to the functions that are compiled into
it. It files the code under the kernel's name, so a checksum of those goes in the name.
"""

import functools
import zlib
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import numba
from numba.core.errors import NumbaError

from purgatory_lab.timers import nodes, tuning
from purgatory_lab.timers.swapping import copy_of


@functools.cache
def _crc_of(*modules: Any) -> int:
    return zlib.crc32(b"".join(Path(module.__file__).read_bytes() for module in modules))


@functools.cache
def njit_cached(kernel: Any, signature: str, *more_accessors: ModuleType) -> Callable[..., Any]:
    copy, crc = copy_of(kernel), _crc_of(nodes, tuning, *more_accessors)
    # An answer's module is named after a digest of its text.
    place_module = getattr(copy.__globals__.get("place"), "__module__", "")
    copy.__qualname__ = f"{copy.__name__}_{zlib.crc32(place_module.encode(), crc):08x}"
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
