"""Loads one answer and runs its check, in this process."""

import ast
import contextlib
import threading
from collections.abc import Sequence
from typing import Any

from purgatory_lab.course.answer import Answer
from purgatory_lab.course.checker.judge import STEP_LIMIT_S, Judge, Monitor, Wrong
from purgatory_lab.course.clashes import without_clashes
from purgatory_lab.course.exercise import PACKAGE, Piece
from purgatory_lab.course.source import parse
from purgatory_lab.races.primitives import controlled


def run_check(answer: Answer, monitor: Monitor) -> Judge:
    """Raises Wrong, or whatever the answer raised, unless the answer passes."""
    exercise, threads = answer.exercise, threading.active_count()
    monitor.begin("The file is loaded.", STEP_LIMIT_S)
    compile(answer.text, str(answer.path), "exec", dont_inherit=True)  # for its SyntaxError
    if exercise.page:
        _require_own_work(answer.text, exercise.page.may_import)
    text = without_clashes([answer])[answer]
    with contextlib.nullcontext() if exercise.is_kernel else controlled():
        names = answer.run(text)
        begun = (p for p in exercise.pieces if p.defines in names or not p.is_whole)
        judge = Judge(answer, {piece: _find(piece, names) for piece in begun}, monitor)
        exercise.check(judge)
    if exercise.is_kernel and threading.active_count() > threads:
        raise Wrong("This code starts a thread of its own, and here it should need none.")
    return judge


def _find(piece: Piece, names: dict[str, Any]) -> Any:
    found = names.get(piece.defines)
    if not callable(found) or ((piece.is_mixin or piece.is_whole) and not isinstance(found, type)):
        raise Wrong(f"The file must define {piece.defines}. Keep the starter's names.")
    for method in piece.briefs if piece.is_mixin else ():
        if getattr(found, method, None) is getattr(object, method, None):
            raise Wrong(f"{piece.defines} must define {method}. Is it indented to match?")
    return found


def _require_own_work(text: str, may_import: Sequence[str]) -> None:
    allowed = {name.rpartition(".")[2] for name in may_import}
    for node in ast.walk(parse(text)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                home = getattr(node, "module", None) or alias.name
                if home.partition(".")[0] == PACKAGE.name and alias.name not in allowed:
                    raise Wrong(
                        f"This page is yours alone, so it cannot import {alias.name}. With `from … "
                        f"import`, it may take: {', '.join(sorted(allowed))}."
                    )
