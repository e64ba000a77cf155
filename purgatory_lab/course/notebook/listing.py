"""The class as built so far, as one piece, with the learner's lines marked."""

import ast
import html
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from purgatory_lab.course.build import build
from purgatory_lab.course.build.imports import Import
from purgatory_lab.course.build.package import library
from purgatory_lab.course.build.text import (
    Lines,
    Package,
    head_of,
    members,
    name_of,
    parse,
    statements,
    text_of,
)
from purgatory_lab.course.checker.verdict import Status
from purgatory_lab.course.errors import CourseError
from purgatory_lab.course.exercise import END_OF_PART_ONE, Exercise
from purgatory_lab.course.notebook.credit import Credit
from purgatory_lab.course.notebook.panels import LOOKS, Panel
from purgatory_lab.course.workspace import Workspace
from purgatory_lab.course.workspace.choosing import built_by, choose

_COLOURS = {  # JupyterLab's, and what to use where there is no JupyterLab
    "Keyword": "var(--jp-mirror-editor-keyword-color,#008000)",
    "Comment": "var(--jp-mirror-editor-comment-color,#408080)",
    "Literal.String": "var(--jp-mirror-editor-string-color,#ba2121)",
    "Name.Function": "var(--jp-mirror-editor-def-color,#2a5bd7)",
    "Name.Class": "var(--jp-mirror-editor-def-color,#2a5bd7)",
}


@dataclass(frozen=True)
class Block:
    code: str
    is_mine: bool


@dataclass(frozen=True, repr=False)
class Listing:
    blocks: list[Block]

    def __repr__(self) -> str:
        return "".join(block.code for block in self.blocks).strip("\n")

    def _repr_mimebundle_(self, **_: object) -> Panel:
        green, rows = LOOKS[Status.PASSED][1], list[str]()
        for block in self.blocks:
            code = block.code.lstrip("\n")
            gap = min(2, len(block.code) - len(code)) * bool(rows) * 1.35
            bar, tint = (green, f"{green}1a") if block.is_mine else ("transparent", "none")
            style = f"border-left:4px solid {bar};background:{tint};padding-left:8px"
            rows.append(f'<div style="{style};margin-top:{gap:g}em">{_coloured(code)}</div>')
        style = "font:12.5px/1.35 var(--jp-code-font-family,monospace);white-space:pre"
        page = f'<div style="{style};overflow-x:auto">{"".join(rows)}</div>'
        return {"text/plain": repr(self), "text/html": page}


def as_built(*names: str, chapter: int = END_OF_PART_ONE) -> Listing:
    """Those classes as they stand at the end of the chapter, with each answer that has passed in
    its place. A name may also be a function, or one method: "ReplicaManager.handle_fetch"."""
    workspace = Workspace.open()
    wanted = [exercise for exercise in built_by(chapter) if _is_in(exercise, names)]
    choice = choose(workspace, wanted)
    package = build(choice.answers)
    homes = dict.fromkeys(_home(package, name.partition(".")[0]) for name in names)
    blocks = [block for home in homes for block in _blocks(package, home, names, chapter)]
    mine, total = _count(block for block in blocks if block.is_mine), _count(blocks)
    line = f"Of these {total} lines, {mine} are yours: those beside the green bar."
    lines = [line if mine else "None of this is yours yet. Your lines will get a green bar."]
    Credit(workspace, choice, lambda _: lines).show()
    return Listing(blocks)


def _is_in(exercise: Exercise, names: tuple[str, ...]) -> bool:
    return any(
        name in names
        for piece in exercise.pieces
        for name in (piece.owner.__name__, *(f"{piece.owner.__name__}.{m}" for m in piece.briefs))
    )


def _count(blocks: Iterable[Block]) -> int:
    lines = (line.strip() for block in blocks for line in block.code.splitlines())
    return sum(bool(line) and not line.startswith("#") for line in lines)


def _home(package: Package, name: str) -> str:
    for step in built_by(sys.maxsize):
        for module in (step.home or "", step.pieces[0].owner.__module__):
            if name in map(name_of, parse(text_of(package[module])).body):
                return module
    raise CourseError(f"{name!r} is not one of the classes or kernels that the course builds.")


def _blocks(package: Package, module: str, names: tuple[str, ...], chapter: int) -> Iterator[Block]:
    lines = package[module]
    ours = {name_of(node) for node in parse(text_of(library()[module])).body} - {None}
    for node, span in statements(lines, parse(text_of(lines)).body):
        name, is_mine = name_of(node) or "", lines[node.lineno - 1].answer
        methods = [each.partition(".")[2] for each in names if each.partition(".")[0] == name]
        if is_mine and not isinstance(node, Import) and (methods or name not in ours):
            yield Block(text_of(lines[span]), True)
        elif methods and isinstance(node, ast.ClassDef):
            yield Block(text_of(lines[span.start : head_of(lines, node).stop]), False)
            for member, part in members(lines, node):
                if "" in methods or name_of(member) in methods or _is_mine(lines[part]):
                    yield _block(lines[part], name, member, chapter)
        elif methods:
            yield _block(lines[span], name, node, chapter)


def _is_mine(lines: Lines) -> bool:
    return any(line.answer for line in lines)


def _block(lines: Lines, owner: str, node: ast.stmt, chapter: int) -> Block:
    """The library's version of a method that is taught says so, or is left for its chapter."""
    name, code, indent = name_of(node), text_of(lines), " " * node.col_offset
    for step in () if _is_mine(lines) else built_by(sys.maxsize):
        if any(piece.owner.__name__ == owner and name in piece.briefs for piece in step.pieces):
            if step.chapter > chapter:
                return Block(f"\n{indent}# You write {name} in chapter {step.chapter}.\n", False)
            note = f"{indent}# The library's, until your {step.name} passes.\n"
            gap = len(code) - len(code.lstrip("\n"))
            return Block(code[:gap] + note + code[gap:], False)
    return Block(code, _is_mine(lines))


def _coloured(code: str) -> str:
    from pygments.lexers.python import PythonLexer

    spans = []
    for token, text in PythonLexer(ensurenl=False).get_tokens(code.rstrip("\n")):
        kind = str(token).removeprefix("Token.")
        colour = next((colour for start, colour in _COLOURS.items() if kind.startswith(start)), "")
        text = html.escape(text, quote=False)
        spans.append(f'<span style="color:{colour}">{text}</span>' if colour else text)
    return "".join(spans)
