"""Takes out of a built package what a project has no use for."""

import ast
import itertools
import sys
from dataclasses import replace

from purgatory_lab.course.build.imports import (
    Source,
    comments_in,
    import_block,
    needs,
    without_unused,
    written,
)
from purgatory_lab.course.build.renaming import bound_by
from purgatory_lab.course.build.text import (
    BLANK,
    Lines,
    Package,
    name_of,
    parse,
    span_of,
    text_of,
    without,
)
from purgatory_lab.course.exercise import PACKAGE

_PARTS = f"{PACKAGE.name}.broker.parts"
_OPTIONAL = {  # a module, and the members of `Parts` that bring it in
    "delayed_group": ("coordinator", "new_coordinator"),
    "controller": ("controller",),
    "replica": ("replica",),
}
_ENTRANCES = (PACKAGE.name, f"{PACKAGE.name}.aio", f"{PACKAGE.name}.broker")


def trim(package: Package) -> Package:
    """Consumer groups and failover stay only as far as the learner has written them."""
    unwanted = [
        member
        for module, members in _OPTIONAL.items()
        if not any(line.answer for line in package[f"{PACKAGE.name}.broker.{module}"])
        for member in members
    ]
    parts = without(package[_PARTS], lambda node: name_of(node) in unwanted, "Parts")
    package = package | {_PARTS: without_unused(parts)}
    needed = needs(package)
    used = set().union(*(needed[module] for module in _ENTRANCES))
    return {
        name: _tidied(lines) if any(line.answer for line in lines) else lines
        for name, lines in package.items()
        if name in used
    }


def _tidied(lines: Lines) -> Lines:
    return without_unused(_without_breakpoints(lines))


def with_sorted_imports(lines: Lines) -> Lines:
    """Ours and the answers' together, in the usual groups. Any with a comment come last."""
    block = lines[span := import_block(lines)]
    by_statement: dict[tuple[int, bool, str], dict[str, Source]] = {}
    last: Lines = []
    for node in parse(text_of(block)).body:
        assert isinstance(node, ast.Import | ast.ImportFrom)
        if comments_in(block[span_of(node)]):
            last += block[span_of(node)]
            continue
        for alias in node.names:
            is_from = isinstance(node, ast.ImportFrom)
            source = (getattr(node, "module", ""), alias.name) if is_from else (alias.name, "")
            key = _group_of(source[0]), is_from, source[0]
            by_statement.setdefault(key, {})[bound_by(alias)] = source
    tidy: Lines = []
    for _, keys in itertools.groupby(sorted(by_statement), lambda key: key[0]):
        for key in keys:
            names = sorted(by_statement[key], key=lambda n: (not n.isupper(), n[0].islower(), n))
            tidy += written({name: by_statement[key][name] for name in names})
        tidy.append(BLANK)
    return [*lines[: span.start], *tidy[:-1], *last, *lines[span.stop :]]


def _group_of(module: str) -> int:
    top = module.partition(".")[0]
    return [top == "__future__", top in sys.stdlib_module_names, top != PACKAGE.name, True].index(
        True
    )


def _without_breakpoints(lines: Lines) -> Lines:
    """A check passes over them, and so does a notebook."""
    found = [
        (statement, len(block) > 1)
        for node in ast.walk(parse(text_of(lines)))
        for block in (getattr(node, part, None) for part in ("body", "orelse", "finalbody"))
        if isinstance(block, list)
        for statement in block
        if isinstance(statement, ast.Expr) and ast.unparse(statement) == "breakpoint()"
    ]
    lines = list(lines)
    for statement, has_company in sorted(found, key=lambda pair: -pair[0].lineno):
        line = lines[at := statement.lineno - 1]
        indent, is_alone = line.text[: statement.col_offset], line.text.split("#")[0].strip()
        if has_company and is_alone == "breakpoint()":
            comments = comments_in([replace(line, text=line.text.strip())])
            lines[at : at + 1] = [replace(line, text=indent + each.text) for each in comments]
        else:
            lines[at] = replace(line, text=line.text.replace("breakpoint()", "pass", 1))
    return lines
