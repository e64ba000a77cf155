"""The code that a lesson prints: pieces of the library, and solutions."""

import ast
import inspect
import re
import sys
from collections.abc import Sequence
from typing import Any

from purgatory_lab import aio
from purgatory_lab.course.catalogue import exercises


def excerpt(names: Sequence[str]) -> str:
    """Each name is a class, a function, or a member such as "WheelTimer.add"."""
    parts: dict[str, list[str]] = {}
    for name in names:
        owner, _, member = name.partition(".")
        node, lines = _definition(owner)
        if member:
            parts.setdefault(owner, [lines[node.lineno - 1] + "    ...\n"])
            node = next(each for each in node.body if _name_of(each) == member)
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        parts.setdefault(owner, []).append("".join(lines[first - 1 : node.end_lineno]))
    return "\n\n".join("\n".join(texts) for texts in parts.values()).rstrip()


def bare(source: str) -> str:
    """Without the docstrings, which the learner has just read in the starter. It still runs."""
    dropped: set[int] = set()
    for node in ast.walk(ast.parse(source)):
        body: Any = getattr(node, "body", None)
        if isinstance(body, list) and len(body) > 1 and isinstance(first := body[0], ast.Expr):
            is_text = isinstance(first.value, ast.Constant)
            dropped.update(range(first.lineno, (first.end_lineno or 0) + 1) if is_text else ())
    lines = [line for number, line in enumerate(source.splitlines(), 1) if number not in dropped]
    return re.sub(r"^(class .*:)\n\n", r"\1\n", "\n".join(lines).strip(), flags=re.MULTILINE)


def _definition(name: str) -> tuple[Any, list[str]]:
    owners = (e.pieces[0].owner for e in exercises().values() if e.carries_forward)
    for module in (aio, *(sys.modules[owner.__module__] for owner in owners)):
        if getattr(getattr(module, name, None), "__module__", None) == module.__name__:
            source = inspect.getsource(module)
            node = next(each for each in ast.parse(source).body if _name_of(each) == name)
            return node, source.splitlines(keepends=True)
    raise LookupError(f"the course builds nothing called {name}")


def _name_of(node: ast.stmt) -> str | None:
    return (
        ast.unparse(node.target) if isinstance(node, ast.AnnAssign) else getattr(node, "name", None)
    )
