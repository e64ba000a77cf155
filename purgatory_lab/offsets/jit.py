"""Turns the offset purgatory's loops into machine code. Importing it registers the accessors."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from purgatory_lab import timers
from purgatory_lab.offsets import chains, chores, kernels
from purgatory_lab.offsets.kernels import OffsetKernels, chain_waits, release_reached
from purgatory_lab.timers import handles
from purgatory_lab.timers.code_cache import njit_cached
from purgatory_lab.timers.jit import as_one_call, by_name, compile_kernels, signature_of
from purgatory_lab.timers.kernels import Kernels
from purgatory_lab.timers.tuning import register_accessors

register_accessors(chains)


def compiled(chore: Any) -> Callable[..., Any]:
    return njit_cached(chore, signature_of(chore), chains)


def _of_arrays(kernel: Any, count: int) -> Callable[..., Any]:
    """It may be a learner's, so its annotations say nothing."""
    return njit_cached(getattr(kernel, "py_func", kernel), f"({'int64[::1], ' * count})", chains)


def compile_offset_kernels(
    chain: Callable[..., None] = chain_waits, release: Callable[..., int] = release_reached
) -> OffsetKernels:
    """Compile the given kernels, or the library's, with bounds checks on."""
    return OffsetKernels(_of_arrays(chain, 4), _of_arrays(release, 5))


@functools.lru_cache(maxsize=64)
def call(body: Any, given: OffsetKernels | None, of_wheel: Kernels | None) -> Callable[..., Any]:
    """One of those in calls.py. With the library's own kernels, it is compiled whole."""
    chain, release = given or compile_offset_kernels()
    pieces = by_name(of_wheel or compile_kernels())
    pieces |= {"chain_waits": chain, "release_reached": release}
    for name in {*body.__code__.co_names} - {*pieces}:
        if inspect.isfunction(chore := body.__globals__.get(name)):
            pieces[name] = compiled(chore)
    sources = () if given or of_wheel else (chains, chores, kernels, handles, timers.kernels)
    return as_one_call(body, pieces, *sources)
