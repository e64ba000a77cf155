"""Keeps one answer's helpers out of another's way.

Answers for one class end up on one object. So a helper whose name the library or an earlier
answer has taken is renamed, in that answer's text, before it is woven.
"""

import ast
import functools
import inspect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from purgatory_lab.course.build.answer import Answer
from purgatory_lab.course.build.renaming import rename_members
from purgatory_lab.course.build.text import parse
from purgatory_lab.course.exercise import Piece
from purgatory_lab.purgatory import DelayedOperation


def without_clashes(answers: Sequence[Answer]) -> dict[Answer, str]:
    """Each answer's text, with the same lines as before."""
    taken: dict[type, set[str]] = defaultdict(set)
    texts = {}
    for answer in answers:
        clashes: set[str] = set()
        for piece in answer.exercise.pieces:
            if piece.is_mixin and answer.exercise.carries_forward:
                root = (
                    DelayedOperation if issubclass(piece.owner, DelayedOperation) else piece.owner
                )
                methods, data = _own_names(parse(answer.text), piece)
                our_methods, our_data = _library_names(root)
                own = methods | (data - our_data)  # it may well set one of our attributes
                clashes |= own & (taken[root] | our_methods | our_data)
                taken[root] |= own
        texts[answer] = _renamed(answer, clashes)
    return texts


def _members(tree: ast.Module, name: str) -> Iterator[ast.stmt]:
    """What the file's class of that name has in its body, or inherits from others in the file."""
    for index, node in enumerate(tree.body):
        if isinstance(node, ast.ClassDef) and node.name == name:
            yield from node.body
            for base in node.bases:
                yield from _members(ast.Module(tree.body[:index], []), ast.unparse(base))


def _own_names(tree: ast.Module, piece: Piece) -> tuple[set[str], set[str]]:
    """The methods that the exercise did not ask for, and the attributes that the answer sets."""
    methods, data = _defined(list(_members(tree, piece.defines)))
    special = {name for name in methods | data if name.endswith("__")}
    return methods - special - piece.briefs.keys(), data - special - piece.briefs.keys()


def _defined(body: Sequence[ast.stmt]) -> tuple[set[str], set[str]]:
    methods = {node.name for node in body if isinstance(node, ast.FunctionDef)}
    data = set()
    for statement in body:
        for node in ast.walk(statement):
            match node:
                case ast.Attribute(ast.Name("self"), name, ast.Store()):
                    data.add(name)
                case ast.Name(name, ast.Store()) if not isinstance(statement, ast.FunctionDef):
                    data.add(name)
    return methods, data


@functools.cache
def _library_names(root: Any) -> tuple[set[str], set[str]]:
    tree = parse(Path(inspect.getfile(root)).read_text(encoding="utf-8"))
    methods, data = _defined(list(_members(tree, root.__name__)))
    for kind in root.__subclasses__():
        if kind.__module__.startswith("purgatory_lab.broker."):
            more_methods, more_data = _library_names(kind)
            methods, data = methods | more_methods, data | more_data
    return methods, data


def _renamed(answer: Answer, names: set[str]) -> str:
    if not names:
        return answer.text
    new_names = {name: f"{name}_in_{answer.exercise.name}" for name in names}
    classes = [piece.defines for piece in answer.exercise.pieces]
    return rename_members(answer.text, classes, new_names)
