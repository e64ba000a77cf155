"""Writes answers into the library's own text, each method in its real class.

The class that ends a chapter and the exported project are both this text. Whatever comes from an
answer has a comment above it that begins with MARK.
"""

import builtins
import functools
import inspect
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import libcst as cst
import libcst.matchers as m

from purgatory_lab.course.answer import Answer
from purgatory_lab.course.clashes import without_clashes
from purgatory_lab.course.exercise import Exercise, Piece
from purgatory_lab.course.transplant import Definition, Statement, Transplant, name_of, prepare

MARK = "# Yours, from "


def home_of(exercise: Exercise) -> ModuleType:
    """The module that holds the library's version. An exercise's pieces all share one."""
    return sys.modules[exercise.pieces[0].owner.__module__]


def weave(module: ModuleType, answers: Sequence[Answer]) -> cst.Module:
    """The module, with those of the answers that belong in it."""
    tree = _parsed(Path(inspect.getfile(module)))
    texts = {a: t for a, t in without_clashes(answers).items() if home_of(a.exercise) is module}
    if not texts:
        return tree
    taken: dict[str, Any] = vars(builtins) | vars(module)
    body: list[Statement] = list(tree.body)
    # An answer's hints may name classes that come later in the module, or in no module here.
    imports = [cst.parse_statement("from __future__ import annotations")]
    for answer, text in texts.items():
        transplant = prepare(answer, text, module, taken)
        imports += transplant.imports
        _write(body, answer.exercise, transplant)
    after_imports = max(n for n, line in enumerate(tree.body) if _is_import(line)) + 1
    body[after_imports:after_imports] = imports[1:]
    body.insert(1, imports[0].with_changes(leading_lines=[cst.EmptyLine()]))
    return tree.with_changes(body=body)


def marked_with(statement: cst.CSTNode) -> str | None:
    """The file that the statement came from, if it is the learner's."""
    comments = (
        line.comment.value for line in getattr(statement, "leading_lines", ()) if line.comment
    )
    return next((text.removeprefix(MARK) for text in comments if text.startswith(MARK)), None)


@functools.cache
def _parsed(path: Path) -> cst.Module:
    return cst.parse_module(path.read_text(encoding="utf-8"))


def _is_import(statement: Statement) -> bool:
    return m.matches(statement, m.SimpleStatementLine([m.Import() | m.ImportFrom()]))


def _write(body: list[Statement], exercise: Exercise, transplant: Transplant) -> None:
    def places(piece: Piece) -> list[int]:
        return [n for n, statement in enumerate(body) if name_of(statement) == piece.owner.__name__]

    _keep_comments(transplant)
    helpers = [*transplant.set_up, *(_marked(each, exercise, 2) for each in transplant.helpers)]
    if transplant.stays_whole:
        for piece in exercise.pieces:
            _drop_library_code(body, places(piece), piece)
        pieces = [piece for piece in exercise.pieces if piece.is_mixin]
        at = max(place for piece in exercise.pieces for place in places(piece)) + 1
        body[at:at] = [*helpers, *(_joined(piece, exercise) for piece in pieces)]
        return
    for piece, written in transplant.pieces.items():
        at = places(piece)[0]
        ours = body[at]
        assert isinstance(ours, Definition)
        if isinstance(written, cst.FunctionDef):
            body[at] = _in_place_of(ours, written, exercise)
        else:
            merged = _merged(ours, written, exercise)
            body[at] = ours.with_changes(body=ours.body.with_changes(body=list(merged)))
    first = min(places(piece)[0] for piece in exercise.pieces)
    body[first:first] = helpers


def _keep_comments(transplant: Transplant) -> None:
    """Those from around the answer's class go above its first method."""

    def commented(node: Any) -> Any:
        comments = [line.with_changes(indent=True) for line in transplant.comments]
        return node.with_changes(leading_lines=[*comments, *node.leading_lines])

    if transplant.stays_whole:
        transplant.helpers[0] = commented(transplant.helpers[0])
        return
    piece, written = next(iter(transplant.pieces.items()))
    first = written.body.body[0] if isinstance(written, cst.ClassDef) else written
    transplant.pieces[piece] = written.deep_replace(first, commented(first))


