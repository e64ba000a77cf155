"""Turns plain kernels into machine code."""

import contextlib
import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

from numba.core.errors import NumbaError

from purgatory_lab.timers.code_cache import njit_cached
from purgatory_lab.timers.kernels import Kernels, uncompiled_kernels
from purgatory_lab.timers.tuning import as_accessor, copy_of

_SIGNATURES = (
    "(int64[::1], int64[::1])",
    "(int64[::1], int64[::1], int64[::1])",
    "(int64[::1], int64[::1])",
    "(int64[::1], int64, int64[::1])",
)


def compile_kernels(
    kernels: Kernels | None = None, *, place: Callable[..., Any] | None = None
) -> Kernels:
    """Compile the given kernels, or those in kernels.py, with bounds checks on. If a compiled
    `place` is given, they call that one."""
    kernels = kernels or uncompiled_kernels()
    place = place or getattr(kernels.schedule, "py_func", kernels.schedule).__globals__.get("place")
    if hasattr(place, "py_func"):
        with contextlib.suppress(NumbaError):  # it allocates, which an accessor may not
            return Kernels(*map(njit_cached, calling(as_accessor(place), kernels), _SIGNATURES))
    return Kernels(*map(njit_cached, calling(place, kernels), _SIGNATURES))


def as_one_call(body: Any, pieces: dict[str, Any], *sources: ModuleType) -> Callable[..., Any]:
    """The body, calling those pieces in place of the functions that it names. Given the modules
    that they come from, it is compiled. If not it stays Python, for pieces that may be too."""
    bound = copy_of(body, **pieces)
    return njit_cached(bound, signature_of(body), *sources) if sources else bound


def signature_of(loop: Any) -> str:
    """Its parameters are arrays and integers."""
    *kinds, _ = loop.__annotations__.values()
    return f"({''.join('int64, ' if kind is int else 'int64[::1], ' for kind in kinds)})"


def by_name(kernels: Kernels) -> dict[str, Any]:
    names = "reserve_nodes", "schedule_timers", "cancel_timers", "advance_wheel"
    return dict(zip(names, kernels, strict=True))


def calling(place: Callable[..., Any] | None, kernels: Kernels) -> Kernels:
    """The kernels as plain Python, with this for their `place`."""
    return Kernels(*(_calling(place, getattr(kernel, "py_func", kernel)) for kernel in kernels))


@functools.cache
def _calling(place: Callable[..., Any] | None, kernel: Any) -> Any:
    calls_it = place and "place" in kernel.__code__.co_names
    return copy_of(kernel, place=place) if calls_it else kernel
