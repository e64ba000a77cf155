"""Puts a blank page into the package as a module, and takes out the classes that it replaces."""

import ast
from dataclasses import replace

from purgatory_lab.course.build import imports
from purgatory_lab.course.build.answer import Answer
from purgatory_lab.course.build.renaming import bound_by, bound_in
from purgatory_lab.course.build.text import (
    Lines,
    Package,
    lines_of,
    name_of,
    parse,
    span_of,
    without,
)
from purgatory_lab.course.build.weaving import mark
from purgatory_lab.course.exercise import PACKAGE

_DEFAULT_TIMER = {
    "NumbaWheelTimer, Timer": "Timer, WheelTimer",
    "] = NumbaWheelTimer": "] = WheelTimer",
}


def write_page(package: Package, answer: Answer) -> None:
    """While a page lacks one of its classes, ours stays, and the page is a module beside it."""
    page, defined = answer.exercise.page, bound_in(parse(answer.text))
    assert page
    begun = {piece.defines for piece in answer.exercise.pieces} & defined
    home = home_of(answer)
    replaced = {(kind.__module__, kind.__name__) for kind in page.classes if kind.__name__ in begun}
    own = _from_defining_modules(package, lines_of(answer.text, answer))
    for module, name in replaced:
        kept = without(package[module], lambda node: name_of(node) == name)  # noqa: B023
        package[module] = imports.without_unused(kept)
    for module, lines in package.items():
        package[module] = imports.redirected(lines, dict.fromkeys(replaced, home))
        if "WheelTimer" in begun:
            package[module] = _with_plain_wheel(package[module])
    package[home] = imports.with_lazy_hints([mark(answer), *own])


def home_of(answer: Answer) -> str:
    exercise = answer.exercise
    assert exercise.page
    is_whole = {piece.defines for piece in exercise.pieces} <= bound_in(parse(answer.text))
    return exercise.page.module if is_whole else f"{exercise.page.module}_begun"


def _from_defining_modules(package: Package, lines: Lines) -> Lines:
    body = parse("\n".join(line.text for line in lines)).body
    for node in reversed(body):
        span = span_of(node)
        is_alone = sum(span.start < other.lineno <= span.stop for other in body) == 1
        is_ours = isinstance(node, ast.ImportFrom) and PACKAGE.name in (node.module or "")
        if isinstance(node, ast.ImportFrom) and is_ours and is_alone and not node.col_offset:
            sources = {bound_by(a): imports.source_of(package, node, a) for a in node.names}
            comments = imports.comments_in(lines[span])
            lines[span] = [*comments, *imports.written(sources, lines[span.start])]
    return lines


def _with_plain_wheel(lines: Lines) -> Lines:
    """A learner who has written a whole wheel gets it by default."""
    if any(line.text.endswith(("] = NumbaWheelTimer", "] = NumbaWheelTimer,")) for line in lines):
        for old, new in _DEFAULT_TIMER.items():
            lines = [replace(line, text=line.text.replace(old, new)) for line in lines]
    return lines
