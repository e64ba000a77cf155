"""Puts answers in front of the library's classes. Checks and notebooks get their parts here."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from purgatory_lab.broker import Parts
from purgatory_lab.course.answer import Loaded
from purgatory_lab.course.catalogue import exercises
from purgatory_lab.course.drafts import limited
from purgatory_lab.course.exercise import Exercise, Piece
from purgatory_lab.purgatory import DelayedOperation
from purgatory_lab.timers import HeapTimer, NumbaWheelTimer, WheelTimer
from purgatory_lab.timers.kernels import Kernels, uncompiled_kernels

TIMERS = ("heap", "wheel", "numba")


def assemble(loaded: Loaded, timer: str = "numba", *, has_drafts: bool = False) -> Parts:
    """The library's parts, with each of these answers in place of the library's own code.

    With drafts, every taught method gets the step limit: ours may be walking their broken ring.
    """
    built: dict[type, Any] = {}
    # A subclass has room for the attributes that a broker sets, even if the answer has slots.
    pages = {
        piece.defines: type(piece.defines, (kind,), {"__module__": __name__})
        for piece, kind in loaded.items()
        if piece.is_whole
    }
    own_operation = pages.pop("DelayedOperation", None)  # our requests need our base class

    def mixed(library: type) -> Any:
        if library.__name__ in pages:
            return pages[library.__name__]
        if library not in built:
            # An answer's own extra __init__ has to come before the one that is asked for.
            pieces = sorted(loaded, key=lambda piece: "__init__" in piece.briefs)
            # Its bases are listed too, or an answer that inherits from ours could come between.
            mine = [
                base
                for piece in pieces
                if piece.owner is library
                for base in _guarded(piece, loaded[piece]).__mro__
                if base not in library.__mro__
            ]
            is_request = library is not DelayedOperation and issubclass(library, DelayedOperation)
            bases = (
                *dict.fromkeys(mine),
                library,
                *([mixed(DelayedOperation)] if is_request else []),
            )
            # A class names each class that it makes in an attribute such as `watchers_class`.
            members = {k: mixed(v) for k, v in vars(library).items() if k.endswith("_class")}
            built[library] = kind = type(
                library.__name__, bases, {"__module__": __name__, **members}
            )
            for name in _taught_methods(library) if has_drafts else ():
                setattr(kind, name, limited(getattr(kind, name)))
        return built[library]

    kernels, place = kernels_from(loaded)
    timers: dict[str, Callable[[], Any]] = {
        "heap": HeapTimer,
        "wheel": mixed(WheelTimer),
        "numba": partial(NumbaWheelTimer, kernels=kernels, place=place),
    }
    ours = Parts()
    return Parts(
        operation=mixed(ours.operation) if own_operation is None else own_operation,
        purgatory=mixed(ours.purgatory),
        timer=timers[timer],
        replica_manager=mixed(ours.replica_manager),
        coordinator=mixed(ours.coordinator),
    )


def _guarded(piece: Piece, mixin: type) -> type:
    """The answer, with the guards that the library has around those methods."""
    guards = {name: getattr(vars(piece.owner)[name], "guard", None) for name in piece.briefs}
    guarded = {name: guard(getattr(mixin, name)) for name, guard in guards.items() if guard}
    return type(mixin.__name__, (mixin,), guarded) if guarded else mixin


def kernels_from(loaded: Loaded) -> tuple[Kernels, Any]:
    """The four kernels, and `place` if an answer has it."""
    by_name = {piece.defines: answer for piece, answer in loaded.items() if piece.is_kernel}
    kernels = Kernels(*(by_name.get(kernel.__name__, kernel) for kernel in uncompiled_kernels()))
    return kernels, by_name.get("place")


def _taught_methods(library: type) -> set[str]:
    pieces = (piece for exercise in exercises().values() for piece in exercise.pieces)
    return {name for piece in pieces if piece.owner is library for name in piece.briefs}


def disable_library(exercise: Exercise, patch: Callable[[Any, str, Any], None] = setattr) -> None:
    """Make the library's own answer raise, so that nothing can pass by leaning on it."""
    for piece in exercise.pieces:
        for name in piece.briefs:
            holder = piece.owner if piece.is_mixin else sys.modules[piece.owner.__module__]
            patch(holder, name, _refusal(vars(holder)[name]))


def _refusal(original: Any) -> Any:
    if isinstance(original, property):
        return property(_refusal(original.fget))
    name = original.__name__

    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise RuntimeError(f"the library's {name} is switched off here: this one is yours to write")

    refuse.__name__, refuse.__module__ = name, original.__module__
    vars(refuse)["guard"] = getattr(original, "guard", None)
    return refuse
