"""Keeps compiled kernels on disk, and never hands back one that is out of date.

numba notices a change to a kernel's own file, but not to the functions that are compiled into
it. It files the code under the kernel's name, so a checksum of those goes in the name.
"""

import functools
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from purgatory_lab.timers import nodes, tuning
from purgatory_lab.timers.swapping import copy_of

_ACCESSORS_CRC = zlib.crc32(Path(nodes.__file__).read_bytes() + Path(tuning.__file__).read_bytes())


@functools.cache
def njit_cached(kernel: Any, signature: str) -> Callable[..., Any]:
    copy = copy_of(kernel)
    # An answer's module is named after a digest of its text.
    place_module = getattr(copy.__globals__.get("place"), "__module__", "")
    copy.__qualname__ = f"{copy.__name__}_{zlib.crc32(place_module.encode(), _ACCESSORS_CRC):08x}"
    compiled: Callable[..., Any]
    try:
        compiled = numba.njit(signature, boundscheck=True, cache=True)(copy)
    except (RuntimeError, OSError):  # nowhere to keep a cache
        compiled = numba.njit(signature, boundscheck=True)(copy)
    return compiled
