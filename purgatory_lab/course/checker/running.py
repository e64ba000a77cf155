"""Loads one answer and runs its check, in this process."""

import contextlib
import threading
from typing import Any

from purgatory_lab.course.answer import Answer
from purgatory_lab.course.checker.judge import STEP_LIMIT_S, Judge, Monitor, Wrong
from purgatory_lab.course.clashes import without_clashes
from purgatory_lab.course.exercise import Piece
from purgatory_lab.races.primitives import controlled


def run_check(answer: Answer, monitor: Monitor) -> Judge:
    """Raises Wrong, or whatever the answer raised, unless the answer passes."""
    exercise, threads = answer.exercise, threading.active_count()
    monitor.begin("The file is loaded.", STEP_LIMIT_S)
    compile(answer.text, str(answer.path), "exec", dont_inherit=True)  # for its SyntaxError
    text = without_clashes([answer])[answer]
    with contextlib.nullcontext() if exercise.is_kernel else controlled():
        names = answer.run(text)
        judge = Judge(answer, {piece: _find(piece, names) for piece in exercise.pieces}, monitor)
        exercise.check(judge)
    if exercise.is_kernel and threading.active_count() > threads:
        raise Wrong("This code starts a thread of its own, and here it should need none.")
    return judge


def _find(piece: Piece, names: dict[str, Any]) -> Any:
    found = names.get(piece.defines)
    if not callable(found) or (piece.is_mixin and not isinstance(found, type)):
        raise Wrong(f"The file must define {piece.defines}. Keep the starter's names.")
    for method in piece.briefs if piece.is_mixin else ():
        if getattr(found, method, None) is getattr(object, method, None):
            raise Wrong(f"{piece.defines} must define {method}. Is it indented to match?")
    return found