def _merged(ours: Definition, written: cst.ClassDef, exercise: Exercise) -> Iterator[cst.CSTNode]:
    """The library's members, with the answer's methods in their places and its helpers next."""
    theirs: list[Any] = list(written.body.body)
    library = {name_of(member) for member in ours.body.body if isinstance(member, cst.FunctionDef)}
    methods = {name_of(member): member for member in theirs if name_of(member) in library}
    helpers = [_marked(member, exercise, 1) for member in theirs if name_of(member) not in library]
    # They come after the last method, unless one needs them sooner, as a decorator or a default.
    heads = (part for f in methods.values() for part in (*f.decorators, f.params))
    early = {name_of(h) for h in helpers} & {n.value for h in heads for n in _names_in(h)}
    for member in ours.body.body:
        if isinstance(member, cst.FunctionDef) and member.name.value in methods:
            method = _in_place_of(member, methods.pop(member.name.value), exercise)
            if early or not methods:
                yield from [*helpers, method] if early else [method, *helpers]
                helpers = []
            else:
                yield method
        else:
            yield member


def _names_in(node: cst.CSTNode) -> Any:
    return m.findall(node, m.Name())


def _in_place_of(ours: Definition, written: cst.FunctionDef, exercise: Exercise) -> Statement:
    """The library's guards stay around it. Its docstring, if that is the starter's, makes way."""
    guards = [d for d in ours.decorators if not m.matches(d.decorator, m.Name("property"))]
    body = written.body
    if isinstance(body, cst.IndentedBlock) and _is_a_brief(written.get_docstring(), exercise):
        docstring = ours.body.body[:1] if ours.get_docstring() else ()
        body = body.with_changes(body=[*docstring, *body.body[1:]])
    written = written.with_changes(decorators=[*guards, *written.decorators], body=body)
    return _marked(written, exercise, sum(not line.comment for line in ours.leading_lines))


def _is_a_brief(docstring: str | None, exercise: Exercise) -> bool:
    """The first release's starters gave the answer's length in the docstring."""
    words = re.sub(r"(About )?\d+ lines?\.", "", docstring or "").split()
    return any(words == text.split() for piece in exercise.pieces for text in piece.briefs.values())


def _marked(statement: Any, exercise: Exercise, blank_lines: int) -> Statement:
    comments = [line for line in statement.leading_lines if line.comment]
    mark = cst.EmptyLine(comment=cst.Comment(MARK + exercise.file))
    above = [*[cst.EmptyLine(indent=False)] * blank_lines, mark, *comments]
    marked: Statement = statement.with_changes(leading_lines=above)
    return marked


def _drop_library_code(body: list[Statement], places: list[int], piece: Piece) -> None:
    ours = body[places[0]]
    assert isinstance(ours, Definition)
    if piece.is_mixin:
        kept = [member for member in ours.body.body if name_of(member) not in piece.briefs]
        body[places[0]] = ours.with_changes(body=ours.body.with_changes(body=kept))


def _joined(piece: Piece, exercise: Exercise) -> Statement:
    """An answer that has to stay a class of its own goes in front of ours, as in the course."""
    name, lines = piece.owner.__name__, []
    for method in piece.briefs:
        if guard := getattr(vars(piece.owner)[method], "guard", None):
            lines.append(f"    {method} = {guard.__name__}({piece.defines}.{method})")
    generic = "[Task]" if getattr(piece.owner, "__parameters__", ()) else ""
    head = f'class {name}({piece.defines}, {name}{generic}):\n    """The two together."""'
    return _marked(cst.parse_statement("\n".join([head, *lines])), exercise, 2)
