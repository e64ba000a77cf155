"""Loads one answer and runs its check, in this process."""

import ast
import contextlib
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from purgatory_lab.course.build.answer import Answer
from purgatory_lab.course.build.text import parse
from purgatory_lab.course.checker.judge import STEP_LIMIT_S, Judge, Monitor, Wrong
from purgatory_lab.course.exercise import PACKAGE, Exercise, Piece
from purgatory_lab.races.primitives import controlled


def run_check(answer: Answer, monitor: Monitor) -> Judge:
    """Raises Wrong, or whatever the answer raised, unless the answer passes."""
    exercise, threads = answer.exercise, threading.active_count()
    monitor.begin("The file is loaded.", STEP_LIMIT_S)
    compile(answer.text, str(answer.path), "exec", dont_inherit=True)  # for its SyntaxError
    if exercise.page:
        _require_own_work(answer.text, exercise.page.may_import)
    with contextlib.nullcontext() if exercise.is_kernel else controlled():
        names = answer.run()  # by itself first, so that its own errors come first
        for piece in exercise.pieces:
            if piece.defines in names or not piece.is_whole:
                _require_defined(piece, names)
        judge = Judge(answer, monitor)
        exercise.check(judge)
    if exercise.is_kernel and threading.active_count() > threads:
        raise Wrong("This code starts a thread of its own, and here it should need none.")
    return judge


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
    return refuse


def _require_defined(piece: Piece, names: dict[str, Any]) -> None:
    found = names.get(piece.defines)
    if not callable(found) or ((piece.is_mixin or piece.is_whole) and not isinstance(found, type)):
        raise Wrong(f"The file must define {piece.defines}. Keep the starter's names.")
    for method in piece.briefs if piece.is_mixin else ():
        if getattr(found, method, None) in (
            getattr(object, method, None),
            vars(piece.owner)[method],
        ):
            raise Wrong(f"{piece.defines} must define {method}. Is it indented to match?")


def _require_own_work(text: str, may_import: Sequence[str]) -> None:
    allowed = {name.rpartition(".")[2] for name in may_import}
    for name in _taken_from_us(parse(text)):
        path = PACKAGE.parent.joinpath(*name.split("."))
        is_module = path.is_dir() or path.with_suffix(".py").is_file()
        if not is_module and allowed.isdisjoint(name.split(".")):
            raise Wrong(
                f"This page is yours alone, so it cannot import {name.rpartition('.')[2]}. "
                f"It may take: {', '.join(sorted(allowed))}."
            )


def _taken_from_us(tree: ast.AST) -> list[str]:
    """The full name of all that is imported from the library, or reached through such a name."""
    imported: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            imported |= {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
        elif isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                imported[alias.asname or top] = alias.name if alias.asname else top
    dotted = (ast.unparse(n).partition(".") for n in ast.walk(tree) if isinstance(n, ast.Attribute))
    reached = (f"{imported[first]}.{rest}" for first, _, rest in dotted if first in imported)
    return [name for name in (*imported.values(), *reached) if name.startswith(PACKAGE.name)]
