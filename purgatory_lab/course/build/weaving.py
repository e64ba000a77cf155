"""Writes the answer to a step into the library's own text, each method in its real class.

An answer that would mean something else there, because it has a base class of its own or calls
`super()`, say, stays a class. It comes after ours, and a third class joins the two.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from purgatory_lab.course.build import imports
from purgatory_lab.course.build.answer import Answer
from purgatory_lab.course.build.guest import names_run, prepare
from purgatory_lab.course.build.renaming import bound_in, rename_globals
from purgatory_lab.course.build.text import (
    BLANK,
    Function,
    Line,
    Lines,
    Package,
    as_comments,
    class_named,
    head_of,
    is_docstring,
    members,
    name_of,
    parse,
    span_of,
    statements,
    text_of,
    trimmed,
    without,
)
from purgatory_lab.course.exercise import Piece

_INDENT = "    "


def weave(package: Package, answer: Answer, text: str) -> None:
    """`text` is the answer's, but perhaps with other names for its helpers."""
    module, first = answer.exercise.home, answer.exercise.pieces[0]
    assert module
    guest = prepare(package, module, answer, text)
    lines, code = imports.with_lazy_hints(package[module]), trimmed(guest.code)
    pieces = {guest.new_names.get(p.defines, p.defines): p for p in answer.exercise.pieces}
    if not first.is_mixin:
        lines = _with_function(package, lines, code, answer)
    elif all(_can_move(code, lines, name, piece) for name, piece in pieces.items()):
        ours = {name: piece.owner.__name__ for name, piece in pieces.items()}
        texts = rename_globals(text_of(code), ours).split("\n")  # a method may name its class
        code = [replace(line, text=new) for line, new in zip(code, texts, strict=False)]
        lines = _with_methods(lines, code, {ours[name]: pieces[name] for name in ours}, answer)
    else:
        lines = _with_classes(lines, code, pieces, answer)
    package[module] = imports.with_imports(lines, guest.imports)


def mark(answer: Answer, indent: str = "") -> Line:
    return Line(f"{indent}# Yours, from {answer.exercise.file}", answer=answer)


def _with_function(package: Package, lines: Lines, code: Lines, answer: Answer) -> Lines:
    """A function goes in with all that its file has around it."""
    (piece,) = answer.exercise.pieces
    name, written_in = piece.defines, piece.owner.__module__
    ours = lines if written_in == answer.exercise.home else package[written_in]
    library = next(node for node in parse(text_of(ours)).body if name_of(node) == name)
    for node in reversed(parse(text_of(code)).body):
        if isinstance(node, Function) and node.name == name:
            code = _with_our_docstring(code, node, piece, _docstring(ours, library))
    if ours is lines:
        span = span_of(library)
        return [*lines[: span.start], mark(answer), *code, *lines[span.stop :]]
    lines = imports.redirected(lines, {(written_in, name): None})
    body = parse(text_of(lines)).body
    at = next(span.start for node, span in statements(lines, body) if isinstance(node, Function))
    return [*lines[:at], BLANK, BLANK, mark(answer), *code, *lines[at:]]


def _can_move(code: Lines, lines: Lines, name: str, piece: Piece) -> bool:
    """Whether the members of the answer's class mean the same inside the library's class."""
    tree, library = parse(text_of(code)), parse(text_of(lines))
    definitions = [node for node in tree.body if name_of(node) == name]
    if len(definitions) != 1 or not isinstance(kind := definitions[0], ast.ClassDef):
        return False
    used_at_once = set().union(*(names_run(node, in_functions=False) for node in tree.body))
    too_soon = {node.name for node in library.body if isinstance(node, ast.ClassDef | Function)}
    methods = [node.name for node in kind.body if isinstance(node, Function)]
    extras = bound_in(kind) - piece.briefs.keys()
    return (
        not (kind.decorator_list or kind.keywords or used_at_once & {name, *too_soon})
        and all(ast.unparse(base) == "object" for base in kind.bases)
        and not {"super", "__class__"} & names_run(tree)
        and not any(extra.endswith("__") or hasattr(piece.owner, extra) for extra in extras)
        and not piece.briefs.keys() & names_run(kind, in_functions=False)
        and all(methods.count(method) == 1 for method in piece.briefs)
        and len({node.col_offset for node in kind.body}) == 1
    )


def _with_methods(lines: Lines, code: Lines, pieces: dict[str, Piece], answer: Answer) -> Lines:
    """The file's own functions and constants stay on their side of the class."""
    above: Lines = []
    found = list(statements(code, parse(text_of(code)).body))
    last = max(at for at, (node, _) in enumerate(found) if name_of(node) in pieces)
    below = code[found[last][1].stop :]
    for node, span in found[: last + 1]:
        if isinstance(node, ast.ClassDef) and node.name in pieces:
            theirs = [*_members_of(code, node, span, pieces[node.name], lines)]
            if node is found[-1][0]:  # there are only comments below it
                theirs[-1][1].extend(as_comments(below, _INDENT))
                below = []
            lines = _merged(lines, theirs, pieces[node.name], answer)
        else:
            above += code[span]
    if below:
        lines = [*lines, BLANK, BLANK, mark(answer), *trimmed(below)]
    if not above:
        return lines
    tree = parse(text_of(lines))
    at = min(span_of(class_named(tree, piece.owner.__name__)).start for piece in pieces.values())
    return [*lines[:at], mark(answer), *trimmed(above), BLANK, BLANK, *lines[at:]]


