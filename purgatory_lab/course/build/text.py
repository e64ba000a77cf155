"""A module as lines that remember where they were written, and the statements that those make."""

import ast
import functools
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from purgatory_lab.course.build.answer import Answer

Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Line:
    text: str
    number: int = 1  # in the file that it came from
    answer: Answer | None = None  # or else it is the library's


Lines = list[Line]
Package = dict[str, Lines]  # by the module's full name

BLANK = Line("")


def lines_of(text: str, answer: Answer | None = None) -> Lines:
    return [Line(each, n, answer) for n, each in enumerate(text.rstrip("\n").split("\n"), 1)]


def text_of(lines: Iterable[Line]) -> str:
    return "".join(f"{line.text}\n" for line in lines)


@functools.lru_cache(maxsize=256)
def parse(text: str) -> ast.Module:
    """The tree is shared, so do not change it."""
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def name_of(node: ast.AST) -> str | None:
    match node:
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return name
    return node.name if isinstance(node, Function | ast.ClassDef) else None


def is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str)


def span_of(node: ast.stmt) -> slice:
    """Its lines, with its decorators."""
    first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
    return slice(first - 1, node.end_lineno or first)


def statements(
    lines: Lines, body: Sequence[ast.stmt], start: int = 0
) -> Iterator[tuple[ast.stmt, slice]]:
    """Each with the comments and blank lines above it, and the comments that end it: those that
    are indented further, or that come from its answer when the next statement does not."""
    for node in body:
        stop = max(start, span_of(node).stop)
        following = next((at for at in range(stop, len(lines)) if _is_code(lines[at])), len(lines))
        mine, next_ones = lines[stop - 1].answer, [each.answer for each in lines[following:][:1]]
        for at in range(stop, following):
            is_deeper = lines[at].text.find("#") > node.col_offset
            is_last_word = mine and lines[at].answer is mine and next_ones not in ([mine], [])
            if is_deeper or is_last_word:
                stop = at + 1
        yield node, slice(start, stop)
        start = stop


def _is_code(line: Line) -> bool:
    return line.text.strip()[:1] not in ("", "#")


def members(lines: Lines, kind: ast.ClassDef) -> Iterator[tuple[ast.stmt, slice]]:
    return statements(lines, kind.body, head_of(lines, kind).stop)


def head_of(lines: Lines, kind: ast.ClassDef) -> slice:
    """The `class` line, or lines."""
    stop = span_of(kind.body[0]).start
    while stop > kind.lineno and not _is_code(lines[stop - 1]):
        stop -= 1
    return slice(span_of(kind).start, stop)


def without(lines: Lines, is_unwanted: Callable[[ast.stmt], bool], inside: str = "") -> Lines:
    """The module without those statements of its own, or of the first class of that name."""
    tree, kept = parse(text_of(lines)), list(lines)
    found = members(lines, class_named(tree, inside)) if inside else statements(lines, tree.body)
    for node, span in reversed(list(found)):
        if is_unwanted(node):
            del kept[span]
    return kept


def class_named(tree: ast.Module, name: str) -> ast.ClassDef:
    return next(node for node in tree.body if isinstance(node, ast.ClassDef) and node.name == name)


def trimmed(lines: Lines) -> Lines:
    """Without blank lines at either end."""
    filled = [at for at, line in enumerate(lines) if line.text.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def as_comments(lines: Iterable[Line], indent: str) -> Lines:
    """The lines are blank, or comments already."""
    return [replace(line, text=indent + line.text.strip()) for line in lines if line.text.strip()]
