"""Turns whatever numbers a caller gives into those that a kernel takes, or refuses them."""

import math
import reprlib
from collections.abc import Set
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from purgatory_lab.timers.nodes import Array, check_time

_NUMBER = (int, float, np.integer, np.floating)
_INT64 = np.dtype(np.int64)
_EXACT_IN_A_FLOAT = 2.0**53


def check_advance(from_ms: int, now_ms: int) -> None:
    if not isinstance(now_ms, _NUMBER):
        raise TypeError(f"now_ms must be a number, not {reprlib.repr(now_ms)}")
    check_time(now_ms)
    if not now_ms >= from_ms:
        raise ValueError(f"the time is {from_ms} ms, and cannot go back to {now_ms}")


def as_handles(values: Any) -> Array:
    array = _as_array(list(values) if isinstance(values, Set) else values, "handles")
    # A handle can have more digits than a float holds, and would round to its neighbour.
    if array.dtype.kind in "fO" and not all(isinstance(n, int | np.integer) for n in array.flat):
        raise ValueError(f"handles must be whole numbers, never floats: {reprlib.repr(values)}")
    return _rounded_up(array, "handles")


def as_whole_numbers(values: ArrayLike, name: str) -> Array:
    array = _as_array(values, name)
    integers = _rounded_up(array, name)
    if array.dtype.kind in "fO" and (array % 1 != 0).any():
        raise ValueError(f"{name} must be whole numbers, not {reprlib.repr(values)}")
    return integers


def as_integers(values: ArrayLike, name: str) -> Array:
    """A fraction rounds up, so that nothing fires early."""
    return _rounded_up(_as_array(values, name), name)


def _as_array(values: ArrayLike, name: str) -> Array:
    array = np.asarray(values)
    if array.dtype == _INT64 and array.ndim == 1:
        return array
    # One float in a list makes floats of them all, which changes a large integer.
    is_converted = array.dtype.kind == "f" and not isinstance(values, np.ndarray)
    if is_converted and (np.abs(array) >= _EXACT_IN_A_FLOAT).any():
        array = np.array(values, object)
    if array.ndim > 1 or not _holds_numbers(array):
        raise ValueError(f"{name} must be a flat list of numbers, not {reprlib.repr(values)}")
    return array.reshape(-1)


def _holds_numbers(array: Array) -> bool:
    if array.dtype.kind == "O":  # a set, say, or an integer too large for numpy
        return all(isinstance(item, _NUMBER) for item in array.flat)
    return array.dtype.kind in "iuf"


def _rounded_up(array: Array, name: str) -> Array:
    if array.dtype == _INT64 and array.flags.carray:
        return array
    try:
        if array.dtype.kind == "O":
            return np.array([_ceiling(item) for item in array], np.int64)
        if len(array):
            np.array([_ceiling(array.min()), _ceiling(array.max())], np.int64)  # do they fit?
    except (OverflowError, ValueError):
        raise ValueError(f"{name} must be finite, and fit in 64 bits") from None
    return np.array(np.ceil(array) if array.dtype.kind == "f" else array, np.int64)


def _ceiling(number: Any) -> int:
    return int(number) if isinstance(number, int | np.integer) else math.ceil(number)