def _members_of(
    code: Lines, kind: ast.ClassDef, span: slice, piece: Piece, library: Lines
) -> Iterator[tuple[str | None, Lines]]:
    """Each member's name and lines. What was said of the class goes above the first."""
    ours = class_named(parse(text_of(library)), piece.owner.__name__)
    head = head_of(code, kind)
    above = as_comments(imports.comments_in(code[span.start : head.stop]), _INDENT)
    unit = code[kind.body[0].lineno - 1].text[: kind.body[0].col_offset]
    code, end = _reindented(code, kind, unit), head.stop
    found = list(members(code, kind))
    for node, part in found:
        own, end = code[part], part.stop
        if is_docstring(node) and node is kind.body[0]:
            said = ast.get_docstring(kind) or ""
            above += as_comments(imports.comments_in(own), _INDENT)
            for text in said.split("\n") if said.split() != piece.about.split() else ():
                above.append(replace(own[-1], text=f"{_INDENT}# {text}".rstrip()))
            continue
        if isinstance(node, Function) and node.name in piece.briefs:
            method = next(each for each in ours.body if name_of(each) == node.name)
            shortened = _with_our_docstring(code, node, piece, _docstring(library, method))
            own = shortened[part.start : part.stop + len(shortened) - len(code)]
        below = as_comments(code[end : span.stop], _INDENT) if node is found[-1][0] else []
        yield name_of(node), [*above, *trimmed(own), *below]
        above = []


def _merged(
    lines: Lines, theirs: list[tuple[str | None, Lines]], piece: Piece, answer: Answer
) -> Lines:
    """Each method takes the place of ours. Helpers follow the last of them, unless a method's
    decorator or default needs one sooner."""
    methods = {name: own for name, own in theirs if name in piece.briefs}
    helpers = {n: own for n, (name, own) in enumerate(theirs) if name not in piece.briefs}
    code = "".join(map(text_of, methods.values()))
    heads = names_run(parse(f"class _:\n{code}"), in_functions=False)
    come_first = any(theirs[n][0] in heads for n in helpers)
    extra = [line for own in helpers.values() for line in (replace(own[0], text=""), *own)]
    ours = class_named(parse(text_of(lines)), piece.owner.__name__)
    places = [node for node in ours.body if name_of(node) in methods]
    lines = list(lines)
    for node in reversed(places):
        own = methods[name_of(node) or ""]
        if come_first and node is places[0]:
            own = [*extra[1:], extra[0], *own]
        elif not come_first and node is places[-1]:
            own = [*own, *extra]
        lines[span_of(node)] = [mark(answer, _INDENT), *own]
    return lines


def _with_classes(lines: Lines, code: Lines, pieces: dict[str, Piece], answer: Answer) -> Lines:
    joins = []
    for name, piece in pieces.items():
        ours, taught = piece.owner.__name__, piece.briefs
        lines = without(lines, lambda node: name_of(node) in taught, ours)  # noqa: B023
        generic = "[Task]" if getattr(piece.owner, "__parameters__", ()) else ""
        head = f"class {ours}({name}, {ours}{generic}):"
        text = f'    """{name} has to stay a class of its own, so this joins it to the rest."""'
        joins += [Line(each, answer=answer) for each in ("", "", head, text)]
    return [*lines, BLANK, BLANK, mark(answer), *code, *joins]


def _docstring(lines: Lines, function: ast.stmt) -> Lines:
    assert isinstance(function, Function)
    return lines[span_of(function.body[0])] if is_docstring(function.body[0]) else []


def _with_our_docstring(code: Lines, function: Function, piece: Piece, ours: Lines) -> Lines:
    """If its docstring is still the exercise's instructions, the library's shorter one will do."""
    said = re.sub(r"(About )?\d+ lines?\.", "", ast.get_docstring(function) or "")
    span = span_of(function.body[0])
    first, last = code[span.start], code[span.stop - 1]
    is_alone = first.text.lstrip().startswith('"""') and last.text.rstrip().endswith('"""')
    is_brief = " ".join(piece.briefs[function.name].split()).startswith(" ".join(said.split()))
    if not (said and is_brief and is_alone and function.body[1:]):
        return code
    if ours:  # the learner may indent a body further than we do
        deeper = re.split(r"\S", first.text)[0]
        usual = re.split(r"\S", ours[0].text)[0]
        ours = [replace(first, text=line.text.replace(usual, deeper, 1)) for line in ours]
    return [*code[: span.start], *ours, *code[span.stop :]]


def _reindented(code: Lines, kind: ast.ClassDef, unit: str) -> Lines:
    """With four spaces for each of the class's own steps. A string's inside is left alone,
    unless it is a docstring."""
    strings = (node for node in ast.walk(kind) if isinstance(node, ast.Constant | ast.JoinedStr))
    inside = {at for node in strings for at in range(node.lineno, node.end_lineno or 0)}
    for node in filter(is_docstring, ast.walk(kind)):
        inside -= set(range(node.lineno, node.end_lineno))  # type: ignore[attr-defined]
    steps = re.compile(f"^(?:{unit})+" if len(unit) <= len(_INDENT) else f"^{unit}")

    def indented(text: str) -> str:
        return steps.sub(lambda found: _INDENT * (len(found[0]) // len(unit)), text)

    return [
        line if at in inside else replace(line, text=indented(line.text))
        for at, line in enumerate(code)
    ]
