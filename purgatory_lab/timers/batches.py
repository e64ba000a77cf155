"""Turns whatever list of numbers a caller gives into the array that a kernel takes."""

import reprlib
from collections.abc import Set
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from purgatory_lab.timers.nodes import Array

NUMBER = (int, float, np.integer, np.floating)

_INT64 = np.dtype(np.int64)


def as_handles(values: Any) -> Array:
    return as_whole_numbers(list(values) if isinstance(values, Set) else values, "handles")


def as_whole_numbers(values: ArrayLike, name: str) -> Array:
    array = np.asarray(values)
    integers = as_integers(array, name)
    if array.dtype.kind in "fO" and (integers != array).any():
        raise ValueError(f"{name} must be whole numbers, not {reprlib.repr(values)}")
    return integers


def as_integers(values: ArrayLike, name: str) -> Array:
    """The values as the kernels take them. A fraction rounds up, so that nothing fires early."""
    array = np.asarray(values)
    if array.dtype == _INT64 and array.ndim == 1 and array.flags.carray:
        return array
    if array.ndim > 1 or not _holds_numbers(array):
        raise ValueError(f"{name} must be a flat list of numbers, not {reprlib.repr(values)}")
    if not (np.abs(array.astype(float)) < 2.0**63).all():
        raise ValueError(f"{name} must be finite, and fit in 64 bits")
    return np.array(-(-array // 1) if array.dtype.kind in "fO" else array, np.int64, ndmin=1)


def _holds_numbers(array: Array) -> bool:
    if array.dtype.kind == "O":  # a set, say, or an integer too large for numpy
        return all(isinstance(item, NUMBER) for item in array.flat)
    return array.dtype.kind in "iuf"
