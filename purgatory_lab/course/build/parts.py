"""A program's classes, as the `Parts` that a broker is made from."""

import inspect
from collections.abc import Iterable
from functools import partial
from typing import Any

from purgatory_lab.broker import Parts
from purgatory_lab.course.build.loading import Program
from purgatory_lab.course.exercise import Piece
from purgatory_lab.races.step_limit import limited
from purgatory_lab.timers import HeapTimer, NumbaWheelTimer, WheelTimer
from purgatory_lab.timers.kernels import Kernels, uncompiled_kernels

TIMERS = {"heap": HeapTimer, "wheel": WheelTimer, "numba": NumbaWheelTimer}


def parts_from(program: Program, timer: str) -> Parts:
    ours, made = Parts(), program.version_of(TIMERS[timer])
    if timer == "numba" and any(a.is_draft and a.exercise.is_kernel for a in program.answers):
        # Compiled code cannot be stopped, so none of the four is compiled.
        made = partial(made, kernels=Kernels(*map(limited, plain_kernels(program))))
    purgatory = program.version_of(ours.purgatory)
    if hasattr(purgatory, "__slots__"):  # a server sets attributes of its own on it
        purgatory = type(purgatory.__name__, (purgatory,), {})
    return Parts(
        operation=program.version_of(ours.operation),
        purgatory=purgatory,
        timer=made,
        replica_manager=program.version_of(ours.replica_manager),
        coordinator=program.version_of(ours.coordinator),
        controller=program.version_of(ours.controller),
        replica=program.version_of(ours.replica),
    )


def plain_kernels(program: Program) -> Kernels:
    """The four kernels as Python, calling the program's `place` as Python too."""
    from purgatory_lab.timers.jit import calling

    module = program.module(uncompiled_kernels.__module__)
    jit: Any = program.module(calling.__module__)
    place = getattr(module.place, "py_func", module.place)
    kernels: Kernels = jit.calling(place, module.uncompiled_kernels())
    return kernels


def limit_steps(kind: type, names: Iterable[str]) -> None:
    """Put those methods and properties of the class under the step limit."""
    for name in names:
        member = inspect.getattr_static(kind, name, None)
        if inspect.isfunction(member) or (isinstance(member, property) and not member.fset):
            setattr(kind, name, limited(member))


def limit_taught_methods(program: Program, pieces: Iterable[Piece]) -> None:
    """Ours get the limit as well as the drafts: they may be walking a draft's broken ring."""
    for piece in pieces:
        limit_steps(program.version_of(piece.owner), piece.briefs)
