"""Turns the offset purgatory's loops into machine code. Importing it registers the accessors."""

from collections.abc import Callable
from typing import Any

from purgatory_lab.offsets import chains
from purgatory_lab.offsets.kernels import OffsetKernels, chain_waits, release_reached
from purgatory_lab.timers.code_cache import njit_cached
from purgatory_lab.timers.tuning import register_accessors

register_accessors(chains)


def compiled(kernel: Any, arrays: int, integers: int = 0) -> Callable[..., Any]:
    """A draft stays as it is, under its step limit, because compiled code cannot be stopped."""
    if hasattr(kernel, "run_as_draft"):
        return kernel  # type: ignore[no-any-return]
    signature = f"({'int64[::1], ' * arrays}{'int64, ' * integers})"
    return njit_cached(getattr(kernel, "py_func", kernel), signature, chains)


def compile_offset_kernels(
    chain: Callable[..., None] = chain_waits, release: Callable[..., int] = release_reached
) -> OffsetKernels:
    """Compile the given kernels, or the library's, with bounds checks on."""
    return OffsetKernels(compiled(chain, 4), compiled(release, 5))
