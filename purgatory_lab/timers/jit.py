"""Turns plain kernels into machine code."""

import contextlib
import inspect
from collections.abc import Callable
from typing import Any

from numba.core.errors import NumbaError

from purgatory_lab.timers.code_cache import njit_cached
from purgatory_lab.timers.kernels import Kernels, uncompiled_kernels
from purgatory_lab.timers.swapping import with_place
from purgatory_lab.timers.tuning import as_accessor

_SIGNATURES = (
    "(int64[::1], int64[::1])",
    "(int64[::1], int64[::1], int64[::1])",
    "(int64[::1], int64[::1])",
    "(int64[::1], int64, int64[::1])",
)


def compile_kernels(
    kernels: Kernels | None = None, *, place: Callable[..., Any] | None = None
) -> Kernels:
    """Compile the given kernels, or the library's, with bounds checks on. If a compiled `place`
    is given, they call that one.

    A draft is never compiled, because compiled code cannot be stopped. It brings a step limit,
    `run_as_draft`, and all four then run under that.
    """
    kernels = kernels or uncompiled_kernels()
    limits = [f.run_as_draft for f in (*kernels, place) if f and hasattr(f, "run_as_draft")]
    if limits:
        place = getattr(place, "py_func", place)
        return Kernels(*(limits[0](with_place(inspect.unwrap(k), place)) for k in kernels))
    if place:
        with contextlib.suppress(NumbaError):  # it allocates, which an accessor may not
            return _compiled(kernels, as_accessor(place))
    return _compiled(kernels, place)


def _compiled(kernels: Kernels, place: Callable[..., Any] | None) -> Kernels:
    return Kernels(*map(njit_cached, (with_place(k, place) for k in kernels), _SIGNATURES))
