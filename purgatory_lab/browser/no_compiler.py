"""Stands in for numba, so that a kernel runs as the plain Python that it is."""

import functools
import sys
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any


def njit(function: Any = None, /, *_: object, **__: object) -> Any:
    """With or without a signature and options, as the real one."""
    if not callable(function) or isinstance(function, _Type):
        return njit

    @functools.wraps(function)
    def uncompiled(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    vars(uncompiled).update(py_func=function)
    return uncompiled


class _Type:
    """Any of numba's types, such as `int64[::1]`. Called on a number, it is a cast."""

    def __getitem__(self, _: object) -> "_Type":
        return self

    def __call__(self, *given: Any) -> Any:
        return given[0] if len(given) == 1 and not isinstance(given[0], _Type) else self


def _unchanged(function: Any = None, *_: object, **options: object) -> Callable[..., Any]:
    return _unchanged if options or not callable(function) else function


def install() -> None:
    types = dict.fromkeys(("int64", "uint64", "intp", "float64", "boolean", "void"), _Type())
    members: dict[str, dict[str, Any]] = {
        "numba": {"njit": njit, "jit": njit, "config": SimpleNamespace(DISABLE_JIT=True), **types},
        "numba.types": types,
        "numba.core": {},
        "numba.core.errors": {"NumbaError": type("NumbaError", (Exception,), {})},
        "numba.extending": {"register_jitable": _unchanged, "overload": _unchanged},
    }
    for name, held in members.items():
        vars(sys.modules.setdefault(name, ModuleType(name))).update(held, __path__=[])
    vars(sys.modules["numba"]).update(types=sys.modules["numba.types"])
